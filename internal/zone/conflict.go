package zone

import (
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// settleCNAMEConflicts keeps a CNAME alone at its name (RFC 1034, 3.6.2). The
// endpoint that leads to the best-ranked address decides which side stays, so a
// host can fail over between an address and a load balancer's name. Among equals,
// the one that came first decides.
func (l *linker) settleCNAMEConflicts(name *mergedName) {
	var best *endpoint
	for _, e := range name.endpoints {
		if e.leadsToAddress() && (best == nil || e.bestRank() < best.bestRank()) {
			best = e
		}
	}
	if best == nil {
		return
	}
	name.endpoints = slices.DeleteFunc(name.endpoints, func(e *endpoint) bool {
		if !l.inConflict(e, best) {
			return false
		}
		isWithheld := e.bestRank() > best.bestRank() && e.bestRank() != noAddress
		if !isWithheld {
			l.report(e.record, "endpoint %q %q is skipped: a CNAME cannot share its name with other data",
				dnsutil.Display(e.name), dns.Type(e.rrtype))
		}
		return true
	})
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
