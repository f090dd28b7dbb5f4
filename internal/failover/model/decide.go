package model

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// MaxGroups is the most groups that one scope may have.
const MaxGroups = 64

type scope struct {
	name     string
	hosts    []*host
	decision *decide.Decision
	problems []Problem
}

// Outcome is what one call of Decide changed.
type Outcome struct {
	// Scopes were decided again, not always differently.
	Scopes []ScopeChange
	// Hosts are those whose steering changed.
	Hosts []*steering.Host
	// Touched names the hosts whose objects or active set changed.
	Touched []string
}

// ScopeChange has a nil Before for a new scope, and a nil After for one that is gone.
type ScopeChange struct {
	Name          string
	Before, After *decide.Decision
}

// Moved reports whether the active set changed.
func (c ScopeChange) Moved() bool {
	return c.Before == nil || c.After == nil || !slices.Equal(c.Before.Active, c.After.Active)
}

// round is the work of one call of Decide.
type round struct {
	now    time.Time
	hosts  map[*host]struct{}
	scopes map[*scope]struct{}
	// serving caches the groups that take traffic in each scope.
	serving map[*scope][]string
}

// Decide brings the decisions up to date.
func (m *Model) Decide(now time.Time) Outcome {
	m.Observe()
	for h := range m.waiting {
		if !now.Before(h.recheck) {
			m.toJudge[h] = struct{}{}
		}
	}
	r := round{now: now, hosts: drain(&m.toJudge), scopes: map[*scope]struct{}{}, serving: map[*scope][]string{}}
	if len(r.hosts) == 0 {
		return Outcome{}
	}
	for h := range r.hosts {
		m.joinScopes(&r, h)
	}
	m.judgeAll(&r)

	var outcome Outcome
	for s := range r.scopes {
		change := m.choose(s, now)
		if change.Before == nil && change.After == nil {
			continue
		}
		outcome.Scopes = append(outcome.Scopes, change)
		if change.Moved() {
			for _, h := range s.hosts {
				r.hosts[h] = struct{}{}
			}
		}
	}
	for h := range r.hosts {
		outcome.Touched = append(outcome.Touched, h.name)
		if steer := m.steer(h); !steer.Equal(h.steering) && (h.steering != nil || len(steer.Sites) > 0) {
			h.steering = steer
			outcome.Hosts = append(outcome.Hosts, steer)
		}
		if len(h.records)+len(h.probes)+len(h.judged) == 0 {
			delete(m.hosts, h.name)
		}
	}
	m.inherited = nil
	return outcome
}

// NextDeadline returns when Decide must run though nothing has changed, or zero.
func (m *Model) NextDeadline() time.Time {
	var next time.Time
	for h := range m.waiting {
		next = Earliest(next, h.recheck)
	}
	return next
}

// Earliest returns the earlier of two deadlines, of which zero means none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func scopesOf(sites []*site) []string {
	var names []string
	for _, s := range sites {
		if !slices.Contains(names, s.scope) {
			names = append(names, s.scope)
		}
	}
	return names
}

func (m *Model) joinScopes(r *round, h *host) {
	current := scopesOf(h.observed)
	for _, name := range h.scopes {
		s := m.scopes[name]
		r.scopes[s] = struct{}{}
		if !slices.Contains(current, name) {
			s.hosts = remove(s.hosts, h)
		}
	}
	for _, name := range current {
		if slices.Contains(h.scopes, name) {
			continue
		}
		s := m.scopes[name]
		if s == nil {
			s = &scope{name: name, decision: m.inherited[name]}
			m.scopes[name] = s
		}
		s.hosts = append(s.hosts, h)
		r.scopes[s] = struct{}{}
	}
	h.scopes = current
}

// judgeAll takes the sites that direct checks cover first, because the other
// sites of a lost cluster stand or fall with them.
func (m *Model) judgeAll(r *round) {
	type standing struct{ verified, alive bool }
	standingOf := func(c *cluster) standing { return standing{c.verified > 0, c.alive > 0} }
	before := make(map[*cluster]standing, len(m.clusters))
	for _, c := range m.clusters {
		before[c] = standingOf(c)
	}

	for h := range r.hosts {
		for _, s := range h.counted {
			s.tally(-1)
		}
		h.counted = nil
		for _, s := range h.observed {
			if s.verified {
				m.judge(r, h, s)
				s.tally(1)
				h.counted = append(h.counted, s)
			}
		}
	}
	for c, was := range before {
		if c.sight >= Fading && standingOf(c) != was {
			for _, h := range m.hosts {
				if slices.ContainsFunc(h.observed, func(s *site) bool { return s.cluster == c && !s.verified }) {
					r.hosts[h] = struct{}{}
					m.joinScopes(r, h)
				}
			}
		}
	}
	for h := range r.hosts {
		h.recheck = time.Time{}
		for _, s := range h.observed {
			if !s.verified {
				m.judge(r, h, s)
			}
			h.recheck = Earliest(h.recheck, s.verdict.Recheck)
		}
		h.judged = h.observed
		if delete(m.waiting, h); !h.recheck.IsZero() {
			m.waiting[h] = struct{}{}
		}
	}
}

func (m *Model) judge(r *round, h *host, s *site) {
	var previous *decide.Site
	if i := slices.IndexFunc(h.judged, func(old *site) bool { return old.verdict.Cluster == s.cluster.name }); i >= 0 {
		previous = h.judged[i].verdict
	}
	seen := s.verdict.Observation
	seen.Gone = s.gone()
	serving := m.config.Policy.Rise > 0 && slices.Contains(r.servingIn(m.scopes[s.scope]), seen.Group)
	s.verdict = decide.Judge(seen, m.config.Policy, previous, serving, r.now)
}

func (r *round) servingIn(s *scope) []string {
	if s.decision != nil {
		return s.decision.Active
	}
	if _, cached := r.serving[s]; !cached {
		r.serving[s] = decide.Published(s.sites())
	}
	return r.serving[s]
}

func (s *scope) sites() []*decide.Site {
	sites := make([]*decide.Site, 0, 2*len(s.hosts))
	for _, h := range s.hosts {
		for _, site := range h.observed {
			if site.scope == s.name {
				sites = append(sites, site.verdict)
			}
		}
	}
	return sites
}

func (m *Model) choose(s *scope, now time.Time) ScopeChange {
	change := ScopeChange{Name: s.name, Before: s.decision}
	sites, problems := s.withinLimit(s.sites())
	m.replaceProblems(&s.problems, problems)
	if len(sites) == 0 {
		delete(m.scopes, s.name)
		return change
	}
	s.decision = decide.Choose(sites, m.config.Policy, s.decision, now)
	change.After = s.decision
	return change
}

// withinLimit keeps the first MaxGroups groups by name, so that replicas agree.
func (s *scope) withinLimit(sites []*decide.Site) (kept []*decide.Site, problems []Problem) {
	if len(sites) <= MaxGroups {
		return sites, nil
	}
	groups := map[string]struct{}{}
	for _, site := range sites {
		groups[site.Group] = struct{}{}
	}
	if len(groups) <= MaxGroups {
		return sites, nil
	}
	firstRefused := slices.Sorted(maps.Keys(groups))[MaxGroups]
	for _, site := range sites {
		if site.Group < firstRefused {
			kept = append(kept, site)
			continue
		}
		text := fmt.Sprintf("group %s is ignored in scope %s, which is over the limit of %d groups", site.Group, dnsutil.Display(s.name), MaxGroups)
		problems = append(problems, Problem{RefusedRecord, site.Cluster, text})
	}
	return kept, problems
}
