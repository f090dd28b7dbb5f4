package decide

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// Unit is the scopes that get one active set: a single scope, or all those of a policy with `together`.
type Unit struct {
	// Scopes are sorted by name.
	Scopes []Scope
	Rules  policy.Policy
	// Groups has all that exist, with these scopes or without.
	Groups []string
	// Latching is this server's part in the scopes' latch.
	Latching Latching
	Voting   Voting
	// apart is set for a scope that cannot go with the others of its policy.
	apart bool
}

// Scope is what is known of one scope.
type Scope struct {
	// Sites is never empty. Its order does not matter.
	Sites []*health.Site
	// Hosts has the sites of each of its hosts that go together, sorted by host.
	Hosts [][]*health.Site
	// Previous is nil for a new scope.
	Previous *Decision
	// OtherSets has other name servers' active sets, if those may differ.
	OtherSets [][]string
	// StoredLatch is the best that any cluster has, or nil.
	StoredLatch *object.LatchSpec
}

// choice is the groups that are to serve a unit.
type choice struct {
	// all has every group of the unit, judged by all its hosts, and allowed those that are not latched out.
	all, allowed, chosen []*candidate
	tiers                []object.Tier
	latch                *object.LatchSpec
	// whyLastResort is empty unless no group that may serve is healthy.
	whyLastResort string
	// level is that of the groups that are, or would be, chosen.
	level health.Level
	// waitEnds is set while traffic stays, because the place that it would go to is shaky, or its own may be about to reappear.
	waitEnds time.Time
	// refusesSlip is set if what was in force stands in for an ambiguous priority or drain.
	refusesSlip bool
	// priorityIsMadeUp is as in Decision.
	priorityIsMadeUp bool
	// proof is set if the choice leaves a tier, and the policy asks for one.
	proof health.Proof
	// vote and hold are as in Decision. awaitsVotes is set while traffic stays for a wish that is not yet overdue.
	vote        *Vote
	hold        *Hold
	awaitsVotes bool
}

// waits reports whether the traffic is about to move, or to be confirmed where it is.
func (c choice) waits() bool { return !c.waitEnds.IsZero() || c.awaitsVotes }

// Decide returns a decision for each of the unit's scopes.
func (u Unit) Decide(now time.Time) []*Decision {
	c := u.choose(u.agreedOr(u.knownLatch()), now)
	switch next := u.nextLatch(c); {
	case u.Rules.Spec().IsVotedOn():
		u.vote(&c, next, now)
	case next != c.latch:
		c = u.choose(next, now)
	}
	decisions := make([]*Decision, len(u.Scopes))
	for i, scope := range u.Scopes {
		decisions[i] = u.decideScope(scope, c, now)
	}
	return decisions
}

func (u Unit) goesTogether() bool { return u.Rules.Spec().Together && !u.apart }

// decideScope applies a unit's choice to one of its scopes.
func (u Unit) decideScope(scope Scope, c choice, now time.Time) *Decision {
	own, vote := c.all, c.vote
	if u.goesTogether() {
		own = candidates(scope.Sites)
	}
	hasChosenGroup := slices.ContainsFunc(c.chosen, func(chosen *candidate) bool { return find(own, chosen.name) != nil })
	if !hasChosenGroup && u.goesTogether() {
		// Its clients need an address, so it goes its own way until one of the chosen groups has it.
		u.Scopes = []Scope{scope}
		u.apart = true
		c = u.choose(c.latch, now)
		c.vote = vote
	}
	decision := c.describe(own, scope.Previous, now)
	decision.Latch = latchFor(scope, c.latch)
	switch {
	case decision.anyWorks:
	case !c.waits() || len(c.chosen) == 0:
		decision.LastResort = u.lastResortAddresses(c, decision.Latch)
	case scope.Previous != nil:
		decision.LastResort = scope.Previous.LastResort
	}
	// A failure may have been proven once, and be so no longer. A latch says so by itself.
	hasMovedByProof := u.Rules.Spec().FailoverInForce() != v1alpha1.FailoverAutomatic && !c.latch.InForce() && len(c.chosen) > 0 && c.chosen[0].tier > 0
	decision.RestsOnMemory = c.level != health.Up || !c.waitEnds.IsZero() || c.refusesSlip || hasMovedByProof ||
		slices.ContainsFunc(scope.Sites, (*health.Site).RestsOnMemory)
	return decision
}

func (u Unit) lastResortAddresses(c choice, latch *object.LatchSpec) []string {
	if len(u.Rules.Spec().LastResort) == 0 && len(c.chosen) == 0 && latch != nil {
		return latch.Addresses
	}
	return u.Rules.Spec().LastResort
}

func (u Unit) sites() []*health.Site {
	if len(u.Scopes) == 1 {
		return u.Scopes[0].Sites
	}
	var sites []*health.Site
	for _, scope := range u.Scopes {
		sites = append(sites, scope.Sites...)
	}
	return sites
}

func (u Unit) choose(latch *object.LatchSpec, now time.Time) choice {
	sites := u.sites()
	c := choice{all: candidates(sites), latch: latch}
	roster := u.rosterOf(c.all)
	u.readPriority(&c, roster, sites)
	drained, drainIsRefused := u.readDrains(roster, sites, latch)
	c.refusesSlip = c.refusesSlip || drainIsRefused
	if u.goesTogether() {
		u.judgeByEveryHost(c.all, latch)
	}
	c.waitEnds = u.awaitLatchedGroups(c, now)
	for _, group := range c.all {
		group.tier = policy.TierOf(c.tiers, group.name)
		group.drained = drained[group.name]
		group.latched = u.keepsOut(c, group)
	}
	c.allowed = filter(c.all, func(group *candidate) bool { return !group.latched })
	if len(c.allowed) == 0 {
		return c
	}
	u.markInForce(c, c.allowed)
	u.pick(&c, c.allowed, now)
	u.holdWithoutProof(&c, now)
	return c
}

// pick chooses among some groups, in place of any earlier choice.
func (u Unit) pick(c *choice, allowed []*candidate, now time.Time) {
	c.chosen, c.level, c.whyLastResort = nil, health.Unreachable, ""
	if len(allowed) == 0 {
		return
	}
	// Moving for good takes a place that works, if only in part.
	if bestLevel(allowed) < health.Impaired {
		allowed = c.mayStand(allowed)
	}
	c.level = bestLevel(allowed)
	best := filter(allowed, func(group *candidate) bool { return group.level() == c.level })
	if c.level == health.Up {
		c.chosen = preferred(best)
	} else {
		c.chooseAmongUnhealthy(best, OperatorSet(u.sites()))
	}
	// The chosen groups are all as good, and of one tier, so one that is leaving is needed only if all are.
	c.chosen = narrow(c.chosen, func(group *candidate) bool { return !group.bestSite.Leaving })
	u.waitForASteadyPlace(c, allowed, now)
}

func bestLevel(groups []*candidate) health.Level {
	return slices.MaxFunc(groups, func(a, b *candidate) int { return cmp.Compare(a.level(), b.level()) }).level()
}

// chooseAmongUnhealthy picks among groups that are all as good, and none healthy. Traffic does not move between such.
func (c *choice) chooseAmongUnhealthy(groups []*candidate, operatorSet []string) {
	staying := filter(groups, (*candidate).hasTraffic)
	switch {
	case c.level >= health.Partial:
		c.whyLastResort = "one of its addresses passes"
		groups = narrow(groups, func(group *candidate) bool { return !group.drained })
		if staying = filter(groups, (*candidate).hasTraffic); len(staying) > 0 {
			groups = inTierOf(preferred(staying), groups)
		}
	case len(staying) > 0:
		groups, c.whyLastResort = staying, "the last set stands"
	case slices.ContainsFunc(c.all, (*candidate).hasTraffic):
		c.whyLastResort = "it is the least broken"
	default:
		// No name server has a set, so the one that the operator last read is all that there is.
		c.whyLastResort = "it has the host"
		if read := filter(groups, func(group *candidate) bool { return slices.Contains(operatorSet, group.name) }); len(read) > 0 {
			groups, c.whyLastResort = read, "the last set stands"
		}
	}
	c.chosen = preferred(groups)
}

// inTierOf returns those of groups that have the tier of some.
func inTierOf(some, groups []*candidate) []*candidate {
	return filter(groups, func(group *candidate) bool { return group.tier == some[0].tier })
}

// preferred applies drains, unless they would leave nothing, and then priority.
func preferred(groups []*candidate) []*candidate {
	if len(groups) == 0 {
		return nil
	}
	groups = narrow(groups, func(c *candidate) bool { return !c.drained })
	best := slices.MinFunc(groups, func(a, b *candidate) int { return cmp.Compare(a.tier, b.tier) })
	return filter(groups, func(c *candidate) bool { return c.tier == best.tier })
}

// narrow returns the wanted groups or, if there is none, all of them.
func narrow(groups []*candidate, wanted func(*candidate) bool) []*candidate {
	if kept := filter(groups, wanted); len(kept) > 0 {
		return kept
	}
	return groups
}

// mayStand returns the groups that can be left with the traffic when nothing works.
func (c choice) mayStand(allowed []*candidate) []*candidate {
	if c.latch.InForce() {
		// An earlier tier that is not latched out may have got the traffic from a change of priority.
		tier := c.latchedTier()
		allowed = narrow(allowed, func(group *candidate) bool { return group.tier <= tier })
	}
	return narrow(allowed, func(group *candidate) bool { return group.lacksHost == "" })
}

// OperatorSet returns status.activeGroups from the first cluster in sight that has one.
func OperatorSet(sites []*health.Site) []string {
	first := firstInSight(sites, hasOperatorSet)
	if first == nil {
		return nil
	}
	return first.OperatorSet
}
