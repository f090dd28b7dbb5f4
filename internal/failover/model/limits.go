package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// These are the limits on one host's objects. The objects come sorted, so every replica refuses the same ones.

// takenRecords counts the records that a host has been given in one cluster.
type takenRecords struct {
	cluster *cluster
	count   int
	scopes  []string
	// overflowed is set once the limit on their number has been reported.
	overflowed bool
}

// hasRoomFor counts a record, or reports the limit that it is past.
func (sc *siteCollector) hasRoomFor(c *cluster, record *object.Record) bool {
	taken := &sc.taken
	if taken.cluster != c {
		*taken = takenRecords{cluster: c}
	}
	if taken.count == object.MaxHostRecords {
		if !taken.overflowed {
			sc.report(result.RefusedRecord, c, "DNSRecord %s and those after it are ignored: %s is over the limit of %d records",
				record.Key, dnsutil.Display(sc.host.name), object.MaxHostRecords)
		}
		taken.overflowed = true
		return false
	}
	if !slices.Contains(taken.scopes, record.Scope()) {
		if len(taken.scopes) == object.MaxHostScopes {
			sc.report(result.RefusedRecord, c, "DNSRecord %s is ignored: %s is over the limit of %d scopes",
				record.Key, dnsutil.Display(sc.host.name), object.MaxHostScopes)
			return false
		}
		taken.scopes = append(taken.scopes, record.Scope())
	}
	taken.count++
	return true
}

func (sc *siteCollector) dropRefusedProbes(s *site) {
	s.probes = slices.DeleteFunc(s.probes, func(probe *object.Probe) bool {
		if probe.Refusal != "" {
			sc.report(result.RefusedRecord, s.cluster, "DNSHealthCheckProbe %s is ignored: %s", probe.Key, probe.Refusal)
		}
		return probe.Refusal != ""
	})
}

// applyProbeLimit counts stand-ins too. They come last, so they are the first to go.
func (sc *siteCollector) applyProbeLimit(s *site) {
	if len(s.probes) <= object.MaxSiteProbes {
		return
	}
	sc.report(result.RefusedRecord, s.cluster, "some probes are ignored: %s is over the limit of %d probes",
		dnsutil.Display(sc.host.name), object.MaxSiteProbes)
	s.probes = slices.Clone(s.probes[:object.MaxSiteProbes])
}
