package decide

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
)

// These are the rules that go by where the traffic is now.

// markInForce marks the groups that have the traffic. Where servers differ, each joins the others'
// sets with its own, in a way that brings them together whichever of them is first.
func (u Unit) markInForce(c choice, allowed []*candidate) {
	own, others := u.knownSets(c)
	sets := others
	if own != nil {
		sets = append(slices.Clip(others), own)
	}
	isInAny := func(group *candidate) bool {
		return slices.ContainsFunc(sets, func(set []string) bool { return slices.Contains(set, group.name) })
	}
	isInAll := func(group *candidate) bool {
		return !slices.ContainsFunc(sets, func(set []string) bool { return !slices.Contains(set, group.name) })
	}
	best := bestLevel(allowed)
	someServesWell := slices.ContainsFunc(allowed, func(group *candidate) bool { return group.healthy() && !group.drained && isInAny(group) })
	for _, group := range allowed {
		switch {
		case someServesWell && group.level() == health.Returning:
			// One server has seen it fail, and there is a healthy place.
			group.inForce = isInAll(group)
		case own == nil, group.level() >= min(best, health.Returning):
			group.inForce = isInAny(group)
		default:
			// No server takes over a group that it knows to be worse.
			group.inForce = slices.Contains(own, group.name)
		}
	}
}

// knownSets returns this server's last set, which is nil at a start, and those of others.
// A set from before the latch moved the traffic to another tier, as a promotion does, gives way to the latch's.
func (u Unit) knownSets(c choice) (own []string, others [][]string) {
	isOutdated := func(set []string) bool {
		isInLatchedTier := func(name string) bool { return policy.TierOf(c.tiers, name) == c.latchedTier() }
		// After a change of priority, the traffic may have moved with no new latch.
		return c.latch.InForce() && c.latch.Tier == c.latchedTier() && !slices.ContainsFunc(set, isInLatchedTier)
	}
	for _, scope := range u.Scopes {
		others = append(others, scope.OtherSets...)
		if own == nil && scope.Previous != nil {
			own = scope.Previous.Active
		}
	}
	others = slices.DeleteFunc(others, isOutdated)
	if isOutdated(own) && (own != nil || len(others) == 0) {
		own = c.latch.Serving
	}
	return own, others
}

// waitForASteadyPlace keeps the traffic where it is while every group that it would go to is shaky.
// So a fault that all clusters share moves nothing, neither as it starts nor as it ends. A person's word does not wait.
func (u Unit) waitForASteadyPlace(c *choice, allowed []*candidate, now time.Time) {
	staying := preferred(filter(allowed, func(group *candidate) bool { return group.inForce && !group.drained }))
	wouldLeave := slices.ContainsFunc(staying, func(group *candidate) bool { return !slices.Contains(c.chosen, group) })
	if !wouldLeave || slices.ContainsFunc(c.chosen, func(group *candidate) bool { return !group.shaky }) {
		return
	}
	waitEnds := now.Add(u.Rules.LongestWait())
	for _, scope := range u.Scopes {
		if scope.Previous != nil {
			waitEnds = deadline.Earliest(waitEnds, scope.Previous.WaitEnds)
		}
	}
	if !now.Before(waitEnds) {
		return
	}
	joining := inTierOf(staying, filter(c.chosen, (*candidate).passes))
	c.chosen = filter(c.all, func(group *candidate) bool { return slices.Contains(staying, group) || slices.Contains(joining, group) })
	c.waitEnds = waitEnds
}
