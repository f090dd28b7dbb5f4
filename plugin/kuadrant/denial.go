package kuadrant

import (
	"context"
	"slices"
	"time"

	"github.com/coredns/coredns/plugin/dnssec"
	"github.com/coredns/coredns/plugin/metrics"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone"
)

// The dnssec plugin does not know what a zone holds, so its NSEC records list a
// fixed set of types. A validating resolver answers from a cached NSEC (RFC 8198),
// and would then deny a CAA, an MX or an HTTPS record that exists. So this plugin
// makes the NSEC for its own names, and the dnssec plugin's keys sign it.

// signer is the dnssec plugin.
type signer interface {
	Sign(state request.Request, now time.Time, server string) *dns.Msg
}

var _ signer = dnssec.Dnssec{}

// proveDenial adds an NSEC to a negative reply in a signed zone.
func (h *handler) proveDenial(ctx context.Context, w dns.ResponseWriter, reply *dns.Msg, result *zone.Result) {
	// The dnssec plugin's own NSEC is right for a name that has nothing, if that is the name asked for.
	pluginIsRight := result.DeniedIsEmpty() && len(reply.Answer) == 0
	// An NSEC cannot deny itself or its signature. The dnssec plugin answers for those.
	qtype := reply.Question[0].Qtype
	if result.Denied == "" || pluginIsRight || qtype == dns.TypeNSEC || qtype == dns.TypeRRSIG {
		return
	}
	soa := reply.Ns[0]
	nsec := newNSEC(result, qtype, soa.Header())

	// Sign signs all of a positive reply, so the proof is put to it as one.
	proof := &dns.Msg{Question: reply.Question, Answer: []dns.RR{soa, nsec}}
	proof.Response = true
	signed := h.signer.Sign(request.Request{W: w, Req: proof}, time.Now().UTC(), metrics.WithServer(ctx)).Answer
	if len(signed) == 2 {
		return // it has no key for this zone
	}

	// The NSEC says that the name exists, as all of the dnssec plugin's do.
	reply.Rcode = dns.RcodeSuccess
	if len(reply.Answer) > 0 {
		// On its way out, a reply with CNAMEs is signed as a whole.
		reply.Ns = []dns.RR{soa, nsec}
	} else {
		// A denial that has more than an SOA is left as it is.
		reply.Ns = signed
	}
}

func newNSEC(result *zone.Result, qtype uint16, soa *dns.RR_Header) *dns.NSEC {
	// A failover can bring an address of either family, and a challenge a TXT, at any moment.
	types := append(result.TypesAtDenied(), dns.TypeA, dns.TypeAAAA, dns.TypeTXT)
	if result.Denied == soa.Name {
		types = append(types, dns.TypeSOA, dns.TypeDNSKEY)
	}
	types = slices.DeleteFunc(types, func(t uint16) bool { return t == qtype || t == dns.TypeCNAME })
	types = append(types, dns.TypeRRSIG, dns.TypeNSEC)
	slices.Sort(types)
	return &dns.NSEC{
		Hdr:        dnsutil.Header(result.Denied, dns.TypeNSEC, soa.Ttl),
		NextDomain: `\000.` + result.Denied,
		TypeBitMap: slices.Compact(types),
	}
}
