package zone

import (
	"slices"

	"github.com/miekg/dns"
)

// compact moves the nodes' branches and records into a few arrays. In a large zone
// that saves a query most of its cache misses, and leaves the garbage collector
// fewer objects to visit.
func compact(nodes []node) {
	s := newArrays(nodes)
	for i := range nodes {
		firstBranch := len(s.branches)
		for _, b := range nodes[i].branches {
			firstRecord := len(s.records)
			for _, rr := range b.records {
				s.records = append(s.records, s.move(rr))
			}
			b.records = slices.Clip(s.records[firstRecord:])
			s.branches = append(s.branches, b)
		}
		nodes[i].branches = slices.Clip(s.branches[firstBranch:])
	}
}

// arrays are made with room for all that is put into them. An append therefore
// never moves them, and pointers into them stay valid.
type arrays struct {
	branches  []branch
	records   []dns.RR
	aliases   []dns.CNAME
	addresses []inlineA
}

// inlineA is an A record with the bytes of its address next to it.
type inlineA struct {
	record dns.A
	ip     [4]byte
}

func newArrays(nodes []node) arrays {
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
	return arrays{
		branches:  make([]branch, 0, branches),
		records:   make([]dns.RR, 0, records),
		aliases:   make([]dns.CNAME, 0, aliases),
		addresses: make([]inlineA, 0, addresses),
	}
}

func (s *arrays) move(rr dns.RR) dns.RR {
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
