package model

import (
	"cmp"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
)

type scopeSet map[*scope]struct{}

// decideScopes decides the round's scopes: each on its own, or with all those that go together with it.
func (m *Model) decideScopes(r *round) {
	changedUnits := map[kube.Key]struct{}{}
	for s := range r.scopes {
		if s.goesTogether() {
			changedUnits[s.policy.Object.Key] = struct{}{}
			delete(m.together[s.policy.Object.Key], s)
		}
		if !m.readScope(r, s) {
			continue
		}
		if !s.goesTogether() {
			m.decideUnit(r, []*scope{s})
			s.decisive = nil
			continue
		}
		key := s.policy.Object.Key
		changedUnits[key] = struct{}{}
		if m.together[key] == nil {
			m.together[key] = scopeSet{}
		}
		m.together[key][s] = struct{}{}
	}
	for key := range changedUnits {
		scopes := slices.SortedFunc(maps.Keys(m.together[key]), func(a, b *scope) int { return cmp.Compare(a.name, b.name) })
		if len(scopes) == 0 {
			delete(m.together, key)
			continue
		}
		m.decideUnit(r, scopes)
	}
}

func (s *scope) goesTogether() bool { return s.policy != nil && s.policy.Object.Spec.Together }

// readScope finds a scope's sites and its policy. If it has no site any more, it removes the scope and returns false.
func (m *Model) readScope(r *round, s *scope) (exists bool) {
	sites := s.decisiveSites()
	s.onlyData = len(sites) == 0
	s.policy = nil
	if s.onlyData {
		sites = s.dataSites()
	} else {
		s.policy = s.bestPolicy()
	}
	sites, problems := withinGroupLimit(s.name, sites)
	m.replaceProblems(&s.problems, problems)
	s.decisive = sites
	if len(sites) == 0 {
		delete(m.scopes, s.name)
		delete(m.remembering, s)
		m.results.DeleteScope(s.name, r.now)
	}
	return len(sites) > 0
}

// decideUnit chooses the active set of scopes that have one policy.
func (m *Model) decideUnit(r *round, scopes []*scope) {
	first := scopes[0]
	unit := decide.Unit{Rules: m.rulesOf(first.policy), Groups: m.groups, Latching: m.latchingOf(scopes, first.policy)}
	if unit.Rules.Spec().NeedsVoters() {
		unit.Voting = m.votingOf(scopes, r.now)
	}
	for _, s := range scopes {
		unit.Scopes = append(unit.Scopes, decide.Scope{
			Sites:       s.decisive,
			Hosts:       s.hostsThatGoTogether(),
			Previous:    s.decision,
			OtherSets:   m.takeOtherSets(s),
			StoredLatch: m.storedLatch(s.name),
		})
	}
	if first.onlyData {
		// Records with no address carry no traffic, so no health, drain, priority or latch keeps one out.
		unit = decide.Unit{Scopes: []decide.Scope{{Sites: first.decisive, Previous: first.decision.WithoutLatch()}}}
	}
	decisions := unit.Decide(r.now)
	for i, s := range scopes {
		m.storeScope(r, s, decisions[i])
	}
}

func (s *scope) hostsThatGoTogether() [][]*health.Site {
	if !s.goesTogether() {
		return nil
	}
	var hosts [][]*health.Site
	for _, h := range slices.SortedFunc(s.hostsWithSites(), func(a, b *host) int { return cmp.Compare(a.name, b.name) }) {
		var sites []*health.Site
		for _, site := range h.sites {
			if site.isIn(s.name) {
				sites = append(sites, site.health)
			}
		}
		if h.governance.policy == s.policy && len(sites) > 0 {
			hosts = append(hosts, sites)
		}
	}
	return hosts
}

// storeScope puts a decision into the result. If it changes the answers, all the scope's hosts join the round.
func (m *Model) storeScope(r *round, s *scope, decision *decide.Decision) {
	before := s.decision
	_, wasTouched := r.scopes[s]
	if decision.Equal(before) {
		if !wasTouched {
			return
		}
		// Consumers keep older results, which then hold no second copy.
		decision = before
	}
	s.decision = decision
	m.noteSet(s, before, r.now)
	if decision.Latch != nil {
		delete(m.rememberedLatches, s.name)
	}
	// The hosts' timers include the end of a wait.
	if !decision.SameAnswers(before) || !decision.WaitEnds.Equal(before.WaitEnds) {
		for h := range s.hostsWithSites() {
			r.hosts.add(h)
		}
	}
	stored := &result.Scope{Name: s.name, Decision: decision, Hosts: s.hostNames(), LocalLatch: m.localLatch(s.name)}
	if s.policy != nil {
		stored.Policy = s.policy.Object
	}
	m.results.SetScope(stored, before, r.now)
}
