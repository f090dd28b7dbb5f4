package zone

import (
	"iter"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Records yields every record that is served, except the SOA. A routed name has the
// records of all its live branches. The records are shared, and must not be changed.
func (s Snapshot) Records() iter.Seq[dns.RR] {
	return func(yield func(dns.RR) bool) {
		s.version.hostSets.Scan(func(_ string, set *hostSet) bool {
			for _, rr := range s.recordsOf(set) {
				if !yield(rr) {
					return false
				}
			}
			return true
		})
	}
}

func (s Snapshot) recordsOf(set *hostSet) []dns.RR {
	var records []dns.RR
	for i, name := range set.names {
		records = append(records, s.recordsAt(name, &set.nodes[i])...)
	}
	for _, txt := range set.lazyTXTs {
		records = append(records, txt.record())
	}
	return records
}

func (s Snapshot) recordsAt(name string, n *node) []dns.RR {
	isApex := name == s.SOA.Hdr.Name
	if len(n.branches) == 1 && !isApex {
		return n.branches[0].records
	}
	var records []dns.RR
	if isApex {
		records = slices.Clone(s.version.apexAddresses)
	}
	for _, b := range n.branches {
		// A secondary would refuse a CNAME at the apex, so it gets the addresses instead.
		isApexCNAME := isApex && b.rrtype == dns.TypeCNAME
		if !isApexCNAME && !n.neverPicks(b) {
			records = append(records, b.records...)
		}
	}
	return withoutDuplicates(records)
}

// neverPicks reports whether a branch has weight 0 while another of its type has more.
func (n *node) neverPicks(b branch) bool {
	if b.routing != byWeight || b.weight > 0 {
		return false
	}
	return slices.ContainsFunc(n.ofType(b.rrtype), func(other branch) bool { return other.weight > 0 })
}

// withoutDuplicates keeps the first of the records that have the same type and data. It reuses the slice.
func withoutDuplicates(records []dns.RR) []dns.RR {
	type identity struct {
		rrtype uint16
		data   string
	}
	seen := map[identity]bool{}
	kept := records[:0]
	for _, rr := range records {
		id := identity{rr.Header().Rrtype, strings.TrimPrefix(rr.String(), rr.Header().String())}
		if !seen[id] {
			seen[id] = true
			kept = append(kept, rr)
		}
	}
	return kept
}

// apexAddresses returns the addresses that a client gets in place of a CNAME at the apex.
func (z *Zone) apexAddresses() []dns.RR {
	if len(z.apex.Load().ofType(dns.TypeCNAME)) == 0 {
		return nil
	}
	var addresses []dns.RR
	for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA} {
		answer := z.Lookup(z.config.Origin, qtype, unknownClient{}).Answer
		if len(answer) > 0 && answer[0].Header().Rrtype == qtype {
			addresses = append(addresses, answer...)
		}
	}
	return addresses
}

// unknownClient is a Locator that has no location.
type unknownClient struct{}

func (unknownClient) Locate() (Location, bool) { return Location{}, false }
