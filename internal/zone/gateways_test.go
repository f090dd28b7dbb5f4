package zone

import (
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func TestAnAEndpointMayHaveBothFamilies(t *testing.T) {
	z := zoneWith(ep("dual", "A", "192.0.2.1", "2001:db8::1"), ep("dual", "AAAA", "2001:db8::2"), ep("six", "A", "2001:db8::3"))
	assert.Equal(t, []string{"dual 60 A 192.0.2.1"}, short(z.ask("dual", dns.TypeA).Answer))
	assert.Equal(t, []string{"dual 60 AAAA 2001:db8::1", "dual 60 AAAA 2001:db8::2"}, short(z.ask("dual", dns.TypeAAAA).Answer))
	assert.Equal(t, []string{"six 60 AAAA 2001:db8::3"}, short(z.ask("six", dns.TypeAAAA).Answer))
	assert.Empty(t, z.problems)
}

func TestABadTargetTakesNoGoodOneWithIt(t *testing.T) {
	z := zoneWith(ep("mixed", "A", "300.1.1.1", "192.0.2.1", "x"), ep("mail", "MX", "mx.example.net", "10 mx.example.net"))
	assert.Equal(t, []string{"mixed 60 A 192.0.2.1"}, short(z.ask("mixed", dns.TypeA).Answer))
	assert.Equal(t, []string{"mail 60 MX 10 mx.example.net."}, short(z.ask("mail", dns.TypeMX).Answer))
	assert.Equal(t, []string{
		`DNSRecord ns/record: endpoint "mixed.k.example.com" is served without 2 of its targets: "300.1.1.1" is not an IPv4 address`,
		`DNSRecord ns/record: endpoint "mail.k.example.com" is served without 1 of its targets: "mx.example.net" is not PREFERENCE HOST`,
	}, z.problems)
}

func TestAHostFailsOverBetweenAnAddressAndAName(t *testing.T) {
	address := []object.Endpoint{ep("echo", "A", "192.0.2.1")}
	name := []object.Endpoint{ep("echo", "CNAME", "lb.example.net.")}
	for _, published := range [][]object.Endpoint{address, name} {
		z := zoneWith(published...)
		z.steer("echo", steered("a", address, false, false, "192.0.2.1"), steered("b", name, true, true))
		assert.Equal(t, []string{"echo 60 CNAME lb.example.net."}, short(z.ask("echo", dns.TypeA).Answer))
		z.steer("echo", steered("a", address, true, true), steered("b", name, false, false, "lb.example.net."))
		assert.Equal(t, []string{"echo 60 A 192.0.2.1"}, short(z.ask("echo", dns.TypeA).Answer))
		assert.Empty(t, z.problems, "what is only withheld is no problem")

		z.steer("echo", steered("a", address, true, true), steered("b", name, true, true))
		assert.Equal(t, published[0].Targets, ends(z.ask("echo", dns.TypeA)), "between equals, the published one stays")
		assert.Len(t, z.problems, 1)
	}
}

func TestATieBetweenAnAddressAndANameDoesNotDependOnTheOrderOfSources(t *testing.T) {
	name := steered("b", []object.Endpoint{ep("echo", "CNAME", "lb.example.net.")}, true, true)
	for address, want := range map[string]string{"192.0.2.1": "192.0.2.1", "2001:db8::1": "lb.example.net."} {
		other := steered("a", []object.Endpoint{ep("echo", "A", address)}, true, true)
		for _, sources := range [][]steering.Source{{name, other}, {other, name}} {
			z := zoneWith()
			z.steer("echo", sources...)
			assert.Equal(t, []string{want}, ends(z.ask("echo", dns.TypeA)))
		}
	}
}

func TestADelegationHasItsDSAndTheApexHasNone(t *testing.T) {
	ds := "1 13 2 " + strings.Repeat("AB", 32)
	z := zoneWith(ep("child", "NS", "ns.example.net."), ep("child", "DS", ds), ep("@", "DS", ds))
	assert.Equal(t, []string{"child 60 DS " + ds}, short(z.ask("www.child", dns.TypeA).DS))
	assert.Equal(t, []string{"child 60 DS " + ds}, short(z.ask("child", dns.TypeDS).Answer))
	assert.Empty(t, z.ask("@", dns.TypeDS).Answer)
	assert.Len(t, z.problems, 1)
}

func TestAWildcardLeavesTheAuthoritativeRecordOfItsBaseName(t *testing.T) {
	for name, sites := range map[string][2][]object.Endpoint{
		"simple":        {{ep("*.apps", "A", "192.0.2.1")}, {ep("*.apps", "A", "192.0.2.2")}},
		"load-balanced": {site("*.apps", "a", "GEO-NA", "192.0.2.1"), site("*.apps", "b", "GEO-NA", "192.0.2.2")},
	} {
		z := newZone(Config{})
		z.put("authoritative", "apps", slices.Concat(sites[0], sites[1])...)
		z.steer("*.apps", steered("a", sites[0], false, false), steered("b", sites[1], true, true))
		assert.Equal(t, []string{"192.0.2.2"}, z.sample("any.apps", dns.TypeA, america), name)
	}
}
