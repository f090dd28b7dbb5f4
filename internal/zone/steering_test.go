package zone

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func steered(owner string, endpoints []object.Endpoint, active, healthy bool, down ...string) steering.Source {
	var record object.Record
	object.SetEndpoints(&record, endpoints)
	s := steering.Source{OwnerID: owner, Active: active, Healthy: healthy, Endpoints: record.Endpoints}
	for _, address := range record.Addresses {
		s.Addresses = append(s.Addresses, steering.Address{Value: address, Down: slices.Contains(down, address)})
	}
	return s
}

func (z *testZone) steer(host string, sources ...steering.Source) {
	z.Steer(&steering.Host{Name: full(host), Active: []string{"a"}, Sources: sources})
	z.Commit()
}

func TestTheOperatorsGapsAreBridged(t *testing.T) {
	one, two := captured(t, "source-demo-01.json")[0], captured(t, "source-demo-02.json")[0]
	unsteered, z := newZone(Config{}), newZone(Config{})
	z.Steer(&steering.Host{Name: one.RootHost, Active: []string{one.Group}, Sources: []steering.Source{
		steered(one.OwnerID, one.Endpoints.Unpack(), true, true), steered(two.OwnerID, two.Endpoints.Unpack(), false, false),
	}})

	gaps := 0
	for _, state := range captured(t, "failover.jsonl") {
		unsteered.put("authoritative", "echo", state.Endpoints.Unpack()...)
		if len(ends(unsteered.ask("echo", dns.TypeA))) == 0 {
			gaps++
		}
		z.put("authoritative", "echo", state.Endpoints.Unpack()...)
		for _, name := range []string{"echo", "klb.echo", "geo-na.klb.echo", "demo-02.klb.echo"} {
			assert.Equal(t, []string{"127.0.1.80"}, z.sample(name, dns.TypeA, america), name)
		}
	}
	assert.Positive(t, gaps, "the capture shows the gap")

	z.put("authoritative", "echo")
	assert.Equal(t, []string{"127.0.1.80"}, z.sample("echo", dns.TypeA, america), "a host lives while a source record has it")
	z.steer("echo")
	assert.Equal(t, dns.RcodeNameError, z.ask("klb.echo", dns.TypeA).Rcode)
	assert.Equal(t, Stats{}, z.Stats())
}

func TestWithholding(t *testing.T) {
	a, b := site("echo", "a", "GEO-NA", "192.0.2.1", "192.0.2.11"), site("echo", "b", "GEO-NA", "192.0.2.2")
	owned := func(group string) object.Endpoint {
		return ep("owner.echo", "TXT", `"heritage=external-dns,external-dns/group=`+group+`,external-dns/owner=b,external-dns/targets=192.0.2.2"`)
	}
	type sources = []steering.Source
	for name, tc := range map[string]struct {
		sources   sources
		ownership []object.Endpoint
		want      []string
	}{
		"an inactive group":          {sources: sources{steered("a", a, false, true), steered("b", b, true, true)}, want: []string{"192.0.2.2"}},
		"an unhealthy site":          {sources: sources{steered("a", a, true, false), steered("b", b, true, true)}, want: []string{"192.0.2.2"}},
		"a false probe":              {sources: sources{steered("a", a, true, true, "192.0.2.11"), steered("b", b, false, false)}, want: []string{"192.0.2.1"}},
		"the passing address stays":  {sources: sources{steered("a", a, true, false, "192.0.2.11"), steered("b", b, false, true)}, want: []string{"192.0.2.1"}},
		"the active group, all down": {sources: sources{steered("a", a, false, false), steered("b", b, true, false, "192.0.2.2")}, want: []string{"192.0.2.2"}},
		"nothing active":             {sources: sources{steered("a", a, false, false), steered("b", b, false, false)}, want: []string{"192.0.2.1", "192.0.2.11", "192.0.2.2"}},
		"an unseen inactive owner":   {sources: sources{steered("a", a, true, true)}, ownership: []object.Endpoint{owned("b")}, want: []string{"192.0.2.1", "192.0.2.11"}},
		"an unseen ungrouped owner":  {sources: sources{steered("a", a, true, true)}, ownership: []object.Endpoint{owned("")}, want: []string{"192.0.2.1", "192.0.2.11", "192.0.2.2"}},
		"an address that was dropped": {
			sources: sources{steered("b", site("echo", "b", "GEO-NA", "192.0.2.22"), true, true), steered("a", a, false, true)}, ownership: []object.Endpoint{owned("a")}, want: []string{"192.0.2.22"},
		},
		"an address with a healthy second owner": {sources: sources{steered("a", a, false, false), steered("c", a, true, true), steered("b", b, false, false)}, want: []string{"192.0.2.1", "192.0.2.11"}},
	} {
		t.Run(name, func(t *testing.T) {
			z := zoneWith(slices.Concat(a, b, tc.ownership)...)
			z.steer("echo", tc.sources...)
			assert.Equal(t, tc.want, z.sample("echo", dns.TypeA, america))
			published := []string{"192.0.2.1", "192.0.2.11", "192.0.2.2"}
			unanswered := slices.DeleteFunc(published, func(address string) bool { return slices.Contains(tc.want, address) })
			assert.Equal(t, len(unanswered), z.Stats().Withheld)

			transferred := ends(Result{Answer: z.transferred()})
			slices.Sort(transferred)
			assert.Equal(t, tc.want, slices.Compact(transferred), "a transfer carries what is served")
		})
	}
}

func TestWithNothingLiveBothFamiliesAreAnswered(t *testing.T) {
	z := zoneWith()
	z.steer("echo", steered("a", site("echo", "a", "GEO-NA", "192.0.2.1", "2001:db8::1"), true, false, "192.0.2.1"))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
	assert.Equal(t, []string{"2001:db8::1"}, z.sample("echo", dns.TypeAAAA, america))
}

func TestAWildcardSiblingRevivesNothing(t *testing.T) {
	z := zoneWith()
	z.steer("*.echo", steered("w", site("*.echo", "a", "GEO-NA", "192.0.2.1", "192.0.2.11"), true, true))
	z.steer("echo", steered("a", site("echo", "a", "GEO-NA", "192.0.2.1", "192.0.2.11"), true, true, "192.0.2.11"))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("any.echo", dns.TypeA, america))
}

func TestSteeringKeepsToTheHostAndYieldsInConflicts(t *testing.T) {
	z := zoneWith(ep("echo", "A", "192.0.2.1"))
	z.steer("echo", steered("b", []object.Endpoint{ep("echo", "CNAME", "lb.example.net."), ep("other", "A", "192.0.2.2")}, true, true))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
	assert.Equal(t, dns.RcodeNameError, z.ask("other", dns.TypeA).Rcode)
}

func TestNoStrandedResolver(t *testing.T) {
	for _, host := range []string{"echo", "*.echo"} {
		z := newZone(Config{})
		z.put("record", host, site(host, "a", "GEO-NA", "192.0.2.1")...)
		assert.Equal(t, []string{"geo-eu.klb.echo 60 A 192.0.2.1"}, short(z.ask("geo-eu.klb.echo", dns.TypeA).Answer))
		for _, qtype := range []uint16{dns.TypeAAAA, dns.TypeHTTPS, dns.TypeNS} {
			denial := z.ask("geo-eu.klb.echo", qtype)
			assert.Equal(t, dns.RcodeSuccess, denial.Rcode)
			assert.Empty(t, denial.Answer)
		}

		z.put("record", host, site(host, "a", "GEO-NA", "lb.example.net.")...)
		assert.Equal(t, []string{"b.klb.echo 60 CNAME lb.example.net."}, short(z.ask("b.klb.echo", dns.TypeA).Answer))

		z.put("record", host, ep(host, "A", "192.0.2.3"))
		assert.Equal(t, []string{"192.0.2.3"}, z.sample("klb.echo", dns.TypeA, america), "a host that is no longer load-balanced")
	}
}

// Whatever is withheld, and whatever the operator has left of the authoritative
// record, every name of a host has an address; and a live one, if there is any.
func TestAHostAlwaysHasAnAddress(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		chance := func() bool { return random.IntN(2) == 0 }
		simple, named := random.IntN(4) == 0, random.IntN(4) == 0

		var authoritative []object.Endpoint
		var sources []steering.Source
		var live []string
		for i := range 1 + random.IntN(4) {
			addresses := []string{fmt.Sprintf("192.0.2.%d", i), fmt.Sprintf("2001:db8::%d", i+1), fmt.Sprintf("198.51.100.%d", i)}[random.IntN(3):]
			if named {
				addresses = []string{fmt.Sprintf("lb%d.example.net.", i)}
			}
			endpoints := site("echo", fmt.Sprint("c", i), []string{"GEO-NA", "GEO-EU", "IE"}[random.IntN(3)], addresses...)
			if simple && !named {
				endpoints = nil
				for _, address := range addresses {
					endpoints = append(endpoints, ep("echo", typeOf(address), address))
				}
			}
			authoritative = append(authoritative, slices.DeleteFunc(slices.Clone(endpoints), func(object.Endpoint) bool { return random.IntN(4) == 0 })...)

			s := steered(fmt.Sprint(i), endpoints, chance(), chance(), slices.DeleteFunc(slices.Clone(addresses), func(string) bool { return chance() })...)
			for _, address := range s.Addresses {
				if s.Active && s.Healthy && !address.Down {
					live = append(live, address.Value)
				}
			}
			sources = append(sources, s)
		}
		z := zoneWith(authoritative...)
		z.steer("echo", sources...)

		for _, name := range []string{"echo", "klb.echo", "geo-eu.klb.echo", "ie.klb.echo", "c0.klb.echo", "c3.klb.echo"} {
			for _, client := range []Location{{}, ireland, america} {
				got := append(ends(z.Lookup(full(name), dns.TypeA, client)), ends(z.Lookup(full(name), dns.TypeAAAA, client))...)
				require.NotEmpty(t, got, "seed %d: %s", seed, name)
				if len(live) > 0 {
					require.Subset(t, live, got, "seed %d: %s", seed, name)
				}
			}
		}
	}
}

func TestTheDecisionShortensTTLs(t *testing.T) {
	z := newZone(Config{})
	sources := []steering.Source{
		steered("a", []object.Endpoint{weighted("1", ep("echo", "CNAME", "a.echo")), ep("a.echo", "A", "192.0.2.1")}, true, true),
		steered("b", []object.Endpoint{weighted("1", ep("echo", "CNAME", "b.echo")), ep("b.echo", "A", "192.0.2.2")}, true, true),
	}
	ttls := func(maxTTL uint32) (found []uint32) {
		z.Steer(&steering.Host{Name: full("echo"), Active: []string{"a", "b"}, Sources: sources, MaxTTL: maxTTL})
		z.Commit()
		for _, name := range []string{"echo", "a.echo", "b.echo"} {
			found = append(found, z.ask(name, dns.TypeA).Answer[0].Header().Ttl)
		}
		return found
	}
	assert.Equal(t, []uint32{60, 60, 60}, ttls(0))
	assert.Equal(t, []uint32{3, 3, 3}, ttls(3))
	sources[1].Addresses[0].MayFailSoon = true
	assert.Equal(t, []uint32{60, 60, 1}, ttls(0))
}
