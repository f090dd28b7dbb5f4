package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// TransitionKind says what a transition meant for a host's clients.
type TransitionKind string

// The kinds of transition.
const (
	// KindOutage is the start of a total outage: no group that serves is healthy.
	KindOutage TransitionKind = "outage"
	// KindOutageEnd is the end of a total outage.
	KindOutageEnd TransitionKind = "outage-end"
	// KindFailover is traffic that leaves a group though nobody asked for that.
	KindFailover TransitionKind = "failover"
	// KindFailback is traffic that returns to an earlier tier, some time after the recovery or undrain that let it.
	KindFailback TransitionKind = "failback"
	// KindFailure is a failure that moves no traffic.
	KindFailure TransitionKind = "failure"
	// KindRecovery is a group that is healthy again.
	KindRecovery  TransitionKind = "recovery"
	KindDrain     TransitionKind = "drain"
	KindUndrain   TransitionKind = "undrain"
	KindPromotion TransitionKind = "promotion"
	// KindRemoval is a scope that no cluster has any more.
	KindRemoval TransitionKind = "removal"
	// KindChange is any other, such as a new group or a new priority.
	KindChange TransitionKind = "change"
)

// Transition is one change of the state of a scope's groups, whether or not the active set moved.
// In a History, the same change of many scopes at about the same time is folded into one. Of unfolds it.
type Transition struct {
	Time time.Time `json:"time"`
	// Scope is the first of them in a folded transition. Why and the groups' causes are that scope's.
	Scope  string         `json:"scope"`
	Before []string       `json:"before"`
	After  []string       `json:"after"`
	Why    string         `json:"why"`
	Kind   TransitionKind `json:"kind"`
	// Groups has those whose state changed.
	Groups []GroupChange `json:"groups"`
	// Hosts has every host that changed, sorted.
	Hosts []string `json:"hosts"`
	// OtherCauses has the hosts of a folded transition whose cause is not Why.
	OtherCauses []Cause `json:"otherCauses,omitempty"`
	// Until is when the last host of a folded transition changed.
	Until time.Time `json:"until,omitzero"`
	// By is who drained or promoted, if that is known.
	By string `json:"by,omitempty"`
	// Omitted counts the earlier transitions like this one that were dropped, because the hosts flapped.
	Omitted int `json:"omitted,omitempty"`
	// Timing is set where traffic has left a failed group. In a folded transition it is the slowest host's.
	Timing *Timing `json:"timing,omitempty"`
	// HostTimes has an entry for each of Hosts, in their order, unless they all have Time and Timing.
	HostTimes []HostTimes `json:"hostTimes,omitempty"`
}

// HostTimes is one host's own times in a folded transition.
type HostTimes struct {
	// After is how long after the transition's Time the host changed.
	After Milliseconds `json:"afterMs,omitempty"`
	spans
}

// Cause is why some of a folded transition's hosts changed.
type Cause struct {
	Why string `json:"why"`
	// Groups has the cause for each of the transition's groups, in their order.
	Groups []string `json:"groups,omitempty"`
	// Hosts is sorted.
	Hosts []string `json:"hosts"`
}

// GroupChange is one group's part in a transition.
type GroupChange struct {
	Name string `json:"name"`
	// From is empty for a group that is new to the scope, and To for one that has gone.
	From  decide.State `json:"from"`
	To    decide.State `json:"to"`
	Cause string       `json:"cause"`
}

func (g GroupChange) String() string {
	return fmt.Sprintf("%s %s -> %s", g.Name, cmp.Or(g.From, "absent"), cmp.Or(g.To, "absent"))
}

// Moved reports whether the active set changed.
func (t Transition) Moved() bool { return !slices.Equal(t.Before, t.After) }

// End returns when the last of the hosts changed.
func (t Transition) End() time.Time {
	if t.Until.After(t.Time) {
		return t.Until
	}
	return t.Time
}

// HasHost reports whether the host with exactly that name is among those that changed.
func (t Transition) HasHost(name string) bool {
	_, found := slices.BinarySearch(t.Hosts, name)
	return found
}
