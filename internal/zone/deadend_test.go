package zone

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
)

func TestAnUnknownRegionIsTheLastChoice(t *testing.T) {
	a, b := site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "US-EAST1", "192.0.2.2")
	b = slices.DeleteFunc(b, func(e object.Endpoint) bool { return e.Routing.Geo == "*" })
	z := newZone(Config{})
	z.steer("echo", steered("a", a, true, true), steered("b", b, true, true))
	z.put("record", "echo", slices.Concat(a, b)...)
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
	z.steer("echo", steered("a", a, false, false, "192.0.2.1"), steered("b", b, true, true))
	assert.Equal(t, []string{"192.0.2.2"}, z.sample("echo", dns.TypeA, america))
	require.Len(t, z.problems, 1)
	assert.Contains(t, z.problems[0], `the geo-code "US-EAST1"`)
}

func TestAnInactiveSourceBeatsAnActiveOneThatLeadsNowhere(t *testing.T) {
	z := newZone(Config{})
	z.steer("echo", steered("a", site("echo", "a", "GEO-NA", "192.0.2.1"), false, true), steered("b", site("echo", "b", "GEO-NA", "192.0.2.300"), true, true))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
}

func TestATXTAtTheHostDoesNotReopenTheGap(t *testing.T) {
	z := newZone(Config{})
	z.put("verification", "echo", ep("echo", "TXT", "site-verification=x"))
	z.steer("echo", steered("a", site("echo", "a", "GEO-NA", "192.0.2.1"), true, true))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
}

func TestADeadEndOfAnyLengthIsAvoided(t *testing.T) {
	chain := func(region, name, address string) []object.Endpoint {
		return []object.Endpoint{
			inRegion(region, ep("echo", "CNAME", "to-"+name)), weighted("1", ep("to-"+name, "CNAME", name)), ep(name, "A", address),
		}
	}
	a, b := chain("GEO-NA", "a.echo", "192.0.2.1"), chain("GEO-EU", "b.echo", "192.0.2.2")
	other := []string{"192.0.2.2"}

	z := zoneWith(slices.Concat(a[:2], b)...)
	assert.Equal(t, other, z.sample("echo", dns.TypeA, america), "a missing name")
	z.put("another record", "a.echo", a[2])
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america), "which then comes")

	z = zoneWith(slices.Concat(chain("GEO-NA", "a.echo", "192.0.2.300"), b)...)
	assert.Equal(t, other, z.sample("echo", dns.TypeA, america), "a skipped endpoint")

	z = zoneWith(slices.Concat(a[:2], b)...)
	z.steer("echo", steered("a", a, false, false, "192.0.2.1"), steered("b", b, true, false, "192.0.2.2"))
	assert.Equal(t, other, z.sample("echo", dns.TypeA, america), "an inactive site's name, against a failed address")
}

func TestAResolverIsNotStrandedOnABranchThatLostOneFamily(t *testing.T) {
	a, b := site("echo", "a", "GEO-NA", "192.0.2.1", "2001:db8::1"), site("echo", "b", "GEO-EU", "192.0.2.2")
	z := zoneWith(slices.Concat(a, b)...)
	z.steer("echo", steered("a", a, true, true, "192.0.2.1"), steered("b", b, true, true))
	for _, name := range []string{"echo", "geo-na.klb.echo", "a.klb.echo"} {
		assert.Equal(t, []string{"192.0.2.2"}, z.sample(name, dns.TypeA, america), name)
		assert.Equal(t, []string{"2001:db8::1"}, z.sample(name, dns.TypeAAAA, america), name)
	}
}

func TestTheApexIsFlattenedThroughOtherRecords(t *testing.T) {
	z := zoneWith(site("echo", "a", "GEO-NA", "192.0.2.1")...)
	z.put("apex", "@", ep("@", "CNAME", "echo"))
	want := []string{"@ 60 A 192.0.2.1"}
	assert.Equal(t, want, short(z.ask("@", dns.TypeA).Answer))
	assert.Empty(t, z.ask("@", dns.TypeAAAA).Answer)
	transfer := slices.Collect(z.Snapshot().Records())
	assert.Subset(t, short(transfer), want)
}

func TestEndpointsOfOneNameShareTheLimitOnTargets(t *testing.T) {
	var endpoints []object.Endpoint
	for i := range object.MaxTargets + 1 {
		endpoints = append(endpoints, ep("echo", "AAAA", fmt.Sprintf("2001:db8::%x", i+1)))
	}
	z := zoneWith(endpoints...)
	assert.Len(t, z.ask("echo", dns.TypeAAAA).Answer, object.MaxTargets)
	require.Len(t, z.problems, 1)
	assert.Contains(t, z.problems[0], "over the limit of 1000 targets")
}

func TestAnAddressThatTheOperatorLeftBehindIsWithheld(t *testing.T) {
	moved := site("echo", "a", "GEO-NA", "192.0.2.2")
	for owner, want := range map[string][]string{"a": {"192.0.2.2"}, "unwatched": {"192.0.2.1", "192.0.2.2"}} {
		z := newZone(Config{})
		endpoints := append(site("echo", "a", "GEO-NA", "192.0.2.1", "192.0.2.2"),
			ep("owner.echo", "TXT", "heritage=external-dns,external-dns/owner="+owner+",external-dns/targets=192.0.2.2"))
		record := admitted("authoritative", "echo", endpoints...)
		record.Authoritative = true
		z.SetRecord(record.Key, record)
		z.steer("echo", steered("a", moved, true, true))
		assert.Equal(t, want, z.sample("echo", dns.TypeA, america), owner)
		assert.Equal(t, 2-len(want), z.Stats().Withheld, owner)
	}
}

func TestNoAnswerOutgrowsAReply(t *testing.T) {
	services := make([]string, object.MaxTargets)
	for i := range services {
		services[i] = fmt.Sprintf("1 1 %d %s.example.net", i, strings.Repeat("x", 60))
	}
	text := func(letter string) object.Endpoint { return ep("text", "TXT", strings.Repeat(letter, 30000)) }
	z := zoneWith(text("a"), text("b"), text("c"), ep("_sip._udp", "SRV", services...))

	assert.Len(t, z.ask("text", dns.TypeTXT).Answer, 1)
	assert.Equal(t, dns.RcodeNameError, z.ask("_sip._udp", dns.TypeSRV).Rcode)
	require.NotEmpty(t, z.problems)
	for _, problem := range z.problems {
		assert.Contains(t, problem, "over the limit of 32768 bytes")
	}
}
