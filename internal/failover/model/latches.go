package model

import (
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// SetLatch stores a FailoverLatch or, given nil, deletes it. Admission sees to it that a cluster has one for a scope at most.
func (m *Model) SetLatch(clusterName string, key kube.Key, latch *object.Latch) {
	c := m.clusters[clusterName]
	if scope, known := c.latchScopes[key]; known {
		delete(c.latchScopes, key)
		delete(c.latches, scope)
		m.toDecide[scope] = struct{}{}
	}
	refusal := ""
	if latch != nil {
		refusal = latch.Refusal
	}
	m.reportRefused(c, objectName{"FailoverLatch", key.String()}, refusal)
	if latch != nil && refusal == "" {
		c.latchScopes[key] = latch.Scope
		c.latches[latch.Scope] = latch
		m.toDecide[latch.Scope] = struct{}{}
	}
}

// RememberLatches gives the model, by scope, latches from before a restart that no cluster may have. It is for
// the time before the first decision.
func (m *Model) RememberLatches(latches map[string]*object.LatchSpec) {
	m.rememberedLatches = maps.Clone(latches)
}

// storedLatch returns the best latch for a scope that is remembered, or that any cluster has, in sight or not. It may be nil.
func (m *Model) storedLatch(scope string) *object.LatchSpec {
	best := m.rememberedLatches[scope]
	for _, c := range m.clusters {
		if latch := c.latches[scope]; latch != nil {
			best = object.WinningLatch(best, &latch.Spec)
		}
	}
	return best
}

// localLatch returns the local cluster's latch for a scope, or nil.
func (m *Model) localLatch(scope string) *object.Latch {
	if local := m.clusters[m.config.LocalCluster]; local != nil {
		return local.latches[scope]
	}
	return nil
}

// awaitsCluster reports whether a cluster has neither synced nor been given up on.
func (m *Model) awaitsCluster() bool {
	for _, c := range m.clusters {
		if !c.synced && c.sight != OutOfSight {
			return true
		}
	}
	return false
}

// latchingOf says what part this server has in the latch of some scopes. p may be nil.
func (m *Model) latchingOf(scopes []*scope, p *result.Policy) decide.Latching {
	if p == nil {
		return decide.Latching{IsStarting: !m.decided}
	}
	isManual := func(c result.Copy[*object.Policy]) bool { return c.Object.Spec.IsManual() }
	latching := decide.Latching{
		Policy:        p.Object.Key.String(),
		Automatic:     !isManual(p.Copy) && !slices.ContainsFunc(p.Copies, isManual),
		AwaitsCluster: m.awaitsCluster(),
	}
	for _, s := range scopes {
		for _, site := range s.decisive {
			c := m.clusters[site.Cluster]
			if c.local {
				latching.LocalGroups = append(latching.LocalGroups, site.Group)
			}
			if c.sight == InSight && c.latches[s.name] != nil {
				latching.KeepingGroups = append(latching.KeepingGroups, site.Group)
			}
		}
	}
	latching.LocalGroups = sortedSet(latching.LocalGroups)
	latching.KeepingGroups = sortedSet(latching.KeepingGroups)
	return latching
}
