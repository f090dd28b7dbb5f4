package cli

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
)

const (
	corefilePath = "/api/v1" + inServerNamespace + "/configmaps/kuadrant-coredns"
	tokenPath    = "/api/v1" + inServerNamespace + "/serviceaccounts/activegroups-peer/token"
)

func dayToken(left time.Duration) string {
	expires := time.Now().Add(left)
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, expires.Add(-24*time.Hour).Unix(), expires.Unix())
	return "x." + base64.RawURLEncoding.EncodeToString(claims) + ".y"
}

// useDayToken gives east a Secret in a namespace for west, which grants tokens for a day. It returns east.
func useDayToken(t *testing.T, namespace string, left time.Duration) *fleettest.API {
	t.Helper()
	east, west := fleettest.NewAPI(t), fleettest.NewAPI(t)
	useClusters(t, east, west, "token: t")
	east.Reply("/api", "{}")
	west.Reply("/api", "{}")
	west.Reply("POST "+tokenPath, fmt.Sprintf(`{"status":{"token":%q}}`, dayToken(24*time.Hour)))
	serveDayToken(east, west, namespace, left)
	return east
}

func serveDayToken(east, west *fleettest.API, namespace string, left time.Duration) {
	kubeconfig := fmt.Appendf(nil, `{apiVersion: v1, kind: Config, contexts: [{name: c, context: {cluster: c, user: u}}],
users: [{name: u, user: {token: %s}}], clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}]}`,
		dayToken(left), west.URL, base64.StdEncoding.EncodeToString(west.CA()))
	east.ServeList(object.Secrets.Collection, namespace, fmt.Sprintf(`{"metadata":{"namespace":%q,"name":"west"},"data":{"kubeconfig":%q}}`,
		namespace, base64.StdEncoding.EncodeToString(kubeconfig)))
	east.Reply("PUT /api/v1/namespaces/"+namespace+"/secrets/west", "{}")
}

func servePeerSecretsOption(server *fleettest.API, arguments string) {
	corefile := ". {\nactivegroups {\ncluster east\npeer_secrets " + arguments + "\n}\n}"
	server.Reply(corefilePath, fmt.Sprintf(`{"data":{"Corefile":%q}}`, corefile))
}

func TestRenewalGoesByTheLifetimeUnlessBeforeIsGiven(t *testing.T) {
	for _, test := range []struct {
		left          time.Duration
		flags, action string
	}{
		{17 * time.Hour, "", "kept"},
		{15 * time.Hour, "", "renewed"},
		{17 * time.Hour, "--before 360h", "renewed"},
		{15 * time.Hour, "--before 1h", "kept"},
	} {
		servePeerSecretsOption(useDayToken(t, "peers", test.left), "peers tier=edge")
		assert.Regexp(t, `east +west +`+test.action, run(t, 0, "peer renew "+test.flags), test)
	}
}

func TestRenewalSaysWhenItAssumesTheSecrets(t *testing.T) {
	const assumed = `(?s)taken to be those in kuadrant-coredns with activegroups/peer=true: .*`
	servePeerSecretsOption(useDayToken(t, "kuadrant-coredns", time.Hour), "{$POD_NAMESPACE}")
	assert.Regexp(t, assumed+`variable.*renewed`, run(t, 0, "peer renew"))

	for _, corefile := range []string{". {\nimport failover\n}", ". {\nactivegroups {\nan_option_of_a_later_release\n}\n}"} {
		useDayToken(t, "kuadrant-coredns", time.Hour).Reply(corefilePath, fmt.Sprintf(`{"data":{"Corefile":%q}}`, corefile))
		assert.Regexp(t, assumed+`no activegroups stanza.*renewed`, run(t, 0, "peer renew"), corefile)
	}

	useDayToken(t, "kuadrant-coredns", time.Hour).HandleFunc(corefilePath, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	})
	assert.Regexp(t, assumed+`renewed`, run(t, 0, "peer renew"))
}

func TestAnExpiredTokenIsNamedAsTheCause(t *testing.T) {
	east, west := fleettest.NewAPI(t), fleettest.NewAPI(t)
	useClusters(t, east, west, "token: t")
	east.Reply("/api", "{}")
	west.HandleFunc("POST "+tokenPath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	serveDayToken(east, west, "kuadrant-coredns", -time.Hour)
	assert.Contains(t, run(t, 1, "peer renew --contexts east"), "has expired and cannot renew itself")
}
