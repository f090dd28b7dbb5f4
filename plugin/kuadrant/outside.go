package kuadrant

import (
	"context"
	"slices"

	"github.com/coredns/coredns/plugin/pkg/upstream"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone"
)

// chase is shared by the lookups that follow one query's CNAMEs across zones.
type chase struct {
	exits  []string
	looped bool
}

type chaseKey struct{}

// followOutside adds the target of a CNAME that leaves the zone, if this server
// has an answer for it. Otherwise the CNAME stands alone.
func followOutside(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, result *zone.Result) {
	c, nested := ctx.Value(chaseKey{}).(*chase)
	if !nested {
		c = new(chase)
		ctx = context.WithValue(ctx, chaseKey{}, c)
	}
	if slices.Contains(c.exits, result.Outside) || len(c.exits) == zone.MaxChain {
		c.looped = true
	} else {
		c.exits = append(c.exits, result.Outside)
		reply, err := upstream.New().Lookup(ctx, request.Request{W: w, Req: r}, result.Outside, r.Question[0].Qtype)
		if err == nil && reply != nil && reply.Rcode == dns.RcodeSuccess && !reply.Truncated {
			result.Answer = append(result.Answer, reply.Answer...)
		}
	}
	if c.looped {
		result.Rcode = dns.RcodeServerFailure
	}
}

// markLoop tells the outer lookups that a SERVFAIL is a loop, and not some other
// plugin's failure.
func markLoop(ctx context.Context) {
	if c, nested := ctx.Value(chaseKey{}).(*chase); nested {
		c.looped = true
	}
}
