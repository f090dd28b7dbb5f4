package model

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Kuadrant and GitOps tools delete records and make them again, so a missing record is no evidence of a failure.
// This file keeps a site, and its checks, while its records are Terminating or have only just gone.
// Such a site is leaving: it is judged like any other, but gives way to an equal that is not.

// successorTime is the least time that is left for the next record, which is made only once a Terminating one has gone.
const successorTime = 10 * time.Second

// departure is the state of a leaving site.
type departure struct {
	// standsUntil ends a site whose records have gone. One whose records are still Terminating is stuck from then on.
	standsUntil time.Time
	terminating bool
}

// SetLeaving says whether a cluster is about to be removed.
func (m *Model) SetLeaving(clusterName string, leaving bool) {
	m.clusters[clusterName].leaving = leaving
	m.markAllChanged()
}

// addLeavingSites has to come after all other sites have been collected.
func (m *Model) addLeavingSites(sc *siteCollector, now time.Time) {
	for _, old := range sc.host.sites {
		if m.clusters[old.cluster.name] == old.cluster && old.hasLostItsRecords() {
			m.addLeavingSite(sc, old, now)
		}
	}
	// These were Terminating when this server first saw them, or while the site had another record.
	for _, found := range sc.terminating {
		if !slices.ContainsFunc(sc.sites, func(s *site) bool { return s.cluster == found.cluster }) {
			m.addLeavingSite(sc, &site{cluster: found.cluster, departure: &departure{terminating: true}}, now)
		}
	}
}

func (s *site) hasLostItsRecords() bool {
	isThere := func(source *object.Record) bool {
		present := s.cluster.records[source.Key]
		return present != nil && present.UID == source.UID && !present.Deleting
	}
	return len(s.sources) > 0 && !s.fromPublished && !slices.ContainsFunc(s.sources, isThere)
}

// addLeavingSite carries a site on from its last observation, unless it has ended or has a successor.
func (m *Model) addLeavingSite(sc *siteCollector, old *site, now time.Time) {
	i, exists := slices.BinarySearchFunc(sc.sites, old.cluster, func(s *site, c *cluster) int { return s.cluster.compare(c) })
	if exists && (sc.sites[i].departure != nil || sc.sites[i].isTakenUp()) {
		return
	}
	s := sc.newSite(old.cluster)
	for _, found := range sc.terminating {
		if found.cluster == s.cluster {
			s.addSource(found.object)
		}
	}
	s.departure = old.departure.next(len(s.sources) > 0, now)
	isOverdue := !now.Before(s.departure.standsUntil)
	if !s.departure.terminating {
		if isOverdue || !m.wasInServingTier(old) {
			return
		}
		s.sources = old.sources
	}
	if old.scope != "" {
		// The operator clears a record's zone as it lets go.
		s.scope = old.scope
	}
	wasStuck := old.health != nil && old.health.Stuck
	s.health.Leaving, s.health.Stuck = true, isOverdue || wasStuck
	s.keepProbes(old.probes)

	if exists {
		sc.sites[i] = s
	} else {
		sc.sites = slices.Insert(sc.sites, i, s)
	}
}

// isTakenUp reports whether the operator has given one of a site's records its group, and has made any probes' first requests.
func (s *site) isTakenUp() bool {
	made := 0
	for _, probe := range s.probes {
		if probe.Verdict != object.Unknown || probe.Counting {
			made++
		}
	}
	return slices.ContainsFunc(s.sources, func(record *object.Record) bool {
		awaitsProbes := record.IsProbed() && made < len(record.Addresses)
		return (record.OwnerID != "" || record.Accepted) && !awaitsProbes
	})
}

// next returns the state of a site whose records are Terminating, or have gone. d is nil if they were there until now.
func (d *departure) next(terminating bool, now time.Time) *departure {
	switch {
	case d == nil:
		return &departure{standsUntil: now.Add(policy.StandingTime), terminating: terminating}
	case d.terminating && !terminating && d.standsUntil.Before(now.Add(successorTime)):
		return &departure{standsUntil: now.Add(successorTime)}
	}
	return &departure{standsUntil: d.standsUntil, terminating: terminating}
}

// wasInServingTier goes by the last decision. A site of any other tier can go without changing it.
func (m *Model) wasInServingTier(s *site) bool {
	decision := m.inheritedDecision(s.scope)
	if scope := m.scopes[s.scope]; scope != nil {
		decision = scope.decision
	}
	return decision != nil && policy.TierOf(decision.Priority, s.health.Group) == policy.TierOf(decision.Priority, decision.Active[0])
}

// keepProbes gives a leaving site the probes that the operator deletes with a record.
func (s *site) keepProbes(last []*object.Probe) {
	byAddress := make(map[string][]*object.Probe, len(last))
	for _, probe := range last {
		byAddress[probe.Request.Address] = append(byAddress[probe.Request.Address], probe)
	}
	for _, record := range s.sources {
		if !record.HasHealthCheck || record.Wildcard() {
			continue
		}
		s.health.Checked = true
		for _, address := range record.Addresses {
			probes, isKnown := byAddress[address]
			if !isKnown && record.Unprobed != nil && !object.IsIPv6(address) {
				probes = []*object.Probe{probeFromSpec(record, address)}
			}
			s.probes = append(s.probes, probes...)
			byAddress[address] = nil
		}
	}
	if !s.health.Stuck {
		return
	}
	// Nobody renews their verdicts, so only direct checks count from now on.
	for i, probe := range s.probes {
		s.probes[i] = &object.Probe{Key: probe.Key, Request: probe.Request, Interval: probe.Interval, FailureThreshold: probe.FailureThreshold}
	}
}

// probeFromSpec returns the probe that the operator would make, with no verdict.
func probeFromSpec(record *object.Record, address string) *object.Probe {
	probe := *record.Unprobed
	probe.Key = kube.Key{Namespace: record.Key.Namespace, Name: record.Key.Name + "-" + address}
	probe.Request.Address = address
	return &probe
}
