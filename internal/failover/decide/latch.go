package decide

import (
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// mostLatchedAddresses bounds a stored latch.
const mostLatchedAddresses = 16

const whyNewPriority = "the priority has changed"

// Latching is what decides whether this server makes a new latch. Every server obeys and copies those that it finds.
type Latching struct {
	// Policy is the NAMESPACE/NAME of the FailoverPolicy in force, if any.
	Policy string
	// Automatic is set if that policy has automatic failback in every cluster that has it, in sight or not.
	Automatic bool
	// AwaitsCluster is set while a cluster is being read for the first time. Its latches may be known before its
	// sites are, and its group must not be latched out for seeming to have none.
	AwaitsCluster bool
	// IsStarting is set for a server's first decision, if no policy is in force. One may have only just vanished.
	IsStarting bool
	// LocalGroups are those of this server's cluster.
	LocalGroups []string
	// KeepingGroups are those whose clusters are in sight and hold a latch, and so have a name server that writes them.
	KeepingGroups []string
}

// knownLatch includes the latch of the last decision. That may not be stored yet, or may have been deleted.
func (s Scope) knownLatch() *object.LatchSpec {
	if s.Previous == nil {
		return s.StoredLatch
	}
	return object.WinningLatch(s.Previous.Latch, s.StoredLatch)
}

// knownLatch returns the best of the scopes' latches. A scope may bring one from the policy that it had before, whose
// counter says nothing of the others. If such a latch would win, the one that keeps most groups out is carried on.
func (u Unit) knownLatch() *object.LatchSpec {
	var best *object.LatchSpec
	for _, scope := range u.Scopes {
		best = object.WinningLatch(best, scope.knownLatch())
	}
	// A promotion reaches the scopes one at a time, and has to win as soon as one has it.
	if best == nil || best.Policy == u.Latching.Policy {
		return best
	}
	strictest := best
	for _, scope := range u.Scopes {
		latch := scope.knownLatch()
		if latch != nil && latch.Policy != best.Policy && len(latch.Out) > len(strictest.Out) {
			strictest = latch
		}
	}
	if strictest == best {
		return best
	}
	carriedOn := *strictest
	carriedOn.Counter = best.NextCounter()
	return &carriedOn
}

// keepsOut reports whether a group has to wait for a promotion.
func (u Unit) keepsOut(c choice, group *candidate) bool {
	hasPolicy := u.Latching.Policy != ""
	switch {
	case !c.latch.InForce() || slices.Contains(c.latch.Serving, group.name):
		return false
	case c.latch.Forced, !c.waitEnds.IsZero():
		return true
	case !hasPolicy && slices.ContainsFunc(c.all, func(other *candidate) bool { return slices.Contains(c.latch.Serving, other.name) }):
		// Nothing says which group may take over, and no new latch would keep the traffic there.
		return true
	}
	// A group that was put into an earlier tier after the traffic had moved has no newer data than the others there.
	hasMoved := len(c.latch.Out) > 0
	// Nor may a new priority alone put a group first, because the voters do not all get it at once.
	hasOvertaken := u.Rules.Spec().IsVotedOn() && group.tier >= c.latch.Tier
	return c.latch.KeepsOut(group.name) || ((hasMoved || hasOvertaken) && group.tier < c.latchedTier())
}

// awaitLatchedGroups returns until when no other group may serve, or zero. A server that has never had a verdict on the
// latch's groups cannot tell whether they have only just vanished, so it waits as long as one that saw them go.
func (u Unit) awaitLatchedGroups(c choice, now time.Time) time.Time {
	isThere := func(name string) bool {
		group := find(c.all, name)
		return group != nil && !group.bestSite.AwaitsVerdict()
	}
	wasLatched := slices.ContainsFunc(u.Scopes, func(scope Scope) bool { return scope.knownLatch().InForce() })
	if !wasLatched || !c.latch.InForce() || u.Latching.Automatic || slices.ContainsFunc(c.latch.Serving, isThere) {
		return time.Time{}
	}
	previous := u.previous()
	switch {
	case previous == nil || previous.hasOnlyActiveSet():
		if u.Latching.Policy == "" && !u.Latching.IsStarting {
			return time.Time{}
		}
		return now.Add(policy.StandingTime)
	case now.Before(previous.WaitEnds):
		return previous.WaitEnds
	}
	return time.Time{}
}

// latchedTier returns the best tier that the latch's groups have by the present priority.
func (c choice) latchedTier() int {
	tier := len(c.tiers)
	for _, group := range c.latch.Serving {
		tier = min(tier, policy.TierOf(c.tiers, group))
	}
	return tier
}

// nextLatch returns the latch that follows from a choice. It is the choice's own unless the traffic has moved to another tier, or a new group.
func (u Unit) nextLatch(c choice) *object.LatchSpec {
	old := c.latch
	if u.Latching.AwaitsCluster {
		return old
	}
	if old.InForce() && u.Latching.Automatic && old.Policy == u.Latching.Policy {
		return &object.LatchSpec{Counter: old.NextCounter(), Policy: old.Policy, Why: "failback is automatic"}
	}
	isForced := old.InForce() && old.Forced
	works := c.level >= health.Impaired
	if isForced {
		// A group that is shaky may only be waiting to leave, and would take the promotion with it.
		works = c.level >= health.Partial && slices.ContainsFunc(c.chosen, func(group *candidate) bool { return !group.shaky })
	}
	var next *object.LatchSpec
	if (u.Rules.Spec().IsManual() || isForced) && works && c.waitEnds.IsZero() {
		next = c.latchAfter()
	}
	isVotedOn := u.Rules.Spec().IsVotedOn()
	if next == nil && isVotedOn && old.InForce() && old.Unconfirmed {
		next = new(*old)
		next.Unconfirmed = false
	}
	if next == nil || (!isVotedOn && !u.Latching.speaksFor(old, next)) {
		return old
	}
	next.Counter = old.NextCounter()
	next.Policy = u.Latching.Policy
	if !u.Rules.Spec().IsManual() {
		// Only the force has ended. A policy that did not ask for the latch must not become able to lift it.
		next.Policy = old.Policy
	}
	return next
}

// latchAfter returns where the chosen groups put the traffic, or nil if that is where it was.
//
// The first latch keeps nothing out, and follows the traffic to earlier tiers. So in a first
// roll-out, a standby that happens to be ready first does not keep the traffic.
func (c choice) latchAfter() *object.LatchSpec {
	old := c.latch
	next := &object.LatchSpec{Serving: namesOf(c.chosen), Tier: c.chosen[0].tier, Why: "it is the best tier that is healthy"}
	if !old.InForce() {
		return next
	}
	next.Out = old.Out
	hasLeft := !overlap(old.Serving, next.Serving)
	switch {
	case old.Forced:
		next.Why = old.Why
		next.By = old.By
	case next.Tier > old.Tier || next.Tier > c.latchedTier():
		next.Out = slices.Concat(old.Out, policy.GroupsBefore(c.tiers, next.Tier))
		slices.Sort(next.Out)
		next.Out = slices.Compact(next.Out)
		next.Why = c.whyLeft(old.Serving[0])
	case hasLeft && next.Tier < old.Tier:
	case slices.ContainsFunc(next.Serving, func(name string) bool { return !slices.Contains(old.Serving, name) }):
		// A server that lacks the policy, or has only just started, goes by the latch for who may serve.
		next.Serving = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Serving, next.Serving))))
		next.Why, next.By = old.Why, old.By
	default:
		return nil
	}
	return next
}

func (c choice) whyLeft(name string) string {
	group := find(c.all, name)
	switch {
	case group == nil:
		return name + ": no longer has the host"
	case group.drained:
		return name + ": " + group.drainReason()
	case group.healthy():
		return whyNewPriority
	}
	return name + ": " + group.reason("")
}

// IsByFailure reports whether a latch keeps a group out because that failed, and not because of what a person did.
// A stored latch has only its words to tell by, which whyLeft gives it. latch may be nil.
func IsByFailure(latch *object.LatchSpec) bool {
	if !latch.InForce() || len(latch.Out) == 0 || latch.IsPromotion() {
		return false
	}
	_, whyGroupLeft, _ := strings.Cut(latch.Why, ": ")
	return latch.Why != whyNewPriority && !strings.HasPrefix(whyGroupLeft, string(Drained))
}

// speaksFor reports whether this server makes a latch with no vote: if its cluster takes the traffic or loses it, or if the
// cluster that takes it cannot. So a third cluster's server with a broken network latches nothing for the others.
func (l Latching) speaksFor(old, next *object.LatchSpec) bool {
	if old.InForce() && old.Forced {
		// Ending the force moves no traffic, and must not wait for a server that may be down.
		return true
	}
	losesTraffic := old.InForce() && overlap(l.LocalGroups, old.Serving)
	return losesTraffic || overlap(l.LocalGroups, next.Serving) || !overlap(l.KeepingGroups, next.Serving)
}

// latchFor returns a unit's latch as one of its scopes keeps it, with that scope's addresses.
func latchFor(scope Scope, latch *object.LatchSpec) *object.LatchSpec {
	known := scope.knownLatch()
	if !latch.Beats(known) || isNewTo(latch, scope) {
		return known
	}
	own := *latch
	own.Addresses = latchAddresses(scope.Sites, latch.Serving)
	return &own
}

// latchAddresses returns the addresses that a latch keeps for the groups that serve a scope.
func latchAddresses(sites []*health.Site, serving []string) []string {
	var addresses []string
	for _, site := range sites {
		if !slices.Contains(serving, site.Group) {
			continue
		}
		for _, reading := range site.Readings {
			addresses = append(addresses, reading.Probe.Request.Address)
		}
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	return slices.Clone(addresses[:min(len(addresses), mostLatchedAddresses)])
}

// Promotion returns the latch that gives a group's tier the traffic, and keeps the earlier tiers out.
// counter has to be above that of every latch that the scope, and those that go together with it, have.
func Promotion(tiers []object.Tier, group string, counter int64) *object.LatchSpec {
	tier := policy.TierOf(tiers, group)
	return &object.LatchSpec{
		Counter: counter,
		Serving: []string{group},
		Tier:    tier,
		Out:     policy.GroupsBefore(tiers, tier),
		Why:     object.WhyPromoted,
	}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
