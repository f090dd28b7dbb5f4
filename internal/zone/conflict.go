package zone

import (
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// settleCNAMEConflicts keeps a CNAME alone at its name (RFC 1034, 3.6.2). The
// best endpoint decides which side stays, so a host can fail over between an
// address and a load balancer's name.
func (l *linker) settleCNAMEConflicts(name *mergedName) {
	var best contender
	for _, e := range name.endpoints {
		if !e.leadsToAddress() {
			continue
		}
		next := contender{endpoint: e, rank: e.bestRank(), hasIPv4: e.reachesIPv4()}
		if best.endpoint == nil || next.isBetterThan(best) {
			best = next
		}
	}
	if best.endpoint == nil {
		return
	}
	name.endpoints = slices.DeleteFunc(name.endpoints, func(e *endpoint) bool {
		if !l.inConflict(e, best.endpoint) {
			return false
		}
		isWithheld := e.bestRank() > best.rank && e.bestRank() != noAddress
		if !isWithheld {
			l.report(e.record, "endpoint %q %q is skipped: a CNAME cannot share its name with other data",
				dnsutil.Display(e.name), dns.Type(e.rrtype))
		}
		return true
	})
}

// contender is a linked endpoint, with what it is compared by.
type contender struct {
	*endpoint
	rank    steering.Rank
	hasIPv4 bool
}

// isBetterThan compares an endpoint with an earlier one. Published records come
// before sources, and in the same order on every server. Sources do not, so between
// those the type decides.
func (c contender) isBetterThan(earlier contender) bool {
	switch {
	case c.rank != earlier.rank:
		return c.rank < earlier.rank
	case c.hasIPv4 != earlier.hasIPv4:
		// Many clients have no other.
		return c.hasIPv4
	}
	earlierIsSource := earlier.record == kube.Key{}
	return earlierIsSource && isAddressType(c.rrtype)
}

// reachesIPv4 reports whether one of the endpoint's best-ranked targets leads to an IPv4 address.
func (e *endpoint) reachesIPv4() bool {
	best := e.bestRank()
	return slices.ContainsFunc(e.destinations, func(to destination) bool { return to.rank == best && to.reachable&ipv4 != 0 })
}

// bestRank returns the rank of the best address that a linked endpoint leads to.
func (e *endpoint) bestRank() steering.Rank {
	best := noAddress
	for _, to := range e.destinations {
		best = min(best, to.rank)
	}
	return best
}

// inConflict reports whether two endpoints of one name cannot both be served.
func (l *linker) inConflict(a, b *endpoint) bool {
	// A CNAME at the apex is answered as addresses, so it conflicts only with other addresses.
	eitherIsAddress := isAddressType(a.rrtype) || isAddressType(b.rrtype)
	if a.name == l.config.Origin && !eitherIsAddress {
		return false
	}
	return (a.rrtype == dns.TypeCNAME) != (b.rrtype == dns.TypeCNAME)
}
