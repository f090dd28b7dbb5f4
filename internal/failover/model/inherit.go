package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Inherit carries on from the decisions that were made before a reload: their
// tallies, running `fall` times, rebuilt source records, owners, active sets and
// what stands in for vanished objects. Call it just before the first Decide.
func (m *Model) Inherit(old result.Decisions) {
	m.inherited = &old
	m.inheritGateways(old)
	m.inheritPolicies(old)
	for host := range old.Hosts() {
		m.inheritLeavingSites(host)
	}
	for name, h := range m.hosts {
		h.decided = old.Host(name)
		if h.decided != nil {
			h.publishedSources = m.publishedSourcesIn(h.decided)
			m.inheritChecks(h)
			m.RememberOwners(name, h.decided.OwnerNamespaces)
			m.toObserve.add(h)
		}
	}
}

// inheritLeavingSites puts them among the last observed, so that the next observation finds their records lost.
func (m *Model) inheritLeavingSites(old *result.Host) {
	for _, left := range old.Sites {
		c := m.clusters[left.Cluster]
		if c == nil || !left.Leaving || left.Stuck {
			continue
		}
		s := &site{cluster: c, scope: left.Scope, health: left.Site}
		for _, source := range left.Sources {
			s.addSource(source.Record)
		}
		for _, reading := range left.Readings {
			s.probes = append(s.probes, reading.Probe)
		}
		h := m.markChanged(old.Name)
		h.sites = slices.Insert(h.sites, 0, s)
	}
}

// inheritPolicies takes over those that are in force though no cluster has them as they are.
func (m *Model) inheritPolicies(old result.Decisions) {
	for p := range old.Policies() {
		present := m.policies.byKey[p.Object.Key]
		if p.IsLastGood && (present == nil || present.Object.Refusal != "") {
			m.policies.lastGood[p.Object.Key] = p.Copy
			m.policies.changed[p.Object.Key] = struct{}{}
		}
	}
}

func (m *Model) publishedSourcesIn(old *result.Host) []inCluster[*object.Record] {
	if m.config.Policy.Verify == policy.VerifyOff {
		return nil
	}
	var sources []inCluster[*object.Record]
	for site, source := range old.Sources() {
		if c := m.clusters[site.Cluster]; c != nil && site.FromPublished {
			sources = append(sources, inCluster[*object.Record]{c, source.Record})
		}
	}
	return sources
}

func (m *Model) inheritedDecision(scopeName string) *decide.Decision {
	if m.inherited == nil {
		return nil
	}
	if old := m.inherited.Scope(scopeName); old != nil {
		return old.Decision
	}
	return nil
}

// inheritChecks gives a host's checks their tallies and their memory from before a reload.
func (m *Model) inheritChecks(h *host) {
	type key struct {
		cluster string
		id      object.ID
	}
	checks := make(map[key]*check, len(h.checks))
	for _, c := range h.checks {
		checks[key{c.cluster.name, c.id}] = c
	}
	old := h.decided.Checks
	for _, site := range h.decided.Sites {
		for _, reading := range site.Readings {
			if c := checks[key{site.Cluster, old[0].ID}]; c != nil {
				c.tally, c.memory, c.standing, c.isRead = *old[0].Tally, reading.Memory, reading.Standing(), true
				// An opinion that nothing renews would stand for ever.
				if !m.mayAttempt(c) || (c.plan == noPlan && !c.tally.HasVerdict()) {
					c.tally.Interrupt()
				}
			}
			old = old[1:]
		}
	}
}

func (m *Model) inheritGateways(old result.Decisions) {
	tallies := map[object.ID]health.Tally{}
	for g := range old.Gateways() {
		tallies[g.ID] = g.Tally
	}
	m.unresumed = slices.DeleteFunc(m.unresumed, func(g *gatewayCheck) bool {
		tally, found := tallies[g.id]
		if found && g.isUsed() {
			g.tally = tally
			m.storeGateway(g)
		}
		return found
	})
}
