package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// isMispublished returns result.Host.Mispublished. It asks only for one address of each source, because the operator leaves out unhealthy ones.
func (m *Model) isMispublished(host *result.Host) bool {
	base := object.BaseName(host.Name)
	local := host.Sites[0]
	isMergedHere := func(source result.Source) bool { return source.ZoneDomain == base }
	if local.Cluster != m.config.LocalCluster || !slices.ContainsFunc(local.Sources, isMergedHere) {
		return false
	}
	published := m.localAuthoritative(base)
	isPublished := func(address string) bool {
		return slices.ContainsFunc(published, func(record *object.Record) bool {
			_, found := slices.BinarySearch(record.Addresses, address)
			return found
		})
	}
	hasActive := false
	for site, source := range host.Sources() {
		if !site.InSight || site.Leaving || !source.Delegated || source.Group == "" {
			continue
		}
		isActive := slices.Contains(source.Active, source.Group)
		hasActive = hasActive || isActive
		if isActive != slices.ContainsFunc(source.Addresses, isPublished) {
			return true
		}
	}
	return hasActive && !slices.ContainsFunc(published, func(record *object.Record) bool { return mayLeadToAddress(record, host.Name) })
}

func (m *Model) localAuthoritative(hostName string) (records []*object.Record) {
	if h := m.hosts[hostName]; h != nil {
		for _, found := range h.records {
			if found.cluster.local && found.object.Authoritative {
				records = append(records, found.object)
			}
		}
	}
	return records
}

// mayLeadToAddress is true also of a record whose endpoints are not kept, because no zone of this server has them.
func mayLeadToAddress(record *object.Record, name string) bool {
	for endpoint := range record.Endpoints.WithoutTargets() {
		if endpoint.Name == name && endpoint.LeadsToAddress() {
			return true
		}
	}
	return record.HasEndpoints && record.Endpoints.Empty()
}
