package zone

import (
	"iter"
	"slices"

	"github.com/miekg/dns"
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

func isAddressType(rrtype uint16) bool { return familyOf(rrtype) != 0 }

// node is one name, ready to be answered. It never changes once it is in the zone.
type node struct {
	// branches are sorted by type.
	branches []branch
	// reachable is the families of the addresses that the branches lead to.
	reachable families
	// fallbackFamilies are those that its host has, and of which this name has no address to answer.
	fallbackFamilies families
	// isLazyTXT marks the node that all of a host set's lazy TXT names share.
	isLazyTXT bool
	// isFenced is set if its host set has fenced scopes. It spares other queries a read of that.
	isFenced bool
	// fallback is the host whose addresses are answered for fallbackFamilies.
	fallback *node
	hostSet  *hostSet
	// dependsOn is set if every branch ends at a name that only another host set
	// could serve, and lists those names. If none of them exists, the node is a dead end.
	dependsOn []string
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
	// reachable is the families of the addresses that the branch leads to.
	reachable families
	// hasDependencies is set if next.dependsOn is. It spares most queries a read of next.
	hasDependencies bool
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

func (b *branch) hasWeightZero() bool { return b.routing == byWeight && b.weight == 0 }

// dropUnweightedAddresses keeps a cluster of weight 0 from getting all the clients of a family that only it has.
func (n *node) dropUnweightedAddresses() {
	if slices.ContainsFunc(n.branches, func(b branch) bool { return isAddressType(b.rrtype) && b.weight > 0 }) {
		n.branches = slices.DeleteFunc(n.branches, func(b branch) bool { return isAddressType(b.rrtype) && b.hasWeightZero() })
	}
}

// branchesInUse yields the branches that can be picked. One with weight 0 cannot, while another of its type has more.
func (n *node) branchesInUse() iter.Seq[branch] {
	return func(yield func(branch) bool) {
		for rest := n.branches; len(rest) > 0; {
			ofType := n.ofType(rest[0].rrtype)
			rest = rest[len(ofType):]
			anyHasWeight := slices.ContainsFunc(ofType, func(b branch) bool { return b.weight > 0 })
			for _, b := range ofType {
				isNeverPicked := anyHasWeight && b.hasWeightZero()
				if !isNeverPicked && !yield(b) {
					return
				}
			}
		}
	}
}
