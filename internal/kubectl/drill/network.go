package drill

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

// Target is a host as a client reaches it.
type Target struct {
	// Name is the one to look up.
	Name string
	// Requests has one for each address that the name servers know. It is not empty.
	Requests   []report.Request
	ReplyLimit time.Duration
}

// Network returns the real one.
func (t Target) Network() Network { return Network{Ask: t.ask, Request: t.request} }

// ask asks for IPv6 addresses only if the host has one, so that a client's second query does not double the load.
func (t Target) ask(ctx context.Context, source Source) Reply {
	exchange := fleet.Exchange
	if source.IsResolver {
		exchange = fleet.Resolve
	}
	types := []uint16{dns.TypeA}
	if slices.ContainsFunc(t.Requests, func(r report.Request) bool { return strings.Contains(r.Address, ":") }) {
		types = append(types, dns.TypeAAAA)
	}
	var reply Reply
	for _, qtype := range types {
		message, err := exchange(ctx, source.Server, t.Name, qtype)
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		if err != nil {
			reply.Failure = err.Error()
			break
		}
		reply.Failure = "the reply is " + dns.RcodeToString[message.Rcode] + ", with no address"
		t.addAnswer(&reply, message.Answer)
	}
	if len(reply.Addresses) > 0 {
		reply.Failure = ""
	}
	return reply
}

// addAnswer stops at a gateway that has a name. What a resolver finds behind that is no part of the failover.
func (t Target) addAnswer(reply *Reply, records []dns.RR) {
	for _, rr := range records {
		reply.TTL = max(reply.TTL, time.Duration(rr.Header().Ttl)*time.Second)
		if fleet.IsAddressRecord(rr) {
			reply.Addresses = append(reply.Addresses, dns.Field(rr, 1))
		}
		if alias, ok := rr.(*dns.CNAME); ok {
			name := dnsutil.Display(dnsutil.Canonical(alias.Target))
			if t.indexOf(name) >= 0 {
				reply.Addresses = append(reply.Addresses, name)
				return
			}
		}
	}
}

func (t Target) indexOf(address string) int {
	return slices.IndexFunc(t.Requests, func(r report.Request) bool { return r.Address == address })
}

// request takes the first address's request for one that the name servers do not know, such as a last resort.
func (t Target) request(ctx context.Context, address string) health.Attempt {
	return check.Once(ctx, t.Requests[max(t.indexOf(address), 0)].To(address), t.ReplyLimit)
}
