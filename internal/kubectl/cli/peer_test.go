package cli

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
)

const inServerNamespace = "/namespaces/kuadrant-coredns"

// peerKubeconfig has a token that expires at the start of 2100.
var peerKubeconfig = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{apiVersion: v1, kind: Config,
contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: secret.%s.secret}}],
clusters: [{name: c, cluster: {server: "https://me:hunter2@127.0.0.1:1"}}]}`,
	base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`))))

// servePeers gives east a Corefile, and a Secret for west under a selector of its own. It returns the count of deletions.
func servePeers(t *testing.T, east *fleettest.API, options string) *atomic.Int32 {
	t.Helper()
	corefile := ". {\nactivegroups {\ncluster east\npeer_secrets peers tier=edge\n" + options + "\n}\n}"
	east.Reply("/api", "{}")
	east.Reply("/api/v1"+inServerNamespace+"/configmaps/kuadrant-coredns", fmt.Sprintf(`{"data":{"Corefile":%q}}`, corefile))
	east.HandleFunc("GET /api/v1/namespaces/peers/secrets", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "tier=edge", r.FormValue("labelSelector"))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"items":[{"metadata":{"namespace":"peers","name":"west"},"data":{"kubeconfig":%q}}]}`, peerKubeconfig)
	})
	var deletions atomic.Int32
	east.HandleFunc("DELETE /api/v1/namespaces/peers/secrets/west", func(http.ResponseWriter, *http.Request) {
		deletions.Add(1)
	})
	return &deletions
}

func TestPeerListShowsBothKindsAndNoCredential(t *testing.T) {
	east := useHealthyClusters(t)
	servePeers(t, east, "peers east=/etc/peers/east north=/etc/peers/north south=/tmp/south")
	east.Reply("/apis/apps/v1"+inServerNamespace+"/deployments/kuadrant-coredns", `{"spec":{"template":{"spec":{
"containers":[{"volumeMounts":[{"name":"v","mountPath":"/etc/peers"}]}],
"volumes":[{"name":"v","secret":{"secretName":"files"}}]}}}}`)
	east.Reply("/api/v1"+inServerNamespace+"/secrets/files", fmt.Sprintf(`{"data":{"north":%q}}`, peerKubeconfig))

	table := run(t, 0, "peer list")
	assert.Regexp(t, `east +north +corefile /etc/peers/north +https://127.0.0.1:1 +2100-01-01`, table)
	assert.Regexp(t, `east +south +corefile /tmp/south +- +- +only the pod`, table)
	assert.Regexp(t, `east +west +secret peers/west +https://127.0.0.1:1 +2100-01-01`, table)
	assert.NotContains(t, table, "/etc/peers/east")
	assert.NotRegexp(t, `hunter2|secret\.`, table+run(t, 0, "peer list -o json"))
	assert.Contains(t, run(t, exitFailed, "peer remove north"), "take it out of `peers`")
}

func TestPeerRemove(t *testing.T) {
	// west is nil for a peer that is dead.
	start := func(t *testing.T, eastIsHealthy bool, west *fleettest.API) (*fleettest.API, *atomic.Int32) {
		t.Helper()
		east := fleettest.NewAPI(t)
		east.ServeSite("east", "127.0.1.80", eastIsHealthy)
		if west == nil {
			west = fleettest.NewAPI(t)
			west.Close()
		} else {
			west.ServeSite("west", "127.0.2.80", true)
			west.ServeList(object.Secrets.Collection, "peers")
		}
		useClusters(t, east, west, "token: t")
		return east, servePeers(t, east, "")
	}
	t.Run("another cluster serves", func(t *testing.T) {
		west := fleettest.NewAPI(t)
		east, deletions := start(t, true, west)
		assert.Contains(t, run(t, exitFailed, both+"peer remove west"), "only west serves", "no name server says that east does")
		both := both + withView(t, east, west)
		assert.Contains(t, run(t, exitFailed, both+"peer remove wes"), "did you mean west?")
		assert.Regexp(t, `shop.example.com +west +east +stays served`, run(t, 0, both+"peer remove west --dry-run"))
		assert.Zero(t, deletions.Load())
		assert.Regexp(t, `east +west +secret peers/west +removed`, run(t, 0, both+"peer remove west"))
		assert.EqualValues(t, 1, deletions.Load())
	})
	t.Run("only the peer serves", func(t *testing.T) {
		_, deletions := start(t, false, fleettest.NewAPI(t))
		assert.Contains(t, run(t, exitFailed, both+"peer remove west"), "only west serves shop.example.com")
		assert.Zero(t, deletions.Load())
		run(t, 0, both+"peer remove west --force")
		assert.EqualValues(t, 1, deletions.Load())
	})
	t.Run("the peer is dead", func(t *testing.T) {
		_, deletions := start(t, true, nil)
		assert.Contains(t, run(t, 0, both+"peer remove west"), "west was not read")
		run(t, 0, "peer remove west --context east")
		assert.EqualValues(t, 2, deletions.Load())
	})
	t.Run("a dead peer holds a latch", func(t *testing.T) {
		east, deletions := start(t, true, nil)
		east.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
		east.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(fleettest.Host, 3))
		assert.Contains(t, run(t, exitFailed, both+"peer remove west"), "west holds the latch of shop.example.com")
		assert.Zero(t, deletions.Load())
	})
}

func TestAForbiddenCorefileIsNotTakenForNone(t *testing.T) {
	east := useHealthyClusters(t)
	east.HandleFunc("/api/v1"+inServerNamespace+"/configmaps/kuadrant-coredns", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":403,"message":%q}`,
			`User "al" cannot get resource "configmaps" in API group "" in the namespace "kuadrant-coredns"`)
	})
	out := run(t, 0, both+"undrain west --all --dry-run")
	assert.Contains(t, out, "the Corefile in east cannot be read: as al, you are forbidden to get configmaps "+
		"in namespace kuadrant-coredns (the role activegroups-reader allows it)")
	assert.NotContains(t, out, "was found")
}
