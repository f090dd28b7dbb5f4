package kuadrant

import (
	"context"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/cache"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone"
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
	name := strings.ToLower(r.Question[0].Name)
	qtype := r.Question[0].Qtype
	s := h.storeFor(name)
	switch {
	case s == nil && h.next != nil:
		return plugin.NextOrFailure(pluginName, h.next, ctx, w, r)
	case s == nil || !isOrdinaryQuery(r):
		return dns.RcodeRefused, nil
	case !s.Ready():
		return dns.RcodeServerFailure, nil
	}

	result := s.Zone.Lookup(name, qtype, geoLocator{ctx, h.geoip, w})
	if result.IsFenced {
		return dns.RcodeServerFailure, nil
	}
	if h.fallsThrough(s.Zone.Origin(), &result) {
		if len(result.Answer) == 0 {
			return h.fallThrough(ctx, w, r, &result)
		}
		// A CNAME leads to the name, so it is looked up like one in another zone.
		result = zone.Result{Answer: result.Answer, Outside: result.Denied, UsedLocation: result.UsedLocation}
	}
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
	reply.Answer = result.Answer
	reply.Ns = result.Ns
	reply.Extra = result.Extra
	if h.signer != nil && wantsSignatures(r) {
		reply.Ns = append(reply.Ns, result.DS...)
		h.proveDenial(ctx, w, reply, &result)
	}
	return dns.RcodeSuccess, w.WriteMsg(reply)
}

func wantsSignatures(r *dns.Msg) bool {
	options := r.IsEdns0()
	return options != nil && options.Do()
}

// isOrdinaryQuery is false for a NOTIFY, an UPDATE or a zone transfer. A transfer
// reaches ServeDNS only if the transfer plugin has not taken it.
func isOrdinaryQuery(r *dns.Msg) bool {
	qtype := r.Question[0].Qtype
	return r.Opcode == dns.OpcodeQuery && qtype != dns.TypeAXFR && qtype != dns.TypeIXFR
}

// storeFor returns the store of the closest zone that a name is in, or nil.
func (b *block) storeFor(name string) *store.Store {
	var closest *store.Store
	for _, s := range b.stores {
		origin := s.Zone.Origin()
		if !dnsutil.Within(name, origin) {
			continue
		}
		if closest == nil || len(origin) > len(closest.Zone.Origin()) {
			closest = s
		}
	}
	return closest
}

// CacheBypassZones implements cache.ZoneBypasser. A cached answer would outlast a
// failover, and would give every client the branch that was picked for the first one.
func (h *handler) CacheBypassZones() []string { return h.origins }

// SOA implements steering.Authority.
func (h *handler) SOA(name string) *dns.SOA {
	if s := h.storeFor(name); s != nil {
		return s.Zone.SOA()
	}
	return nil
}
