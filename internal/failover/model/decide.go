package model

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// round is the work of one call of Decide.
type round struct {
	now    time.Time
	hosts  hostSet
	scopes map[*scope]struct{}
}

// Decide brings the decisions up to date, and says what changed since the last call.
func (m *Model) Decide(now time.Time) (result.Decisions, result.Changes) {
	if m.isAlone(now) {
		return m.results.Build()
	}
	if !m.decided {
		m.markAllChanged()
	}
	m.updateGroups()
	m.updateDrains(now)
	m.markHostsWithDueTimers(now)
	m.Observe(now)
	// Observing finds the gateways, and what is known of those bears on their hosts in turn.
	m.resumeGateways(now)
	m.updateBlindness()
	m.Observe(now)
	r := &round{now: now, hosts: m.toJudge.takeAll(), scopes: map[*scope]struct{}{}}
	for h := range r.hosts {
		m.updateScopesOf(r, h)
		m.readAddresses(h, now)
	}
	m.judgeHosts(r)
	m.addScopesToDecide(r)
	m.decideScopes(r)
	for h := range r.hosts {
		m.setTimer(h, now)
		m.storeHost(h, now)
	}
	m.inherited = nil
	m.decided = true
	return m.results.Build()
}

// updateGroups takes a cluster that has no grouped record to have a group of its own name.
func (m *Model) updateGroups() {
	var groups []string
	for _, c := range m.clusters {
		groups = slices.AppendSeq(groups, maps.Keys(c.groups))
		if len(c.groups) == 0 {
			groups = append(groups, c.name)
		}
	}
	// A cluster's records can name any number, and each decision reads the list.
	groups = sortedSet(groups)
	groups = groups[:min(len(groups), object.MaxListedGroups)]
	if !slices.Equal(groups, m.groups) {
		m.groups = groups
		m.markAllChanged()
	}
}

// HasWork reports whether attempts, verdicts or time have given Decide anything to do.
func (m *Model) HasWork(now time.Time) bool {
	next := m.NextDeadline()
	return len(m.toObserve)+len(m.toDecide) > 0 || m.gatewaysChanged || (!next.IsZero() && !now.Before(next))
}

// updateScopesOf moves a host into the scopes that its sites have now, and has the round decide both old and new ones.
func (m *Model) updateScopesOf(r *round, h *host) {
	current := h.scopeNames()
	var memberships []membership
	for _, old := range h.scopes {
		r.scopes[old.scope] = struct{}{}
		if slices.Contains(current, old.scope.name) {
			memberships = append(memberships, old)
		} else {
			old.leave(h)
		}
	}
	for _, name := range current {
		s := m.scopeNamed(name)
		if !slices.ContainsFunc(h.scopes, func(old membership) bool { return old.scope == s }) {
			memberships = append(memberships, s.join(h))
			r.scopes[s] = struct{}{}
		}
	}
	for i := range memberships {
		memberships[i].noteChange(h)
	}
	h.scopes = memberships
}

// scopeNames returns every scope whose TXT an operator reads for the host, sorted.
func (h *host) scopeNames() []string {
	var names []string
	for _, s := range h.sites {
		names = append(names, s.scope)
		for _, source := range s.sources {
			names = append(names, s.scopeOf(source))
		}
	}
	for _, found := range h.dataRecords {
		names = append(names, found.object.Scope())
	}
	slices.Sort(names)
	return slices.Clone(slices.Compact(names))
}

// scopeNamed returns a scope, and adds it if it is new.
func (m *Model) scopeNamed(name string) *scope {
	s := m.scopes[name]
	if s == nil {
		s = &scope{name: name, decision: m.inheritedDecision(name)}
		m.scopes[name] = s
	}
	return s
}

// addScopesToDecide has the round decide them. A latch of a scope that no cluster has waits for it.
func (m *Model) addScopesToDecide(r *round) {
	if len(m.toDecide) == 0 {
		return
	}
	for name := range m.toDecide {
		if s := m.scopes[name]; s != nil {
			r.scopes[s] = struct{}{}
		}
	}
	m.toDecide = map[string]struct{}{}
}

// withinGroupLimit keeps the sites of the first groups by name, so that every replica refuses the same ones.
func withinGroupLimit(scope string, sites []*health.Site) (kept []*health.Site, problems []result.Problem) {
	if len(sites) <= object.MaxGroups {
		return sites, nil
	}
	groups := map[string]struct{}{}
	for _, site := range sites {
		groups[site.Group] = struct{}{}
	}
	if len(groups) <= object.MaxGroups {
		return sites, nil
	}
	firstRefused := slices.Sorted(maps.Keys(groups))[object.MaxGroups]
	for _, site := range sites {
		if site.Group < firstRefused {
			kept = append(kept, site)
			continue
		}
		text := fmt.Sprintf("group %s is ignored in scope %s, which is over the limit of %d groups",
			site.Group, dnsutil.Display(scope), object.MaxGroups)
		problems = append(problems, result.Problem{Kind: result.RefusedRecord, Cluster: site.Cluster, Text: text})
	}
	return kept, problems
}
