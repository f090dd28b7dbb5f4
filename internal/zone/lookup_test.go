package zone

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func TestAnswers(t *testing.T) {
	untimed := ep("untimed", "A", "192.0.2.9")
	untimed.TTL = 0
	z := zoneWith(
		ep("three", "A", "192.0.2.1", "192.0.2.2", "192.0.2.3"), ep("alias", "CNAME", "three"), ep("six", "AAAA", "2001:db8::1"), untimed,
		ep("text", "TXT", "one", `t"w\o`), ep("mail", "MX", "10 SIX.k.example.com", "0 ."), ep("_sip._udp", "SRV", "1 2 5060 sip.example.net"),
		ep("@", "CAA", `0 issue "ca.example.net"`), ep("dangling", "CNAME", "missing"), ep("out", "CNAME", "www.example.net."),
		ep("*.wild", "A", "192.0.2.4"), ep("a.empty.wild", "A", "192.0.2.5"), ep("*.to", "CNAME", "six"),
		ep("ping", "CNAME", "pong"), ep("pong", "CNAME", "ping"), ep("*.self", "CNAME", "x.self"),
		ep("child", "NS", "ns.child"), ep("ns.child", "A", "192.0.2.53"), ep("down", "CNAME", "www.child"),
	)
	const ns, soa = "@ 60 NS ns1", "SOA"
	type lines = []string
	for _, tc := range []struct {
		name              string
		qtype             uint16
		rcode             int
		answer, ns, extra lines
	}{
		{name: "alias", qtype: dns.TypeA, answer: lines{"alias 60 CNAME three", "three 60 A 192.0.2.1", "three 60 A 192.0.2.2", "three 60 A 192.0.2.3"}, ns: lines{ns}},
		{name: "alias", qtype: dns.TypeCNAME, answer: lines{"alias 60 CNAME three"}, ns: lines{ns}},
		{name: "alias", qtype: dns.TypeAAAA, answer: lines{"alias 60 CNAME three"}, ns: lines{soa}},
		{name: "six", qtype: dns.TypeANY, answer: lines{"six 60 AAAA 2001:db8::1"}, ns: lines{ns}},
		{name: "untimed", qtype: dns.TypeA, answer: lines{"untimed 0 A 192.0.2.9"}, ns: lines{ns}},
		{name: "text", qtype: dns.TypeTXT, answer: lines{`text 60 TXT "one" "t\"w\\o"`}, ns: lines{ns}},
		{name: "mail", qtype: dns.TypeMX, answer: lines{"mail 60 MX 10 six", "mail 60 MX 0 ."}, ns: lines{ns}, extra: lines{"six 60 AAAA 2001:db8::1"}},
		{name: "_sip._udp", qtype: dns.TypeSRV, answer: lines{"_sip._udp 60 SRV 1 2 5060 sip.example.net."}, ns: lines{ns}},
		{name: "@", qtype: dns.TypeCAA, answer: lines{`@ 60 CAA 0 issue "ca.example.net"`}, ns: lines{ns}},
		{name: "@", qtype: dns.TypeNS, answer: lines{ns}},
		{name: "@", qtype: dns.TypeA, ns: lines{soa}},
		{name: "_udp", qtype: dns.TypeA, ns: lines{soa}},
		{name: "missing", qtype: dns.TypeA, rcode: dns.RcodeNameError, ns: lines{soa}},
		{name: "dangling", qtype: dns.TypeA, rcode: dns.RcodeNameError, answer: lines{"dangling 60 CNAME missing"}, ns: lines{soa}},
		{name: "out", qtype: dns.TypeA, answer: lines{"out 60 CNAME www.example.net."}, ns: lines{ns}},
		{name: "x.y.wild", qtype: dns.TypeA, answer: lines{"x.y.wild 60 A 192.0.2.4"}, ns: lines{ns}},
		{name: "empty.wild", qtype: dns.TypeA, answer: lines{"empty.wild 60 A 192.0.2.4"}, ns: lines{ns}},
		{name: "b.empty.wild", qtype: dns.TypeA, answer: lines{"b.empty.wild 60 A 192.0.2.4"}, ns: lines{ns}},
		{name: "b.a.empty.wild", qtype: dns.TypeA, rcode: dns.RcodeNameError, ns: lines{soa}},
		{name: "x.to", qtype: dns.TypeAAAA, answer: lines{"x.to 60 CNAME six", "six 60 AAAA 2001:db8::1"}, ns: lines{ns}},
		{name: "ping", qtype: dns.TypeA, rcode: dns.RcodeServerFailure},
		{name: "y.self", qtype: dns.TypeA, rcode: dns.RcodeServerFailure},
		{name: "www.child", qtype: dns.TypeA, ns: lines{"child 60 NS ns.child"}, extra: lines{"ns.child 60 A 192.0.2.53"}},
		{name: "down", qtype: dns.TypeA, answer: lines{"down 60 CNAME www.child"}, ns: lines{"child 60 NS ns.child"}, extra: lines{"ns.child 60 A 192.0.2.53"}},
		{name: "child", qtype: dns.TypeDS, ns: lines{soa}},
	} {
		t.Run(tc.name+" "+dns.TypeToString[tc.qtype], func(t *testing.T) {
			got := z.ask(tc.name, tc.qtype)
			if len(tc.ns) == 1 && tc.ns[0] == soa {
				require.Len(t, got.Ns, 1)
				tc.ns = lines{fmt.Sprintf("@ 60 SOA ns1 hostmaster %d 7200 1800 86400 60", got.Ns[0].(*dns.SOA).Serial)}
			}
			assert.Equal(t, tc.rcode, got.Rcode)
			assert.Equal(t, tc.answer, short(got.Answer))
			assert.Equal(t, tc.ns, short(got.Ns))
			assert.Equal(t, tc.extra, short(got.Extra))
			assert.Equal(t, tc.name == "www.child", got.Referral)
		})
	}
}

func TestNameServers(t *testing.T) {
	z := newZone(Config{Mailbox: "ops.example.com.", NameServers: []NameServer{
		{full("east"), []netip.Addr{netip.MustParseAddr("192.0.2.53"), netip.MustParseAddr("2001:db8::53")}}, {Name: "ns.example.net."},
	}})
	z.put("more", "@", ep("@", "NS", "west"), ep("west", "A", "192.0.2.54"))
	got := z.ask("@", dns.TypeNS)
	assert.Equal(t, []string{"@ 60 NS east", "@ 60 NS ns.example.net.", "@ 60 NS west"}, short(got.Answer))
	assert.Equal(t, []string{"east 60 A 192.0.2.53", "east 60 AAAA 2001:db8::53", "west 60 A 192.0.2.54"}, short(got.Extra))
	assert.Contains(t, short(z.ask("@", dns.TypeSOA).Answer)[0], "SOA east ops.example.com.")

	z.put("more", "@")
	assert.Len(t, z.ask("@", dns.TypeNS).Answer, 2)
}

func TestACNAMEAtTheApexIsFlattened(t *testing.T) {
	z := zoneWith(ep("@", "CNAME", "site"), ep("site", "A", "192.0.2.1"))
	assert.Equal(t, []string{"@ 60 A 192.0.2.1"}, short(z.ask("@", dns.TypeA).Answer))
	assert.Equal(t, []string{"@ 60 NS ns1"}, short(z.ask("@", dns.TypeNS).Answer))
	records := slices.Collect(z.Snapshot().Records())
	assert.ElementsMatch(t, []string{"@ 60 NS ns1", "@ 60 A 192.0.2.1", "site 60 A 192.0.2.1"}, short(records))
}

func TestABadEndpointHarmsNoOtherAndIsReportedOnce(t *testing.T) {
	timeless := ep("bad", "A", "192.0.2.1")
	timeless.TTL = -1
	for want, bad := range map[string]object.Endpoint{
		"it has no target":                    ep("bad", "CNAME"),
		`"192.0.2" is not an IPv4 address`:    ep("bad", "A", "192.0.2"),
		`"192.0.2.1" is not an IPv6 address`:  ep("bad", "AAAA", "192.0.2.1"),
		"outside the zone":                    ep("bad.example.net.", "A", "192.0.2.1"),
		"outside the zone k":                  ep("xk.example.com.", "A", "192.0.2.1"),
		"empty or too long":                   ep(strings.Repeat("x", 64), "A", "192.0.2.1"),
		`it holds '\n'`:                       ep("bad", "CNAME", "a\nb"),
		"is not PREFERENCE HOST":              ep("bad", "MX", "mail.example.net"),
		"is not PRIORITY WEIGHT PORT HOST":    ep("bad", "SRV", "1 1 70000 x.example.net"),
		"is not FLAGS TAG":                    ep("bad", "CAA", "$INCLUDE /etc/passwd"),
		"the zone makes its own SOA":          ep("bad", "SOA", "x"),
		"a wildcard cannot be delegated":      ep("*.bad", "NS", "ns"),
		"TTL -1 is out of range":              timeless,
		`the weight "-1"`:                     weighted("-1", ep("bad", "A", "192.0.2.1")),
		"over the limit of 32768 bytes":       ep("bad", "TXT", strings.Repeat("x", 40000)),
		"1001 targets, and the limit is 1000": ep("bad", "A", make([]string, 1001)...),
		"a CNAME cannot share its name":       ep("good", "CNAME", "elsewhere"),
	} {
		t.Run(want, func(t *testing.T) {
			z := zoneWith(ep("good", "A", "192.0.2.1"), bad)
			z.put("record", "echo", ep("good", "A", "192.0.2.2"), bad)
			assert.Equal(t, []string{"good 60 A 192.0.2.2"}, short(z.ask("good", dns.TypeA).Answer))
			assert.Equal(t, dns.RcodeNameError, z.ask("bad", dns.TypeA).Rcode)
			require.Len(t, z.problems, 1)
			assert.Contains(t, z.problems[0], "DNSRecord ns/record: endpoint")
			assert.Contains(t, z.problems[0], want)
			assert.NotContains(t, z.problems[0], "\n")
			assert.Equal(t, 1, z.Stats().Rejected)

			z.put("record", "echo")
			assert.Equal(t, Stats{}, z.Stats())
		})
	}
}

func TestLimits(t *testing.T) {
	chain := []object.Endpoint{ep("hop0", "A", "192.0.2.1")}
	for i := 1; i < object.MaxEndpoints; i++ {
		chain = append(chain, ep("hop"+strconv.Itoa(i), "CNAME", "hop"+strconv.Itoa(i-1)))
	}
	z := zoneWith(chain...)
	assert.Len(t, z.ask("hop16", dns.TypeA).Answer, object.MaxChain+1)
	assert.Equal(t, dns.RcodeServerFailure, z.ask("hop17", dns.TypeA).Rcode)

	z.SetRecord(kube.Key{Namespace: "ns", Name: "big"}, &object.Record{Key: kube.Key{Namespace: "ns", Name: "big"}, RootHost: full("big"), Refusals: object.Refusals{Endpoints: "it has 6000 endpoints, and the limit is 5000"}})
	z.Commit()
	assert.Equal(t, []string{
		`DNSRecord ns/record: the chain from "hop17.k.example.com" is over the limit of 16 CNAMEs`,
		"DNSRecord ns/big: it is not served: it has 6000 endpoints, and the limit is 5000",
	}, z.problems)
}

func TestLongTextIsSplit(t *testing.T) {
	text := strings.Repeat(`\é`, 200)
	packed, err := (&dns.Msg{Answer: zoneWith(ep("text", "TXT", text)).ask("text", dns.TypeTXT).Answer}).Pack()
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(string(packed), "\xff"+text[:255]+"\xff"+text[255:510]+"\x5a"+text[510:]))
}

func TestRecordsThatShareNames(t *testing.T) {
	brief := ep("shared", "A", "192.0.2.1", "192.0.2.2")
	brief.TTL = 5
	for _, otherHost := range []string{"echo", "other"} {
		z := zoneWith(ep("shared", "A", "192.0.2.1"))
		z.put("second", otherHost, brief, ep("a.b.c", "A", "192.0.2.3"))
		assert.Equal(t, []string{"shared 5 A 192.0.2.1", "shared 5 A 192.0.2.2"}, short(z.ask("shared", dns.TypeA).Answer))

		z.put("second", otherHost)
		assert.Equal(t, []string{"shared 60 A 192.0.2.1"}, short(z.ask("shared", dns.TypeA).Answer))
		assert.Equal(t, dns.RcodeNameError, z.ask("c", dns.TypeA).Rcode, "an empty non-terminal goes with the last name below it")
	}
}

func TestTheSerialIsTheClockWhateverChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		serial := func(z *testZone) int64 { return int64(z.ask("@", dns.TypeSOA).Answer[0].(*dns.SOA).Serial) }
		busy := zoneWith()
		for i := range 30 {
			busy.put("record", "echo", ep("echo", "TXT", strconv.Itoa(i)))
			assert.Equal(t, time.Now().Unix(), serial(busy), "changes do not put it ahead")
		}
		before := serial(busy)
		time.Sleep(UntilNextSerial())
		assert.Equal(t, before+1, serial(busy))
		assert.Equal(t, serial(busy), serial(zoneWith()), "a replica or a restarted server has the same")
	})
}

// Work is counted in allocations, which do not depend on the machine.
func TestWorkDoesNotGrowWithTheZone(t *testing.T) {
	t.Run("hosts of their own", func(t *testing.T) { testWorkDoesNotGrow(t) })
	t.Run("hosts that share a name", func(t *testing.T) { testWorkDoesNotGrow(t, ep("gateway", "A", "192.0.2.9")) })
}

func testWorkDoesNotGrow(t *testing.T, common ...object.Endpoint) {
	allocations := func(hosts int) (perHost, perChange float64) {
		var z *testZone
		start := testing.AllocsPerRun(1, func() {
			z = newZone(Config{})
			for i := range hosts {
				name := "host" + strconv.Itoa(i)
				endpoints := append(site(name, "a", "GEO-NA", "192.0.2.1"), common...)
				record := admitted(name, name, endpoints...)
				z.SetRecord(record.Key, record)
			}
			z.Commit()
		})
		assert.Equal(t, hosts, z.Stats().Hosts)
		for i := range hosts {
			require.Equal(t, []string{"192.0.2.1"}, ends(z.ask("host"+strconv.Itoa(i), dns.TypeA)))
		}
		n := 0
		return start / float64(hosts), testing.AllocsPerRun(20, func() { n++; z.put("record", "echo", ep("echo", "TXT", strconv.Itoa(n))) })
	}
	smallStart, smallChange := allocations(200)
	largeStart, largeChange := allocations(2000)
	assert.InEpsilon(t, smallStart, largeStart, 0.1)
	assert.InEpsilon(t, smallChange, largeChange, 0.1)
}

func TestAZoneThatNamesNoServerLeavesThatToItsParent(t *testing.T) {
	z := newZone(Config{NamesNoServer: true})
	assertBareApex := func() {
		t.Helper()
		soa := z.ask("@", dns.TypeSOA)
		assert.Equal(t, ".", soa.Answer[0].(*dns.SOA).Ns)
		assert.Empty(t, soa.Ns)
		for _, qtype := range []uint16{dns.TypeNS, dns.TypeA} {
			assert.Equal(t, dns.RcodeSuccess, z.ask("@", qtype).Rcode)
			assert.Empty(t, z.ask("@", qtype).Answer)
		}
	}
	assertBareApex()
	z.put("wildcard", "*", ep("*", "A", "192.0.2.1"))
	assertBareApex()
	assert.Empty(t, z.ask("echo", dns.TypeA).Ns)

	z.put("servers", "@", ep("@", "NS", "ns.example.net."))
	assert.Len(t, z.ask("echo", dns.TypeA).Ns, 1)
	z.put("servers", "@")
	z.put("wildcard", "*")
	assertBareApex()
}
