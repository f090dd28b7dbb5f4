package kuadrant

import (
	"context"

	"github.com/coredns/coredns/plugin"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone"
)

// fallsThrough reports whether the next plugin may have the name that a result denies.
func (h *handler) fallsThrough(origin string, result *zone.Result) bool {
	return h.next != nil && result.DeniedIsEmpty() && dnsutil.Closest(h.fallthroughZones[origin], result.Denied) != ""
}

// fallThrough lets the next plugin answer for a name that has no records here.
func (h *handler) fallThrough(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, result *zone.Result) (int, error) {
	hasNamesBelow := result.Rcode == dns.RcodeSuccess
	if hasNamesBelow {
		w = existingNameWriter{w}
	}
	return plugin.NextOrFailure(pluginName, h.next, ctx, w, r)
}

// existingNameWriter turns the next plugin's NXDOMAIN into NODATA. Resolvers take
// NXDOMAIN to mean that nothing is below a name (RFC 8020).
type existingNameWriter struct{ dns.ResponseWriter }

// WriteMsg implements dns.ResponseWriter.
func (w existingNameWriter) WriteMsg(reply *dns.Msg) error {
	if reply.Rcode == dns.RcodeNameError && len(reply.Answer) == 0 {
		reply.Rcode = dns.RcodeSuccess
	}
	return w.ResponseWriter.WriteMsg(reply)
}
