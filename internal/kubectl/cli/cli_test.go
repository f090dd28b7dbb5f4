package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/kubectl/saved"
	"example.com/coredns-activegroups/internal/object"
)

// useClusters points $KUBECONFIG at the contexts east and west.
func useClusters(t *testing.T, east, west *fleettest.API, user string) {
	t.Helper()
	config := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: east, users: [{name: me, user: {%s}}],
contexts: [{name: east, context: {cluster: east, user: me}}, {name: west, context: {cluster: west, user: me}}],
clusters: [{name: east, cluster: {server: %q, certificate-authority: ca}},
{name: west, cluster: {server: %q, certificate-authority: ca}}]}`, user, east.URL, west.URL)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca"), east.CA(), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	t.Setenv("KUBECONFIG", filepath.Join(dir, "config"))
	t.Setenv("HOME", dir)
	for _, name := range []string{
		"XDG_CONFIG_HOME", saved.ContextsVariable, saved.NameServersVariable, saved.ServerNamespaceVariable,
	} {
		t.Setenv(name, "")
	}
}

// run runs a command line that has to exit with want, and returns all that it printed.
func run(t *testing.T, want int, line string) string {
	t.Helper()
	var out strings.Builder
	args := strings.Fields(line)
	assert.Equal(t, want, Run(t.Context(), "test", args, &out, &out), "%s\n%s", line, &out)
	return out.String()
}

const both = "--contexts east,west "

func TestWrongCommandLines(t *testing.T) {
	useClusters(t, fleettest.NewAPI(t), fleettest.NewAPI(t), "token: t")
	for line, want := range map[string]string{
		"drain west":                    "either hosts or --all",
		"drain west a --all":            "either hosts or --all",
		"drain west a --except b":       "--except needs --all",
		"drain west --all --for 0s":     "above zero",
		"undrain west --all --for 1h":   "unknown flag",
		"promote west":                  "a group and one host",
		"status -o xml":                 "json or yaml",
		"status --contexts nowhere":     `context "nowhere" does not exist`,
		"status --contexts east=west":   "has east twice",
		"status --request-timeout soon": "--request-timeout",
		"status --interval 1s":          "needs --watch",
		"status -w --interval 1ms":      "at least 100ms",
		"status --status-urls ns1:8282": "entry 1 of --status-urls",
		"frobnicate":                    "unknown command",
		"peer ad":                       "unknown command",
		"peer add --duration 1s":        "at least 10m",
		"peer add north":                "not in --contexts",
	} {
		assert.Contains(t, run(t, exitUsage, both+line), want)
	}
}

func TestHelpAndCompletionOfFlags(t *testing.T) {
	useClusters(t, fleettest.NewAPI(t), fleettest.NewAPI(t), "token: t")
	assert.Contains(t, run(t, 0, "--help"), "Exit codes")
	assert.Contains(t, run(t, 0, "peer"), "renew")
	assert.Contains(t, run(t, 0, "__complete "+both+"status --contexts east,"), "east,west")
	assert.Contains(t, run(t, 0, "__complete status -o j"), "json")
}

func TestAnUnreadClusterGivesAPartialResult(t *testing.T) {
	east := fleettest.NewAPI(t)
	east.ServeSite("east", "127.0.1.80", true)
	west := fleettest.NewAPI(t)
	useClusters(t, east, west, "token: t")
	assert.Regexp(t, `(?s)east +unknown.*cluster west: .*is the CRD of dnsrecords installed`,
		run(t, exitPartial, both+"status --all"))

	west.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	assert.Contains(t, run(t, exitFailed, "status --context west --request-timeout 50ms"), "does not answer")
}

func TestADrainThatTakesAnObjectIsRefusedWithoutItsKind(t *testing.T) {
	east, west := fleettest.NewAPI(t), fleettest.NewAPI(t)
	east.ServeSite("east", "127.0.1.80", true)
	west.ServeSite("west", "127.0.2.80", true)
	useClusters(t, east, west, "token: t")
	for _, flags := range []string{"--all", "--for 1h " + fleettest.Host, "--reason kernel " + fleettest.Host} {
		assert.Regexp(t, `west lacks the Drain CRD\. To drain by annotations`, run(t, exitFailed, both+"drain west --force "+flags))
	}
	byName := both + "drain west --dry-run " + fleettest.Host
	assert.Contains(t, run(t, exitFailed, byName), "without a view, west may be the last healthy group")
	assert.Contains(t, run(t, 0, byName+" --force"), "Dry run")
}

func TestAPromotionWarnsOfAClusterThatWasNotRead(t *testing.T) {
	west := fleettest.NewAPI(t)
	west.ServeSite("west", "127.0.2.80", true)
	west.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
	west.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(fleettest.Host, 2))
	useClusters(t, fleettest.NewAPI(t), west, "token: t")
	assert.Contains(t, run(t, exitPartial, both+"promote west --force --dry-run "+fleettest.Host),
		"Make sure that the name servers of east are stopped")
}

func TestImpersonationAndExecPluginsReachTheCluster(t *testing.T) {
	server := fleettest.NewAPI(t)
	server.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message":"%s as %s"}`, r.Header.Get("Authorization"), r.Header.Get("Impersonate-User"))
	})
	const version = "client.authentication.k8s.io/v1"
	const credential = `{"apiVersion":"` + version + `","kind":"ExecCredential","status":{"token":"from-exec"}}`
	useClusters(t, server, server,
		"exec: {apiVersion: "+version+", interactiveMode: Never, command: echo, args: ['"+credential+"']}")
	assert.Contains(t, run(t, exitFailed, "status --as alice"), `403 Forbidden: "Bearer from-exec as alice"`)
}

func TestControlCharactersAreNotPrinted(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\nb`, printable("a\x1b[2J\nb"))
}

// withView serves what a name server would make of two clusters, and returns the flag for it.
func withView(t *testing.T, east, west *fleettest.API) string {
	view := fleettest.View(t, fleettest.Load(t, east.Cluster(t, "east"), west.Cluster(t, "west"))).Views[0].Report
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(view))
	}))
	t.Cleanup(page.Close)
	return "--status-urls " + page.URL + " "
}
