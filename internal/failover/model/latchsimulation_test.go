package model

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// latchSimulation adds to a simulation one policy for all its hosts, and the latches that its servers store.
type latchSimulation struct {
	*simulation
	policy *object.Policy
	stored map[storedAt]*object.LatchSpec
	// applied is false while the policy is being made again.
	applied bool
	// waiting has the groups that a settled fleet had latched out. Only a promotion may bring one back.
	waiting []string
}

type storedAt struct{ cluster, scope string }

func TestRandomHistoriesWithPolicies(t *testing.T) {
	latchedHistories := 0
	for seed := range uint64(400) {
		sim := newLatchSimulation(t, seed)
		for range 40 {
			if sim.random.IntN(4) == 0 {
				sim.operate()
			} else {
				sim.fault()
			}
			sim.step(time.Duration(sim.random.IntN(16000)) * time.Millisecond)
		}
		sim.settle()
		if len(sim.waiting) > 0 {
			latchedHistories++
		}
	}
	require.Greater(t, latchedHistories, 50, "too few histories end in a latch to show anything")
}

func newLatchSimulation(t *testing.T, seed uint64) *latchSimulation {
	sim := &latchSimulation{simulation: newSimulation(t, seed), stored: map[storedAt]*object.LatchSpec{}, applied: true}
	spec := object.PolicySpec{Together: true}
	if rand.New(rand.NewPCG(seed, 1)).IntN(4) > 0 {
		spec.Failback = v1alpha1.FailbackManual
	}
	for _, c := range sim.clusters {
		spec.Priority = append(spec.Priority, object.Tier{c.name})
	}
	sim.policy = newPolicy("all", spec, slices.Clone(sim.hosts())...)
	sim.step(0)
	return sim
}

// operate does what people do.
func (sim *latchSimulation) operate() {
	switch sim.random.IntN(4) {
	case 0:
		sim.applied = !sim.applied
	case 1:
		sim.settle()
	case 2:
		sim.settle()
		sim.promote(sim.clusters[sim.random.IntN(len(sim.clusters))].name)
	default:
		for _, c := range sim.clusters {
			sim.startServer(c, false)
		}
	}
}

func (sim *latchSimulation) promote(group string) {
	if !sim.policy.Spec.IsManual() {
		return
	}
	var counter int64
	for _, latch := range sim.stored {
		counter = max(counter, latch.NextCounter())
	}
	for _, host := range sim.hosts() {
		promotion := decide.Promotion(sim.clusters[0].server.latest.Scope(host).Decision.Priority, group, counter+1)
		for _, c := range sim.clusters {
			sim.stored[storedAt{c.name, host}] = promotion
		}
	}
	sim.waiting = nil
}

// step lets each server decide for d, and store its latches. It reports whether any was stored.
func (sim *latchSimulation) step(d time.Duration) (wrote bool) {
	sim.now = sim.now.Add(d)
	for _, home := range sim.clusters {
		s := home.server
		for _, c := range sim.clusters {
			s.learn(c)
			sim.showRules(s, c)
		}
		s.wait(sim.now.Sub(s.now))
		sim.verifyRules(s)
		for _, host := range sim.hosts() {
			at, latch := storedAt{home.name, host}, s.latest.Scope(host).Decision.Latch
			if s.sight[home] == InSight && latch.Beats(sim.stored[at]) {
				sim.stored[at] = latch
				wrote = true
			}
		}
	}
	return wrote
}

func (sim *latchSimulation) showRules(s *simServer, c *simCluster) {
	if s.sight[c] != InSight {
		return
	}
	if sim.applied {
		s.SetPolicy(c.name, sim.policy.Key, sim.policy)
	} else {
		s.SetPolicy(c.name, sim.policy.Key, nil)
	}
	for _, host := range sim.hosts() {
		if latch := sim.stored[storedAt{c.name, host}]; latch != nil {
			s.putLatch(c.name, host, latch)
		}
	}
}

func (sim *latchSimulation) verifyRules(s *simServer) {
	first := s.latest.Scope(sim.hosts()[0])
	for _, host := range sim.hosts() {
		decision := s.latest.Scope(host).Decision
		sim.require(len(decision.Active) > 0, host, "the set is empty")
		if first.Policy != nil {
			sim.require(slices.Equal(decision.Active, first.Decision.Active), host, "hosts that go together have parted")
		}
		sim.require(!slices.ContainsFunc(decision.Active, decision.Latch.KeepsOut), host, "a latched group serves")
		// A server that has just started, and is cut off from every cluster, has read no latch.
		if decision.Latch != nil {
			isWaiting := func(group string) bool { return slices.Contains(sim.waiting, group) }
			sim.require(!slices.ContainsFunc(decision.Active, isWaiting), host, "a group has come back with no promotion")
		}
	}
}

// settle heals every link, and expects the writes to end and the servers to keep the same groups out.
func (sim *latchSimulation) settle() {
	sim.applied = true
	for _, home := range sim.clusters {
		for _, c := range sim.clusters {
			home.server.sight[c] = InSight
		}
	}
	// A verdict or a run of passes has to end, and then each latch takes a step to reach the other servers.
	for _, d := range []time.Duration{0, time.Second, policy.LongestRun + time.Minute} {
		sim.step(d)
	}
	for range 2 * len(sim.clusters) {
		sim.step(time.Second)
	}
	sim.require(!sim.step(time.Minute), "all", "the servers go on writing latches")

	agreed := sim.clusters[0].server.latest.Scope(sim.hosts()[0]).Decision.Latch
	for _, latch := range sim.stored {
		sim.require(!latch.Beats(agreed), "all", "a server has missed a latch")
	}
	if agreed != nil {
		sim.waiting = agreed.Out
	}
}
