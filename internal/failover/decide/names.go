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
type Member struct{ Group, Cluster string }

func rosterOf(all []*candidate) Roster {
	roster := make(Roster, len(all))
	for i, group := range all {
		roster[i] = Member{Group: group.name, Cluster: group.bestSite.Cluster}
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
		if member.MayBeMeantBy(typed) && !slices.ContainsFunc(list, isListed) {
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

// readPriority returns the tiers to apply. In place of ambiguous ones that is the last good
// priority or, with none, one that prefers the groups which have the traffic.
func (u Unit) readPriority(roster Roster, sites []*health.Site, latch *object.LatchSpec) (tiers []object.Tier, isRefused bool) {
	tiers, isRefused = roster.ReadPriority(priorityOf(sites, u.Rules))
	if !isRefused {
		return tiers, false
	}
	if previous := u.previous(); previous != nil && len(previous.Priority) > 0 {
		if lastGood, isAmbiguous := roster.ReadPriority(previous.Priority); !isAmbiguous {
			return lastGood, true
		}
	}
	if serving := u.lastKnownSet(sites, latch); len(serving) > 0 {
		return []object.Tier{serving}, true
	}
	return tiers, true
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
	if previous := u.previous(); previous != nil {
		return previous.Active
	}
	for _, scope := range u.Scopes {
		if len(scope.OtherSets) > 0 {
			return slices.MinFunc(scope.OtherSets, slices.Compare)
		}
	}
	return OperatorSet(sites)
}
