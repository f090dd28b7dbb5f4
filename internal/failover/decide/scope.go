package decide

import (
	"cmp"
	"slices"
	"time"
)

// State is why a group is in or out of the active set.
type State string

// The states of a group. Active and LastResort groups are in the set.
const (
	Active     State = "active"
	LastResort State = "last-resort"
	Standby    State = "standby"
	Drained    State = "drained"
	Unhealthy  State = "unhealthy"
	OutOfSight State = "out-of-sight"
)

// States lists every State.
var States = []State{Active, LastResort, Standby, Drained, Unhealthy, OutOfSight}

// Serves reports whether a group in this state is in the active set.
func (s State) Serves() bool { return s == Active || s == LastResort }

// Group is the decision on one group.
type Group struct {
	Name   string
	State  State
	Reason string
	// Since is when the group entered its state, as far as this process knows.
	Since time.Time
	// InSight is set when every cluster with a site of the group is.
	InSight bool
}

// Decision is the decision on a scope.
type Decision struct {
	// Active is sorted, and never empty.
	Active []string
	// Groups has every group with a site in the scope, sorted.
	Groups []Group
	// DrainIgnored is set when a drained group serves because no other can.
	DrainIgnored bool
}

// NoneHealthy reports whether the set stands only because it may not be empty.
func (d *Decision) NoneHealthy() bool {
	return slices.ContainsFunc(d.Groups, func(g Group) bool { return g.State == LastResort })
}

// candidate is a group's sites, summed up.
type candidate struct {
	name string
	// witness is the site that speaks for the group.
	witness   *Site
	passesNow bool
	unseen    bool
	drained   bool
	tier      int
}

// Choose decides a scope, which has at least one site. The order of the sites
// does not matter. previous is nil for a new scope.
func Choose(sites []*Site, policy Policy, previous *Decision, now time.Time) *Decision {
	all := candidates(sites, policy)
	chosen := preferred(filter(all, func(c *candidate) bool { return c.witness.Healthy }))
	lastResort := ""
	if len(chosen) == 0 {
		chosen, lastResort = neverEmpty(all, Published(sites), previous)
	}

	decision := &Decision{Groups: make([]Group, len(all))}
	for i, c := range all {
		serves := slices.Contains(chosen, c)
		group := c.outcome(serves, lastResort)
		group.Since = previous.since(group, now)
		decision.Groups[i] = group
		if serves {
			decision.Active = append(decision.Active, c.name)
			decision.DrainIgnored = decision.DrainIgnored || c.drained
		}
	}
	return decision
}

func candidates(sites []*Site, policy Policy) []*candidate {
	var all []*candidate
	var ranking *Site
	for _, site := range sites {
		i, found := slices.BinarySearchFunc(all, site.Group, func(c *candidate, name string) int { return cmp.Compare(c.name, name) })
		if !found {
			all = slices.Insert(all, i, &candidate{name: site.Group, witness: site})
		}
		if site.outranks(all[i].witness) {
			all[i].witness = site
		}
		all[i].passesNow = all[i].passesNow || site.passesNow()
		all[i].unseen = all[i].unseen || !site.InSight
		if site.InSight && len(site.Priority) > 0 && site.before(ranking) {
			ranking = site
		}
	}

	tiers := policy.Priority
	if ranking != nil {
		tiers = ranking.Priority
	}
	for _, c := range all {
		c.tier = tierOf(tiers, c.name)
		c.drained = slices.Contains(policy.Drain, c.name) || slices.ContainsFunc(sites, func(s *Site) bool {
			// Nobody can lift a lost cluster's annotation, so it binds only that cluster.
			return slices.Contains(s.Drain, c.name) && (s.InSight || s.Group == c.name)
		})
	}
	return all
}

// outranks makes an unchecked site count only where its group has no checked one.
func (s *Site) outranks(other *Site) bool {
	switch {
	case s.Checked != other.Checked:
		return s.Checked
	case s.Healthy != other.Healthy:
		return s.Healthy
	}
	return s.before(other)
}

// preferred applies drains, unless they would leave nothing, and then priority.
func preferred(groups []*candidate) []*candidate {
	if undrained := filter(groups, func(c *candidate) bool { return !c.drained }); len(undrained) > 0 {
		groups = undrained
	}
	if len(groups) == 0 {
		return nil
	}
	first := slices.MinFunc(groups, func(a, b *candidate) int { return cmp.Compare(a.tier, b.tier) }).tier
	return filter(groups, func(c *candidate) bool { return c.tier == first })
}

// neverEmpty picks the set when no group is healthy. The operators' record of
// the last set comes before our own memory, because every replica can read it.
func neverEmpty(all []*candidate, published []string, previous *Decision) (chosen []*candidate, why string) {
	if passing := filter(all, func(c *candidate) bool { return c.passesNow }); len(passing) > 0 {
		return preferred(passing), "one of its addresses passes"
	}
	lastSets := [][]string{published}
	if previous != nil {
		lastSets = append(lastSets, previous.Active)
	}
	for _, set := range lastSets {
		if kept := filter(all, func(c *candidate) bool { return slices.Contains(set, c.name) }); len(kept) > 0 {
			return kept, "the last set stands"
		}
	}
	return preferred(all), "it has the host"
}

// Published returns status.activeGroups from the first cluster in sight that has one.
func Published(sites []*Site) []string {
	var first *Site
	for _, site := range sites {
		if site.InSight && len(site.Published) > 0 && site.before(first) {
			first = site
		}
	}
	if first == nil {
		return nil
	}
	return first.Published
}

func (c *candidate) outcome(serves bool, lastResort string) Group {
	group := Group{Name: c.name, State: Unhealthy, Reason: c.witness.Reason, InSight: !c.unseen}
	switch {
	case serves && lastResort != "":
		group.State = LastResort
		group.Reason += "; no group is healthy and " + lastResort
	case serves:
		group.State = Active
	case c.drained:
		group.State, group.Reason = Drained, "drained"
	case c.witness.Healthy:
		group.State, group.Reason = Standby, "standby: a group with higher priority is healthy"
	case c.witness.Gone:
		group.State = OutOfSight
	}
	if serves && c.drained {
		group.Reason += "; drain not obeyed, because no other group would remain"
	}
	return group
}

func (d *Decision) since(group Group, now time.Time) time.Time {
	if d != nil {
		for _, old := range d.Groups {
			if old.Name == group.Name && old.State == group.State {
				return old.Since
			}
		}
	}
	return now
}

func filter(groups []*candidate, keep func(*candidate) bool) []*candidate {
	return slices.DeleteFunc(slices.Clone(groups), func(c *candidate) bool { return !keep(c) })
}
