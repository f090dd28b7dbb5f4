package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// A replica that starts while a peer's API is down has never seen that peer's
// records, though an older replica remembers them. So that both check the same
// addresses, the new one rebuilds the peer's source records from what the
// operator published in the local authoritative record.

// updatePublishedSources keeps a rebuilt record even when the operator deletes
// its addresses, as it does for a failed group. They are needed to see it recover.
func (m *Model) updatePublishedSources(h *host) {
	h.publishedSources = slices.DeleteFunc(h.publishedSources, func(source inCluster[*object.Record]) bool {
		removed := m.clusters[source.cluster.name] != source.cluster
		return source.cluster.synced || removed || len(h.records) == 0
	})
	unsynced := m.failingUnsyncedPeers()
	if len(unsynced) == 0 || m.config.Policy.Verify == policy.VerifyOff {
		return
	}
	known := h.ownersWithSources()
	for _, found := range h.records {
		if found.cluster.local && found.object.Authoritative {
			m.rebuildSources(h, found.object, unsynced, known)
		}
	}
	slices.SortStableFunc(h.publishedSources, func(a, b inCluster[*object.Record]) int { return a.cluster.compare(b.cluster) })
}

// rebuildSources rebuilds the sources of the owners whose IDs are not in known, and adds their IDs there.
func (m *Model) rebuildSources(h *host, authoritative *object.Record, unsynced []*cluster, known map[string]bool) {
	owners := slices.DeleteFunc(authoritative.Owners.Unpack(), func(owner object.Owner) bool {
		return known[owner.ID] || m.likelyClusterOf(owner, unsynced) == nil
	})
	for i, record := range object.PublishedSources(owners, authoritative) {
		if record == nil || known[record.OwnerID] || len(h.publishedSources) >= object.MaxOwners {
			continue
		}
		known[record.OwnerID] = true
		peer := m.likelyClusterOf(owners[i], unsynced)
		h.publishedSources = append(h.publishedSources, inCluster[*object.Record]{peer, record})
	}
}

func (m *Model) failingUnsyncedPeers() []*cluster {
	var peers []*cluster
	for _, c := range m.clusters {
		if !c.local && !c.synced && c.sight.Failing() {
			peers = append(peers, c)
		}
	}
	slices.SortFunc(peers, (*cluster).compare)
	return peers
}

// likelyClusterOf returns the unsynced peer that is named like the owner's group or,
// if no cluster has that name, the first unsynced peer. It returns nil if neither fits.
func (m *Model) likelyClusterOf(owner object.Owner, unsynced []*cluster) *cluster {
	named := m.clusters[owner.Group]
	switch {
	case named == nil:
		return unsynced[0]
	case slices.Contains(unsynced, named):
		return named
	}
	return nil
}

// ownersWithSources returns the owner IDs of the records in use. An unsynced
// peer's records are not in use, though they are known if only its probes are refused.
func (h *host) ownersWithSources() map[string]bool {
	owners := map[string]bool{}
	for _, found := range h.records {
		if found.cluster.synced {
			owners[found.object.OwnerID] = true
		}
	}
	for _, found := range h.publishedSources {
		owners[found.object.OwnerID] = true
	}
	return owners
}

// addPublishedSources adds the rebuilt records as sites, with the health check of the local site.
func (sc *siteCollector) addPublishedSources() {
	var localProbes []*object.Probe
	if len(sc.sites) > 0 && sc.sites[0].cluster.local && len(sc.host.publishedSources) > 0 {
		isRefused := func(probe *object.Probe) bool { return probe.Refusal != "" }
		localProbes = slices.DeleteFunc(slices.Clone(sc.sites[0].probes), isRefused)
	}
	for _, found := range sc.host.publishedSources {
		s := sc.siteIn(found.cluster)
		s.addSource(found.object)
		s.fromPublished = true
		s.health.InSight = false
		s.health.Checked = len(localProbes) > 0
		s.probes = append(s.probes, probesLike(localProbes, found.object.Addresses)...)
	}
}

// probesLike returns a probe with no verdict for each address, with the request of the local ones.
func probesLike(local []*object.Probe, addresses []string) []*object.Probe {
	if len(local) == 0 {
		return nil
	}
	// Where the operator does not probe IPv6, an older replica has no such check either.
	probesIPv6 := slices.ContainsFunc(local, func(p *object.Probe) bool { return object.IsIPv6(p.Request.Address) })
	var probes []*object.Probe
	for _, address := range addresses {
		if object.IsIPv6(address) && !probesIPv6 {
			continue
		}
		probe := &object.Probe{
			Key:              kube.Key{Name: address},
			Request:          local[0].Request,
			Interval:         local[0].Interval,
			FailureThreshold: local[0].FailureThreshold,
		}
		probe.Request.Address = address
		probes = append(probes, probe)
	}
	return probes
}
