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

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// Answer is what one name server gives for a host.
type Answer struct {
	Server    string   `json:"server"`
	TXT       string   `json:"txt"`
	Addresses []string `json:"addresses"`
	Error     string   `json:"error,omitempty"`

	// ChainTTL is the longest of any record on the way to the addresses, theirs included.
	ChainTTL uint32 `json:"-"`
	// Unreachable is set if the server gave no reply at all.
	Unreachable bool `json:"-"`
}

// Groups returns the groups that the TXT names, sorted.
func (a Answer) Groups() []string {
	_, groups, _ := strings.Cut(a.TXT, "groups=")
	return sortedSet(strings.Split(groups, "&&"))
}

// Agree reports whether the servers that replied gave the same TXT.
func Agree(answers []Answer) bool {
	replied := slices.DeleteFunc(slices.Clone(answers), func(a Answer) bool { return a.Unreachable })
	return !slices.ContainsFunc(replied, func(a Answer) bool { return a.TXT != replied[0].TXT })
}

// Question names a host and its scope.
type Question struct{ Host, Scope string }

// Exchange asks one server without recursion. It tries UDP, and then TCP.
func Exchange(ctx context.Context, server, name string, qtype uint16) (*dns.Msg, error) {
	return exchange(ctx, server, name, qtype, false)
}

// Resolve is Exchange for a resolver.
func Resolve(ctx context.Context, server, name string, qtype uint16) (*dns.Msg, error) {
	return exchange(ctx, server, name, qtype, true)
}

func exchange(ctx context.Context, server, name string, qtype uint16, recurse bool) (reply *dns.Msg, err error) {
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(server, "53")
	}
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), qtype).SetEdns0(1232, false)
	query.RecursionDesired = recurse
	for _, network := range []string{"udp", "tcp"} {
		client := &dns.Client{Net: network, Timeout: 2 * time.Second}
		reply, _, err = client.ExchangeContext(ctx, query, server)
		if err == nil && !reply.Truncated {
			break
		}
	}
	return reply, err
}

// askersPerServer is how many questions one server is asked at a time.
const askersPerServer = 8

// Ask returns each server's answer to each question, by question and then by server.
func Ask(ctx context.Context, servers []string, questions []Question) [][]Answer {
	return askAll(ctx, newAskers(servers, samplesPerHost(len(questions))), questions)
}

func newAskers(servers []string, samples int) []*serverAsker {
	askers := make([]*serverAsker, len(servers))
	for i, server := range servers {
		askers[i] = &serverAsker{server: server, samples: samples}
	}
	return askers
}

func askAll(ctx context.Context, askers []*serverAsker, questions []Question) [][]Answer {
	answers := make([][]Answer, len(questions))
	for q := range answers {
		answers[q] = make([]Answer, len(askers))
	}
	var wg sync.WaitGroup
	for s, asker := range askers {
		for first := range askersPerServer {
			wg.Go(func() {
				for q := first; q < len(questions); q += askersPerServer {
					answers[q][s] = asker.ask(ctx, questions[q])
				}
			})
		}
	}
	wg.Wait()
	return answers
}

// samplesPerHost says how often to ask for a host's addresses. A weighted host gives
// one of them at a time, so once is too few. With many hosts, each is asked for less often.
func samplesPerHost(hosts int) int { return max(4, min(64, 6400/max(hosts, 1))) }

// serverAsker asks one name server. Once the server has failed to reply it is not
// asked again, so a dead one costs one timeout.
type serverAsker struct {
	server  string
	samples int
	failure atomic.Pointer[Answer]
}

func (a *serverAsker) ask(ctx context.Context, q Question) Answer {
	if failure := a.failure.Load(); failure != nil {
		return *failure
	}
	answer, err := a.query(ctx, q)
	if err == nil {
		return answer
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	failure := Answer{Server: a.server, Addresses: []string{}, Error: err.Error(), Unreachable: true}
	a.failure.Store(&failure)
	return failure
}

func (a *serverAsker) query(ctx context.Context, q Question) (Answer, error) {
	answer := Answer{Server: a.server, Addresses: []string{}}
	reply, err := Exchange(ctx, a.server, object.ActiveGroupsPrefix+q.Scope, dns.TypeTXT)
	if err != nil {
		return answer, err
	}
	answer.setTXT(reply)

	for range a.samples {
		for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA} {
			reply, err := Exchange(ctx, a.server, q.Host, qtype)
			if err != nil {
				return answer, err
			}
			answer.addAddresses(reply)
		}
	}
	slices.Sort(answer.Addresses)
	answer.Addresses = slices.Compact(answer.Addresses)
	return answer, nil
}

func (a *Answer) setTXT(reply *dns.Msg) {
	for _, rr := range reply.Answer {
		if txt, ok := rr.(*dns.TXT); ok {
			a.TXT += strings.Join(txt.Txt, "")
		}
	}
	if a.TXT == "" {
		a.Error = fmt.Sprintf("no TXT (%s)", dns.RcodeToString[reply.Rcode])
	}
}

// addAddresses adds a reply's IP addresses, or the gateway's host name at which its CNAME chain ends.
func (a *Answer) addAddresses(reply *dns.Msg) {
	// With an SOA, the chain ends inside the zone at a name that has no such address.
	negative := slices.ContainsFunc(reply.Ns, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeSOA })
	for i, rr := range reply.Answer {
		a.ChainTTL = max(a.ChainTTL, rr.Header().Ttl)
		isLast := i == len(reply.Answer)-1
		isGatewayName := rr.Header().Rrtype == dns.TypeCNAME && isLast && !negative
		if IsAddressRecord(rr) || isGatewayName {
			a.Addresses = append(a.Addresses, dnsutil.Display(dns.Field(rr, 1)))
		}
	}
}

// IsAddressRecord reports whether rr is an A or an AAAA record.
func IsAddressRecord(rr dns.RR) bool {
	return rr.Header().Rrtype == dns.TypeA || rr.Header().Rrtype == dns.TypeAAAA
}
