package standalone

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

func TestAWrongCorefileStopsStartUpWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	l := emptyLab(t)
	for want, stanza := range map[string]string{
		"bad.Corefile:4: grace: \"soon\" is not a duration":  "activegroups {\ncluster a\ngrace soon\n}",
		"bad.Corefile:2: activegroups: not running in a pod": "activegroups {\ncluster a\n}",
		"bad.Corefile:3: kubeconfig: open missing":           "kuadrant {\nkubeconfig missing\n}",
	} {
		path, err := l.WriteFile("bad.Corefile", lab.Zone+" {\n"+stanza+"\n}\n")
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), lab.Bin("coredns"), "-conf", path)
		cmd.Env = []string{}
		output, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
	}
}

func TestACorefileWithNoServerBlockStopsStartUp(t *testing.T) {
	t.Parallel()
	l := emptyLab(t)
	for _, text := range []string{"", "# nothing yet\n", "# ours\r" + lab.Zone + " {\rerrors\r}\r", lab.Zone + " {\rerrors\r}\r"} {
		path, err := l.WriteFile("bad.Corefile", text)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), lab.Patience)
		output, err := exec.CommandContext(ctx, lab.Bin("coredns"), "-conf", path).CombinedOutput()
		cancel()
		require.Error(t, err)
		assert.Contains(t, string(output), "bad.Corefile has no server block", "%q", text)
	}
}

func TestEveryCorefileInTheManifestsAndTheDocsStarts(t *testing.T) {
	t.Parallel()
	for name, text := range documentedCorefiles(t) {
		t.Run(name, func(t *testing.T) { requireStarts(t, text) })
	}
}

// requireStarts runs the server on a Corefile. It listens without waiting for its cluster, so the kubeconfig names an unused port.
func requireStarts(t *testing.T, text string) {
	t.Helper()
	l := emptyLab(t)
	kubeconfig, err := l.WriteFile("kubeconfig", fmt.Sprintf(`{current-context: a,
		contexts: [{name: a, context: {cluster: a}}],
		clusters: [{name: a, cluster: {server: "https://%s"}}]}`, l.Address()))
	require.NoError(t, err)
	port := strconv.Itoa(l.Port())
	text = l.OutsideAPod(text, port, kubeconfig)
	require.Contains(t, text, "bind 127.0.0.1")
	corefile, err := l.WriteFile("Corefile", text)
	require.NoError(t, err)

	server := l.NewProcess("coredns", lab.Bin("coredns"), "-conf", corefile)
	server.Env = []string{"ACTIVEGROUPS_CLUSTER=demo-01"}
	require.NoError(t, server.Start())
	require.NoError(t, server.Await(t.Context(), func() error {
		_, err := lab.Exchange("tcp", "127.0.0.1:"+port, lab.Question(lab.Zone, dns.TypeSOA))
		return err
	}))
	require.NoError(t, l.Crashed())
}

var corefileBlock = regexp.MustCompile("(?s)( *)```corefile(\n.*?)```")

// documentedCorefiles returns each Corefile and each corefile block in Markdown, by where it stands.
func documentedCorefiles(t *testing.T) map[string]string {
	corefiles := repoFiles(t, "Corefile")
	for path, text := range repoFiles(t, "*.md") {
		for i, match := range corefileBlock.FindAllStringSubmatch(text, -1) {
			// A block in a list is indented.
			indent, block := match[1], match[2]
			corefiles[fmt.Sprint(path, " ", i+1)] = strings.ReplaceAll(block, "\n"+indent, "\n")
		}
	}
	return corefiles
}
