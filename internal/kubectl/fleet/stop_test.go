package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
)

func TestAHostThatNoViewShowsIsNotSafeToStop(t *testing.T) {
	heard := fleettest.View(t, newPair(t, true, shop).load(t))
	p := pair{fleettest.NewAPI(t), fleettest.NewAPI(t)}
	p.east.ServeSites("east", "127.0.1.80", true, shop)
	p.west.ServeSites("west", "127.0.2.80", true, shop, db)
	f := p.load(t)

	hosts, drain := f.Hosts(heard), drainWest
	drain.All = true
	planned, err := drain.Plan(f, hosts, hosts)
	require.NoError(t, err)
	assert.Equal(t, []string{"it has hosts that no view shows: " + db}, planned.Stop(f).Obstacles)
}

func TestTheOnlyNameServerIsFoundWhateverTheContextsAreCalled(t *testing.T) {
	p := newPair(t, true, shop)
	p.west.Reply("/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns", `{"data":{"Corefile":"example.com"}}`)
	heard := fleettest.View(t, p.load(t))
	f := fleettest.Load(t, p.east.Cluster(t, "kind-east"), p.west.Cluster(t, "kind-west"))

	hosts := f.Hosts(heard)
	planned, err := drainWest.Plan(f, hosts, hosts)
	require.NoError(t, err)
	assert.Equal(t, []string{"it runs the only name server that was found"}, planned.Stop(f).Obstacles)
}

func TestAHostKeepsItsOnlyGroupThoughItsScopeHasAnother(t *testing.T) {
	const wildcard = "*." + shop
	p := pair{fleettest.NewAPI(t), fleettest.NewAPI(t)}
	p.east.ServeSites("east", "127.0.1.80", true, shop)
	p.west.ServeSites("west", "127.0.2.80", true, shop, wildcard)
	f := p.load(t)

	planned, err := planFor(t, f, drainWest, "")
	require.NoError(t, err)
	assert.Equal(t, []string{wildcard}, planned.OnlyThere)
	assert.Empty(t, planned.Effects[0].Going)
	assert.Equal(t, []string{"no other group has " + wildcard}, planned.Stop(f).Obstacles)
}
