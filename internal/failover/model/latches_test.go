package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func manualPolicy(hosts ...string) *object.Policy {
	return newPolicy("db", object.PolicySpec{Failback: v1alpha1.FailbackManual, Together: len(hosts) > 1, Priority: []object.Tier{{"a"}, {"b"}, {"c"}}}, hosts...)
}

func (s *server) putLatch(cluster, scope string, latch *object.LatchSpec) {
	key := kube.Key{Namespace: object.DefaultServerNamespace, Name: scope}
	s.SetLatch(cluster, key, &object.Latch{Key: key, Scope: scope, Spec: *latch})
}

func (s *server) latch(scope string) *object.LatchSpec {
	s.decide()
	return s.latest.Scope(scope).Decision.Latch
}

func (s *server) promote(scope, group string, forced bool) {
	latch := decide.Promotion(s.latest.Scope(scope).Decision.Priority, group, s.latch(scope).NextCounter())
	latch.Forced = forced
	latch.Policy = manualPolicy().Key.String()
	s.putLatch("a", scope, latch)
}

// failedOver returns b's server, after a has served echo, failed and recovered.
func failedOver(t *testing.T) *server {
	s := healthyServer([]string{"b", "a"}, echo)
	s.putPolicy(manualPolicy(echo), "a", "b")
	assert.Equal(t, "a", s.active(echo))
	s.site("a", echo, object.Failing)
	assert.Equal(t, "b", s.active(echo))
	s.repair("a", echo)
	assert.Equal(t, "b", s.active(echo))
	return s
}

func TestALatchHoldsUntilAPromotion(t *testing.T) {
	s := failedOver(t)
	assert.Equal(t, decide.Latched, s.group(echo, "a").State)
	assert.Contains(t, s.latch(echo).Why, "a: probe a")

	s.site("b", echo, object.Failing)
	assert.Equal(t, "b", s.active(echo), "the standby fails too")
	assert.Contains(t, s.group(echo, "b").Reason, "every healthy group is latched out")

	s.SetRecord("b", record("b", echo).Key, nil)
	s.wait(policy.StandingTime)
	assert.Equal(t, "b", s.active(echo), "the standby loses its record")
	assert.Equal(t, []string{probe(echo, "b", object.Passing).Request.Address}, s.latest.Host(echo).LastResort)
	s.repair("b", echo)

	s.SetPolicy("a", manualPolicy().Key, nil)
	s.SetPolicy("b", manualPolicy().Key, nil)
	s.putPolicy(newPolicy("broad", object.PolicySpec{}, "*.k.example.com."), "a")
	assert.Equal(t, "b", s.active(echo), "the policy is deleted, and a broader one takes its place")
	s.putPolicy(manualPolicy(echo), "a", "b")
	assert.Equal(t, "b", s.active(echo))

	s.promote(echo, "a", false)
	assert.Equal(t, "a", s.active(echo))
	s.promote(echo, "b", false)
	assert.Equal(t, "b", s.active(echo), "a planned switchover")
}

func TestARestartedServerObeysTheHighestLatch(t *testing.T) {
	stored := failedOver(t).latch(echo)
	s := healthyServer([]string{"a", "b"}, echo)
	s.putPolicy(manualPolicy(echo), "a", "b")
	s.putLatch("a", echo, &object.LatchSpec{Counter: 1, Serving: []string{"a"}})
	s.putLatch("b", echo, stored)
	assert.Equal(t, "b", s.active(echo))

	s.putLatch("a", echo, &object.LatchSpec{Counter: stored.Counter, Serving: []string{"a"}})
	assert.Equal(t, "b", s.active(echo), "a tie goes to the later tier")
}

func TestADrainLatchesToo(t *testing.T) {
	s := healthyServer([]string{"b", "a"}, echo)
	s.putPolicy(manualPolicy(echo), "a")
	s.decide()
	s.SetDrain("a", kube.Key{Name: "d"}, &object.Drain{Name: "d", Group: "a"})
	s.decide()
	s.SetDrain("a", kube.Key{Name: "d"}, &object.Drain{Name: "d", Group: "b"})
	assert.Equal(t, "b", s.active(echo))
	assert.True(t, s.latest.Scope(echo).Decision.DrainIgnored)
}

func TestAFirstRollOutDoesNotLatch(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyOff}, "c", "a", "b")
	s.putPolicy(manualPolicy(echo), "a", "b", "c")
	for _, cluster := range []string{"c", "b", "a"} {
		s.site(cluster, echo, object.Failing)
		s.decide()
		s.repair(cluster, echo)
		assert.Equal(t, cluster, s.active(echo))
		assert.Empty(t, s.latch(echo).Out)
	}
}

func TestANewHostDoesNotMoveThoseThatItGoesWith(t *testing.T) {
	s := healthyServer([]string{"b", "a"}, shop)
	s.putPolicy(manualPolicy(shop, shopAPI), "a", "b")
	s.decide()
	s.site("b", shopAPI, object.Passing)
	assert.Equal(t, []string{"a", "b"}, []string{s.active(shop), s.active(shopAPI)}, "only b has an address for it")
	for _, verdict := range []object.Verdict{object.Unknown, object.Failing, object.Passing} {
		s.site("a", shopAPI, verdict)
		assert.Equal(t, []string{"a", "a"}, []string{s.active(shop), s.active(shopAPI)})
		s.settle()
		assert.Equal(t, []string{"a", "a"}, []string{s.active(shop), s.active(shopAPI)})
	}
	s.site("a", shopAPI, object.Failing)
	assert.Equal(t, []string{"b", "b"}, []string{s.active(shop), s.active(shopAPI)}, "once it has worked, it counts")
}

func TestANewWildcardDoesNotMoveTheHostThatItSharesAScopeWith(t *testing.T) {
	const wildcard = "*." + shop
	s := healthyServer([]string{"b", "a"}, shop)
	s.putPolicy(manualPolicy(shop, wildcard), "a", "b")
	s.decide()
	for _, cluster := range []string{"b", "a"} {
		s.put(cluster, record(cluster, wildcard, cluster))
		assert.Equal(t, "a", s.active(shop))
	}
	s.SetRecord("a", record("a", wildcard).Key, nil)
	s.SetRecord("a", record("a", shop).Key, nil)
	s.wait(policy.StandingTime)
	assert.Equal(t, "b", s.active(shop), "losing the whole scope is a failure")
}

func TestAForcedPromotionOutlastsAFailureThatHasYetToCount(t *testing.T) {
	s := failedOver(t)
	s.site("a", echo, object.Failing)
	s.promote(echo, "a", true)
	p := manualPolicy(echo)
	p.Spec.Fall = "10s"
	s.putPolicy(p, "a", "b")
	s.settle()
	assert.Equal(t, "a", s.active(echo))
}

func TestAForcedPromotionHoldsUntilTheGroupIsHealthy(t *testing.T) {
	s := failedOver(t)
	s.site("a", echo, object.Failing)
	s.promote(echo, "a", true)
	assert.Equal(t, "a", s.active(echo))
	s.repair("a", echo)
	assert.False(t, s.latch(echo).Forced)
	s.site("a", echo, object.Failing)
	assert.Equal(t, "b", s.active(echo))
}

func TestAutomaticFailbackLiftsTheLatchForGood(t *testing.T) {
	s := failedOver(t)
	automatic := newPolicy("db", object.PolicySpec{Priority: aThenB}, echo)
	s.putPolicy(automatic, "a")
	assert.Equal(t, "b", s.active(echo), "one cluster still says Manual")
	s.putPolicy(automatic, "b")
	assert.Equal(t, "a", s.active(echo))
	s.putPolicy(manualPolicy(echo), "a", "b")
	assert.Equal(t, "a", s.active(echo))
}

func TestAThirdServerLatchesOnlyIfTheStandbyCannot(t *testing.T) {
	for _, standbyKeepsLatches := range []bool{true, false} {
		s := healthyServer([]string{"c", "a", "b"}, echo)
		s.putPolicy(manualPolicy(echo), "a")
		first := s.latch(echo)
		if standbyKeepsLatches {
			s.putLatch("b", echo, first)
		}
		s.SetSight("a", OutOfSight, true)
		assert.Equal(t, "b", s.active(echo))
		assert.Equal(t, !standbyKeepsLatches, s.latch(echo).KeepsOut("a"))
	}
}

func TestAStandbyThatJoinsDoesNotTakeTheTraffic(t *testing.T) {
	for _, rise := range []time.Duration{0, time.Minute} {
		s := healthyServer([]string{"b"}, echo)
		s.decide()
		manual := manualPolicy(echo)
		manual.Spec.Rise = v1alpha1.Duration(rise.String())
		s.putPolicy(manual, "b")
		s.decide()

		// The primary's latches are listed before its records.
		s.AddCluster("a")
		s.putLatch("a", echo, &object.LatchSpec{Counter: 3, Serving: []string{"a"}})
		assert.Empty(t, s.latch(echo).Out, "rise %s", rise)
		s.site("a", echo, object.Passing)
		s.SetSight("a", InSight, true)
		assert.Equal(t, "a", s.active(echo), "rise %s", rise)
	}
}

func TestAHostThatJoinsOthersLiftsNoLatch(t *testing.T) {
	ours := manualPolicy().Key.String()
	for name, latches := range map[string][2]object.LatchSpec{
		"it was promoted more often": {
			{Counter: 2, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Policy: ours},
			{Counter: 5, Serving: []string{"a"}, Policy: "team/other"},
		},
		"its latch was lifted": {
			{Counter: 2, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Policy: ours},
			{Counter: 5, Policy: "team/other"},
		},
		"both come from other policies": {
			{Counter: 5, Serving: []string{"a"}, Policy: "team/third"},
			{Counter: 2, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Policy: "team/other"},
		},
	} {
		s := healthyServer([]string{"b", "a"}, shop, shopAPI)
		s.putLatch("b", shop, &latches[0])
		s.putLatch("b", shopAPI, &latches[1])
		s.putPolicy(manualPolicy(shop, shopAPI), "a", "b")
		assert.Equal(t, []string{"b", "b"}, []string{s.active(shop), s.active(shopAPI)}, name)
		s.site("a", shop, object.Passing)
		assert.EqualValues(t, 6, s.latest.Scope(shop).Decision.Latch.Counter, name)
		assert.EqualValues(t, 6, s.latch(shopAPI).Counter, name)

		s.promote(shop, "a", false)
		assert.Equal(t, []string{"a", "a"}, []string{s.active(shop), s.active(shopAPI)}, name)
	}
}

func TestLosingAnAPILiftsNoLatch(t *testing.T) {
	stored := failedOver(t).latch(echo)
	s := newServer(policy.Policy{Verify: policy.VerifyOff}, "a", "b")
	s.site("a", echo, object.Passing)
	s.site("b", echo, object.Passing)
	s.putLatch("b", echo, stored)
	s.putPolicy(manualPolicy(echo), "b")
	s.putPolicy(newPolicy("db", object.PolicySpec{Priority: aThenB}, echo), "a")
	assert.Equal(t, "b", s.active(echo), "the old primary has an old copy of the policy")
	s.SetSight("b", OutOfSight, true)
	assert.Equal(t, "b", s.active(echo))
}

func TestABroaderPolicyDoesNotTakeOverAForcedLatch(t *testing.T) {
	s := failedOver(t)
	s.site("b", echo, object.Failing)
	s.promote(echo, "b", true)
	s.SetPolicy("a", manualPolicy().Key, nil)
	s.SetPolicy("b", manualPolicy().Key, nil)
	s.putPolicy(newPolicy("broad", object.PolicySpec{}, "*.k.example.com."), "a")
	s.repair("b", echo)
	assert.False(t, s.latch(echo).Forced)
	s.repair("a", echo)
	assert.Equal(t, "b", s.active(echo))
}

func TestAfterANewPriorityTheAnswersStayWhenAllFail(t *testing.T) {
	s := healthyServer([]string{"b", "a"}, echo)
	s.putPolicy(manualPolicy(echo), "a", "b")
	assert.Equal(t, "a", s.active(echo))
	s.putPolicy(newPolicy("db", object.PolicySpec{Failback: v1alpha1.FailbackManual, Priority: bThenA}, echo), "a", "b")
	assert.Equal(t, "b", s.active(echo))
	s.site("a", echo, object.Failing)
	s.site("b", echo, object.Failing)
	assert.Equal(t, "b", s.active(echo))
}

func TestALatchHoldsInATierThatWasSplit(t *testing.T) {
	s := healthyServer([]string{"c", "a", "b"}, echo)
	s.putLatch("c", echo, &object.LatchSpec{Counter: 2, Serving: []string{"b", "c"}, Tier: 1, Out: []string{"a"}})
	s.putPolicy(newPolicy("db", object.PolicySpec{Failback: v1alpha1.FailbackManual, Priority: []object.Tier{{"b"}, {"c"}}}, echo), "c")
	assert.Equal(t, "b", s.active(echo))
	s.site("b", echo, object.Failing)
	assert.Equal(t, "c", s.active(echo))
	s.repair("b", echo)
	assert.Equal(t, "c", s.active(echo))
}
