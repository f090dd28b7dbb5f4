package model

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// A decision rests on two things that no check shows: which addresses are out, and which groups have the
// traffic. This file is how a server that starts gets those from the others, and how servers keep them alike.

// setSettling is how long after a move the other servers must have made it too, and have said so.
const setSettling = 2 * policy.PublishTime

// recollections returns what the Leases of some clusters list: all those that are
// fresh or, if none of those lists it, the one that was renewed last.
func recollections[T any](clusters map[string]*cluster, listed func(publisher) (T, bool)) []T {
	var fresh, last []T
	var newest publisher
	for _, c := range clusters {
		for _, p := range c.verdicts {
			value, isListed := listed(p)
			switch {
			case !isListed:
			case p.freshness != Expired:
				fresh = append(fresh, value)
			case p.isNewerThan(newest):
				newest, last = p, []T{value}
			}
		}
	}
	if fresh != nil {
		return fresh
	}
	return last
}

func findingsOn(clusters map[string]*cluster, id object.ID) []object.Finding {
	return recollections(clusters, func(p publisher) (object.Finding, bool) { return p.Findings.Get(id) })
}

// recall gives a check, before its first reading, the memory of the other servers.
func (m *Model) recall(c *check, rules policy.Policy, now time.Time) {
	findings := findingsOn(m.clusters, c.id)
	var standing object.Standing
	for _, finding := range findings {
		if standing != object.Out && finding.Standing != "" {
			standing = finding.Standing
		}
	}
	c.memory = health.Memory{IsIn: len(findings) > 0 && standing == "", WasOut: standing == object.Out && c.probe.Verdict != object.Failing}
	if standing == "" {
		return
	}
	c.tally.Recall(standing, rules, now)
	c.tally.MayHaveBeenTurnedAway()
	if c.gateway != nil {
		// It tells which kind of failure that was.
		c.tally.FollowGateway(c.gateway.tally.Finding(), rules, now)
	}
}

// outAddress is an address that checks have taken out.
type outAddress struct {
	cluster *cluster
	address string
}

func (h *host) rememberIfOut(c *check) {
	if c.memory.WasOut {
		h.outAddresses = append(h.outAddresses, outAddress{c.cluster, c.probe.Request.Address})
	}
}

// handOverOutAddresses keeps an address out when its probe is edited, or deleted and made again.
func (h *host) handOverOutAddresses(rules policy.Policy, now time.Time) {
	if len(h.outAddresses) == 0 {
		return
	}
	waiting := map[outAddress]bool{}
	for _, out := range h.outAddresses {
		waiting[out] = true
	}
	h.outAddresses = nil
	for _, c := range h.checks {
		if key := (outAddress{c.cluster, c.probe.Request.Address}); waiting[key] {
			delete(waiting, key)
			if !c.isRead {
				c.memory, c.standing, c.isRead = health.Memory{WasOut: true}, object.Out, true
				c.tally.Recall(object.Out, rules, now)
			}
		}
	}
	for _, s := range h.sites {
		for _, source := range s.sources {
			for _, address := range source.Addresses {
				if key := (outAddress{s.cluster, address}); waiting[key] {
					delete(waiting, key)
					h.outAddresses = append(h.outAddresses, key)
				}
			}
		}
	}
}

// isKnownWithoutUs reports whether a first reading of a check would be as good as the last that any server made.
func (m *Model) isKnownWithoutUs(c *check) bool {
	findings := findingsOn(m.clusters, c.id)
	// The only passes since a repair may be those of servers that restart. Without a new one, the others' failures would count again.
	if slices.ContainsFunc(findings, func(f object.Finding) bool { return f.Standing == object.Returning }) {
		return false
	}
	said := m.testimonyOn(c)
	if max(said.Home.Opinion, said.Outside.Opinion) > object.CannotConnect {
		return true
	}
	return !c.cluster.sight.Failing() && c.probe.Verdict != object.Unknown && len(findings) > 0
}

// resumeGateways keeps a new gateway lost if this cluster's servers had lost it. Otherwise their restart would bring back a dead load balancer.
func (m *Model) resumeGateways(now time.Time) {
	for _, g := range m.unresumed {
		if g.isUsed() && m.wasLost(g) {
			g.tally.ResumeLost(g.rules, now)
			m.storeGateway(g)
			m.checkedHosts.addHostsTo(m.toObserve, g.id)
		}
	}
	m.unresumed = nil
}

func (m *Model) wasLost(g *gatewayCheck) bool {
	local := m.clusters[m.config.LocalCluster]
	if local == nil {
		return false
	}
	var best object.Finding
	for _, finding := range findingsOn(map[string]*cluster{local.name: local}, g.id) {
		best = health.Best(best, finding)
	}
	return best.Opinion == object.CannotConnect || best.Opinion == object.Reconnects
}

// CompareSets is for verdicts that have only just been written. Where they have another set than ours, the two are joined.
func (m *Model) CompareSets(verdicts *object.Verdicts, now time.Time) {
	if verdicts.Sets.Len() == 0 {
		return
	}
	for s := range m.remembering {
		theirs, listed := verdicts.Sets.Get(s.id())
		if listed && now.Sub(s.movedAt) >= setSettling && !slices.Equal(theirs, s.decision.Active) {
			s.otherSets = append(s.otherSets, theirs)
			m.toDecide[s.name] = struct{}{}
		}
	}
}

// takeOtherSets returns decide.Scope.OtherSets.
func (m *Model) takeOtherSets(s *scope) [][]string {
	others := s.otherSets
	s.otherSets = nil
	if s.decision != nil {
		return others
	}
	anyIsFresh := false
	for _, c := range m.clusters {
		anyIsFresh = anyIsFresh || slices.ContainsFunc(c.verdicts, func(p publisher) bool { return p.freshness != Expired })
	}
	// A server lists no set that follows from the findings, so one that is running and lists none has said all.
	return recollections(m.clusters, func(p publisher) ([]string, bool) {
		if p.Sets.Len() == 0 || (anyIsFresh && p.freshness == Expired) {
			return nil, false
		}
		return p.Sets.Get(s.id())
	})
}

func (s *scope) id() object.ID {
	if s.cachedID == 0 {
		s.cachedID = object.ScopeID(s.name)
	}
	return s.cachedID
}

// noteSet follows a scope's new decision. before may be nil.
func (m *Model) noteSet(s *scope, before *decide.Decision, now time.Time) {
	moved := before == nil || !slices.Equal(before.Active, s.decision.Active)
	if moved {
		s.movedAt = now
	}
	_, wasListed := m.remembering[s]
	if wasListed != s.decision.RestsOnMemory || (moved && wasListed) {
		m.results.NoteNews()
	}
	if s.decision.RestsOnMemory {
		m.remembering[s] = struct{}{}
	} else {
		delete(m.remembering, s)
	}
}
