package result

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// Changes says what differs between one result and a later one. Consumers share its lists, and must not change them.
type Changes struct {
	// Hosts names the hosts that are new, changed or gone, or whose DataRecords are. A name may come more than once.
	Hosts []string
	// Scopes has each new decision on a scope, oldest first. Not every one moves the active set.
	Scopes []ScopeChange
	// Rules is set if a FailoverPolicy or a Drain has changed, or a Drain has started or ended.
	Rules bool
	// News is set if this server has found something that the others need to know at once.
	News bool
	// OnlyFence is set, for Publish alone, if the result is the last one with a later fence.
	OnlyFence bool
}

// ScopeChange is a new decision on a scope.
type ScopeChange struct {
	Name string
	// Before is nil for a new scope, and After for one that is gone.
	Before, After *decide.Decision
	Time          time.Time
}

// Moved reports whether the active set changed.
func (c ScopeChange) Moved() bool {
	return c.Before == nil || c.After == nil || !slices.Equal(c.Before.Active, c.After.Active)
}

// StartsOutage reports whether the last address that worked has failed.
func (c ScopeChange) StartsOutage() bool {
	return c.Before != nil && c.After != nil && !c.Before.InOutage() && c.After.InOutage()
}

// EndsOutage reports whether clients get an address that works again.
func (c ScopeChange) EndsOutage() bool {
	return c.Before != nil && c.After != nil && c.Before.InOutage() && !c.After.InOutage()
}

func (c *Changes) size() int { return len(c.Hosts) + len(c.Scopes) }

func (c *Changes) add(later Changes) {
	c.Rules = c.Rules || later.Rules
	c.News = c.News || later.News
	c.Hosts = extend(c.Hosts, later.Hosts)
	c.Scopes = extend(c.Scopes, later.Scopes)
}

// extend is append, but makes no copy for a consumer that has kept up. later is never written to.
func extend[T any](backlog, later []T) []T {
	if len(backlog) == 0 {
		return slices.Clip(later)
	}
	return append(backlog, later...)
}

// shorten leaves one entry for each host and scope. A scope's entry
// then leads from its first Before to its last After.
func (c *Changes) shorten() {
	c.Hosts = withoutRepeats(c.Hosts)

	var merged []ScopeChange
	position := map[string]int{}
	for _, change := range c.Scopes {
		i, seen := position[change.Name]
		if !seen {
			position[change.Name] = len(merged)
			merged = append(merged, change)
			continue
		}
		merged[i].After = change.After
		merged[i].Time = change.Time
	}
	cameAndWent := func(change ScopeChange) bool { return change.Before == nil && change.After == nil }
	c.Scopes = slices.DeleteFunc(merged, cameAndWent)
}

func withoutRepeats[T comparable](values []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

// everythingIn returns the changes that lead from nothing to decisions.
func everythingIn(decisions Decisions) Changes {
	changes := Changes{Rules: true, News: true}
	for host := range decisions.Hosts() {
		changes.Hosts = append(changes.Hosts, host.Name)
	}
	changes.Hosts = append(changes.Hosts, decisions.data.Keys()...)
	for scope := range decisions.Scopes() {
		changes.Scopes = append(changes.Scopes, ScopeChange{Name: scope.Name, After: scope.Decision, Time: decisions.SetsChangedAt})
	}
	return changes
}
