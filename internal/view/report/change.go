package report

import (
	"cmp"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
)

// Change is a new decision on a scope, and what it means.
type Change struct {
	result.ScopeChange
	// Transition is nil if the decision makes none. Consumers share it, and must not change it.
	Transition *Transition
}

// Consumer tells of changes, oldest first, as the log, Events and the history do. latest is the result that came with them.
type Consumer func(latest *result.Result, changes []Change)

// Tell returns a follower of results that builds each transition once, and gives it to each consumer in turn.
// serving may be nil. No failover then has a time for the caches.
func Tell(serving ServingFunc, consumers ...Consumer) func(result.Update) {
	return func(update result.Update) {
		changes := make([]Change, len(update.Changed.Scopes))
		for i, change := range update.Changed.Scopes {
			changes[i].ScopeChange = change
			if isTransition(change) {
				changes[i].Transition = NewTransition(update.Result, change)
				changes[i].Transition.Timing = timingOf(update.Result, change, changes[i].Transition.Kind, serving)
			}
		}
		for _, consumer := range consumers {
			consumer(update.Result, changes)
		}
	}
}

// isTransition reports whether the active set moved, a group's state changed, or a group was promoted. A first verdict is no such
// change, be it a scope's or a group's, because every restart would repeat it.
func isTransition(change result.ScopeChange) bool {
	if change.Before == nil {
		return false
	}
	if change.Moved() || change.StartsOutage() || change.EndsOutage() || isPromotion(change) {
		return true
	}
	hadState := func(t turn) bool { return t.From != "" }
	return !change.Before.Starting && slices.ContainsFunc(turnsOf(change.Before, change.After), hadState)
}

// NewTransition describes a new decision on a scope, but does not time it. latest is the result that came with it.
func NewTransition(latest *result.Result, change result.ScopeChange) *Transition {
	turns := turnsOf(change.Before, change.After)
	groups := make([]GroupChange, len(turns))
	for i, t := range turns {
		groups[i] = t.GroupChange
	}
	return &Transition{
		Time:   change.Time,
		Scope:  dnsutil.Display(change.Name),
		Before: activeSet(change.Before),
		After:  activeSet(change.After),
		Why:    explain(change, groups),
		Kind:   kindOf(change, turns),
		Groups: groups,
		Hosts:  hostsOf(latest, change.Name),
		By:     authorOf(change, turns),
	}
}

// turnsOf returns the groups whose state differs between two decisions, either of which may be nil.
// A group that awaits its first verdict counts as absent: it is neither healthy nor unhealthy.
func turnsOf(before, after *decide.Decision) []turn {
	before, after = cmp.Or(before, new(decide.Decision)), cmp.Or(after, new(decide.Decision))
	var turns []turn
	for _, group := range after.Groups {
		old, _ := before.Group(group.Name)
		from := before.StateBefore(group)
		if old.IsNew {
			from = ""
		}
		if from != group.State && !group.IsNew {
			turns = append(turns, turn{GroupChange{Name: group.Name, From: from, To: group.State, Cause: group.Reason}, old, group})
		}
	}
	for _, old := range before.KnownGroups() {
		if _, found := after.Group(old.Name); !found && !old.IsNew && !slices.Contains(after.Active, old.Name) {
			turns = append(turns, turn{GroupChange: GroupChange{Name: old.Name, From: old.State, Cause: "no longer has the host"}, before: old})
		}
	}
	return turns
}

// explain gives the cause of each change of a group's state. An outage can start or end with no
// such change, and a new scope's set can grow. That is explained by the groups that are answered with.
func explain(change result.ScopeChange, groups []GroupChange) string {
	if change.After == nil {
		return "no cluster has the host any more"
	}
	var causes []string
	for _, group := range groups {
		causes = append(causes, group.Name+": "+group.Cause)
	}
	if len(groups) == 0 {
		for _, group := range change.After.Groups {
			if group.State.Serves() {
				causes = append(causes, group.Name+": "+group.Reason)
			}
		}
	}
	return strings.Join(causes, "; ")
}

// authorOf returns who promoted a group or drained one, if that is known.
func authorOf(change result.ScopeChange, turns []turn) string {
	if isPromotion(change) {
		return change.After.Latch.By
	}
	for _, t := range turns {
		if t.wasDrained() && t.after.By != "" {
			return t.after.By
		}
	}
	return ""
}

func activeSet(decision *decide.Decision) []string {
	if decision == nil {
		return []string{}
	}
	return decision.Active
}

// hostsOf returns a scope's hosts, sorted. A scope that has none stands for itself.
func hostsOf(latest *result.Result, name string) []string {
	scope := latest.Scope(name)
	if scope == nil || len(scope.Hosts) == 0 {
		return []string{dnsutil.Display(name)}
	}
	hosts := make([]string, len(scope.Hosts))
	for i, host := range scope.Hosts {
		hosts[i] = dnsutil.Display(host)
	}
	slices.Sort(hosts)
	return hosts
}
