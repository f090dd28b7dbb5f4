package report

import (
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
func Tell(consumers ...Consumer) func(result.Update) {
	return func(update result.Update) {
		changes := make([]Change, len(update.Changed.Scopes))
		for i, change := range update.Changed.Scopes {
			changes[i].ScopeChange = change
			if isTransition(change) {
				changes[i].Transition = NewTransition(update.Result, change)
			}
		}
		for _, consumer := range consumers {
			consumer(update.Result, changes)
		}
	}
}

// isTransition reports whether a group's state changed, whether or not the active set moved. A scope's
// first decision is none: every restart would repeat it. Nor is the end of its wait for the first verdicts.
func isTransition(change result.ScopeChange) bool {
	if change.Before == nil {
		return false
	}
	if change.Moved() || change.StartsOutage() || change.EndsOutage() {
		return true
	}
	return !change.Before.Starting && len(groupChanges(change.Before, change.After)) > 0
}

// NewTransition describes a new decision on a scope. latest is the result that came with it.
func NewTransition(latest *result.Result, change result.ScopeChange) *Transition {
	groups := groupChanges(change.Before, change.After)
	return &Transition{
		Time:   change.Time,
		Scope:  dnsutil.Display(change.Name),
		Before: activeSet(change.Before),
		After:  activeSet(change.After),
		Why:    explain(change, groups),
		Kind:   kindOf(change, groups),
		Groups: groups,
		Hosts:  hostsOf(latest, change.Name),
		By:     authorOf(change, groups),
	}
}

// groupChanges returns the groups whose state differs between two decisions, either of which may be nil.
func groupChanges(before, after *decide.Decision) []GroupChange {
	if before == nil {
		before = new(decide.Decision)
	}
	if after == nil {
		after = new(decide.Decision)
	}
	changes := []GroupChange{}
	for _, group := range after.Groups {
		if from := before.StateBefore(group); from != group.State {
			changes = append(changes, GroupChange{Name: group.Name, From: from, To: group.State, Cause: group.Reason})
		}
	}
	for _, old := range before.KnownGroups() {
		if _, found := after.Group(old.Name); !found && !slices.Contains(after.Active, old.Name) {
			changes = append(changes, GroupChange{Name: old.Name, From: old.State, Cause: "no longer has the host"})
		}
	}
	return changes
}

// explain gives the cause of each change of a group's state. An outage can start or
// end with no such change. It is then explained by the groups that are answered with.
func explain(change result.ScopeChange, groups []GroupChange) string {
	if change.After == nil {
		return "no cluster has the host any more"
	}
	var causes []string
	for _, group := range groups {
		causes = append(causes, group.Name+": "+group.Cause)
	}
	if len(groups) == 0 && (change.StartsOutage() || change.EndsOutage()) {
		for _, group := range change.After.Groups {
			if group.State.Serves() {
				causes = append(causes, group.Name+": "+group.Reason)
			}
		}
	}
	return strings.Join(causes, "; ")
}

// authorOf returns who promoted a group or drained one, if that is known.
func authorOf(change result.ScopeChange, groups []GroupChange) string {
	if isPromotion(change) {
		return change.After.Latch.By
	}
	for _, changed := range groups {
		if !changed.wasDrained() {
			continue
		}
		if group, _ := change.After.Group(changed.Name); group.By != "" {
			return group.By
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
