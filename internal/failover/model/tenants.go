package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// RememberOwners adds to a host's owners those that were known before a restart or a reload.
func (m *Model) RememberOwners(hostName string, namespaces []string) {
	if len(namespaces) == 0 {
		return
	}
	h := m.markChanged(hostName)
	h.owners = sortedSet(slices.Concat(h.owners, namespaces))
}

// HasForeignRecords reports whether a source record in a cluster is ignored because its namespace is no
// owner of its host. The cluster's own authoritative records, which we do not otherwise read, may show that it is one.
func (m *Model) HasForeignRecords(clusterName string) bool {
	return len(m.clusters[clusterName].hostsWithForeignRecords) > 0
}

// markWildcardChanged has *.<host> observed again, because it shares the authoritative record of <host>.
func (m *Model) markWildcardChanged(record *object.Record) {
	if wildcard := m.hosts["*."+record.RootHost]; wildcard != nil && record.Authoritative {
		m.toObserve.add(wildcard)
	}
}

func (m *Model) updateOwners(h *host) {
	var withAuthoritative, withSource []string
	for _, found := range h.records {
		if !found.object.Authoritative {
			withSource = append(withSource, found.object.Key.Namespace)
		}
	}
	if base := m.hosts[object.BaseName(h.name)]; base != nil && base != h {
		withAuthoritative = base.namespacesInZone()
	}
	withAuthoritative = append(withAuthoritative, h.namespacesInZone()...)
	h.owners = h.owners.Next(sortedSet(withAuthoritative), sortedSet(withSource))
}

// namespacesInZone returns the namespaces that have an authoritative record for the host in the zone, in any cluster.
func (h *host) namespacesInZone() []string {
	var namespaces []string
	for _, found := range h.records {
		if object.MakesOwner(found.object) {
			namespaces = append(namespaces, found.object.Key.Namespace)
		}
	}
	return namespaces
}

// noteForeignRecords stores in which clusters a host has records from namespaces that are not its owners.
func (m *Model) noteForeignRecords(h *host, clusters []*cluster) {
	for _, c := range m.clusters {
		delete(c.hostsWithForeignRecords, h)
	}
	for _, c := range clusters {
		c.hostsWithForeignRecords.add(h)
	}
}

func (sc *siteCollector) isAllowed(record *object.Record) bool {
	return sc.allow.WhyNot(sc.host.name, record.Key.Namespace) == ""
}

// isForeign reports, also as a problem, whether a source record is from a namespace that does not own its host.
func (sc *siteCollector) isForeign(c *cluster, record *object.Record) bool {
	why := sc.host.owners.WhyNot(record)
	if why == "" {
		return false
	}
	sc.report(result.WrongNamespace, c, "DNSRecord %s is ignored: %s", record.Key, why)
	sc.withForeignRecords = append(sc.withForeignRecords, c)
	return true
}

// mayStandAlone reports whether a probe without a record may speak for its host.
func (sc *siteCollector) mayStandAlone(probe *object.Probe) bool {
	namespace := probe.Key.Namespace
	return probe.CanStandAlone && sc.host.owners.Include(namespace) && sc.allow.WhyNot(sc.host.name, namespace) == ""
}

// SetOverQuota reports which of a cluster's objects are not read because they are over a quota. "" says that none is.
func (m *Model) SetOverQuota(clusterName, text string) {
	c := m.clusters[clusterName]
	var found []result.Problem
	if text != "" {
		found = append(found, result.Problem{Kind: result.OverQuota, Cluster: c.name, Text: text})
	}
	m.replaceProblems(&c.overQuota, found)
}

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
