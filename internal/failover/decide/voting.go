package decide

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// These are the rules of a policy whose `failover` is not Automatic. docs/quorum.md has the whole
// protocol. This file says when a server wishes for a latch, and package quorum turns wishes into latches.

// Voting is what the voters have to say of a unit.
type Voting struct {
	// Agreed is the best latch that a majority has voted for, or that a ballot has in force. It may be nil.
	Agreed *object.LatchSpec
	// Stalled is set once this server's wish should have had a majority.
	Stalled bool
	Voters  int
	// GroupsInSight has those whose clusters are, and SeesAll is set if all clusters are.
	GroupsInSight []string
	SeesAll       bool
}

// Vote is a server's part in a scope whose latches are made by the voters.
type Vote struct {
	// Obeys is the latch that the decision follows, and Wish the one that should replace it. Either may be nil.
	Obeys, Wish *object.LatchSpec
	// Wait is how long the wish has to last before it is voted for.
	Wait    time.Duration
	Stalled bool
}

// Hold says why traffic stays with a tier that has failed or is drained, although a later one works.
type Hold struct {
	// Standby is a group that could take over.
	Standby string
	Cause   HoldCause
}

// HoldCause completes the sentence "The traffic stays, because ...".
type HoldCause string

// The causes.
const (
	FailoverIsManual HoldCause = "the policy has `failover: Manual`"
	FailureUnproven  HoldCause = "neither the serving cluster nor a majority of the voters has found the failure"
	NoMajority       HoldCause = "no majority of the voters has voted for the move"
)

// IsFenced reports whether the scope may be answered only while enough ballots can be read.
func (d *Decision) IsFenced() bool {
	return d.Vote != nil && (d.Vote.Obeys == nil || !d.Vote.Obeys.Unconfirmed)
}

// agreedOr returns the voters' latch, if that is better than the one that is known.
func (u Unit) agreedOr(known *object.LatchSpec) *object.LatchSpec {
	if !u.Rules.Spec().IsVotedOn() || !u.Voting.Agreed.Beats(known) {
		return known
	}
	agreed := *u.Voting.Agreed
	agreed.Policy = u.Latching.Policy
	return &agreed
}

// holdWithoutProof keeps the traffic from a later tier, unless the policy's `failover` is met.
func (u Unit) holdWithoutProof(c *choice, now time.Time) {
	failover := u.Rules.Spec().FailoverInForce()
	if failover == v1alpha1.FailoverAutomatic {
		return
	}
	tier, serving := c.servingTier()
	if c.chosen[0].tier <= tier {
		return
	}
	c.proof = health.ByHome
	for _, name := range serving {
		c.proof = min(c.proof, u.proofAgainst(name, find(c.all, name)))
	}
	if c.proof > health.Unproven {
		return
	}
	c.holdFor(FailureUnproven)
	if failover == v1alpha1.FailoverManual {
		c.holdFor(FailoverIsManual)
	} else if u.Voting.Voters > 2 {
		u.awaitFindings(c, now)
	}
	u.pick(c, filter(c.allowed, func(group *candidate) bool { return group.tier <= tier }), now)
}

// awaitFindings gives the other voters the time to find a failure too, before anybody is paged for it.
func (u Unit) awaitFindings(c *choice, now time.Time) {
	waitEnds := now.Add(u.Rules.Objective().Settling())
	for _, scope := range u.Scopes {
		if previous := scope.Previous; previous != nil && previous.Hold != nil {
			return
		} else if previous != nil {
			waitEnds = deadline.Earliest(waitEnds, previous.WaitEnds)
		}
	}
	if c.hold != nil && now.Before(waitEnds) {
		c.hold, c.awaitsVotes, c.waitEnds = nil, true, waitEnds
	}
}

// servingTier returns the tier that has the traffic, and those of its groups that do.
func (c choice) servingTier() (tier int, groups []string) {
	if c.latch.InForce() {
		tier = c.latchedTier()
		return tier, slices.DeleteFunc(slices.Clone(c.latch.Serving), func(name string) bool { return policy.TierOf(c.tiers, name) != tier })
	}
	// Where servers differ, the one that has moved on has had its proof.
	inForce := filter(c.all, (*candidate).hasTraffic)
	if len(inForce) == 0 {
		// This server has just started. One that had left the best tier would have said so.
		inForce = preferred(c.all)
	}
	for _, group := range inForce {
		tier = max(tier, group.tier)
	}
	return tier, namesOf(filter(inForce, func(group *candidate) bool { return group.tier == tier }))
}

// proofAgainst says how well it is known that a serving group cannot keep the traffic. group is nil if it has no site.
// What a person has done to a cluster counts as that cluster's own word.
func (u Unit) proofAgainst(name string, group *candidate) health.Proof {
	switch {
	case group != nil && group.drained:
		return health.ByHome
	case u.Rules.Spec().FailoverInForce() == v1alpha1.FailoverManual:
		return health.Unproven
	case group == nil && (u.Voting.SeesAll || slices.Contains(u.Voting.GroupsInSight, name)):
		return health.ByHome
	case group == nil:
		return health.Unproven
	case group.inSight && (group.lacksHost != "" || group.bestSite.Stuck):
		return health.ByHome
	case !group.inSight && group.bestSite.Level == health.Unreachable && u.Voting.Voters > 2 && u.Rules.Spec().IsVotedOn():
		// A server that has started since it went silent has never connected, and so publishes no finding. Its vote is one.
		return max(group.proof, health.ByMajority)
	}
	return group.proof
}

// holdFor is for a choice that is about to be overruled. A standby that does not work leaves a person nothing to do.
func (c *choice) holdFor(cause HoldCause) {
	if c.level >= health.Partial {
		c.hold = &Hold{Standby: c.chosen[0].name, Cause: cause}
	}
}

// vote notes a wish, and leaves the traffic with the latch's groups until the voters have made it a latch.
func (u Unit) vote(c *choice, next *object.LatchSpec, now time.Time) {
	c.vote = &Vote{Obeys: c.latch}
	if next != c.latch {
		c.vote.Wish, c.vote.Stalled = next, u.Voting.Stalled
		switch {
		case c.proof == health.ByMajority:
			c.vote.Wait = u.Rules.Objective().FenceWait()
		case !c.latch.InForce() && next.Tier > 0:
			// Each server sees its own cluster's site pass first. Votes for two first latches would leave the host with none for a while.
			c.vote.Wait = u.Rules.Objective().Settling()
		}
	}
	if !c.latch.InForce() {
		return
	}
	tier, serving := c.servingTier()
	isServing := func(group *candidate) bool { return slices.Contains(serving, group.name) }
	if len(filter(c.chosen, isServing)) == len(c.chosen) {
		return
	}
	c.awaitsVotes = c.vote.Wish != nil && !c.vote.Stalled
	if c.vote.Stalled && c.chosen[0].tier >= tier && !slices.ContainsFunc(c.chosen, isServing) {
		c.holdFor(NoMajority)
	}
	u.pick(c, filter(c.allowed, isServing), now)
}
