package zone

import (
	"slices"

	"github.com/miekg/dns"
)

// compact moves the nodes' branches and records side by side. In a large zone a
// query's time goes to cache misses, and the collector's to counting objects.
func compact(nodes []node) {
	s := newSlabs(nodes)
	for i := range nodes {
		first := len(s.branches)
		for _, b := range nodes[i].branches {
			for _, rr := range b.records {
				s.records = append(s.records, s.move(rr))
			}
			b.records = slices.Clip(s.records[len(s.records)-len(b.records):])
			s.branches = append(s.branches, b)
		}
		nodes[i].branches = slices.Clip(s.branches[first:])
	}
}

// slabs have room for exactly what is put into them, so that nothing moves again.
type slabs struct {
	branches  []branch
	records   []dns.RR
	aliases   []dns.CNAME
	addresses []inlineA
}

type inlineA struct {
	record dns.A
	ip     [4]byte
}

func newSlabs(nodes []node) slabs {
	var branches, records, aliases, addresses int
	for _, n := range nodes {
		branches += len(n.branches)
		for _, b := range n.branches {
			records += len(b.records)
			switch b.rrtype {
			case dns.TypeCNAME:
				aliases += len(b.records)
			case dns.TypeA:
				addresses += len(b.records)
			}
		}
	}
	return slabs{make([]branch, 0, branches), make([]dns.RR, 0, records), make([]dns.CNAME, 0, aliases), make([]inlineA, 0, addresses)}
}

func (s *slabs) move(rr dns.RR) dns.RR {
	switch rr := rr.(type) {
	case *dns.CNAME:
		s.aliases = append(s.aliases, *rr)
		return &s.aliases[len(s.aliases)-1]
	case *dns.A:
		s.addresses = append(s.addresses, inlineA{*rr, [4]byte(rr.A)})
		moved := &s.addresses[len(s.addresses)-1]
		moved.record.A = moved.ip[:]
		return &moved.record
	}
	return rr
}
