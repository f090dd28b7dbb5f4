package fleet_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
)

func plan(t *testing.T, f *fleet.Fleet, group string) (*fleet.Plan, error) {
	hosts := fleettest.Hosts(t, f)
	return fleet.Drain{Group: group, Drained: true}.Plan(f, hosts, hosts)
}

func TestDrainsThatAreRefused(t *testing.T) {
	f := fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", true),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", false))
	_, err := plan(t, f, "east")
	require.ErrorContains(t, err, "east is the last healthy group of shop.example.com")
	_, err = plan(t, f, "north")
	require.ErrorContains(t, err, `no cluster has the group "north"`)

	f.LeftOut = []string{"north"}
	_, err = plan(t, f, "north")
	assert.NoError(t, err, "the group of a cluster that was not read can be drained")
}

func TestADrainIsServedOnceTheTXTAndTheAddressesShowIt(t *testing.T) {
	p, err := plan(t, fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", true),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", true)), "west")
	require.NoError(t, err)
	assert.Equal(t, []fleet.Effect{{
		Host: fleettest.Host, Before: []string{"east", "west"}, After: []string{"east"},
		Going: []string{"127.0.2.80"}, Coming: []string{}, Basis: fleet.FromView,
	}}, p.Effects)

	check := func(txt, address string) error {
		return p.CheckServed([][]fleet.Answer{{{TXT: txt, Addresses: []string{address}}}})
	}
	require.ErrorContains(t, check("groups=east&&west", "127.0.1.80"), "still has")
	require.ErrorContains(t, check("groups=east", "127.0.2.80"), "still answers")
	assert.NoError(t, check("groups=east", "127.0.1.80"))
}

func TestADrainKeepsOneThatWasWrittenMeanwhile(t *testing.T) {
	const record = "/apis/kuadrant.io/v1alpha1/namespaces/apps/dnsrecords/shop"
	server := fleettest.NewAPI(t)
	server.ServeSite("east", "127.0.1.80", true)
	server.Reply("GET "+record, `{"metadata":{"resourceVersion":"7","annotations":{"activegroups/drain":"north"}}}`)
	var patches atomic.Int64
	server.HandleFunc("PATCH "+record, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"metadata":{"resourceVersion":"7","annotations":{"activegroups/drain":"north,west"}}}`,
			string(body))
		if patches.Add(1) == 1 {
			w.WriteHeader(http.StatusConflict)
		}
	})
	east := server.Cluster(t, "east")
	west := fleettest.ClusterWithSite(t, "west", "127.0.2.80", true)
	f := fleettest.Load(t, east, west)
	p, err := plan(t, f, "west")
	require.NoError(t, err)

	p.Apply(t.Context(), f)
	require.NoError(t, east.Err)
	assert.EqualValues(t, 2, patches.Load(), "a conflict is tried again")
	assert.ErrorContains(t, west.Err, "annotating apps/shop: 404")
}

func TestSettingsComeFromTheCorefile(t *testing.T) {
	server := fleettest.NewAPI(t)
	server.ServeSite("east", "127.0.1.80", true)
	server.Reply("/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns",
		`{"data":{"Corefile":"example.com {\nimport more\nactivegroups {\ncluster {$NAME}\ndrain east\n}\n}"}}`)
	f := fleettest.Load(t, server.Cluster(t, "east"), fleettest.ClusterWithSite(t, "west", "127.0.2.80", true))
	require.Empty(t, f.Settings.Note)
	assert.Equal(t, []string{"east"}, f.Settings.Policy.Drain)
}

func TestADrainThatWouldAnnotateNothingIsRefused(t *testing.T) {
	f := newPair(t, true, shop).load(t)
	heard := fleettest.View(t, f)
	drain := func(namespace string) error {
		f.Settings.Namespaces = []string{namespace}
		hosts := f.Hosts(heard)
		_, err := fleet.Drain{Group: "west", Drained: true}.Plan(f, hosts, hosts)
		return err
	}
	require.ErrorContains(t, drain("elsewhere"), "has a DNSRecord of "+shop+" to annotate")
	assert.NoError(t, drain("unresolved-variable"), "a variable in the Corefile may stand for any namespace")
}

func TestAPeerIsNeededWhileItsGroupsOtherSiteHasFailed(t *testing.T) {
	p := pair{fleettest.NewAPI(t), fleettest.NewAPI(t)}
	p.east.ServeSite("eu", "127.0.1.80", false)
	p.west.ServeSite("eu", "127.0.2.80", true)
	f := p.load(t)
	removal, err := f.PlanRemoval(fleettest.Hosts(t, f), []fleet.Peer{{Name: "west"}}, []string{"west"})
	require.NoError(t, err)
	assert.ErrorContains(t, removal.Guard(), "only west serves "+shop)
}
