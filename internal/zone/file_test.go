package zone

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/file"
	"github.com/coredns/coredns/plugin/pkg/dnstest"
	"github.com/coredns/coredns/plugin/pkg/upstream"
	"github.com/coredns/coredns/plugin/test"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
)

func randomName(random *rand.Rand) string {
	labels := make([]string, 1+random.IntN(3))
	for i := range labels {
		labels[i] = string(rune('a' + random.IntN(3)))
	}
	return strings.Join(labels, ".")
}

// randomZone returns valid endpoints, one for each name.
func randomZone(random *rand.Rand) []object.Endpoint {
	var endpoints []object.Endpoint
	for i := range 1 + random.IntN(12) {
		name, kind := randomName(random), random.IntN(12)
		if kind > 0 && random.IntN(5) == 0 {
			name = "*" + name[1:]
		}
		if slices.ContainsFunc(endpoints, func(e object.Endpoint) bool { return e.Name == full(name) }) {
			continue
		}
		switch {
		case kind == 0:
			endpoints = append(endpoints, ep(name, "NS", randomName(random)))
		case kind < 4:
			endpoints = append(endpoints, ep(name, "CNAME", randomName(random)))
		case kind < 5:
			endpoints = append(endpoints, ep(name, "MX", "10 "+full(randomName(random))))
		case kind < 7:
			endpoints = append(endpoints, ep(name, "TXT", "text"), ep(name, "AAAA", "2001:db8::1"))
		default:
			endpoints = append(endpoints, ep(name, "A", fmt.Sprintf("192.0.2.%d", i), "198.51.100.1"))
		}
	}
	return endpoints
}

// fileServer returns a way to ask CoreDNS's file plugin about the same endpoints.
// It follows RFC 4592, so it also gets the copies of wildcards that a secondary would.
func fileServer(t *testing.T, z Snapshot, endpoints []object.Endpoint) func(name string, qtype uint16) *dns.Msg {
	lines := []string{z.SOA.String(), apex + " 60 NS ns1." + apex}
	for rr := range z.wildcardCopies() {
		lines = append(lines, rr.String())
	}
	for _, e := range endpoints {
		for _, target := range e.Targets {
			lines = append(lines, fmt.Sprintf("%s %d %s %s", e.Name, e.TTL, e.Type, target))
		}
	}
	parsed, err := file.Parse(strings.NewReader(strings.Join(lines, "\n")), apex, "test", 0)
	require.NoError(t, err)
	parsed.Upstream = upstream.New()

	config := &dnsserver.Config{Zone: apex}
	config.AddPlugin(func(plugin.Handler) plugin.Handler {
		return file.File{Zones: file.Zones{Z: map[string]*file.Zone{apex: parsed}, Names: []string{apex}}}
	})
	server, err := dnsserver.NewServer("dns://127.0.0.1:53", []*dnsserver.Config{config})
	require.NoError(t, err)
	ctx := context.WithValue(context.WithValue(t.Context(), dnsserver.Key{}, server), dnsserver.LoopKey{}, 0)
	return func(name string, qtype uint16) *dns.Msg {
		recorder := dnstest.NewRecorder(&test.ResponseWriter{TCP: true})
		server.ServeDNS(ctx, recorder, new(dns.Msg).SetQuestion(name, qtype))
		return recorder.Msg
	}
}

func sorted(records []dns.RR) string {
	return strings.Join(slices.Sorted(slices.Values(short(records))), ", ")
}

// The clock stands still in the test, and so does the serial.
func TestAnswersAgreeWithTheFilePlugin(t *testing.T) { synctest.Test(t, compareWithTheFilePlugin) }

func compareWithTheFilePlugin(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		// What was there before, and how names are spread over records, must leave no trace.
		z := zoneWith(randomZone(random)...)
		z.put("record", "echo")
		endpoints := randomZone(random)
		for i, e := range endpoints {
			z.put(fmt.Sprint(i), fmt.Sprint("host", random.IntN(3)), e)
		}
		askFile := fileServer(t, z.Snapshot(), endpoints)

		for range 40 {
			name := full(randomName(random))
			qtype := []uint16{dns.TypeA, dns.TypeAAAA, dns.TypeCNAME, dns.TypeTXT, dns.TypeMX, dns.TypeNS}[random.IntN(6)]
			ours, theirs := z.Lookup(name, qtype, Location{}), askFile(name, qtype)
			outcome := compare(ours, theirs)
			if outcome == "" && outcomes[""] < 10 {
				t.Errorf("seed %d: %s %s\nours   %d [%s] [%s] [%s]\ntheirs %d [%s] [%s] [%s]\n%v", seed, name, dns.TypeToString[qtype],
					ours.Rcode, sorted(ours.Answer), sorted(ours.Ns), sorted(ours.Extra),
					theirs.Rcode, sorted(theirs.Answer), sorted(theirs.Ns), sorted(theirs.Extra), strings.NewReplacer("."+apex, "", " 60 <nil>", "").Replace(fmt.Sprint(endpoints)))
			}
			outcomes[outcome]++
		}
	}
	t.Log(outcomes)
	require.Greater(t, outcomes[same], 400*40*9/10)
}

const same = "the same"

// compare returns same, a difference that docs/records.md sums up, or "".
func compare(ours Result, theirs *dns.Msg) string {
	noData := len(ours.Ns) > 0 && ours.Rcode == dns.RcodeSuccess && ours.Ns[0].Header().Rrtype == dns.TypeSOA
	sameAnswer := sorted(ours.Answer) == sorted(theirs.Answer) && ours.Rcode == theirs.Rcode && ours.Referral != theirs.Authoritative
	repeats := len(slices.Compact(slices.Sorted(slices.Values(short(theirs.Answer))))) < len(theirs.Answer)
	sameAuthority := sorted(ours.Ns) == sorted(theirs.Ns)

	switch {
	case ours.Rcode == dns.RcodeServerFailure && theirs.Rcode == dns.RcodeServerFailure,
		sameAnswer && sameAuthority && sorted(ours.Extra) == sorted(theirs.Extra):
		return same
	case sameAnswer && sameAuthority && len(theirs.Extra) == 0 && ours.Ns[0].Header().Name != apex:
		return "a referral has the addresses of name servers anywhere in the zone"
	case ours.Rcode == dns.RcodeServerFailure && repeats:
		return "a loop is SERVFAIL"
	case sameAnswer && !noData && len(ours.Answer) > 0 && ours.Ns[0].Header().Name != apex:
		return "a chain into a delegation ends with the referral"
	case sameAnswer && noData && len(ours.Answer) > 0:
		return "no data at the end of a chain has the SOA"
	}
	return ""
}
