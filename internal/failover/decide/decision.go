// Package decide holds the rules that choose a scope's active set from the
// health of its sites. Its functions are pure: the same sites, policy, previous
// decision and time always give the same decision, which never changes afterwards.
package decide

import (
	"reflect"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// State is why a group is in or out of the active set.
type State string

// The states of a group. Active and LastResort groups are in the set.
const (
	Active     State = "active"
	LastResort State = "last-resort"
	Standby    State = "standby"
	Drained    State = "drained"
	Latched    State = "latched"
	Unhealthy  State = "unhealthy"
	OutOfSight State = "out-of-sight"
)

// States lists every State.
var States = []State{Active, LastResort, Standby, Drained, Latched, Unhealthy, OutOfSight}

// Serves reports whether a group in this state is in the active set.
func (s State) Serves() bool { return s == Active || s == LastResort }

// Group is the decision on one group.
type Group struct {
	Name   string
	State  State
	Reason string
	// By is the author of the Drain for which the group is Drained, if that is known.
	By string
	// Since is when the group entered its state, as far as this process knows.
	Since time.Time
	// Onset is that of the failure for which the group is not healthy, if checks or probes have found one.
	Onset *health.Onset
	// IsNew is set until the group's first verdict. It gets no traffic from a healthy group yet, but has not failed.
	IsNew bool
	// InSight is set when every cluster with a site of the group is.
	InSight bool
	// Latched is set while the group waits for a promotion. Its State says so only while it is healthy and not drained.
	Latched bool
	// DrainIgnored is set while the group is drained, and serves because no other can.
	DrainIgnored bool
	// Kept is set while the group keeps its share of the traffic though its best site, at the level KeptAt, is not healthy.
	Kept   bool
	KeptAt health.Level
}

// Decision is the decision on a scope.
type Decision struct {
	// Active is sorted, and never empty.
	Active []string
	// Groups has every group with a site in the scope, sorted.
	Groups []Group
	// Priority is the tiers that were applied.
	Priority []object.Tier
	// Latch is nil if the scope has never had manual failback.
	Latch *object.LatchSpec
	// LastResort, if set, is answered in place of the active groups' addresses, because none of those works.
	LastResort []string

	// Vote is nil unless the voters make the scope's latches.
	Vote *Vote
	// Hold is set while a move waits for a person.
	Hold *Hold

	// DrainIgnored is set when a drained group serves because no other can.
	DrainIgnored bool
	// Starting is set for a new scope, while its groups only wait for their first verdicts or for `rise`. That is no outage.
	Starting bool

	// WaitEnds is set while a move waits for a steady place.
	WaitEnds time.Time
	// RestsOnMemory is set if a server with another past could have another active set.
	RestsOnMemory bool

	// priorityIsMadeUp is set if Priority only keeps the traffic where it was, because the written one is refused.
	priorityIsMadeUp bool
	// anyWorks is set if an active group has an address that passes, or that has no verdict yet.
	anyWorks bool
}

// Equal reports whether two decisions say the same. other may be nil.
func (d *Decision) Equal(other *Decision) bool { return reflect.DeepEqual(d, other) }

// WithoutLatch returns a copy that has no latch. d may be nil.
func (d *Decision) WithoutLatch() *Decision {
	if d == nil {
		return nil
	}
	unlatched := *d
	unlatched.Latch = nil
	return &unlatched
}

// LatchedOut returns the groups that wait for a promotion, sorted. They need not have a site in the scope.
func (d *Decision) LatchedOut() []string {
	var names []string
	for _, group := range d.Groups {
		if group.Latched {
			names = append(names, group.Name)
		}
	}
	if d.Latch.InForce() {
		names = append(names, d.Latch.Out...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(d.Active, name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// SameAnswers reports whether two decisions give a scope's hosts the same addresses. other may be nil.
func (d *Decision) SameAnswers(other *Decision) bool {
	if other == nil || !slices.Equal(d.Active, other.Active) || d.IsFenced() != other.IsFenced() {
		return false
	}
	keptAlike := func(a, b Group) bool { return a.Kept == b.Kept && a.KeptAt == b.KeptAt }
	if !slices.EqualFunc(d.Groups, other.Groups, keptAlike) {
		return false
	}
	return slices.Equal(d.LastResort, other.LastResort) && slices.Equal(d.LatchedOut(), other.LatchedOut())
}

// HasNewPriority reports whether somebody has written another priority than that of an earlier decision.
func (d *Decision) HasNewPriority(before *Decision) bool {
	return !d.priorityIsMadeUp && !before.hasOnlyActiveSet() && !reflect.DeepEqual(d.Priority, before.Priority)
}

// InOutage reports whether clients get no address that works. A group that passes, and only waits for `rise`, ends an outage.
func (d *Decision) InOutage() bool { return d.NoneHealthy() && !d.anyWorks }

// NoneHealthy reports whether the set stands only because it may not be empty.
func (d *Decision) NoneHealthy() bool {
	return slices.ContainsFunc(d.Groups, func(g Group) bool { return g.State == LastResort })
}

// Keeps reports whether a site is one by which its group keeps its share of the traffic, though it is not healthy.
func (d *Decision) Keeps(site *health.Site) bool {
	group, _ := d.Group(site.Group)
	return group.Kept && site.Level >= group.KeptAt
}

// Group returns the decision on the group of that name, if it has a site in the scope. d may be nil.
func (d *Decision) Group(name string) (group Group, found bool) {
	if d == nil {
		return Group{}, false
	}
	i := slices.IndexFunc(d.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, false
	}
	return d.Groups[i], true
}

// hasOnlyActiveSet reports whether the decision was rebuilt from stored state, which keeps no group's state.
func (d *Decision) hasOnlyActiveSet() bool { return len(d.Groups) == 0 && len(d.Active) > 0 }

// KnownGroups returns the groups, or at least those of the active set.
func (d *Decision) KnownGroups() []Group {
	if !d.hasOnlyActiveSet() {
		return d.Groups
	}
	var groups []Group
	for _, name := range d.Active {
		groups = append(groups, Group{Name: name, State: Active})
	}
	return groups
}

// StateBefore returns the state that a group of a later decision had in this one, if any.
// Where only the active set is known, a group that has neither entered nor left it counts as unchanged.
func (d *Decision) StateBefore(later Group) State {
	if !d.hasOnlyActiveSet() {
		old, _ := d.Group(later.Name)
		return old.State
	}
	served := slices.Contains(d.Active, later.Name)
	switch {
	case served == later.State.Serves():
		return later.State
	case served:
		return Active
	}
	return ""
}
