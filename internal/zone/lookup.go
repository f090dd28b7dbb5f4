package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Location is where a client is, as ISO and continent codes.
type Location struct{ Country, Continent string }

// Locator finds the client. ok is false where nothing locates clients.
type Locator interface {
	Locate() (location Location, ok bool)
}

// Result is an answer. Its slices are the caller's; the records in them are
// shared, and must not be changed.
type Result struct {
	Rcode             int
	Answer, Ns, Extra []dns.RR
	Referral          bool
	// DS has the DS records of the delegation in Ns, for a client that validates.
	DS []dns.RR
	// Outside is the name, in another zone, at which the CNAME chain left off.
	Outside string
	// Denied is the name that a negative answer is about, and "" for any other answer.
	Denied string
	// atDenied is that name's node. It is nil if the name is missing.
	atDenied *node
	// UsedLocation is set if the answer may differ for a client elsewhere.
	UsedLocation bool
	// IsFenced is set, with SERVFAIL, if the answer would have said where a host is that the fence stops.
	IsFenced bool
}

// DeniedIsEmpty reports whether the denied name has no records of any type. It may still have names below it.
func (r *Result) DeniedIsEmpty() bool {
	return r.Denied != "" && (r.atDenied == nil || r.atDenied == emptyNode)
}

// TypesAtDenied returns the types of the records at the denied name.
func (r *Result) TypesAtDenied() []uint16 {
	if r.atDenied == nil {
		return nil
	}
	var types []uint16
	for _, b := range r.atDenied.branches {
		types = append(types, b.rrtype)
	}
	return slices.Compact(types)
}

// query is one lookup in progress.
type query struct {
	Result
	zone  *Zone
	qtype uint16
	// family is 0 unless the query is for A or AAAA.
	family families

	locator Locator
	client  Location
	located bool

	// passedApexCNAME is set once the chain has gone through a CNAME at the apex.
	passedApexCNAME bool
	// flattening is set once the CNAMEs that are followed are left out of the answer.
	flattening bool
	// mustNotLeave is set if no CNAME out of the host set may end such an answer.
	mustNotLeave bool
}

// location locates the client on first use, because most answers do not depend on it.
func (q *query) location() Location {
	if !q.located {
		q.located = true
		q.client, q.UsedLocation = q.locator.Locate()
	}
	return q.client
}

// Lookup answers a canonical name in the zone (RFC 1034, 4.3.2).
func (z *Zone) Lookup(name string, qtype uint16, locator Locator) Result {
	q := query{zone: z, qtype: qtype, family: familyOf(qtype), locator: locator}
	var n *node
	for cnames := 0; ; cnames++ {
		if cnames > object.MaxChain {
			return Result{Rcode: dns.RcodeServerFailure}
		}
		if q.refer(name) {
			return q.Result
		}
		alias := q.answer(name, n)
		if q.IsFenced {
			return Result{Rcode: dns.RcodeServerFailure, IsFenced: true}
		}
		if alias == nil {
			q.flattenApex()
			return q.Result
		}
		name = alias.cnameTarget()
		n = alias.next
		if n == nil && !dnsutil.Within(name, z.config.Origin) {
			q.Outside = name
			q.addAuthority()
			return q.Result
		}
	}
}

// answer adds what name has, and returns the CNAME to follow, if any. n is the
// name's node if that is known already.
func (q *query) answer(name string, n *node) (alias *branch) {
	z := q.zone
	if n == nil {
		n = z.names.Get(name)
	}
	if host := q.fallbackHost(name, n); host != nil {
		// A resolver would keep a CNAME for the name's IPv4 clients too, and send them away from its own addresses.
		q.IsFenced = z.stops(host)
		q.mustNotLeave = q.family == ipv6 && n.hasAddress()
		return q.flatten(name, host)
	}
	if n == nil || n == emptyNode {
		wildcard, dname := z.matchFor(name)
		if dname != nil {
			return q.redirect(name, dname)
		}
		n = cmp.Or(wildcard, n)
	}
	if n == nil {
		q.deny(name, nil)
		return nil
	}
	n = n.nodeFor(name)

	isApex := name == z.config.Origin
	aliases := n.ofType(dns.TypeCNAME)
	q.IsFenced = z.stops(n) && (q.family != 0 || (!isApex && (len(aliases) > 0 || q.qtype == dns.TypeANY)))
	if len(aliases) > 0 && !isApex {
		alias = q.pick(aliases)
		q.add(name, alias.records)
		if q.qtype != dns.TypeCNAME && q.qtype != dns.TypeANY {
			return alias
		}
		q.addAuthority()
		return nil
	}
	// The apex may not show a CNAME, so an address query gets the end of the chain.
	if len(aliases) > 0 && q.family != 0 {
		q.passedApexCNAME = true
		return q.flatten(name, n)
	}
	q.addData(name, n)
	return nil
}

// addData adds a node's records of the type asked for, or a denial. It shows no CNAME.
func (q *query) addData(name string, n *node) {
	z := q.zone
	isApex := name == z.config.Origin
	qtype := q.qtype
	switch {
	case isApex && (qtype == dns.TypeSOA || qtype == dns.TypeANY):
		q.Answer = append(q.Answer, z.SOA())
		q.addAuthority()
		return
	case qtype == dns.TypeANY && len(n.branches) > 0:
		qtype = n.branches[0].rrtype // one RRset is enough (RFC 8482, 4.1)
	}
	branches := n.ofType(qtype)
	isHidden := qtype == dns.TypeCNAME || (qtype == dns.TypeDNAME && z.isBlockedDNAME(name))
	if len(branches) == 0 || isHidden {
		q.deny(name, n)
		return
	}
	records := q.pick(branches).records
	q.add(name, records)
	if qtype != dns.TypeNS {
		q.addAuthority()
	}
	if q.family == 0 {
		q.addAddressesOf(records)
	}
}

// fallbackHost returns the host whose addresses are answered for name, or nil if
// name answers for itself. A name falls back if its addresses of the family asked
// for are withheld, or if it is under a host's balancer name and is missing or
// leads to no address. n is the name's node, or nil.
func (q *query) fallbackHost(name string, n *node) *node {
	if n != nil {
		switch {
		case q.family == 0:
			return nil
		case n.fallbackFamilies&q.family != 0:
			return n.fallback
		case n.reachable != 0:
			return nil
		}
	}
	for ; len(name) > len(q.zone.config.Origin); name = dnsutil.Parent(name) {
		if base, ok := strings.CutPrefix(name, steering.BalancerPrefix); ok {
			return q.zone.hostOf(base)
		}
	}
	return nil
}

// hostOf returns the host whose chain is under klb.<base>, if it has an address.
// Both <base> and *.<base> put their chains there. <base> is preferred if it is
// load-balanced, and otherwise the wildcard.
func (z *Zone) hostOf(base string) *node {
	exact := z.names.Get(base)
	if exact.hasAddress() && exact.pointsToBalancer() {
		return exact
	}
	if wildcard := z.names.Get("*." + base); wildcard.hasAddress() {
		return wildcard
	}
	if exact.hasAddress() {
		return exact
	}
	return nil
}

func (n *node) hasAddress() bool { return n != nil && n.reachable != 0 }

func (n *node) pointsToBalancer() bool {
	aliases := n.ofType(dns.TypeCNAME)
	return len(aliases) > 0 && strings.HasPrefix(aliases[0].cnameTarget(), steering.BalancerPrefix)
}

// flatten answers name with the records at the end of the chain that starts at n.
// It leaves out the CNAMEs in between, because together with those that a resolver
// has cached they could form a loop. It returns a CNAME that leaves the host set, if any.
func (q *query) flatten(name string, n *node) (alias *branch) {
	q.flattening = true
	for q.family != 0 {
		aliases := n.ofType(dns.TypeCNAME)
		if len(aliases) == 0 {
			break
		}
		alias = q.pick(aliases)
		if alias.next == nil && q.mustNotLeave {
			break
		}
		if alias.next == nil {
			q.add(name, alias.records)
			return alias
		}
		n = alias.next
	}
	if branches := n.ofType(q.qtype); len(branches) > 0 && q.family != 0 {
		q.add(name, q.pick(branches).records)
		q.addAuthority()
	} else {
		// The answer is empty, not NXDOMAIN, which a resolver would cache for every type (RFC 2308, 5).
		q.deny(name, n)
	}
	return nil
}

// flattenApex replaces a chain from the apex through other records with its addresses.
func (q *query) flattenApex() {
	if !q.passedApexCNAME {
		return
	}
	apex := q.zone.config.Origin
	if q.Denied != "" {
		q.deny(apex, q.zone.apex.Load())
	}
	from := slices.IndexFunc(q.Answer, func(rr dns.RR) bool { return rr.Header().Name == apex })
	if from < 0 {
		return
	}
	isCNAME := func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeCNAME }
	addresses := slices.DeleteFunc(slices.Clone(q.Answer[from:]), isCNAME)
	q.Answer = q.Answer[:from]
	q.Rcode = dns.RcodeSuccess
	q.add(apex, addresses)
}

// refer adds a referral if name is delegated, and reports whether it did.
func (q *query) refer(name string) bool {
	owner, delegation := q.zone.delegationAbove(name)
	if delegation == nil {
		return false
	}
	// The parent zone answers for the DS of a delegation (RFC 4035, 3.1.4.1).
	if q.qtype == dns.TypeDS && owner == name {
		return false
	}
	q.Ns = slices.Clone(delegation.recordsOf(dns.TypeNS))
	q.DS = delegation.recordsOf(dns.TypeDS)
	q.addAddressesOf(q.Ns)
	q.Referral = len(q.Answer) == 0
	return true
}

// add puts records into the answer under name. Those of another name, such as a wildcard, are copied.
func (q *query) add(name string, records []dns.RR) {
	if q.Answer == nil {
		const usualChain = 4
		q.Answer = make([]dns.RR, 0, max(usualChain, len(records)))
	}
	for _, rr := range records {
		if rr.Header().Name != name {
			rr = dns.Copy(rr)
			rr.Header().Name = name
		}
		q.Answer = append(q.Answer, rr)
	}
}

func (q *query) addAuthority() { q.Ns = slices.Clone(q.zone.apex.Load().recordsOf(dns.TypeNS)) }

// deny makes the answer negative. n is the name's node, or nil for NXDOMAIN.
func (q *query) deny(name string, n *node) {
	if n == nil {
		q.Rcode = dns.RcodeNameError
	}
	q.Denied = name
	q.atDenied = n
	soa := q.zone.SOA()
	// A resolver keeps a denial for the lower of the SOA's TTL and its last field (RFC 2308, 5).
	if limit := q.zone.denialTTL.Load(); limit > 0 {
		soa.Hdr.Ttl = min(soa.Hdr.Ttl, limit)
	}
	q.Ns = []dns.RR{soa}
}

// addAddressesOf adds the addresses of the hosts that records name. Routed ones
// are left for the resolver to ask for.
func (q *query) addAddressesOf(records []dns.RR) {
	var done []*node
	for _, rr := range records {
		var name string
		switch rr := rr.(type) {
		case *dns.NS:
			name = rr.Ns
		case *dns.MX:
			name = rr.Mx
		case *dns.SRV:
			name = rr.Target
		}
		n := q.zone.names.Get(name)
		if n == nil || slices.Contains(done, n) || q.zone.stops(n) {
			continue
		}
		done = append(done, n)
		for _, b := range n.branches {
			if isAddressType(b.rrtype) && b.routing == unrouted {
				q.Extra = append(q.Extra, b.records...)
			}
		}
	}
}
