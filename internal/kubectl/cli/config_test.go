package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/kubectl/saved"
	"example.com/coredns-activegroups/internal/object"
)

func useHealthyClusters(t *testing.T) (east *fleettest.API) {
	t.Helper()
	east, west := fleettest.NewAPI(t), fleettest.NewAPI(t)
	east.ServeSite("east", "127.0.1.80", true)
	west.ServeSite("west", "127.0.2.80", true)
	useClusters(t, east, west, "token: t")
	return east
}

func TestClustersAreSetOnce(t *testing.T) {
	useHealthyClusters(t)
	const drain = "drain west --force --dry-run " + fleettest.Host
	assert.Contains(t, run(t, exitUsage, "config set --contexts east,wset"), "the choices are east, west")
	assert.Regexp(t, `contexts +east,west +-`, run(t, 0, "config set "+both))
	assert.Regexp(t, `(?s)the clusters are east,west, from \S+config.yaml.*Dry run`, run(t, 0, drain))
	assert.Contains(t, run(t, 0, "__complete drain w"), "west")
	assert.Contains(t, run(t, exitFailed, drain+" --context east"), `has the group "west"`)

	t.Setenv(saved.ContextsVariable, "east")
	assert.Contains(t, run(t, exitFailed, drain), "the clusters are east, from $ACTIVEGROUPS_CONTEXTS")
	assert.NotContains(t, run(t, 0, both+drain), "the clusters are")

	t.Setenv(saved.ContextsVariable, "")
	run(t, 0, "config clear")
	run(t, exitFailed, drain)
}

func TestStoredNameServersGoOnlyWithTheirClusters(t *testing.T) {
	useHealthyClusters(t)
	run(t, 0, "config set --contexts east --nameservers 127.0.0.1:1")
	run(t, 0, "config set --server-namespace dns")
	settingsOf := func(args ...string) saved.Settings {
		a := &app{kube: genericclioptions.NewConfigFlags(false)}
		require.NoError(t, a.rootCommand("test").ParseFlags(args))
		require.NoError(t, a.applyDefaults())
		return saved.Settings{NameServers: a.nameServers, ServerNamespace: a.serverNamespace}
	}
	stored := saved.Settings{NameServers: []string{"127.0.0.1:1"}, ServerNamespace: "dns"}
	assert.Equal(t, stored, settingsOf())
	assert.Equal(t, stored, settingsOf("--context", "east"))
	assert.Equal(t, saved.Settings{ServerNamespace: "kuadrant-coredns"}, settingsOf("--context", "west"))
	t.Setenv(saved.ServerNamespaceVariable, "other")
	assert.Equal(t, "other", settingsOf().ServerNamespace)
	assert.Equal(t, "given", settingsOf("--server-namespace", "given").ServerNamespace)
}

func TestABrokenFileStopsOnlyWhatNeedsIt(t *testing.T) {
	useHealthyClusters(t)
	run(t, 0, "config set "+both)
	path, err := saved.Path()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("version: 2\n"), 0o600))
	assert.Contains(t, run(t, exitUsage, "status"), path+": it has version 2")
	assert.Contains(t, run(t, 0, both+"undrain west --all --dry-run"), "the stored settings are ignored")
	run(t, 0, "config clear")
	assert.NoFileExists(t, path)
}

func TestAGroupMayBeTypedInAnyCaseOrBeDrainedAhead(t *testing.T) {
	east := useHealthyClusters(t)
	assert.Contains(t, run(t, 0, both+"undrain “West” --all --dry-run"), "whether west will serve")

	east.ServeList(object.Drains.Collection, "")
	east.Reply("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", `{"status":{"allowed":true}}`)
	assert.Regexp(t, `(?s)no cluster has the group "north" yet.*Drain drain-north-\w+ would last`, run(t, 0, "--contexts east drain north --all --dry-run"))
	assert.Contains(t, run(t, exitFailed, "--contexts east --nameservers 127.0.0.1:1 drain north --all --wait"), "leave out --wait")
}

func TestAMistypedNameListsTheNearOnes(t *testing.T) {
	useHealthyClusters(t)
	for line, want := range map[string]string{
		"status shpo.example.com":                     fleettest.Host,
		"status shop":                                 fleettest.Host,
		"drain wes --all":                             "west",
		"undrain wesst --all":                         "west",
		"drain west --all --except shops.example.com": fleettest.Host,
	} {
		assert.Contains(t, run(t, exitFailed, both+line), "did you mean "+want+"?")
	}
	for _, line := range []string{"status --context wes", "status --cluster wes", both + "peer add wes"} {
		assert.Contains(t, run(t, exitUsage, line), "did you mean west?")
	}
}
