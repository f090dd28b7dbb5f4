package zone

import (
	"cmp"
	"slices"

	"github.com/miekg/dns"
)

// Snapshot returns the SOA and every other record that is served, from one
// moment. A routed name has the records of all its live branches.
func (z *Zone) Snapshot() (*dns.SOA, []dns.RR) {
	z.mu.Lock()
	z.serial.observed.Store(true)
	soa := z.SOA()
	var records []dns.RR
	for name, n := range z.names.All() {
		records = append(records, z.served(name, n)...)
	}
	z.mu.Unlock()

	slices.SortStableFunc(records, func(a, b dns.RR) int { return cmp.Compare(a.Header().Name, b.Header().Name) })
	return soa, records
}

func (z *Zone) served(name string, n *node) []dns.RR {
	var records []dns.RR
	add := func(more []dns.RR) {
		for _, rr := range more {
			if !slices.ContainsFunc(records, func(other dns.RR) bool { return dns.IsDuplicate(rr, other) }) {
				records = append(records, rr)
			}
		}
	}
	for _, b := range n.branches {
		switch {
		case b.rrtype == dns.TypeCNAME && name == z.config.Origin:
			for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA} {
				// A secondary would refuse a CNAME here, so it gets what a client would.
				if answer := z.Lookup(name, qtype, nobody{}).Answer; len(answer) > 0 && answer[0].Header().Rrtype == qtype {
					add(answer)
				}
			}
		case b.routing != byWeight || b.weight > 0 || !slices.ContainsFunc(n.ofType(b.rrtype), func(b branch) bool { return b.weight > 0 }):
			add(b.records)
		}
	}
	return records
}

type nobody struct{}

func (nobody) Locate() (Location, bool) { return Location{}, false }
