package kuadrant

import (
	"context"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/cache"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
	"example.com/coredns-activegroups/internal/zone/store"
)

type handler struct {
	*block
	next plugin.Handler
}

var (
	_ plugin.Handler     = (*handler)(nil)
	_ cache.ZoneBypasser = (*handler)(nil)
	_ steering.Authority = (*handler)(nil)
)

// Name implements plugin.Handler.
func (h *handler) Name() string { return pluginName }

// ServeDNS implements plugin.Handler.
func (h *handler) ServeDNS(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	name, qtype := strings.ToLower(r.Question[0].Name), r.Question[0].Qtype
	s := h.storeFor(name)
	switch {
	case s == nil && h.next != nil:
		return plugin.NextOrFailure(pluginName, h.next, ctx, w, r)
	case s == nil, qtype == dns.TypeAXFR, qtype == dns.TypeIXFR, r.Opcode != dns.OpcodeQuery:
		// A transfer gets here only if `transfer` has not taken it.
		return dns.RcodeRefused, nil
	case !s.Ready():
		return dns.RcodeServerFailure, nil
	}

	result := s.Zone.Lookup(name, qtype, geoLocator{ctx})
	if result.Outside != "" {
		followOutside(ctx, w, r, &result)
	}
	if result.Rcode == dns.RcodeServerFailure {
		markLoop(ctx)
		return dns.RcodeServerFailure, nil
	}
	if result.UsedLocation {
		scopeToSubnet(ctx)
	}

	reply := new(dns.Msg).SetRcode(r, result.Rcode)
	reply.Authoritative = !result.Referral
	reply.Answer, reply.Ns, reply.Extra = result.Answer, result.Ns, result.Extra
	return dns.RcodeSuccess, w.WriteMsg(reply)
}

func (b *block) storeFor(name string) *store.Store {
	var closest *store.Store
	for _, s := range b.stores {
		origin := s.Zone.Origin()
		if dnsutil.Within(name, origin) && (closest == nil || len(origin) > len(closest.Zone.Origin())) {
			closest = s
		}
	}
	return closest
}

// CacheBypassZones implements cache.ZoneBypasser. The cache would outlast a
// failover, and give every client the first one's pick.
func (h *handler) CacheBypassZones() []string { return h.origins }

// SOA implements steering.Authority.
func (h *handler) SOA(name string) *dns.SOA {
	if s := h.storeFor(name); s != nil {
		return s.Zone.SOA()
	}
	return nil
}
