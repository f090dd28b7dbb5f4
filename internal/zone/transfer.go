package zone

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// Records yields the zone as a secondary can hold it, except the SOA. A secondary cannot
// route, so a routed name has all the live addresses that it leads to. The records are
// shared, and must not be changed.
func (s Snapshot) Records() iter.Seq[dns.RR] {
	return func(yield func(dns.RR) bool) {
		goesOn := true
		s.version.hostSets.Scan(func(_ string, set *hostSet) bool {
			for _, rr := range s.recordsOf(set) {
				if goesOn = yield(rr); !goesOn {
					break
				}
			}
			return goesOn
		})
		if goesOn {
			s.wildcardCopies()(yield)
		}
	}
}

func (s Snapshot) recordsOf(set *hostSet) []dns.RR {
	var records []dns.RR
	for i, name := range set.names {
		records = append(records, s.recordsAt(name, &set.nodes[i])...)
	}
	records = slices.DeleteFunc(records, func(rr dns.RR) bool {
		return rr.Header().Rrtype == dns.TypeDNAME && !s.version.dnames[rr.Header().Name]
	})
	for _, txt := range set.lazyTXTs {
		records = append(records, txt.record())
	}
	return records
}

func (s Snapshot) recordsAt(name string, n *node) []dns.RR {
	// A secondary would refuse a CNAME at the apex, or two at any name.
	isApex := name == s.SOA.Hdr.Name
	if !isApex && n.fallback == nil && n.hasOneAnswer() {
		return n.allRecords()
	}

	var ends chainEnds
	ends.collect(n, eitherFamily&^n.fallbackFamilies)
	if n.fallback != nil {
		ends.collect(n.fallback, n.fallbackFamilies)
	}
	var records []dns.RR
	for b := range n.branchesInUse() {
		if b.rrtype != dns.TypeCNAME && !isAddressType(b.rrtype) {
			records = append(records, b.records...)
		}
	}
	hasIPv4 := slices.ContainsFunc(ends.addresses, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeA })
	mayBeCNAME := !isApex && len(records) == 0
	switch {
	case !hasIPv4 && len(ends.aliases) > 0 && mayBeCNAME:
		records = []dns.RR{slices.MinFunc(ends.aliases, s.compareAliases)}
	case len(ends.addresses) > 0:
		records = append(records, ends.addresses...)
	case isApex:
		records = append(records, s.version.apexAddresses...)
	}
	return asSetsAt(name, records)
}

// compareAliases puts a target outside the zone first, because one inside may be
// missing. It then goes by name, so that transfers from different servers agree.
func (s Snapshot) compareAliases(a, b *dns.CNAME) int {
	aIsInside := dnsutil.Within(a.Target, s.SOA.Hdr.Name)
	bIsInside := dnsutil.Within(b.Target, s.SOA.Hdr.Name)
	switch {
	case aIsInside == bIsInside:
		return cmp.Compare(a.Target, b.Target)
	case aIsInside:
		return 1
	}
	return -1
}

// hasOneAnswer reports whether no choice is made at a name, or anywhere along its chain.
func (n *node) hasOneAnswer() bool {
	for range object.MaxChain + 1 {
		for i := 1; i < len(n.branches); i++ {
			if n.branches[i].rrtype == n.branches[i-1].rrtype {
				return false
			}
		}
		aliases := n.ofType(dns.TypeCNAME)
		if len(aliases) == 0 || aliases[0].next == nil {
			break
		}
		// A routed chain's names come and go. A secondary could not stand in for one that has gone.
		if aliases[0].routing != unrouted {
			return false
		}
		n = aliases[0].next
	}
	return true
}

func (n *node) allRecords() []dns.RR {
	if len(n.branches) == 1 {
		return n.branches[0].records
	}
	var records []dns.RR
	for _, b := range n.branches {
		records = append(records, b.records...)
	}
	return records
}

// chainEnds is where a name's chains end.
type chainEnds struct {
	addresses []dns.RR
	// aliases are the CNAMEs that leave the host set, such as to a load balancer's name.
	aliases []*dns.CNAME
	visited map[*node]families
}

func (e *chainEnds) collect(n *node, wanted families) {
	wanted &^= e.visited[n]
	if wanted == 0 {
		return
	}
	if e.visited == nil {
		e.visited = map[*node]families{}
	}
	e.visited[n] |= wanted
	for b := range n.branchesInUse() {
		switch {
		case familyOf(b.rrtype)&wanted != 0:
			e.addresses = append(e.addresses, b.records...)
		case b.next != nil:
			e.collect(b.next, wanted)
		case b.rrtype == dns.TypeCNAME:
			e.aliases = append(e.aliases, b.records[0].(*dns.CNAME))
		}
	}
}

// asSetsAt returns copies of records under one name, with no repeats, and with the
// lowest TTL of each type for all of that type (RFC 2181, 5.2).
func asSetsAt(name string, records []dns.RR) []dns.RR {
	records = withoutDuplicates(records)
	// BIND refuses a whole zone that has a larger set (max-records-per-type).
	const largestSet = 100
	sizes := map[uint16]int{}
	records = slices.DeleteFunc(records, func(rr dns.RR) bool {
		sizes[rr.Header().Rrtype]++
		return sizes[rr.Header().Rrtype] > largestSet
	})
	lowestTTL := map[uint16]uint32{}
	for _, rr := range records {
		header := rr.Header()
		if ttl, seen := lowestTTL[header.Rrtype]; !seen || header.Ttl < ttl {
			lowestTTL[header.Rrtype] = header.Ttl
		}
	}
	for i, rr := range records {
		records[i] = dns.Copy(rr)
		records[i].Header().Name = name
		records[i].Header().Ttl = lowestTTL[rr.Header().Rrtype]
	}
	return records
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
