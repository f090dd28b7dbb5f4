package zone

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
)

// site returns the endpoints of one cluster's source record for a load-balanced host.
func site(host, cluster, geo string, addresses ...string) []object.Endpoint {
	balancer := "klb." + strings.TrimPrefix(host, "*.")
	region, name := strings.ToLower(geo)+"."+balancer, cluster+"."+balancer
	endpoints := []object.Endpoint{ep(host, "CNAME", balancer), inRegion(geo, ep(balancer, "CNAME", region))}
	if strings.HasSuffix(addresses[0], ".") {
		return append(endpoints, weighted("100", ep(region, "CNAME", addresses[0])))
	}
	for _, address := range addresses {
		endpoints = append(endpoints, ep(name, typeOf(address), address))
	}
	return append(endpoints, weighted("100", ep(region, "CNAME", name)))
}

func typeOf(address string) string {
	if strings.Contains(address, ":") {
		return "AAAA"
	}
	return "A"
}

func twoRegions() []object.Endpoint {
	return append(append(site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "GEO-EU", "192.0.2.2")...),
		inRegion("*", ep("klb.echo", "CNAME", "geo-na.klb.echo")))
}

func TestRegions(t *testing.T) {
	z := zoneWith(append(twoRegions(), site("echo", "c", "IE", "192.0.2.3")...)...)
	for client, want := range map[Location]string{america: "192.0.2.1", germany: "192.0.2.2", ireland: "192.0.2.3", japan: "192.0.2.1", {}: "192.0.2.1"} {
		assert.Equal(t, []string{want}, z.sample("echo", dns.TypeA, client), "%v", client)
		assert.Equal(t, client != Location{}, z.Lookup(full("echo"), dns.TypeA, client).UsedLocation)
	}
	assert.False(t, z.Lookup(full("geo-na.klb.echo"), dns.TypeA, america).UsedLocation)

	noDefault := zoneWith(twoRegions()[:8]...)
	assert.Equal(t, []string{"192.0.2.1", "192.0.2.2"}, noDefault.sample("echo", dns.TypeA, japan))

	namibia := zoneWith(inRegion("NA", ep("echo", "A", "192.0.2.1")), inRegion("*", ep("echo", "A", "192.0.2.2")))
	assert.Equal(t, []string{"192.0.2.2"}, namibia.sample("echo", dns.TypeA, america), "NA is a country, not the continent")
}

func TestRoutingOnAddressesWildcardsAndCapitals(t *testing.T) {
	record, err := object.Records.Decode([]byte(`{"spec":{"rootHost":"K.example.com","endpoints":[
		{"dnsName":"*.W.k.example.com","recordType":"A","targets":["192.0.2.1"],"providerSpecific":[{"name":"weight","value":"1"}]},
		{"dnsName":"*.w.K.example.com","recordType":"A","targets":["192.0.2.2"],"providerSpecific":[{"name":"weight","value":"0"},{"name":"geo-code","value":"IE"}]},
		{"dnsName":"GEO.k.example.com","recordType":"CNAME","targets":["X.W.k.example.com"],"providerSpecific":[{"name":"geo-code","value":"ie"}]},
		{"dnsName":"geo.k.example.com","recordType":"CNAME","targets":["example.net"],"providerSpecific":[{"name":"geo-code","value":"*"}]}]}}`))
	require.NoError(t, err)
	z := zoneWith(record.Endpoints.Unpack()...)
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("geo", dns.TypeA, ireland))
	assert.Equal(t, []string{"example.net."}, z.sample("geo", dns.TypeA, japan))
}

func TestWeights(t *testing.T) {
	const queries = 20000
	for _, tc := range []struct {
		weights []string
		shares  []float64
	}{
		{[]string{"100", "300"}, []float64{0.25, 0.75}},
		{[]string{"1", "0", "2", "7"}, []float64{0.1, 0, 0.2, 0.7}},
		{[]string{"0", "0"}, []float64{0.5, 0.5}},
		{[]string{"18446744073709551615", "18446744073709551615"}, []float64{0.5, 0.5}},
	} {
		var endpoints []object.Endpoint
		for i, weight := range tc.weights {
			endpoints = append(endpoints, weighted(weight, ep("echo", "A", "192.0.2."+strconv.Itoa(i))))
		}
		z, counts := zoneWith(endpoints...), map[string]float64{}
		for range queries {
			counts[ends(z.ask("echo", dns.TypeA))[0]]++
		}
		for i, share := range tc.shares {
			// Seven standard deviations are passed once in 400 billion tries.
			assert.InDelta(t, share*queries, counts["192.0.2."+strconv.Itoa(i)], 7*math.Sqrt(queries*share*(1-share)), "%v", tc.weights)
		}
	}
}

func TestABranchThatLeadsNowhereIsNotPicked(t *testing.T) {
	z := zoneWith(append(site("echo", "a", "GEO-NA", "192.0.2.1"),
		weighted("900", ep("geo-na.klb.echo", "CNAME", "missing.klb.echo")), weighted("900", ep("geo-na.klb.echo", "CNAME", "missing")),
		weighted("900", ep("geo-na.klb.echo", "CNAME", "echo")), inRegion("IE", ep("klb.echo", "CNAME", "ie.klb.echo")))...)
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, ireland))

	mixed := zoneWith(append(site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "GEO-NA", "2001:db8::2")...)...)
	assert.Equal(t, []string{"192.0.2.1"}, mixed.sample("echo", dns.TypeA, america))
	assert.Equal(t, []string{"2001:db8::2"}, mixed.sample("echo", dns.TypeAAAA, america))
}

func TestMaxTTLCapsOnlyRoutedHosts(t *testing.T) {
	z := newZone(Config{MaxTTL: 5})
	z.put("routed", "echo", twoRegions()...)
	z.put("static", "static", ep("static", "A", "192.0.2.9"))
	for _, rr := range z.ask("echo", dns.TypeA).Answer {
		assert.EqualValues(t, 5, rr.Header().Ttl)
	}
	assert.Equal(t, []string{"static 60 A 192.0.2.9"}, short(z.ask("static", dns.TypeA).Answer))
}

func TestQueriesSeeWholeHostsDuringUpdates(t *testing.T) {
	z := zoneWith(twoRegions()...)
	done := make(chan struct{})
	var readers sync.WaitGroup
	for client, want := range map[Location]string{america: "192.0.2.1", germany: "192.0.2.2", japan: "192.0.2.1"} {
		readers.Go(func() {
			for ok := true; ok; {
				select {
				case <-done:
					return
				default:
					result := z.Lookup(full("echo"), dns.TypeA, client)
					ok = assert.Equal(t, []string{want}, ends(result))
					// Later plugins may do what they like with the slices.
					clear(result.Answer)
					clear(result.Ns)
				}
			}
		})
	}
	for i := range 2000 {
		// Every name under the regions changes each time.
		n := strconv.Itoa(i)
		z.put("record", "echo", append(append(site("echo", "a"+n, "GEO-NA", "192.0.2.1"), site("echo", "b"+n, "GEO-EU", "192.0.2.2")...), twoRegions()[8])...)
	}
	close(done)
	readers.Wait()
	assert.Equal(t, []string{"@ 60 NS ns1"}, short(z.ask("echo", dns.TypeA).Ns))
}

func TestWeightZeroGetsNoClientOfAFamilyThatItAloneHas(t *testing.T) {
	idle := site("echo", "b", "GEO-NA", "192.0.2.2", "2001:db8::2")
	idle[len(idle)-1].Routing.Weight = "0"
	for name, z := range map[string]*testZone{
		"in a chain": zoneWith(append(site("echo", "a", "GEO-NA", "192.0.2.1"), idle...)...),
		"on addresses": zoneWith(
			weighted("100", ep("echo", "A", "192.0.2.1")), weighted("0", ep("echo", "A", "192.0.2.2")), weighted("0", ep("echo", "AAAA", "2001:db8::2"))),
	} {
		assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america), name)
		assert.Equal(t, []string{"nothing"}, z.sample("echo", dns.TypeAAAA, america), name)
		assert.NotContains(t, short(z.Lookup(full("echo"), dns.TypeAAAA, america).Answer), "geo-na.klb.echo 60 CNAME b.klb.echo", name)
		assert.Equal(t, []string{"echo 60 A 192.0.2.1"}, z.transferredAt("echo"), name)
	}
}

// A resolver keeps a CNAME for all types, so each family has to be right at the end of the other's chain.
func TestAChainDoesNotDependOnTheFamilyAskedFor(t *testing.T) {
	z := zoneWith(append(site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "GEO-EU", "2001:db8::2")...)...)
	assert.Equal(t,
		[]string{"echo 60 CNAME klb.echo", "klb.echo 60 CNAME geo-na.klb.echo", "geo-na.klb.echo 60 AAAA 2001:db8::2"},
		short(z.Lookup(full("echo"), dns.TypeAAAA, america).Answer))
	for _, name := range []string{"echo", "geo-na.klb.echo", "a.klb.echo", "geo-eu.klb.echo", "b.klb.echo"} {
		assert.Equal(t, []string{"192.0.2.1"}, z.sample(name, dns.TypeA, germany), name)
		assert.Equal(t, []string{"2001:db8::2"}, z.sample(name, dns.TypeAAAA, america), name)
	}
}

func TestAChallengeLeavesANameWithItsWildcard(t *testing.T) {
	z := newZone(Config{})
	z.put("apps", "apps", site("*.apps", "a", "GEO-NA", "192.0.2.1")...)
	z.put("challenge", "_acme-challenge.shop.apps", ep("_acme-challenge.shop.apps", "TXT", "token"))
	for _, name := range []string{"shop.apps", "www.shop.apps"} {
		assert.Equal(t, []string{"192.0.2.1"}, z.sample(name, dns.TypeA, america), name)
	}
	assert.Equal(t, []string{`_acme-challenge.shop.apps 60 TXT "token"`}, short(z.ask("_acme-challenge.shop.apps", dns.TypeTXT).Answer))
	for _, name := range []string{"shop.apps", "*.shop.apps"} {
		assert.Equal(t, []string{name + " 60 A 192.0.2.1"}, z.transferredAt(name))
	}
}

func TestAnotherRegionsGatewayNameIsNotLentForIPv6(t *testing.T) {
	z := zoneWith(append(site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "GEO-EU", "lb.example.net.")...)...)
	for _, name := range []string{"echo", "a.klb.echo"} {
		assert.Equal(t, []string{"nothing"}, z.sample(name, dns.TypeAAAA, america), name)
	}
	assert.Equal(t, []string{"lb.example.net."}, z.sample("echo", dns.TypeAAAA, germany))
}
