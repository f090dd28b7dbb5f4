package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

func (w *world) drainIn(cluster, group string) {
	w.Clusters[cluster].Drains.Set(kube.Key{Name: "planned"}, &object.Drain{Name: "planned", Group: group})
}

func (s server) reads(cluster string) []object.RuleKind {
	found, _ := s.after(0).Cluster(cluster)
	return found.Reads
}

func TestRulesStandWhileTheyCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.drainIn("b", "a")
		s := w.start(t.Context(), nil)
		assert.Equal(t, "b", s.activeAfter(0))
		assert.Equal(t, []object.RuleKind{object.DrainsKind, object.LatchesKind, object.PoliciesKind}, s.reads("b"))

		w.Clusters["b"].Drains.Refuse()
		w.Clusters["b"].Policies.Fail("500")
		assert.Equal(t, "b", s.activeAfter(time.Hour))
		assert.True(t, s.peerInSightAfter(0))
		assert.Equal(t, []object.RuleKind{object.LatchesKind, object.PoliciesKind}, s.reads("b"))
	})
}

func TestTheFirstDecisionWaitsForTheRulesUnlessTheyAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		a := w.Clusters["a"]
		a.Drains = objecttest.Feed[*object.Drain]{}
		a.Latches = objecttest.Feed[*object.Latch]{}
		w.drainIn("a", "a")
		s := w.start(t.Context(), nil)
		assert.Equal(t, "no decision", s.activeAfter(time.Hour), "the lists are slow")

		a.Latches.Refuse()
		a.Drains.Fail("503")
		assert.Equal(t, "no decision", s.activeAfter(time.Hour))
		assert.Contains(t, s.Latest().WaitingFor, "its drains cannot be read: 503")

		a.Drains.Recover()
		assert.Equal(t, "b", s.activeAfter(0))
		assert.Equal(t, []object.RuleKind{object.DrainsKind, object.PoliciesKind}, s.reads("a"))
	})
}

func TestAPeerWhoseRulesFailAtStartIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Clusters["b"].Latches = objecttest.Feed[*object.Latch]{}
		w.Clusters["b"].Latches.Fail("503")
		s := w.start(t.Context(), nil)
		assert.Equal(t, "no decision", s.activeAfter(grace-1))
		assert.Equal(t, "a", s.activeAfter(1))
		w.Clusters["b"].Latches.Recover()
		assert.Equal(t, "a b", s.activeAfter(0))
	})
}

func TestANewPeersSitesCountOnlyWithItsRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.usePeerSecrets()
		w.Clusters["b"].Drains = objecttest.Feed[*object.Drain]{}
		w.drainIn("b", "b")
		s := w.start(t.Context(), nil)
		s.after(0)

		w.setSecret("b", &object.Secret{})
		assert.Equal(t, "a", s.activeAfter(time.Hour))
		w.Clusters["b"].Drains.Recover()
		assert.Equal(t, "a", s.activeAfter(0))
		assert.True(t, s.peerInSightAfter(0))
	})
}

func TestALostPeerReturnsOnlyWithItsRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Verify = policy.VerifyOff
		s := w.start(t.Context(), nil)
		s.after(0)
		b := w.Clusters["b"]
		b.Fail("refused")
		assert.Equal(t, "a", s.activeAfter(grace))

		w.drainIn("b", "b")
		b.Records.Recover()
		b.Probes.Recover()
		b.Latches.Recover()
		b.Policies.Refuse()
		assert.Equal(t, "a", s.activeAfter(time.Minute))
		b.Drains.Recover()
		assert.Equal(t, "a", s.activeAfter(0))
		assert.True(t, s.peerInSightAfter(0))
	})
}
