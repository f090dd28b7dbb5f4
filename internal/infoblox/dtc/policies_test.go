package dtc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/test/grid"
)

func TestTheGridFollowsPoliciesLatchesAndDrains(t *testing.T) {
	const shop, db = "shop.example.com.", "db.example.com."
	g := grid.Start(t,
		grid.Owned("prod", "shop.example.com", "a"), grid.Owned("prod", "shop.example.com", "b"),
		grid.Owned("prod", "db.example.com", "a"), grid.Owned("prod", "db.example.com", "b"))
	w := newWriter(t, g, Apply)
	s := modeltest.NewServer()
	assertEnabled := func(group, why string) {
		t.Helper()
		for _, change := range s.Update().Changed.Scopes {
			w.queue.setDecision(change.Name, change.After)
			w.syncScope(t.Context(), task{scope: change.Name, due: time.Now()})
		}
		assert.ElementsMatch(t, []string{group + ".shop.example.com", group + ".db.example.com"}, g.Enabled(), why)
	}
	spec := object.PolicySpec{Hosts: object.Hosts{db, shop}, Together: true, Priority: []object.Tier{{"a"}, {"b"}}, LastResort: []string{"192.0.2.99"}}
	s.Govern("shop", spec)
	for _, host := range spec.Hosts {
		s.SetSite("a", host, object.Passing)
		s.SetSite("b", host, object.Passing)
	}
	assertEnabled("a", "priority")

	s.SetDrain("a", kube.Key{Name: "kernel"}, &object.Drain{Name: "kernel", Group: "a"})
	assertEnabled("b", "a Drain")
	s.SetDrain("a", kube.Key{Name: "kernel"}, nil)
	assertEnabled("a", "its end")

	spec.Failback, spec.Failover = v1alpha1.FailbackManual, v1alpha1.FailoverAutomatic
	s.Govern("shop", spec)
	assertEnabled("a", "manual failback moves nothing")
	s.SetSite("a", db, object.Failing)
	assertEnabled("b", "the hosts go together")
	s.SetSite("a", db, object.Passing)
	assertEnabled("b", "a is latched out")
	s.SetSite("b", db, object.Failing)
	assertEnabled("b", "a last resort is not for the grid")

	for _, host := range spec.Hosts {
		s.SetRecord("b", kube.Key{Name: host}, nil)
		s.SetProbe("b", objecttest.Probe(host, "b", object.Passing).Key, nil)
	}
	assertEnabled("b", "the active group has no site")
}

func TestAFencedWriterLeavesTheGridToTheMajority(t *testing.T) {
	g := grid.Start(t, owned("east"), owned("west"))
	majority, cutOff := newWriter(t, g, Apply), newWriter(t, g, Apply)
	latchedOut := outOfSight("east", decide.OutOfSight)
	latchedOut.Latched = true
	majority.reconcile(latchedOut, inSight("west", decide.Active))

	isFenced := true
	cutOff.isFenced = func(string) bool { return isFenced }
	cutOff.reconcile(inSight("east", decide.Active), outOfSight("west", decide.OutOfSight))
	assert.Equal(t, []string{west}, g.Enabled())
	assert.Contains(t, cutOff.notes(), "this name server is fenced")

	isFenced = false
	cutOff.reconcile()
	assert.Contains(t, g.Enabled(), east)
}
