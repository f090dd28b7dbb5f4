package kuadrant

import (
	"context"

	"github.com/coredns/coredns/plugin/metadata"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone"
)

// geoLocator reads what the geoip plugin found for a query.
type geoLocator struct {
	ctx context.Context //nolint:containedctx // metadata lives in the query's context
	// geoip is nil if the server block has none.
	geoip  metadata.Provider
	writer dns.ResponseWriter
}

// Locate goes by the resolver's own address where the client subnet says nothing: it is /0, or the database lacks it.
func (l geoLocator) Locate() (location zone.Location, ok bool) {
	location, ok = locationIn(l.ctx)
	if location == (zone.Location{}) && l.geoip != nil && l.ctx.Value(subnetKey{}) != nil {
		withoutSubnet := request.Request{W: l.writer, Req: new(dns.Msg)}
		return locationIn(l.geoip.Metadata(metadata.ContextWithMetadata(l.ctx), withoutSubnet))
	}
	return location, ok
}

func locationIn(ctx context.Context) (location zone.Location, ok bool) {
	if country := metadata.ValueFunc(ctx, "geoip/country/code"); country != nil {
		location.Country = country()
		ok = true
	}
	if continent := metadata.ValueFunc(ctx, "geoip/continent/code"); continent != nil {
		location.Continent = continent()
		ok = true
	}
	return location, ok
}

var _ metadata.Provider = (*handler)(nil)

type subnetKey struct{}

// Metadata implements metadata.Provider. It keeps the query's client-subnet option in
// the context, so that ServeDNS can set the scope that the server echoes. ServeDNS
// cannot find the option itself, because the cache plugin gives it a copy of the query.
func (h *handler) Metadata(ctx context.Context, state request.Request) context.Context {
	opt := state.Req.IsEdns0()
	if opt == nil || ctx.Value(subnetKey{}) != nil {
		return ctx
	}
	for _, option := range opt.Option {
		if subnet, ok := option.(*dns.EDNS0_SUBNET); ok {
			subnet.SourceScope = 0
			return context.WithValue(ctx, subnetKey{}, subnet)
		}
	}
	return ctx
}

// scopeToSubnet tells the resolver to keep the answer for this subnet alone
// (RFC 7871, 7.2.1).
func scopeToSubnet(ctx context.Context) {
	if subnet, ok := ctx.Value(subnetKey{}).(*dns.EDNS0_SUBNET); ok {
		subnet.SourceScope = subnet.SourceNetmask
	}
}
