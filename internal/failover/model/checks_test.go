package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// checkedServer has hosts in the clusters a and b, and has checked them for a while.
func checkedServer(rules policy.Policy, hosts ...string) *server {
	s := newServer(rules, "a", "b")
	for _, host := range hosts {
		s.site("a", host, object.Passing)
		s.site("b", host, object.Passing)
	}
	s.checker.Set("a", checktest.Passes)
	s.check("b", checktest.Passes)
	return s
}

func TestTwoNamespacesWithTheSameProbeEachHaveACheck(t *testing.T) {
	s := checkedServer(policy.Policy{}, echo)
	r, p := record("a", echo, "a"), probe(echo, "a", object.Passing)
	r.Key.Namespace, p.Key.Namespace, r.UID, p.UID = "other", "other", "record-2", "probe-2"
	s.put("a", r, p)
	s.settle()

	s.check("a", checktest.Hangs)
	assert.Equal(t, "b", s.active(echo))
	s.Close()
	s.followOrders()
	assert.Zero(t, s.checker.Running())
	assert.Zero(t, s.attempted.entries.Len())
}

func TestANeighboursShortObjectiveDoesNotHurryAHost(t *testing.T) {
	s := checkedServer(policy.Policy{Priority: aThenB}, echo, shop)
	s.putPolicy(newPolicy("db", object.PolicySpec{Failback: v1alpha1.FailbackManual}, echo), "a", "b")
	s.putPolicy(newPolicy("quick", object.PolicySpec{Within: "5s"}, shop), "a", "b")
	s.settle()

	s.checker.Set("a", checktest.Unreachable)
	s.wait(2500 * time.Millisecond)
	assert.Equal(t, "b", s.active(shop))
	s.check("a", checktest.Passes)
	assert.Equal(t, "a", s.active(echo))

	s.checker.Set("a", checktest.Unreachable)
	s.wait(policy.Policy{}.Objective().Detection())
	assert.Equal(t, "b", s.active(echo))
}

func TestAnAddressStaysOutWhenItsProbeIsReplaced(t *testing.T) {
	s := checkedServer(policy.Policy{}, echo)
	s.check("a", checktest.Hangs)
	edited := probe(echo, "a", object.Passing)
	edited.Request.Path = "/healthz"
	s.put("a", nil, edited)
	assert.Equal(t, "b", s.active(echo))

	s.check("a", checktest.Unreachable)
	s.SetProbe("a", edited.Key, nil)
	s.wait(time.Second)
	s.put("a", nil, edited)
	s.wait(time.Hour)
	assert.Equal(t, "b", s.active(echo))

	s.check("a", checktest.Passes)
	assert.Equal(t, "a b", s.active(echo))
}

func TestANewHostThatTurnsOurChecksAwayServesOnceItsProbeIsTrue(t *testing.T) {
	s := checkedServer(policy.Policy{}, echo)
	s.check("a", checktest.Unreachable)
	s.site("a", shop, object.Unknown)
	s.site("b", shop, object.Passing)
	s.settle()
	s.check("a", checktest.TurnsAway)
	s.repair("a", shop)
	assert.Equal(t, "a b", s.active(shop))
}
