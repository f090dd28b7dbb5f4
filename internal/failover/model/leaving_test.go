package model

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// The simulator has the edits as they happen. These are the cases that it does not model.

func (s *server) terminate(cluster, host string) {
	deleting := record(cluster, host, cluster)
	deleting.Deleting, deleting.Unprobed = true, probe(host, "", object.Unknown)
	s.put(cluster, deleting)
	s.SetProbe(cluster, probe(host, cluster, 0).Key, nil)
}

func (s *server) remove(cluster, host string) {
	s.SetRecord(cluster, record(cluster, host).Key, nil)
	s.SetProbe(cluster, probe(host, cluster, 0).Key, nil)
}

func TestAHostThatIsDeletedEndsWithNoNewLatch(t *testing.T) {
	s := healthyServer([]string{"b", "a"}, echo)
	s.putPolicy(manualPolicy(echo), "a", "b")
	first := s.latch(echo)
	s.remove("a", echo)
	s.wait(time.Second)
	s.remove("b", echo)
	s.wait(policy.StandingTime - 2*time.Second)
	assert.Equal(t, "a", s.active(echo))
	assert.Equal(t, first, s.latch(echo))
	s.wait(time.Second)
	assert.Nil(t, s.latest.Host(echo))
}

func TestDeletingOneHostMovesNoneThatGoTogetherWithIt(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, shop, shopAPI)
	s.putPolicy(newPolicy("p", object.PolicySpec{Together: true}, shop, shopAPI), "a", "b")
	for _, cluster := range []string{"a", "b"} {
		s.decide()
		s.remove(cluster, shopAPI)
		s.wait(time.Second)
	}
	for range 40 {
		assert.Equal(t, "a b", s.active(shop))
		s.wait(time.Second)
	}
	assert.Nil(t, s.latest.Host(shopAPI))
}

func TestAHostWhoseRecordsAreAllStuckIsAnsweredWhileItWorks(t *testing.T) {
	for _, verify := range []policy.Verify{policy.VerifyAlways, policy.VerifyLost} {
		s := newServer(policy.Policy{Verify: verify}, "a", "b")
		s.terminate("a", echo)
		for _, behaviour := range []checktest.Behaviour{checktest.Passes, checktest.Hangs, checktest.Passes} {
			s.check("a", behaviour)
			assert.Equal(t, behaviour == checktest.Passes, len(steering.Of(s.latest, echo).Sources) > 0, verify)
		}
	}
}

func TestAStuckRecordThatNobodyChecksGivesWayToAStandby(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, echo)
	s.putPolicy(newPolicy("p", object.PolicySpec{Priority: aThenB}, echo), "a", "b")
	s.decide()
	s.terminate("a", echo)
	s.wait(policy.StandingTime - time.Second)
	assert.Equal(t, "a", s.active(echo))
	s.wait(time.Second)
	assert.Equal(t, "b", s.active(echo))
}

func TestWhatStandsOutlastsAReload(t *testing.T) {
	old := healthyServer([]string{"a", "b"}, echo)
	p := newPolicy("p", object.PolicySpec{Priority: aThenB}, echo)
	old.putPolicy(p, "a")
	old.decide()
	old.remove("a", echo)
	old.SetPolicy("a", p.Key, nil)
	old.decide()

	s := healthyServer([]string{"a", "b"})
	s.site("b", echo, object.Passing)
	s.Observe(s.now)
	s.Inherit(old.latest)
	assert.Equal(t, "a", s.active(echo))
	s.wait(policy.StandingTime)
	assert.Equal(t, "b", s.active(echo))
	assert.Empty(t, slices.Collect(s.latest.Policies()))
}

func TestAPolicyThatIsRefusedOrRenamed(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, echo)
	p := newPolicy("p", object.PolicySpec{Priority: aThenB}, echo)
	s.putPolicy(p, "a", "b")
	s.decide()
	s.putPolicy(&object.Policy{Key: p.Key, Refusal: "it is bad"}, "a", "b")
	s.settle()
	assert.Equal(t, "a", s.active(echo), "the last good one stands")

	s.SetPolicy("a", p.Key, nil)
	s.SetPolicy("b", p.Key, nil)
	s.putPolicy(newPolicy("q", object.PolicySpec{Priority: bThenA}, echo), "b")
	assert.Equal(t, "b", s.active(echo), "one that has gone gives way at once")
}

func TestWithALatchAndNoPolicyOnlyTheLatchsGroupsServe(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, echo)
	s.putPolicy(manualPolicy(echo), "a")
	s.decide()
	s.SetPolicy("a", manualPolicy().Key, nil)
	s.settle()
	assert.Nil(t, s.latest.Host(echo).Policy)
	assert.Equal(t, "a", s.active(echo))
}

func TestWhatTheOperatorHasPublishedIsHeldAgainstTheDecision(t *testing.T) {
	const inA, inB = "192.0.2.1", "192.0.2.2"
	s := newServer(policy.Policy{Verify: policy.VerifyOff}, "a", "b")
	local := record("a", echo, inA)
	local.ZoneDomain = echo
	s.put("a", local, probe(echo, inA, object.Passing))
	s.put("b", record("b", echo, inB), probe(echo, inB, object.Failing))
	differs := func(name string, addresses ...string) bool {
		published := &object.Record{RootHost: echo, Authoritative: true}
		object.SetEndpoints(published, []object.Endpoint{{Name: name, Type: "A", Targets: addresses}})
		s.put("a", published)
		s.decide()
		return s.latest.Host(echo).Mispublished
	}
	assert.False(t, differs(echo, inA))
	assert.True(t, differs(echo), "the active group is missing")
	assert.True(t, differs(echo, inA, inB), "an inactive one is there")
	assert.True(t, differs("a.klb."+echo, inA), "the chain is broken")
}

func TestAStuckRecordWithNoHealthCheckGivesWayToAStandby(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyAlways, Priority: aThenB}, "a", "b")
	put := func(cluster string, deleting bool) {
		unchecked := record(cluster, echo, cluster)
		unchecked.HasHealthCheck, unchecked.Deleting = false, deleting
		s.put(cluster, unchecked)
		s.decide()
	}
	put("a", false)
	put("b", false)
	put("a", true)
	assert.Equal(t, "a", s.active(echo))
	s.wait(policy.StandingTime)
	assert.Equal(t, "b", s.active(echo))
}

func TestAnEndedHostStaysAwayWhenItsStuckRecordGoes(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyAlways}, "a", "b")
	s.terminate("a", echo)
	s.check("a", checktest.Hangs)
	s.remove("a", echo)
	s.wait(time.Second)
	assert.Empty(t, steering.Of(s.latest, echo).Sources)
}

func TestOneListenersStuckRecordDoesNotDisplaceAnothersLiveOne(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, echo)
	s.putPolicy(manualPolicy(echo), "a", "b")
	other := record("a", echo, "a")
	other.Key.Name, other.UID, other.Deleting = "other", "other", true
	s.put("a", other)
	s.settle()
	s.put("a", record("a", echo, "moved"))
	s.settle()
	assert.Equal(t, "a", s.active(echo))
}

func TestAnOldLatchDoesNotCaptureAHostThatIsMadeAgainElsewhere(t *testing.T) {
	s := healthyServer([]string{"a", "b"})
	s.putLatch("a", echo, &object.LatchSpec{Counter: 1, Serving: []string{"a"}, Addresses: []string{"192.0.2.1"}})
	s.settle()
	s.site("b", echo, object.Passing)
	assert.Equal(t, "b", s.active(echo))
}

func TestAGroupThatHasJoinedTheLatchedTierKeepsItsTrafficWithNoPolicy(t *testing.T) {
	s := healthyServer([]string{"a", "b"})
	p := manualPolicy(echo)
	p.Spec.Priority = []object.Tier{{"a", "b"}, {"c"}}
	s.putPolicy(p, "a")
	s.repair("a", echo)
	s.repair("b", echo)
	s.site("a", echo, object.Failing)
	s.SetPolicy("a", p.Key, nil)
	s.settle()
	assert.Equal(t, "b", s.active(echo))
}
