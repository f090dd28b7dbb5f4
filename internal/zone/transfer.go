package zone

import (
	"cmp"
	"slices"
	"strings"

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
		records = append(records, z.served(name, n.nodeFor(name))...)
	}
	z.mu.Unlock()

	slices.SortStableFunc(records, func(a, b dns.RR) int { return cmp.Compare(a.Header().Name, b.Header().Name) })
	return soa, records
}

func (z *Zone) served(name string, n *node) []dns.RR {
	var records []dns.RR
	if len(n.branches) == 1 && name != z.config.Origin {
		return n.branches[0].records
	}
	type identity struct {
		rrtype uint16
		data   string
	}
	added := map[identity]bool{}
	add := func(more []dns.RR) {
		for _, rr := range more {
			if id := (identity{rr.Header().Rrtype, strings.TrimPrefix(rr.String(), rr.Header().String())}); !added[id] {
				added[id] = true
				records = append(records, rr)
			}
		}
	}
	weighted := map[uint16]bool{}
	for _, b := range n.branches {
		weighted[b.rrtype] = weighted[b.rrtype] || b.weight > 0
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
		case b.routing != byWeight || b.weight > 0 || !weighted[b.rrtype]:
			add(b.records)
		}
	}
	return records
}

type nobody struct{}

func (nobody) Locate() (Location, bool) { return Location{}, false }
