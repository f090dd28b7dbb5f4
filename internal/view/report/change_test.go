package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// transitionIn returns what a consumer is told of an update of one scope.
func transitionIn(t *testing.T, update result.Update) *Transition {
	var told []Change
	Tell(nil, func(_ *result.Result, changes []Change) { told = changes })(update)
	require.Len(t, told, 1)
	return told[0].Transition
}

func TestOnlyAChangeOfStateIsATransition(t *testing.T) {
	a := decide.Group{Name: "a", State: decide.Active, Reason: "passes"}
	both := &decide.Decision{Active: []string{"a", "b"}, Groups: []decide.Group{a, {Name: "b", State: decide.Active}}}
	onlyA := &decide.Decision{Active: []string{"a"}, Groups: []decide.Group{a, {Name: "b", State: decide.Unhealthy, Reason: "503"}}}
	from := func(before *decide.Decision) *Transition {
		changed := result.Changes{Scopes: []result.ScopeChange{{Name: "shop.", Before: before, After: onlyA}}}
		return transitionIn(t, result.Update{Result: result.NewFeed().Latest(), Changed: changed})
	}

	failover := from(both)
	require.NotNil(t, failover)
	assert.Equal(t, KindFailover, failover.Kind)
	assert.Equal(t, "b: 503", failover.Why)
	assert.Equal(t, failover, from(&decide.Decision{Active: both.Active}), "a stored set that has moved")
	assert.Nil(t, from(&decide.Decision{Active: onlyA.Active}), "a stored set that still stands")
	assert.Nil(t, from(nil), "a first decision")
	assert.Nil(t, from(onlyA))
}

func TestTheAuthorOfADrainDoesNotDependOnItsWords(t *testing.T) {
	const host = "shop.example.com."
	s := modeltest.NewServer()
	s.SetSite("a", host, object.Passing)
	s.SetSite("b", host, object.Passing)
	s.Update()
	s.SetDrain("a", kube.Key{Name: "other"}, &object.Drain{Name: "other", Group: "b", Hosts: object.Hosts{"other.example.com."}, By: "ann"})
	s.SetDrain("a", kube.Key{Name: "shop"}, &object.Drain{Name: "shop", Group: "b", By: "ann lee"})

	drain := transitionIn(t, s.Update())
	require.NotNil(t, drain)
	assert.Equal(t, KindDrain, drain.Kind)
	assert.Equal(t, "ann lee", drain.By)
}
