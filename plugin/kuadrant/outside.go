package kuadrant

import (
	"context"
	"slices"
	"time"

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

// outsidePatience is shorter than a resolver's. It can follow the CNAME itself.
const outsidePatience = 250 * time.Millisecond

// followOutside adds the target of a CNAME that leaves the zone, if this server
// soon has an answer for it. Otherwise the CNAME stands alone.
func followOutside(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, result *zone.Result) {
	var end chaseEnd
	if c, nested := ctx.Value(chaseKey{}).(*chase); nested {
		end = c.follow(ctx, request.Request{W: w, Req: r}, result.Outside)
	} else {
		c = new(chase)
		ctx, cancel := context.WithTimeout(context.WithValue(ctx, chaseKey{}, c), outsidePatience)
		defer cancel()
		// A forwarder does not give up when the context ends.
		ended, state, target := make(chan chaseEnd, 1), request.Request{W: w, Req: r.Copy()}, result.Outside
		go func() { ended <- c.follow(ctx, state, target) }()
		select {
		case end = <-ended:
		case <-ctx.Done():
		}
	}
	if result.Answer = append(result.Answer, end.records...); end.looped {
		result.Rcode = dns.RcodeServerFailure
	}
}

type chaseEnd struct {
	records []dns.RR
	looped  bool
}

func (c *chase) follow(ctx context.Context, state request.Request, target string) chaseEnd {
	if slices.Contains(c.exits, target) || len(c.exits) == zone.MaxChain {
		c.looped = true
		return chaseEnd{looped: true}
	}
	c.exits = append(c.exits, target)
	reply, err := upstream.New().Lookup(ctx, state, target, state.QType())
	if err != nil || reply == nil || reply.Rcode != dns.RcodeSuccess || reply.Truncated {
		return chaseEnd{looped: c.looped}
	}
	return chaseEnd{reply.Answer, c.looped}
}

// markLoop tells the outer lookups that a SERVFAIL is a loop, and not some other
// plugin's failure.
func markLoop(ctx context.Context) {
	if c, nested := ctx.Value(chaseKey{}).(*chase); nested {
		c.looped = true
	}
}
