package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	// KindFailover is a failure that took a group out of the active set.
	KindFailover TransitionKind = "failover"
	// KindFailure is a failure of a group that was not in the active set.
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
// In a History, the same change of many scopes at about the same time is folded into one.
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
}

// Cause is why some of a folded transition's hosts changed.
type Cause struct {
	Why string `json:"why"`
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

// Mentions reports whether the name of the scope, or of one of the hosts, contains text.
func (t Transition) Mentions(text string) bool {
	// A scope never has a wildcard label.
	if strings.Contains(t.Scope, strings.TrimPrefix(text, "*.")) {
		return true
	}
	return slices.ContainsFunc(t.Hosts, func(host string) bool { return strings.Contains(host, text) })
}

// End returns when the last of the hosts changed.
func (t Transition) End() time.Time {
	if t.Until.After(t.Time) {
		return t.Until
	}
	return t.Time
}

// WhyFor returns the cause for one of the hosts.
func (t Transition) WhyFor(host string) string {
	for _, cause := range t.OtherCauses {
		if _, found := slices.BinarySearch(cause.Hosts, host); found {
			return cause.Why
		}
	}
	return t.Why
}

// HasHost reports whether the host with exactly that name is among those that changed.
func (t Transition) HasHost(name string) bool {
	_, found := slices.BinarySearch(t.Hosts, name)
	return found
}
