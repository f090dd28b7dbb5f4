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
)

const crowd = 2 * object.MaxHostsBuiltTogether

func nthHost(i int) string { return fmt.Sprint("h", i) }

func TestHostsPartWhenTheyStopSharing(t *testing.T) {
	z := newZone(Config{})
	z.put("one", "one", ep("one", "A", "192.0.2.1"), ep("shared", "TXT", "1"))
	z.put("two", "two", ep("two", "A", "192.0.2.2"), ep("shared", "TXT", "2"))
	assert.Len(t, z.ask("shared", dns.TypeTXT).Answer, 2)

	z.put("two", "two", ep("two", "A", "192.0.2.2"))
	assert.Len(t, z.ask("shared", dns.TypeTXT).Answer, 1)
	untouched := z.names.Get(full("one"))
	z.put("two", "two", ep("two", "A", "192.0.2.3"))
	assert.Same(t, untouched, z.names.Get(full("one")))
}

func TestACommonNameHasWhatAllItsHostsDefine(t *testing.T) {
	z := newZone(Config{})
	var addresses []string
	for i := range crowd {
		addresses = append(addresses, fmt.Sprint("192.0.2.", i))
		z.put(nthHost(i), nthHost(i), ep(nthHost(i), "CNAME", "shared"), ep("shared", "A", addresses[i]), ep("@", "NS", "ns.example.net."))
	}
	assert.ElementsMatch(t, addresses, ends(z.ask("h3", dns.TypeA)))
	assert.Equal(t, []string{"@ 60 NS ns1", "@ 60 NS ns.example.net."}, short(z.ask("@", dns.TypeNS).Answer))

	untouched := z.names.Get(full("h3"))
	z.steer("h0", steered("a", []object.Endpoint{ep("h0", "CNAME", "shared")}, true, true))
	z.put("h1", "h1")
	assert.Same(t, untouched, z.names.Get(full("h3")))
	assert.ElementsMatch(t, slices.Delete(addresses, 1, 2), ends(z.ask("h3", dns.TypeA)))
	assert.Empty(t, z.problems)
}

func TestAHostsOwnNameFailsOverThoughItIsCommon(t *testing.T) {
	a, b := site("echo", "a", "GEO-NA", "192.0.2.1"), site("echo", "b", "GEO-NA", "192.0.2.2")
	z := zoneWith(slices.Concat(a, b)...)
	for i := range crowd {
		z.put(nthHost(i), nthHost(i), ep("echo", "CNAME", "klb.echo"))
	}
	z.steer("echo", steered("a", a, false, false), steered("b", b, true, true))
	assert.Equal(t, []string{"192.0.2.2"}, z.sample("echo", dns.TypeA, america))
}

func TestEveryReplicaRefusesTheSameDefinitions(t *testing.T) {
	var answers [][]string
	for seed := range uint64(2) {
		z := newZone(Config{})
		for n, i := range rand.New(rand.NewPCG(seed, 0)).Perm(object.MaxDefinitions + 50) {
			record := admitted(nthHost(i), nthHost(i), ep("shared", "TXT", fmt.Sprint(i)))
			z.SetRecord(record.Key, record)
			if n >= object.MaxDefinitions {
				z.Commit()
			}
		}
		require.Len(t, z.problems, 1)
		assert.Contains(t, z.problems[0], "over the limit of 1000 different definitions")
		answers = append(answers, short(z.ask("shared", dns.TypeTXT).Answer))
	}
	assert.Len(t, answers[0], object.MaxDefinitions)
	assert.Equal(t, answers[0], answers[1])
}

func TestAHostsRecordsAndAlternativesPastTheLimitsAreRefused(t *testing.T) {
	z := newZone(Config{})
	var alternatives []object.Endpoint
	for i := range object.MaxHostRecords + 1 {
		record := admitted(fmt.Sprintf("%04d", i), "many", ep(nthHost(i), "A", "192.0.2.1"))
		z.SetRecord(record.Key, record)
	}
	for i := range object.MaxAlternatives + 1 {
		alternatives = append(alternatives, weighted("1", ep("echo", "CNAME", nthHost(i)+".example.net.")))
	}
	z.put("echo", "echo", alternatives...)
	assert.ElementsMatch(t, []string{
		`DNSRecord ns/1000: it and those after it are not served: "many.k.example.com" is over the limit of 1000 records`,
		`DNSRecord ns/echo: endpoint "echo.k.example.com" "CNAME" is skipped: with others of its name it is over the limit of 1000 alternatives`,
	}, z.problems)
	assert.Len(t, z.ask("h999", dns.TypeA).Answer, 1)
	assert.Equal(t, dns.RcodeNameError, z.ask("h1000", dns.TypeA).Rcode)
}

func TestRecordsThatAllowRefusesDoNotPushOutTheOwners(t *testing.T) {
	z := newZone(Config{})
	allow := object.Allow{full("echo"): {"ns"}}
	for i := range object.MaxHostRecords {
		record := admitted(fmt.Sprint(i), "echo", ep("echo", "A", "192.0.2.66"))
		record.Key.Namespace = "earlier"
		z.SetRecord(record.Key, allow.Record(record))
	}
	z.put("echo", "echo", ep("echo", "A", "192.0.2.1"))
	assert.Equal(t, []string{"192.0.2.1"}, ends(z.ask("echo", dns.TypeA)))
}

// However hosts came to share names and to part, the zone is the one that a new replica builds.
func TestSharingDoesNotDependOnHistory(t *testing.T) {
	const hosts = 3 * object.MaxHostsBuiltTogether
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		names := []int{2, 4, hosts / 2, hosts}[seed%4]
		z, records := newZone(Config{}), map[string]*object.Record{}
		for step := range 200 {
			host := nthHost(random.IntN(hosts))
			var endpoints []object.Endpoint
			for range random.IntN(3) {
				shared := fmt.Sprint("s", random.IntN(names))
				endpoints = append(endpoints, ep(host, "CNAME", shared), ep(shared, "A", fmt.Sprint("192.0.2.", random.IntN(4))))
			}
			records[host] = admitted(host, host, endpoints...)
			z.SetRecord(records[host].Key, records[host])
			if random.IntN(2) == 0 {
				z.Commit()
			}
			if step%20 != 0 {
				continue
			}
			z.Commit()
			fresh := newZone(Config{})
			for _, record := range records {
				fresh.SetRecord(record.Key, record)
			}
			fresh.Commit()
			require.Equal(t, short(fresh.transferred()), short(z.transferred()), "seed %d", seed)
			require.Equal(t, fresh.Stats(), z.Stats(), "seed %d", seed)
			for host := range records {
				require.Equal(t, fresh.ask(host, dns.TypeA).Rcode, z.ask(host, dns.TypeA).Rcode, "seed %d", seed)
			}
		}

		for _, record := range records {
			z.SetRecord(record.Key, nil)
		}
		z.Commit()
		assert.Equal(t, 1, z.names.values.Size(), "only the apex is left")
		assert.Len(t, z.claims.sole, 1)
		assert.Empty(t, z.claims.shared)
		assert.Empty(t, z.commonNames)
	}
}
