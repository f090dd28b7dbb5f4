package model

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const (
	origin    = "k.example.com."
	cloudZone = "example.com."
)

// pipeline takes objects from admission to the zone.
type pipeline struct {
	*server
	zone *zone.Zone
}

func newPipeline(verify policy.Verify) *pipeline {
	// With `rise 0s` an address returns at once, so each failover does the same work.
	p := &pipeline{server: newServer(policy.Policy{Verify: verify, HasRise: true}, "a", "b")}
	p.zone = zone.New(zone.Config{Origin: origin}, zone.NewSerial(), func(zone.Problem) {})
	return p
}

func (p *pipeline) commit() {
	for _, name := range p.decide().Hosts {
		p.zone.Steer(steering.Of(p.latest, name))
	}
	p.zone.Commit()
}

func (p *pipeline) publish(name, host string, endpoints ...object.Endpoint) {
	r := &object.Record{RootHost: host, Zone: origin, Authoritative: true}
	r.Key.Name = "published-" + name
	object.SetEndpoints(r, endpoints)
	p.put("a", r)
	p.zone.SetRecord(r.Key, r)
}

// addHost gives a host a passing site in each cluster.
func (p *pipeline) addHost(host string) {
	for i, cluster := range []string{"a", "b"} {
		p.put(cluster, record(cluster, host, nthAddress(i)), probe(host, nthAddress(i), object.Passing))
	}
}

// failOver makes the probe of a host in cluster b fail, and then pass again.
func (p *pipeline) failOver(host string) {
	for _, verdict := range []object.Verdict{object.Failing, object.Passing} {
		p.put("b", nil, probe(host, nthAddress(1), verdict))
		p.commit()
	}
}

func nthAddress(i int) string { return fmt.Sprintf("127.1.%d.%d", i/256, i%256) }

func nthHost(i int) string { return fmt.Sprintf("h%d.%s", i, origin) }

func endpoint(name, rrtype string, targets ...string) object.Endpoint {
	return object.Endpoint{Name: name, Type: rrtype, TTL: 60, Targets: targets}
}

// shape is one way for the input to grow. At the size most, it is at a limit or as large as real use gets.
type shape struct {
	name string
	most int
	add  func(p *pipeline, n int)
	// hasFirstHost is set if the shape adds nthHost(0) with addHost.
	hasFirstHost bool
	// verify is `off` unless it is set.
	verify policy.Verify
}

var shapes = []shape{
	{name: "groups in annotations", most: object.MaxListedGroups, add: func(p *pipeline, n int) {
		r := record("b", echo, nthAddress(1))
		for i := range n {
			r.Drain = append(r.Drain, fmt.Sprint("g", i))
			r.Priority = append(r.Priority, object.Tier{fmt.Sprint("g", i)})
		}
		p.put("b", r)
	}},
	{name: "addresses and probes of a record", most: object.MaxAddresses, add: func(p *pipeline, n int) {
		r := record("a", echo)
		var endpoints []object.Endpoint
		for i := range n {
			endpoints = append(endpoints, endpoint(fmt.Sprintf("n%d.%s", i, echo), "A", nthAddress(i)))
			p.put("a", nil, probe(echo, nthAddress(i), object.Passing))
		}
		object.SetEndpoints(r, endpoints)
		p.put("a", r)
		p.commit()
		p.put("a", nil, probe(echo, nthAddress(0), object.Failing))
	}},
	{name: "records of a host", most: object.MaxHostRecords, add: func(p *pipeline, n int) {
		for i := range n {
			r := record("b", echo, nthAddress(i))
			r.Key.Name, r.UID, r.HasHealthCheck, r.ZoneDomain = fmt.Sprint(i), fmt.Sprint(i), false, echo
			p.put("b", r)
			p.publish(fmt.Sprint(i), echo, endpoint(echo, "A", nthAddress(i)))
		}
	}},
	{name: "alternatives at a name", most: object.MaxAlternatives, add: func(p *pipeline, n int) {
		endpoints := make([]object.Endpoint, n)
		for i := range endpoints {
			endpoints[i] = endpoint(echo, "A", nthAddress(i))
			endpoints[i].Routing.Weight = "1"
		}
		p.publish("echo", echo, endpoints...)
	}},
	{name: "owners in a lost peer", verify: policy.VerifyLost, most: object.MaxOwners, add: func(p *pipeline, n int) {
		p.SetSight("b", OutOfSight, false)
		var endpoints []object.Endpoint
		for i := range n {
			const form = "heritage=external-dns,external-dns/owner=o%d,external-dns/group=b,external-dns/targets=%s"
			name := fmt.Sprintf("n%d.%s", i, echo)
			endpoints = append(endpoints, endpoint(name, "A", nthAddress(i)), endpoint(name, "TXT", fmt.Sprintf(form, i, nthAddress(i))))
		}
		p.publish("echo", echo, endpoints...)
	}},
	{name: "hosts of a scope", most: 4000, hasFirstHost: true, add: func(p *pipeline, n int) {
		for i := range n {
			for j, cluster := range []string{"a", "b"} {
				r := record(cluster, nthHost(i), nthAddress(j))
				r.Delegated, r.ZoneDomain = false, cloudZone
				p.put(cluster, r, probe(nthHost(i), nthAddress(j), object.Passing))
			}
			p.commit()
		}
	}},
	{name: "unprobed hosts of a gateway", most: 2000, hasFirstHost: true, add: func(p *pipeline, n int) {
		for i := range n {
			p.addHost(nthHost(i))
			p.put("b", record("b", "*."+nthHost(i), nthAddress(1)))
			p.commit()
		}
	}},
	{name: "checked hosts of a gateway that fails and returns", verify: policy.VerifyAlways, most: 1000, hasFirstHost: true, add: func(p *pipeline, n int) {
		for i := range n {
			p.addHost(nthHost(i))
			p.commit()
		}
		p.checker.Set(nthAddress(0), checktest.Passes)
		for _, behaviour := range []checktest.Behaviour{checktest.Passes, checktest.Unreachable, checktest.Passes} {
			p.checker.Set(nthAddress(1), behaviour)
			p.wait(20 * time.Second)
		}
	}},
	{name: "hosts that add a text at one name", most: object.MaxDefinitions, hasFirstHost: true, add: func(p *pipeline, n int) {
		for i := range n {
			p.addHost(nthHost(i))
			p.publish(fmt.Sprint(i), nthHost(i), endpoint("shared."+origin, "TXT", fmt.Sprint(i)))
		}
	}},
	{name: "hosts that define and point to one name", most: 2000, hasFirstHost: true, add: func(p *pipeline, n int) {
		const shared = "shared." + origin
		for i := range n {
			p.addHost(nthHost(i))
			p.publish(fmt.Sprint(i), nthHost(i), endpoint("www."+nthHost(i), "CNAME", shared), endpoint(shared, "A", "192.0.2.1"))
			p.commit()
		}
	}},
	{name: "hosts that each share a name with the next", most: 2000, hasFirstHost: true, add: func(p *pipeline, n int) {
		for i := range n {
			p.addHost(nthHost(i))
			p.publish(fmt.Sprint(i), nthHost(i), endpoint("t."+nthHost(i), "TXT", "own"), endpoint("t."+nthHost(i+1), "TXT", "next"))
			p.commit()
		}
	}},
}

func (s shape) load(n int) *pipeline {
	p := newPipeline(cmp.Or(s.verify, policy.VerifyOff))
	s.add(p, n)
	p.commit()
	return p
}

// allocationsOf stands in for the time that work takes, which a test cannot measure reliably.
func allocationsOf(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs)
}

func TestWorkGrowsLinearlyUpToTheLimits(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			var small, large *pipeline
			loadSmall := allocationsOf(func() { small = s.load(s.most / 4) })
			loadLarge := allocationsOf(func() { large = s.load(s.most) })
			assert.Empty(t, large.reported, "nothing is refused at the limit")
			assert.Zero(t, large.zone.Stats().Rejected)
			assert.Less(t, loadLarge/loadSmall, 5.0, "four times the input, where a square would cost 16 times as much")

			hosts := []string{"bystander." + origin}
			if s.hasFirstHost {
				hosts = append(hosts, nthHost(0))
			}
			for _, p := range []*pipeline{small, large} {
				p.addHost(hosts[0])
				p.commit()
			}
			for _, host := range hosts {
				amongFew := allocationsOf(func() { small.failOver(host) })
				amongMany := allocationsOf(func() { large.failOver(host) })
				assert.Less(t, amongMany/amongFew, 1.5, "a failover of %s", host)
			}

			large.put("b", nil, probe(hosts[0], nthAddress(1), object.Failing))
			large.commit()
			answer := large.zone.Lookup(hosts[0], dns.TypeA, nil).Answer
			require.Len(t, answer, 1)
			assert.Equal(t, nthAddress(0), dns.Field(answer[0], 1))
		})
	}
}

// BenchmarkGrowth also shows work that allocates nothing. Compare the two sizes of each shape.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range shapes {
		for _, n := range []int{s.most / 4, s.most} {
			b.Run(fmt.Sprintf("load/%s/%d", s.name, n), func(b *testing.B) {
				for b.Loop() {
					s.load(n)
				}
			})
			if !s.hasFirstHost {
				continue
			}
			b.Run(fmt.Sprintf("failover/%s/%d", s.name, n), func(b *testing.B) {
				p := s.load(n)
				for b.Loop() {
					p.failOver(nthHost(0))
				}
			})
		}
	}
}

func TestALargeScopeFollowsEachOfItsHosts(t *testing.T) {
	const hosts = 3 * hostsPerPart
	s := newServer(policy.Policy{Verify: policy.VerifyOff, HasRise: true}, "a", "b")
	inCloud := func(cluster string, i int) *object.Record {
		r := record(cluster, nthHost(i), cluster)
		r.Delegated, r.ZoneDomain = false, cloudZone
		return r
	}
	for i := range hosts {
		s.put("a", inCloud("a", i), probe(nthHost(i), "a", object.Passing))
		s.put("b", inCloud("b", i), probe(nthHost(i), "b", object.Failing))
	}
	assert.Equal(t, "a", s.active(cloudZone))
	before := s.latest.Scope(cloudZone)

	s.put("b", nil, probe(nthHost(7), "b", object.Passing))
	assert.Equal(t, "a b", s.active(cloudZone))
	draining := inCloud("a", 300)
	draining.Drain = []string{"a"}
	s.put("a", draining)
	assert.Equal(t, "b", s.active(cloudZone))

	for _, cluster := range []string{"a", "b"} {
		s.SetRecord(cluster, draining.Key, nil)
		s.SetProbe(cluster, probe(nthHost(300), cluster, object.Passing).Key, nil)
	}
	s.wait(policy.StandingTime)
	assert.Equal(t, "a b", s.active(cloudZone))
	assert.Len(t, s.latest.Scope(cloudZone).Hosts, hosts-1)
	assert.Len(t, before.Hosts, hosts, "a result never changes")
}

func TestAHostsObjectsPastTheLimitsAreRefused(t *testing.T) {
	for want, add := range map[string]func(s *server){
		"over the limit of 1000 records": func(s *server) {
			for i := range object.MaxHostRecords + 5 {
				r := record("a", echo, "a")
				r.Key.Name = fmt.Sprint(i)
				s.put("a", r)
			}
		},
		"over the limit of 16 scopes": func(s *server) {
			for i := range object.MaxHostScopes + 1 {
				r := record("a", echo, "a")
				r.Key.Name, r.ZoneDomain = fmt.Sprint(i), nthHost(i)
				s.put("a", r)
			}
		},
		"over the limit of 5000 probes": func(s *server) {
			for i := range object.MaxSiteProbes + 1 {
				s.put("a", nil, probe(echo, nthAddress(i), object.Passing))
			}
		},
		"is ignored: spec.path has 8193 bytes, and the limit is 8192": func(s *server) {
			const form = `{"metadata":{"name":"long"},"spec":{"hostname":%q,"path":%q}}`
			long, err := object.Probes.Decode(fmt.Appendf(nil, form, echo, strings.Repeat("/", object.MaxPathBytes+1)))
			require.NoError(t, err)
			s.put("a", nil, long, probe(echo, "a", object.Passing))
		},
	} {
		s := newServer(policy.Policy{Verify: policy.VerifyOff}, "a")
		add(s)
		s.decide()
		require.Len(t, s.reported, 1, want)
		assert.Contains(t, s.reported[0], want)
		assert.NotNil(t, s.latest.Host(echo), "the rest still counts")
	}
}
