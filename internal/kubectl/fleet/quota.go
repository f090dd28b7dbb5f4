package fleet

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// addObjects gives a model those of a cluster's records and probes that its name servers keep.
func (f *Fleet) addObjects(m *model.Model, c *Cluster) {
	var records []kube.Listed[*object.Record]
	for _, record := range c.Records {
		if f.Settings.watches(record.Key.Namespace) {
			records = append(records, kube.Listed[*object.Record]{Key: record.Key, Created: record.Created, Object: record.Record})
		}
	}
	var probes []kube.Listed[*object.Probe]
	for _, probe := range c.Probes {
		if f.Settings.watches(probe.Key.Namespace) {
			probes = append(probes, kube.Listed[*object.Probe]{Key: probe.Key, Created: c.probesCreated[probe.Key], Object: probe})
		}
	}

	records, recordsHealth := object.Records.WithinQuota(records, f.zones())
	for _, record := range records {
		m.SetRecord(c.Name, record.Key, record.Object)
	}
	probes, probesHealth := object.Probes.WithinQuota(probes, nil)
	for _, probe := range probes {
		m.SetProbe(c.Name, probe.Key, probe.Object)
	}
	m.SetOverQuota(c.Name, recordsHealth.And(probesHealth).Refused)
}

// zones returns those that the operators have put an authoritative record into.
func (f *Fleet) zones() []string {
	var zones []string
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			if object.MakesOwner(record.Record) {
				zones = append(zones, record.Zone)
			}
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}
