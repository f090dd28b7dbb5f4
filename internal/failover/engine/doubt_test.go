package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

func TestAFailingWatchOnRulesLosesNoSightAndStartsNoChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Verify = policy.VerifyLost
		s := w.start(t.Context(), nil)
		drains := &w.Clusters["b"].Drains
		s.after(0)

		drains.Fail("a watch has stalled")
		w.checker.Set("b", checktest.Hangs)
		assert.Equal(t, "a b", s.activeAfter(time.Hour))
		assert.True(t, s.peerInSightAfter(0), "the probes are still in sight")
		assert.Zero(t, w.checker.Running())
	})
}

// startWithin starts a server with `within 5s`. renew renews the Lease of b's name server, whose check passes.
func startWithin(t *testing.T) (w *world, s server, renew func(stamp time.Time)) {
	w = newWorld()
	w.config.Policy.Within = 5 * time.Second
	w.config.Writes = true
	passes := object.NewListing([]object.Finding{{Opinion: object.Passes}}, [][]byte{objecttest.Probe(echo, "b", 0).Request.ID(echo).AppendTo(nil)})
	renew = func(stamp time.Time) {
		verdicts := &object.Verdicts{Renewed: stamp, Lifetime: w.config.Policy.Objective().VerdictLifetime(), Renewal: policy.ShortestRenewal, Findings: passes}
		w.Clusters["b"].Verdicts.Set(kube.Key{Name: "ns2"}, verdicts)
	}
	return w, w.start(t.Context(), nil), renew
}

func TestWithinHoldsWhileEveryWatchIsStalledUnnoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, renew := startWithin(t)
		renew(time.Now())
		stalledAt := time.Now()
		s.after(0)
		w.checker.Set("b", checktest.Hangs)
		assert.Equal(t, "a b", s.activeAfter(0))
		assert.Equal(t, "a", s.activeAfter(w.detection()+policy.PublishTime))

		s.after(20 * time.Second)
		for i := range 5 {
			renew(stalledAt.Add(time.Duration(i+1) * time.Second))
			assert.Equal(t, "a", s.activeAfter(time.Millisecond), "the passes that the stall held back are old news")
		}
	})
}

func TestVerdictsStandThoughTheirServersClockIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, renew := startWithin(t)
		w.checker.Set("b", checktest.Hangs)
		renew(time.Now().Add(-time.Hour))
		assert.Equal(t, "a", s.activeAfter(time.Second))
		renew(time.Now().Add(-time.Hour))
		assert.Equal(t, "a b", s.activeAfter(time.Second))
	})
}
