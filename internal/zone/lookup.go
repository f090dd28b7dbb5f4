package zone

import (
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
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
	// Outside is the name, in another zone, at which the CNAME chain left off.
	Outside string
	// UsedLocation is set if the answer may differ for a client elsewhere.
	UsedLocation bool
}

type query struct {
	Result
	zone   *Zone
	qtype  uint16
	family families

	locator Locator
	client  Location
	located bool

	metApexAlias bool
}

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
		if cnames > MaxChain {
			return Result{Rcode: dns.RcodeServerFailure}
		}
		if q.refer(name) {
			return q.Result
		}
		alias := q.answer(name, n)
		if alias == nil {
			q.flattenApex()
			return q.Result
		}
		if name, n = alias.cnameTarget(), alias.next; n == nil && !dnsutil.Within(name, z.config.Origin) {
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
	if host := q.standIn(name, n); host != nil {
		return q.flatten(name, host)
	}
	if n == nil {
		if n = z.wildcardFor(name); n == nil {
			q.deny(dns.RcodeNameError)
			return nil
		}
	}
	n = n.nodeFor(name)

	isApex := name == z.config.Origin
	if aliases := n.ofType(dns.TypeCNAME); len(aliases) > 0 && !isApex {
		alias = q.pick(aliases)
		q.add(name, alias.records)
		if q.qtype != dns.TypeCNAME && q.qtype != dns.TypeANY {
			return alias
		}
		q.addAuthority()
		return nil
	} else if len(aliases) > 0 && q.family != 0 {
		q.metApexAlias = true
		return q.flatten(name, n)
	}

	qtype := q.qtype
	switch {
	case isApex && (qtype == dns.TypeSOA || qtype == dns.TypeANY):
		q.Answer = append(q.Answer, z.Snapshot().SOA)
		q.addAuthority()
		return nil
	case qtype == dns.TypeANY && len(n.branches) > 0:
		qtype = n.branches[0].rrtype // one RRset is enough (RFC 8482, 4.1)
	}
	branches := n.ofType(qtype)
	if len(branches) == 0 || qtype == dns.TypeCNAME {
		q.deny(dns.RcodeSuccess)
		return nil
	}
	records := q.pick(branches).records
	q.add(name, records)
	if qtype != dns.TypeNS {
		q.addAuthority()
	}
	if q.family == 0 {
		q.addAddressesOf(records)
	}
	return nil
}

// standIn returns the host that answers for a name which has no live address of
// its own, or is missing from a host's chain.
func (q *query) standIn(name string, n *node) *node {
	switch {
	case n == nil:
	case q.family == 0:
		return nil
	case n.lost&q.family != 0:
		return n.standIn
	case n.reach != 0:
		return nil
	}
	for ; len(name) > len(q.zone.config.Origin); name = dnsutil.Parent(name) {
		if base, ok := strings.CutPrefix(name, balancerPrefix); ok {
			return q.zone.hostOf(base)
		}
	}
	return nil
}

// hostOf returns the living host whose chain is under klb.<base>. The names of
// both <base> and *.<base> go there.
func (z *Zone) hostOf(base string) *node {
	exact, wildcard := z.names.Get(base), z.names.Get("*."+base)
	if exact == nil || exact.reach == 0 {
		exact = nil
	} else if aliases := exact.ofType(dns.TypeCNAME); len(aliases) > 0 && strings.HasPrefix(aliases[0].cnameTarget(), balancerPrefix) {
		return exact
	}
	if wildcard != nil && wildcard.reach != 0 {
		return wildcard
	}
	return exact
}

// flatten gives name the end of a host's chain. A CNAME into the chain could
// meet one that the resolver has cached, and close a loop there.
func (q *query) flatten(name string, n *node) (alias *branch) {
	for q.family != 0 {
		aliases := n.ofType(dns.TypeCNAME)
		if len(aliases) == 0 {
			break
		}
		if alias = q.pick(aliases); alias.next == nil {
			q.add(name, alias.records)
			return alias
		}
		n = alias.next
	}
	if branches := n.ofType(q.qtype); len(branches) > 0 && q.family != 0 {
		q.add(name, q.pick(branches).records)
		q.addAuthority()
	} else {
		// NXDOMAIN would be cached for every type (RFC 2308, 5).
		q.deny(dns.RcodeSuccess)
	}
	return nil
}

// flattenApex replaces a chain from the apex through other records with its addresses.
func (q *query) flattenApex() {
	if !q.metApexAlias {
		return
	}
	apex := q.zone.config.Origin
	from := slices.IndexFunc(q.Answer, func(rr dns.RR) bool { return rr.Header().Name == apex })
	if from < 0 {
		return
	}
	addresses := slices.DeleteFunc(slices.Clone(q.Answer[from:]), func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeCNAME })
	q.Answer, q.Rcode = q.Answer[:from], dns.RcodeSuccess
	q.add(apex, addresses)
}

// wildcardFor looks only at the closest name that exists (RFC 4592, 3.3.1).
func (z *Zone) wildcardFor(name string) *node {
	for name != z.config.Origin {
		if name = dnsutil.Parent(name); z.names.Get(name) != nil {
			break
		}
	}
	return z.names.Get(dnsutil.Join("*", name))
}

func (z *Zone) isDeadEnd(b *branch) bool {
	if b.next == nil {
		return b.rrtype == dns.TypeCNAME && z.lacks(b.cnameTarget())
	}
	return b.open && !slices.ContainsFunc(b.next.exits, func(name string) bool { return !z.lacks(name) })
}

// lacks reports whether name belongs to the zone and would be NXDOMAIN.
func (z *Zone) lacks(name string) bool {
	if !dnsutil.Within(name, z.config.Origin) || z.names.Get(name) != nil || z.wildcardFor(name) != nil {
		return false
	}
	_, cut := z.cutAbove(name)
	return cut == nil
}

// cutAbove returns the highest delegation at or above name.
func (z *Zone) cutAbove(name string) (owner string, cut *node) {
	if z.delegations.Load() == 0 {
		return "", nil
	}
	for ; name != z.config.Origin; name = dnsutil.Parent(name) {
		if n := z.names.Get(name); z.isDelegation(name, n) {
			owner, cut = name, n
		}
	}
	return owner, cut
}

func (q *query) refer(name string) bool {
	owner, cut := q.zone.cutAbove(name)
	// The DS of a delegation is the parent's to deny (RFC 4035, 3.1.4.1).
	if cut == nil || q.qtype == dns.TypeDS && owner == name {
		return false
	}
	q.Ns = slices.Clone(cut.recordsOf(dns.TypeNS))
	q.addAddressesOf(q.Ns)
	q.Referral = len(q.Answer) == 0
	return true
}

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

func (q *query) deny(rcode int) { q.Rcode, q.Ns = rcode, []dns.RR{q.zone.SOA()} }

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
		if n == nil || slices.Contains(done, n) {
			continue
		}
		done = append(done, n)
		for _, b := range n.branches {
			if familyOf(b.rrtype) != 0 && b.routing == plain {
				q.Extra = append(q.Extra, b.records...)
			}
		}
	}
}
