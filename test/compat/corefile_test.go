package compat

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

func TestDirectivesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	want := released(t, "directives.txt")
	var listed []string
	for _, line := range contentLines(readFile(t, inRepo("plugin.cfg"))) {
		directive, _, _ := strings.Cut(line, ":")
		if slices.Contains(want, directive) {
			listed = append(listed, directive)
		}
	}
	assert.Equal(t, want, listed)

	built, err := exec.CommandContext(t.Context(), lab.Bin("coredns"), "-plugins").Output()
	require.NoError(t, err)
	requireReleased(t, "directives.txt", contentLines(string(built)))
}

const unreachableKubeconfig = `
current-context: here
contexts: [{name: here, context: {cluster: here}}, {name: "with:colon", context: {cluster: here}}]
clusters: [{name: here, cluster: {server: "https://%s"}}]
`

// The server listens without waiting for a cluster, so none is started.
func TestEveryOptionIsAccepted(t *testing.T) {
	t.Parallel()
	l := &lab.Lab{Dir: t.TempDir()}
	t.Cleanup(l.Close)
	unused, address := l.Address(), l.Address()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	kubeconfig, err := l.WriteFile("kubeconfig", fmt.Sprintf(unreachableKubeconfig, unused))
	require.NoError(t, err)

	server := l.NewProcess("coredns", lab.Bin("coredns"), "-conf", inRepo("test/compat/testdata/options.Corefile"))
	server.Env = []string{
		"PORT=" + port, "FILE=" + kubeconfig, "STATUS=" + l.Address(), "GRID=" + unused, "DIRECTORY=" + l.Dir,
	}
	require.NoError(t, server.Start())
	require.NoError(t, server.Await(t.Context(), func() error {
		_, err := lab.Exchange("tcp", address, lab.Question("a.example.com", dns.TypeSOA))
		return err
	}))
}
