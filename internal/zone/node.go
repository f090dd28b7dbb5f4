package zone

import (
	"math/rand/v2"
	"strings"

	"github.com/miekg/dns"
)

const (
	anyRegion       = "*"
	continentPrefix = "GEO-"
)

// families says which kinds of address a chain can end in.
type families uint8

const (
	ipv4 families = 1 << iota
	ipv6
	eitherFamily = ipv4 | ipv6
)

func familyOf(qtype uint16) families {
	switch qtype {
	case dns.TypeA:
		return ipv4
	case dns.TypeAAAA:
		return ipv6
	}
	return 0
}

// node is one name, ready to be answered. It never changes once it is in the zone.
type node struct {
	// branches are sorted by type.
	branches    []branch
	reach, lost families
	// noted marks the one node that stands for all of its unit's notes.
	isLazyTXT bool
	// standIn is the host that answers for the lost families, whose addresses here are all withheld.
	standIn *node
	hostSet *hostSet
	// exits is set if every branch ends at one of these names of other records.
	exits []string
}

// branch is one way to answer a name and type. It fills one cache line.
type branch struct {
	records []dns.RR
	// next is a CNAME's target, if it was built together with this node. Following
	// it keeps a query within one version of the host.
	next    *node
	geo     string
	weight  float32
	rrtype  uint16
	routing routing
	reach   families
	// open is set if next has exits.
	open bool
}

// emptyNode is a name that exists only because there are names below it.
var emptyNode = new(node)

func (n *node) ofType(rrtype uint16) []branch {
	for i := range n.branches {
		if n.branches[i].rrtype != rrtype {
			continue
		}
		end := i + 1
		for end < len(n.branches) && n.branches[end].rrtype == rrtype {
			end++
		}
		return n.branches[i:end]
	}
	return nil
}

// recordsOf returns the records of a type that is not routed. They are shared.
func (n *node) recordsOf(rrtype uint16) []dns.RR {
	if branches := n.ofType(rrtype); len(branches) > 0 {
		return branches[0].records
	}
	return nil
}

func (b *branch) cnameTarget() string { return b.records[0].(*dns.CNAME).Target }

// fit is how well a geo branch suits a client; higher is better.
func (b *branch) fit(client Location) int {
	continent, isContinent := strings.CutPrefix(b.geo, continentPrefix)
	switch {
	case b.geo == anyRegion || b.routing == plain:
		return 1
	case isContinent && continent == client.Continent:
		return 2
	case b.geo == client.Country:
		return 3
	}
	return 0
}

// pick returns one of a name's branches for a type.
func (q *query) pick(branches []branch) *branch {
	if len(branches) == 1 && branches[0].routing != byGeo {
		return &branches[0]
	}

	// The best class wins, and weights decide within it, in one pass.
	var picked *branch
	bestClass, total := -1, 0.0
	for i := range branches {
		b := &branches[i]
		class, weight := q.classify(b)
		if class < bestClass {
			continue
		}
		if class > bestClass {
			bestClass, total = class, 0
		}
		if total += weight; total == weight || rand.Float64()*total < weight {
			picked = b
		}
	}
	return picked
}

// classify ranks a branch: first by whether it leads to what was asked for, then
// by its routing.
func (q *query) classify(b *branch) (class int, weight float64) {
	weight = 1
	switch {
	case b.routing == byWeight && b.weight > 0:
		class, weight = 5, float64(b.weight)
	case b.routing == byWeight:
		class = 4
	case b.routing == byGeo:
		class = b.fit(q.location())
	default:
		class = b.fit(Location{})
	}
	if q.zone.isDeadEnd(b) {
		return class, weight
	}
	if b.reach&q.family != 0 {
		return class + 16, weight
	}
	return class + 8, weight
}
