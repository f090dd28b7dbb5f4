package activegroups

import (
	"context"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/cache"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

type handler struct {
	*block
	next plugin.Handler
}

var (
	_ plugin.Handler     = (*handler)(nil)
	_ cache.ZoneBypasser = (*handler)(nil)
)

// Name implements plugin.Handler.
func (h *handler) Name() string { return pluginName }

// ServeDNS implements plugin.Handler.
func (h *handler) ServeDNS(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	name := strings.ToLower(r.Question[0].Name)
	qtype := r.Question[0].Qtype
	if !strings.HasPrefix(name, object.ActiveGroupsPrefix) {
		return h.passOn(ctx, w, r)
	}
	zone := dnsutil.Closest(h.zones, name)
	if zone == "" {
		return h.passOn(ctx, w, r)
	}
	latest := h.results.Latest()
	if !latest.Ready {
		return dns.RcodeServerFailure, nil
	}
	record := result.TXTAt(latest.Decisions, name, h.config.TTL)
	if record == nil {
		return h.passOn(ctx, w, r)
	}
	if qtype == dns.TypeAXFR || qtype == dns.TypeIXFR || r.Opcode != dns.OpcodeQuery {
		return dns.RcodeRefused, nil
	}

	reply := new(dns.Msg).SetReply(r)
	reply.Authoritative = true
	switch {
	case qtype == dns.TypeTXT || qtype == dns.TypeANY:
		reply.Answer = []dns.RR{record}
	case qtype == dns.TypeHINFO:
		reply.Answer = []dns.RR{capabilities(latest, name)}
	case qtype == dns.TypeSOA && name == zone:
		reply.Answer = []dns.RR{h.soa(latest, name, zone)}
	case qtype == dns.TypeNS && name == zone:
		header := dnsutil.Header(zone, dns.TypeNS, dnsutil.ApexTTL)
		reply.Answer = []dns.RR{&dns.NS{Hdr: header, Ns: h.soa(latest, name, zone).Ns}}
	default:
		reply.Ns = []dns.RR{h.soa(latest, name, zone)}
	}
	return dns.RcodeSuccess, w.WriteMsg(reply)
}

func (h *handler) passOn(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	return plugin.NextOrFailure(pluginName, h.next, ctx, &ancestorWriter{w, h.block}, r)
}

// soa returns the business zone's SOA where there is one, so that a zone has only one.
func (b *block) soa(latest *result.Result, name, zone string) *dns.SOA {
	if b.authority != nil && name != zone {
		if soa := b.authority.SOA(name); soa != nil {
			return soa
		}
	}
	return dnsutil.DefaultSOA(zone, result.TXTSerial(latest.Decisions))
}

// CacheBypassZones implements cache.ZoneBypasser. A cached answer would outlast a failover.
func (h *handler) CacheBypassZones() []string { return h.zones }

// ancestorWriter turns the next plugin's NXDOMAIN into NODATA for a name that
// has one of our records below it. Resolvers take NXDOMAIN to mean that nothing
// is below (RFC 8020), and those that minimise queries would never reach the TXT.
type ancestorWriter struct {
	dns.ResponseWriter
	block *block
}

// WriteMsg implements dns.ResponseWriter.
func (w *ancestorWriter) WriteMsg(reply *dns.Msg) error {
	if reply.Rcode == dns.RcodeNameError && len(reply.Question) > 0 && w.block.hasRecordBelow(deniedName(reply)) {
		reply.Rcode = dns.RcodeSuccess
	}
	return w.ResponseWriter.WriteMsg(reply)
}

// deniedName returns the name that an NXDOMAIN is about: the end of the CNAME chain (RFC 6604, 3).
func deniedName(reply *dns.Msg) string {
	name := reply.Question[0].Name
	for _, rr := range reply.Answer {
		if alias, ok := rr.(*dns.CNAME); ok {
			name = alias.Target
		}
	}
	return strings.ToLower(name)
}

// hasRecordBelow relies on each scope's record being one label below the scope.
func (b *block) hasRecordBelow(name string) bool {
	return dnsutil.Closest(b.zones, name) != "" && b.results.Latest().HasScopeAtOrBelow(name)
}
