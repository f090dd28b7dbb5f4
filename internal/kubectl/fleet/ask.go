package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Answer is what one name server gives for a host.
type Answer struct {
	Server    string   `json:"server"`
	TXT       string   `json:"txt"`
	Addresses []string `json:"addresses"`
	Error     string   `json:"error,omitempty"`

	// TTL is that of the addresses.
	TTL uint32 `json:"-"`
	// Unreachable is set if the server gave no reply at all.
	Unreachable bool `json:"-"`
}

// Groups returns the groups that the TXT names.
func (a Answer) Groups() []string {
	_, groups, _ := strings.Cut(a.TXT, "groups=")
	return strings.Split(groups, "&&")
}

// Agree reports whether the servers that replied gave the same TXT.
func Agree(answers []Answer) bool {
	replied := slices.DeleteFunc(slices.Clone(answers), func(a Answer) bool { return a.Unreachable })
	return !slices.ContainsFunc(replied, func(a Answer) bool { return a.TXT != replied[0].TXT })
}

// Follow reports whether the servers that replied name just these groups.
func Follow(answers []Answer, active []string) bool {
	return !slices.ContainsFunc(answers, func(a Answer) bool { return !a.Unreachable && !slices.Equal(a.Groups(), active) })
}

// Question names a host and its scope.
type Question struct{ Host, Scope string }

// Exchange asks one server without recursion. It tries UDP, and then TCP.
func Exchange(ctx context.Context, server, name string, qtype uint16) (reply *dns.Msg, err error) {
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(server, "53")
	}
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), qtype).SetEdns0(1232, false)
	query.RecursionDesired = false
	for _, network := range []string{"udp", "tcp"} {
		if reply, _, err = (&dns.Client{Net: network, Timeout: 2 * time.Second}).ExchangeContext(ctx, query, server); err == nil && !reply.Truncated {
			break
		}
	}
	return reply, err
}

// Ask returns each server's answer to each question. A server that gives no
// reply is not asked again, so a dead one costs one timeout.
func Ask(ctx context.Context, servers []string, questions []Question) [][]Answer {
	// A weighted host gives one pick at a time. Many hosts get fewer tries each.
	samples := max(4, min(64, 6400/max(len(questions), 1)))
	const askers = 8

	answers := make([][]Answer, len(questions))
	for i := range answers {
		answers[i] = make([]Answer, len(servers))
	}
	var wg sync.WaitGroup
	for s, server := range servers {
		var dead atomic.Pointer[Answer]
		for first := range askers {
			wg.Go(func() {
				for q := first; q < len(questions); q += askers {
					if answer := dead.Load(); answer != nil {
						answers[q][s] = *answer
					} else if answers[q][s] = ask(ctx, server, questions[q], samples); answers[q][s].Unreachable {
						dead.Store(&answers[q][s])
					}
				}
			})
		}
	}
	wg.Wait()
	return answers
}

func ask(ctx context.Context, server string, q Question, samples int) Answer {
	answer := Answer{Server: server, Addresses: []string{}}
	reply, err := Exchange(ctx, server, api.ActiveGroupsPrefix+q.Scope, dns.TypeTXT)
	if err == nil {
		for _, rr := range reply.Answer {
			if txt, ok := rr.(*dns.TXT); ok {
				answer.TXT += strings.Join(txt.Txt, "")
			}
		}
		if answer.TXT == "" {
			answer.Error = fmt.Sprintf("no TXT (%s)", dns.RcodeToString[reply.Rcode])
		}
	}
	for i := 0; i < 2*samples && err == nil; i++ {
		if reply, err = Exchange(ctx, server, q.Host, []uint16{dns.TypeA, dns.TypeAAAA}[i%2]); err == nil {
			answer.addEnds(reply)
		}
	}
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return Answer{Server: server, Addresses: []string{}, Error: err.Error(), Unreachable: true}
	}
	slices.Sort(answer.Addresses)
	answer.Addresses = slices.Compact(answer.Addresses)
	return answer
}

// addEnds adds a reply's addresses, or the gateway's host name at which it ends.
func (a *Answer) addEnds(reply *dns.Msg) {
	denied := slices.ContainsFunc(reply.Ns, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeSOA })
	for i, rr := range reply.Answer {
		rrtype := rr.Header().Rrtype
		if rrtype == dns.TypeA || rrtype == dns.TypeAAAA || rrtype == dns.TypeCNAME && i == len(reply.Answer)-1 && !denied {
			a.Addresses, a.TTL = append(a.Addresses, dnsutil.Display(dns.Field(rr, 1))), max(a.TTL, rr.Header().Ttl)
		}
	}
}
