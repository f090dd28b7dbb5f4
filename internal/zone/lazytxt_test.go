package zone

import (
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/dnsutil"
)

func TestEveryOwnershipRecordIsLazyAndIsServed(t *testing.T) {
	record := captured(t, "authoritative.json")[0]
	z := newZone(Config{})
	z.SetRecord(record.Key, record)
	z.Commit()
	transferred := slices.Collect(z.Snapshot().Records())

	names := map[string]bool{}
	for _, e := range record.Endpoints.Unpack() {
		if e.Type != "TXT" {
			continue
		}
		names[e.Name] = true
		want := &dns.TXT{Hdr: dnsutil.Header(e.Name, dns.TypeTXT, 0), Txt: e.Targets}
		assert.Equal(t, []dns.RR{want}, z.ask(e.Name, dns.TypeTXT).Answer)
		assert.Contains(t, transferred, dns.RR(want))
	}
	require.NotEmpty(t, names)
	assert.Len(t, z.hosts[record.RootHost].hostSet.lazyTXTs, len(names))

	z.SetRecord(record.Key, nil)
	z.Commit()
	for name := range names {
		assert.Equal(t, dns.RcodeNameError, z.ask(name, dns.TypeTXT).Rcode, name)
	}
}

func TestALazyTXTIsAnsweredLikeAnyOtherName(t *testing.T) {
	long := strings.Repeat("x", 255)
	z := zoneWith(ep("b", "TXT", `b\`), ep("a", "TXT", "a"), ep("alias", "CNAME", "b"), ep("*.wild", "TXT", "any"), ep("long", "TXT", long+"y"),
		inRegion("IE", ep("geo", "TXT", "Ireland")), inRegion("*", ep("geo", "TXT", "elsewhere")))
	answer := func(name string, qtype uint16) []string { return short(z.ask(name, qtype).Answer) }

	assert.Equal(t, []string{`a 60 TXT "a"`}, answer("a", dns.TypeANY))
	assert.Equal(t, []string{"alias 60 CNAME b", `b 60 TXT "b\\"`}, answer("alias", dns.TypeTXT))
	assert.Equal(t, []string{`x.wild 60 TXT "any"`}, answer("x.wild", dns.TypeTXT))
	assert.Equal(t, []string{`long 60 TXT "` + long + `" "y"`}, answer("long", dns.TypeTXT))
	assert.Equal(t, []string{`geo 60 TXT "elsewhere"`}, answer("geo", dns.TypeTXT))
	assert.Equal(t, []string{`geo 60 TXT "Ireland"`}, short(z.Lookup(full("geo"), dns.TypeTXT, ireland).Answer))
	assert.Empty(t, answer("a", dns.TypeA))
	assert.Equal(t, dns.RcodeSuccess, z.ask("a", dns.TypeA).Rcode)

	z.put("second", "other", ep("a", "TXT", "more"))
	assert.Equal(t, []string{`a 60 TXT "a"`, `a 60 TXT "more"`}, answer("a", dns.TypeTXT))
	z.put("second", "other")
	assert.Equal(t, []string{`a 60 TXT "a"`}, answer("a", dns.TypeTXT))
}
