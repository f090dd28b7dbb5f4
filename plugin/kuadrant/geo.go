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
}

func (l geoLocator) Locate() (location zone.Location, ok bool) {
	if country := metadata.ValueFunc(l.ctx, "geoip/country/code"); country != nil {
		location.Country = country()
		ok = true
	}
	if continent := metadata.ValueFunc(l.ctx, "geoip/continent/code"); continent != nil {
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
