package fleet_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
)

const (
	db   = "db.example.com"
	shop = fleettest.Host
)

// pair is the API servers of two clusters.
type pair struct{ east, west *fleettest.API }

func newPair(t *testing.T, eastIsHealthy bool, hosts ...string) pair {
	p := pair{fleettest.NewAPI(t), fleettest.NewAPI(t)}
	p.east.ServeSites("east", "127.0.1.80", eastIsHealthy, hosts...)
	p.west.ServeSites("west", "127.0.2.80", true, hosts...)
	return p
}

func (p pair) serve(kind kube.Collection, namespace string, objects ...string) {
	p.east.ServeList(kind, namespace, objects...)
	p.west.ServeList(kind, namespace, objects...)
}

func (p pair) load(t *testing.T) *fleet.Fleet {
	return fleettest.Load(t, p.east.Cluster(t, "east"), p.west.Cluster(t, "west"))
}

// latchedPair has two hosts that go together, and whose traffic has moved to west.
func latchedPair(t *testing.T, eastIsHealthy bool) pair {
	p := newPair(t, eastIsHealthy, db, shop)
	p.serve(object.Policies.Collection, "", fleettest.ManualPolicy)
	p.east.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(db, 2))
	p.west.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(db, 2), fleettest.LatchInWest(shop, 1_000_005))
	return p
}

func TestForbiddenIsNotTakenForNone(t *testing.T) {
	p := newPair(t, true, shop)
	forbid := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	p.east.HandleFunc(object.Drains.Path(kube.Key{}), forbid)
	p.east.Reply(object.Drains.Prefix, "{}")
	// West refuses too, but does not have the API group.
	p.west.HandleFunc(object.Drains.Path(kube.Key{}), forbid)

	f := p.load(t)
	assert.True(t, f.Complete())
	assert.Equal(t, []string{"you are forbidden to list drains (cluster-wide) in east (the role activegroups-reader allows it)"},
		f.Forbidden())
	assert.Equal(t, []string{
		"in east you are forbidden to list drains cluster-wide (the role activegroups-reader allows it)",
		"west lacks the Drain CRD",
	}, f.WhyNoDrainObject(t.Context(), fleet.Heard{}, nil))
}

func TestANameServerThatCannotReadDrainsIsAnObstacle(t *testing.T) {
	p := newPair(t, true, shop)
	p.serve(object.Drains.Collection, "")
	f := p.load(t)
	heard := fleettest.View(t, f)
	assert.Empty(t, f.WhyNoDrainObject(t.Context(), heard, nil))

	heard.Views[0].Report.Clusters[0].Reads = nil
	assert.Equal(t, []string{"the name server in east cannot read Drains"}, f.WhyNoDrainObject(t.Context(), heard, nil))
	f.Settings.Namespaces = []string{"apps"}
	assert.Len(t, f.WhyNoDrainObject(t.Context(), fleet.Heard{}, nil), 1)
}
