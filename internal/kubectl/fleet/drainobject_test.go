package fleet_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
)

// planFor plans for one host or, given "", for all.
func planFor(t *testing.T, f *fleet.Fleet, drain fleet.Drain, name string) (*fleet.Plan, error) {
	all := fleettest.Hosts(t, f)
	drain.All = name == ""
	return drain.Plan(f, all, all.Where(func(host fleet.Host) bool { return name == "" || host.Name == name }))
}

var drainWest = fleet.Drain{Group: "west", Drained: true, AsObject: true}

// specsWritten returns a channel with the spec of each Drain that is sent in a request which matches a pattern.
func specsWritten(t *testing.T, server *fleettest.API, pattern string) <-chan v1alpha1.DrainSpec {
	specs := make(chan v1alpha1.DrainSpec, 1)
	server.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		var drain v1alpha1.Drain
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&drain))
		specs <- drain.Spec
	})
	return specs
}

func TestAHostInOneClusterBlocksNoOther(t *testing.T) {
	p := pair{fleettest.NewAPI(t), fleettest.NewAPI(t)}
	p.east.ServeSites("east", "127.0.1.80", true, shop)
	p.west.ServeSites("west", "127.0.2.80", true, shop, db)
	f := p.load(t)

	planned, err := planFor(t, f, drainWest, "")
	require.NoError(t, err)
	assert.Equal(t, []string{db}, planned.OnlyThere)
	assert.Equal(t, fleet.Stop{Obstacles: []string{"no other group has " + db}, NameServers: []string{}}, planned.Stop(f))

	_, err = planFor(t, f, drainWest, db)
	require.ErrorContains(t, err, "last healthy group", "nothing would move")
	f.LeftOut = []string{"north"}
	_, err = planFor(t, f, drainWest, "")
	assert.ErrorContains(t, err, "last healthy group of "+db, "the cluster that was not read may have the host")
}

func TestExceptions(t *testing.T) {
	f := newPair(t, true, db, shop).load(t)
	drain := drainWest
	drain.Except = object.Hosts{db + "."}
	planned, err := planFor(t, f, drain, "")
	require.NoError(t, err)
	require.Len(t, planned.Effects, 1)
	assert.Equal(t, []string{"it still serves the excepted " + db}, planned.Stop(f).Obstacles)

	drain.Except = object.Hosts{"bd.example.com."}
	_, err = planFor(t, f, drain, "")
	assert.ErrorContains(t, err, "--except bd.example.com matches no host")
}

func TestADrainSaysWhatItLatchesAndWhatMovesAlong(t *testing.T) {
	p := newPair(t, true, db, shop)
	p.serve(object.Policies.Collection, "", fleettest.ManualPolicy)
	planned, err := planFor(t, p.load(t), fleet.Drain{Group: "east", Drained: true, Except: object.Hosts{shop + "."}}, "")
	require.NoError(t, err)
	assert.Equal(t, []string{db, shop}, planned.Latching)
	require.Len(t, planned.Warnings, 1)
	assert.Contains(t, planned.Warnings[0], "--except does not keep "+shop)

	planned, err = planFor(t, p.load(t), drainWest, "")
	require.NoError(t, err)
	assert.Empty(t, planned.Latching, "a standby has no traffic to lose")
}

func TestANamespaceGivesADrainOfJustItsHosts(t *testing.T) {
	p := newPair(t, true, db, shop)
	p.serve(object.Drains.Collection, "")
	specs := specsWritten(t, p.east, "POST "+object.Drains.Path(kube.Key{}))
	f := p.load(t)
	f.Namespace = "apps"
	planned, err := planFor(t, f, drainWest, "")
	require.NoError(t, err)
	assert.False(t, planned.Stop(f).Safe)
	planned.Apply(t.Context(), f)
	require.NoError(t, f.Find("east").Err)
	assert.Equal(t, v1alpha1.DrainSpec{Group: "west", Hosts: []string{db, shop}}, <-specs)
}

func TestAWildcardHostDoesNotWidenADrain(t *testing.T) {
	_, err := planFor(t, newPair(t, true, "*.example.com", shop).load(t), drainWest, "*.example.com")
	assert.ErrorContains(t, err, "name "+shop+" too")
}

func TestUndrainingOneHostMakesItAnException(t *testing.T) {
	const own = `{"metadata":{"name":"own","resourceVersion":"7",
"labels":{"app.kubernetes.io/managed-by":"kubectl-activegroups"}},"spec":{"group":"west","reason":"upgrade"}}`
	p := newPair(t, true, db, shop)
	p.east.ServeList(object.Drains.Collection, "", own)
	path := object.Drains.Path(kube.Key{Name: "own"})
	p.east.Reply("GET "+path, own)
	specs := specsWritten(t, p.east, "PUT "+path)
	f := p.load(t)

	planned, err := planFor(t, f, fleet.Drain{Group: "west"}, shop)
	require.NoError(t, err)
	require.Len(t, planned.Effects, 1)
	assert.Equal(t, []string{"east", "west"}, planned.Effects[0].After)
	assert.Empty(t, planned.Warnings)
	planned.Apply(t.Context(), f)
	require.NoError(t, f.Find("east").Err)
	assert.Equal(t, v1alpha1.DrainSpec{Group: "west", Except: []string{shop}, Reason: "upgrade"}, <-specs)
}

func TestAnUndrainSaysWhatStillKeepsTheGroupOut(t *testing.T) {
	p := latchedPair(t, true)
	p.west.ServeList(object.Drains.Collection, "", `{"metadata":{"name":"from-git"},"spec":{"group":"east"}}`)
	p.east.Reply("/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns",
		`{"data":{"Corefile":"example.com {\nactivegroups {\ncluster east\ndrain east\n}\n}"}}`)
	planned, err := planFor(t, p.load(t), fleet.Drain{Group: "east"}, "")
	require.NoError(t, err)
	require.Len(t, planned.Warnings, 3)
	assert.Contains(t, planned.Warnings[0], "the Corefile also drains east")
	assert.Contains(t, planned.Warnings[1], "Drain from-git in west still drains east")
	assert.Contains(t, planned.Warnings[2], "a latch keeps east out")
}

func TestANewExceptionIsNotSafeToStop(t *testing.T) {
	first, err := planFor(t, newPair(t, true, db, shop).load(t), drainWest, "")
	require.NoError(t, err)
	p := newPair(t, true, db, shop)
	p.serve(object.Drains.Collection, "", `{"metadata":{"name":"`+first.ObjectName()+`"},"spec":{"group":"west"}}`)
	f, again := p.load(t), drainWest
	again.Except = object.Hosts{db + "."}

	planned, err := planFor(t, f, again, "")
	require.NoError(t, err)
	assert.Contains(t, strings.Join(planned.Warnings, ""), "west may serve "+db+" again")
	assert.Equal(t, []string{"it still serves the excepted " + db}, planned.Stop(f).Obstacles)
}
