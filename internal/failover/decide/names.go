package decide

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

// People type the names in priorities and drains, and a slip is no reason to move traffic.
// A name that has one meaning gets it. One that is ambiguous is refused, and what was in force stays.

// Roster is the groups that exist, each with the name of a cluster that has it.
type Roster []Member

// Member is one group of a Roster.
type Member struct {
	Group, Cluster string
	// elsewhere is set for a group that has none of the hosts in question. Its name is no slip, and no slip is for it.
	elsewhere bool
}

func (u Unit) rosterOf(all []*candidate) Roster {
	roster := make(Roster, len(all), max(len(all), len(u.Groups)))
	for i, group := range all {
		roster[i] = Member{Group: group.name, Cluster: group.bestSite.Cluster}
	}
	for _, name := range u.Groups {
		if find(all, name) == nil {
			roster = append(roster, Member{Group: name, elsewhere: true})
		}
	}
	return roster
}

// Meant returns the group that a typed name stands for. Letter case counts only where it tells two groups apart.
func (r Roster) Meant(typed string) (group string, exists bool) {
	var alike []string
	for _, member := range r {
		if member.Group == typed {
			return typed, true
		}
		if strings.EqualFold(member.Group, typed) {
			alike = append(alike, member.Group)
		}
	}
	if len(alike) == 1 {
		return alike[0], true
	}
	return typed, false
}

// MistakenFor returns the group that a name in a list may be a slip for, or "". That is one which the list leaves out.
func (r Roster) MistakenFor(typed string, list []string) string {
	if _, exists := r.Meant(typed); exists {
		return ""
	}
	for _, member := range r {
		isListed := func(name string) bool { meant, _ := r.Meant(name); return meant == member.Group }
		if !member.elsewhere && member.MayBeMeantBy(typed) && !slices.ContainsFunc(list, isListed) {
			return member.Group
		}
	}
	return ""
}

// MayBeMeantBy reports whether a typed name is the group's, is like it, or is its cluster's.
func (m Member) MayBeMeantBy(typed string) bool {
	return strings.EqualFold(typed, m.Cluster) || wording.Resembles(typed, m.Group)
}

// ReadPriority returns tiers with the groups' own names. If they are ambiguous, that is only the best guess.
func (r Roster) ReadPriority(typed []object.Tier) (tiers []object.Tier, isAmbiguous bool) {
	tiers = typed
	for i, tier := range typed {
		for j, name := range tier {
			meant, exists := r.Meant(name)
			if !exists {
				if guess := r.MistakenFor(name, slices.Concat(typed...)); guess != "" {
					meant, isAmbiguous = guess, true
				}
			}
			// Nearly all tiers are right as they are, and thousands of decisions share those.
			if meant != name {
				tiers = slices.Clone(tiers)
				tiers[i] = slices.Clone(tiers[i])
				tiers[i][j] = meant
			}
		}
	}
	return tiers, isAmbiguous
}

// readPriority gives a choice its tiers. In place of ambiguous ones, that is the last good
// priority or, with none, one that prefers the groups which have the traffic.
func (u Unit) readPriority(c *choice, roster Roster, sites []*health.Site) {
	c.tiers, c.refusesSlip = roster.ReadPriority(priorityOf(sites, u.Rules))
	if !c.refusesSlip {
		return
	}
	previous := u.previous()
	// Servers that have started at different times would each prefer another set.
	followsOthers := previous != nil && previous.priorityIsMadeUp && u.otherSet() != nil
	if previous != nil && len(previous.Priority) > 0 && !followsOthers {
		if last, isAmbiguous := roster.ReadPriority(previous.Priority); !isAmbiguous {
			c.tiers, c.priorityIsMadeUp = last, previous.priorityIsMadeUp
			return
		}
	}
	if serving := u.lastKnownSet(sites, c.latch); len(serving) > 0 {
		c.tiers, c.priorityIsMadeUp = []object.Tier{serving}, true
	}
}

// readDrains returns the drained groups. One that an ambiguous drain may have been meant for stays as it was.
func (u Unit) readDrains(roster Roster, sites []*health.Site, latch *object.LatchSpec) (drained map[string]bool, isRefused bool) {
	drained = map[string]bool{}
	for typed := range drainedGroups(sites, u.Rules) {
		meant, _ := roster.Meant(typed)
		drained[meant] = true
		if guess := roster.MistakenFor(typed, nil); guess != "" {
			drained[guess], isRefused = drained[guess] || u.wasDrained(guess, sites, latch), true
		}
	}
	return drained, isRefused
}

func (u Unit) wasDrained(name string, sites []*health.Site, latch *object.LatchSpec) bool {
	if slices.Contains(u.otherSet(), name) {
		return false
	}
	if previous := u.previous(); previous != nil {
		if group, isKnown := previous.Group(name); isKnown {
			return group.State == Drained || group.DrainIgnored
		}
	}
	serving := u.lastKnownSet(sites, latch)
	return len(serving) > 0 && !slices.Contains(serving, name)
}

// previous returns the last decision on any of the unit's scopes, or nil.
func (u Unit) previous() *Decision {
	for _, scope := range u.Scopes {
		if scope.Previous != nil {
			return scope.Previous
		}
	}
	return nil
}

// lastKnownSet returns the groups that have the traffic, by the best source that there is. It is empty for a new host.
func (u Unit) lastKnownSet(sites []*health.Site, latch *object.LatchSpec) []string {
	if latch.InForce() {
		return latch.Serving
	}
	if set := u.otherSet(); set != nil {
		return set
	}
	if previous := u.previous(); previous != nil {
		return previous.Active
	}
	return OperatorSet(sites)
}

// otherSet returns a set that another server has in force in place of ours, or nil.
func (u Unit) otherSet() []string {
	for _, scope := range u.Scopes {
		if len(scope.OtherSets) > 0 {
			return slices.MinFunc(scope.OtherSets, slices.Compare)
		}
	}
	return nil
}
