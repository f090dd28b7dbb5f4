package kuadrant

import (
	"context"
	"slices"
	"time"

	"github.com/coredns/coredns/plugin/pkg/upstream"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone"
)

// outsideTimeout is how long an answer waits for the target of a CNAME that leaves the zone.
// It is shorter than a resolver's timeout, because the resolver can follow the CNAME itself.
const outsideTimeout = 250 * time.Millisecond

// outsideChain has the CNAMEs of one query that have left a zone. Looking up such a
// target may lead back into this plugin, so the chain travels in the query's context.
type outsideChain struct {
	targets []string
	looped  bool
}

type outsideChainKey struct{}

// outsideAnswer is what was found for a target. It is empty if the lookup failed.
type outsideAnswer struct {
	records []dns.RR
	looped  bool
}

// followOutside adds the target of a CNAME that leaves the zone, if this server
// soon has an answer for it. Otherwise the CNAME stands alone.
func followOutside(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, result *zone.Result) {
	var answer outsideAnswer
	if chain := outsideChainOf(ctx); chain != nil {
		answer = chain.lookUp(ctx, request.Request{W: w, Req: r}, result.Outside)
	} else {
		answer = startOutsideChain(ctx, w, r, result.Outside)
	}
	result.Answer = append(result.Answer, answer.records...)
	if answer.looped {
		result.Rcode = dns.RcodeServerFailure
	}
}

// outsideChainOf returns nil for a query that comes straight from a client.
func outsideChainOf(ctx context.Context) *outsideChain {
	chain, _ := ctx.Value(outsideChainKey{}).(*outsideChain)
	return chain
}

// startOutsideChain looks up a query's first outside target, and gives up after outsideTimeout.
func startOutsideChain(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, target string) outsideAnswer {
	chain := new(outsideChain)
	ctx = context.WithValue(ctx, outsideChainKey{}, chain)
	ctx, cancel := context.WithTimeout(ctx, outsideTimeout)
	defer cancel()

	// The forward plugin does not give up when the context ends, so the lookup may
	// outlive the query. It therefore gets a goroutine, and a copy of the query.
	state := request.Request{W: w, Req: r.Copy()}
	answered := make(chan outsideAnswer, 1)
	go func() { answered <- chain.lookUp(ctx, state, target) }()
	select {
	case answer := <-answered:
		return answer
	case <-ctx.Done():
		return outsideAnswer{}
	}
}

// lookUp asks this server for a target, unless the chain has been there before or is too long.
func (c *outsideChain) lookUp(ctx context.Context, state request.Request, target string) outsideAnswer {
	if slices.Contains(c.targets, target) || len(c.targets) == object.MaxChain {
		c.looped = true
		return outsideAnswer{looped: true}
	}
	c.targets = append(c.targets, target)
	reply, err := upstream.New().Lookup(ctx, state, target, state.QType())
	if err != nil || !isWholeAnswer(reply) {
		return outsideAnswer{looped: c.looped}
	}
	return outsideAnswer{records: reply.Answer, looped: c.looped}
}

func isWholeAnswer(reply *dns.Msg) bool {
	return reply != nil && reply.Rcode == dns.RcodeSuccess && !reply.Truncated
}

// markLoop tells the lookups that led to this query that its SERVFAIL is a loop,
// which they pass on. They ignore any other plugin's failure.
func markLoop(ctx context.Context) {
	if chain := outsideChainOf(ctx); chain != nil {
		chain.looped = true
	}
}
