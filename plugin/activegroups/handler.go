package activegroups

import (
	"context"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

type handler struct {
	*block
	next plugin.Handler
}

// Name implements plugin.Handler.
func (h *handler) Name() string { return pluginName }

// ServeDNS implements plugin.Handler.
func (h *handler) ServeDNS(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	name, qtype := strings.ToLower(r.Question[0].Name), r.Question[0].Qtype
	zone := ""
	if strings.HasPrefix(name, decide.TXTPrefix) {
		zone = dnsutil.Closest(h.config.Zones, name)
	}
	if zone != "" && !h.engine.Ready() {
		return dns.RcodeServerFailure, nil
	}
	var txt *dns.TXT
	if zone != "" {
		txt = h.engine.Answer(name)
	}
	if txt == nil {
		return plugin.NextOrFailure(pluginName, h.next, ctx, &ancestorWriter{w, h.block}, r)
	}
	if qtype == dns.TypeAXFR || qtype == dns.TypeIXFR || r.Opcode != dns.OpcodeQuery {
		return dns.RcodeRefused, nil
	}

	reply := new(dns.Msg).SetReply(r)
	reply.Authoritative = true
	switch {
	case qtype == dns.TypeTXT || qtype == dns.TypeANY:
		reply.Answer = []dns.RR{txt}
	case qtype == dns.TypeSOA && name == zone:
		reply.Answer = []dns.RR{h.soa(name, zone)}
	case qtype == dns.TypeNS && name == zone:
		reply.Answer = []dns.RR{&dns.NS{Hdr: dnsutil.Header(zone, dns.TypeNS, dnsutil.ApexTTL), Ns: h.soa(name, zone).Ns}}
	default:
		reply.Ns = []dns.RR{h.soa(name, zone)}
	}
	return dns.RcodeSuccess, w.WriteMsg(reply)
}

// soa returns the business zone's SOA where there is one, so that a zone has only one.
func (b *block) soa(name, zone string) *dns.SOA {
	if b.authority != nil && name != zone {
		if soa := b.authority.SOA(name); soa != nil {
			return soa
		}
	}
	return dnsutil.DefaultSOA(zone, b.engine.Serial())
}

// CacheBypassZones implements cache.ZoneBypasser. A cached answer would outlast a failover.
func (h *handler) CacheBypassZones() []string { return h.config.Zones }

// ancestorWriter turns the next plugin's NXDOMAIN into NODATA for a name that
// has one of our records below it. Resolvers take NXDOMAIN to mean that nothing
// is below (RFC 8020), and those that minimise queries would never reach the TXT.
type ancestorWriter struct {
	dns.ResponseWriter
	block *block
}

// WriteMsg implements dns.ResponseWriter.
func (w *ancestorWriter) WriteMsg(reply *dns.Msg) error {
	if reply.Rcode == dns.RcodeNameError && len(reply.Question) > 0 {
		denied := reply.Question[0].Name
		for _, rr := range reply.Answer {
			if alias, ok := rr.(*dns.CNAME); ok {
				denied = alias.Target
			}
		}
		denied = strings.ToLower(denied)
		if w.block.engine.HasAnswerBelow(denied) && dnsutil.Closest(w.block.config.Zones, denied) != "" {
			reply.Rcode = dns.RcodeSuccess
		}
	}
	return w.ResponseWriter.WriteMsg(reply)
}
