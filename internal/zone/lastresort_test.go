package zone

import (
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const sorryAddress = "192.0.2.99"

// fail steers a host whose one active source has failed.
func (z *testZone) fail(host string, endpoints []object.Endpoint, lastResort ...string) {
	source := steered("a", endpoints, true, false)
	for i := range source.Addresses {
		source.Addresses[i].Down = true
	}
	z.Steer(&steering.Host{Name: full(host), Active: []string{"a"}, Sources: []steering.Source{source}, LastResort: lastResort})
	z.Commit()
}

func transferredEnds(z *testZone, name string) (found []string) {
	for _, rr := range z.transferred() {
		isEnd := isAddressType(rr.Header().Rrtype) || rr.Header().Rrtype == dns.TypeCNAME
		if isEnd && rr.Header().Name == full(name) {
			found = append(found, dns.Field(rr, 1))
		}
	}
	return found
}

func TestEveryNameOfTheChainLeadsToTheLastResort(t *testing.T) {
	chain := []string{"klb.echo", "geo-na.klb.echo", "a.klb.echo"}
	for shape, tc := range map[string]struct {
		host      string
		endpoints []object.Endpoint
		others    []string
	}{
		"load-balanced":         {"echo", site("echo", "a", "GEO-NA", "192.0.2.1"), chain},
		"a wildcard":            {"*.echo", site("*.echo", "a", "GEO-NA", "192.0.2.1"), chain},
		"a gateway's host name": {"echo", site("echo", "a", "GEO-NA", "lb.example.net."), chain[:2]},
		"simple":                {"echo", []object.Endpoint{ep("echo", "A", "192.0.2.1")}, nil},
		"a hand-made chain":     {"echo", []object.Endpoint{ep("echo", "CNAME", "x.echo"), ep("x.echo", "A", "192.0.2.1")}, []string{"x.echo"}},
		"a failed gateway":      {"echo", []object.Endpoint{ep("echo", "A", "192.0.2.1", sorryAddress)}, nil},
	} {
		for _, lastResort := range []string{sorryAddress, "sorry.example.net."} {
			t.Run(shape+" to "+lastResort, func(t *testing.T) {
				z := newZone(Config{})
				z.put("authoritative", tc.host, tc.endpoints...)
				before := z.sample(tc.host, dns.TypeA, america)

				z.fail(tc.host, tc.endpoints, lastResort)
				for _, name := range append([]string{tc.host}, tc.others...) {
					answer := z.ask(name, dns.TypeA)
					assert.Equal(t, []string{lastResort}, ends(answer), name)
					require.Len(t, answer.Answer, 1, name)
					assert.EqualValues(t, steering.StandInTTL, answer.Answer[0].Header().Ttl, name)
					assert.Equal(t, []string{lastResort}, transferredEnds(z, name), name)
				}
				assert.Equal(t, []string{lastResort}, ends(z.ask("gone.klb.echo", dns.TypeA)))
				assert.Positive(t, z.Stats().Withheld)
				assert.Empty(t, z.problems)

				z.fail(tc.host, tc.endpoints)
				assert.Equal(t, before, z.sample(tc.host, dns.TypeA, america))
			})
		}
	}
}

func TestALastResortAtTheApex(t *testing.T) {
	endpoints := []object.Endpoint{ep("@", "CNAME", "klb"), ep("klb", "A", "192.0.2.1")}
	for _, lastResort := range []string{sorryAddress, full("sorry")} {
		z := newZone(Config{})
		z.put("sorry", "sorry", ep("sorry", "A", sorryAddress))
		z.fail("@", endpoints, lastResort)
		require.Len(t, z.ask("@", dns.TypeA).Answer, 1)
		assert.Equal(t, []string{sorryAddress}, ends(z.ask("@", dns.TypeA)))
		assert.Equal(t, []string{sorryAddress}, ends(z.ask("klb", dns.TypeA)))
		assert.Equal(t, []string{sorryAddress}, transferredEnds(z, "@"))
		assert.Len(t, z.ask("@", dns.TypeNS).Answer, 1)
		assert.Empty(t, z.problems)
	}
}

func TestAFamilyThatTheLastResortLacksKeepsItsGateways(t *testing.T) {
	endpoints := site("echo", "a", "GEO-NA", "192.0.2.1", "2001:db8::1")
	for _, tc := range []struct {
		lastResort []string
		ipv4, ipv6 string
	}{
		{[]string{sorryAddress}, sorryAddress, "2001:db8::1"},
		{[]string{"2001:db8::99"}, "192.0.2.1", "2001:db8::99"},
		{[]string{sorryAddress, "2001:db8::99", "lb.example.net."}, sorryAddress, "2001:db8::99"},
	} {
		z := zoneWith()
		z.fail("echo", endpoints, tc.lastResort...)
		for _, name := range []string{"echo", "a.klb.echo"} {
			assert.Equal(t, []string{tc.ipv4}, z.sample(name, dns.TypeA, america))
			assert.Equal(t, []string{tc.ipv6}, z.sample(name, dns.TypeAAAA, america))
		}
	}
}

func TestALastResortInTheZoneIsUsedWhileItWorks(t *testing.T) {
	z := zoneWith()
	z.fail("echo", site("echo", "a", "GEO-NA", "192.0.2.1"), full("sorry"))
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
	assert.Equal(t, []string{
		`the last resort of "echo.k.example.com" is not used: "sorry.k.example.com" has no address in this zone`,
	}, z.problems)

	z.put("sorry", "sorry", ep("sorry", "A", sorryAddress))
	assert.Equal(t, []string{sorryAddress}, z.sample("echo", dns.TypeA, america))
	assert.Equal(t, []string{sorryAddress}, z.sample("klb.echo", dns.TypeA, america))
	assert.Zero(t, z.Stats().Rejected)

	z.put("sorry", "sorry")
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
}

func TestALastResortThatLoopsIsReportedAndNotUsed(t *testing.T) {
	for _, tc := range [][2]string{{"echo", "echo"}, {"echo", "klb.echo"}, {"echo", "www"}, {"*.echo", "sorry.echo"}, {"echo", "other"}} {
		host, lastResort := tc[0], tc[1]
		z := zoneWith()
		z.put("www", "www", ep("www", "CNAME", "echo"))
		z.fail("other", site("other", "a", "GEO-NA", "192.0.2.2"), full("echo"))
		z.problems = nil
		z.fail(host, site(host, "a", "GEO-NA", "192.0.2.1"), full(lastResort))

		assert.Equal(t, []string{"192.0.2.1"}, z.sample(host, dns.TypeA, america), tc)
		assert.Equal(t, []string{"192.0.2.2"}, z.sample("other", dns.TypeA, america), tc)
		require.NotEmpty(t, z.problems, tc)
		assert.Contains(t, z.problems[0], "could loop", tc)
	}
}

func TestALastResortAddsNoHostToTheZone(t *testing.T) {
	z := zoneWith()
	z.Steer(&steering.Host{Name: full("echo"), Sources: []steering.Source{{Active: true}}, LastResort: []string{sorryAddress}})
	z.Commit()
	assert.Equal(t, dns.RcodeNameError, z.ask("echo", dns.TypeA).Rcode)
}

func TestALatchedGroupIsAnsweredOnlyIfNothingElseExists(t *testing.T) {
	old := site("echo", "old", "GEO-NA", "192.0.2.1", "2001:db8::1")
	serving, standby := site("echo", "new", "GEO-EU", "192.0.2.2"), site("echo", "standby", "GEO-EU", "192.0.2.3")
	latched := steered("old", old, false, true)
	latched.Latched = true
	failed := steered("new", serving, true, false, "192.0.2.2")
	unaccepted := failed
	unaccepted.Endpoints = object.Endpoints{}
	deadEnd := steered("new", serving[:2], true, false)
	ownedBy := func(labels string) []object.Endpoint {
		return []object.Endpoint{ep("owner.echo", "TXT", `"heritage=external-dns,`+labels+`"`)}
	}
	type sources = []steering.Source
	for name, tc := range map[string]struct {
		sources   sources
		ownership []object.Endpoint
		want      string
	}{
		"the serving group has failed": {sources: sources{latched, failed}, want: "192.0.2.2"},
		"only a standby has the host":  {sources: sources{latched, steered("standby", standby, false, false)}, want: "192.0.2.3"},
		"the serving chain is cut":     {sources: sources{latched, deadEnd, steered("standby", standby, false, false)}, want: "192.0.2.3"},
		"its record is not accepted":   {sources: sources{latched, unaccepted}, want: "192.0.2.2"},
		"the latched owner is unseen": {
			sources:   sources{steered("standby", standby, false, false)},
			ownership: ownedBy("external-dns/group=old,external-dns/owner=old,external-dns/targets=192.0.2.1;2001:db8::1"),
			want:      "192.0.2.3",
		},
		"nobody owns its addresses": {sources: sources{failed}, ownership: ownedBy("external-dns/owner=new"), want: "192.0.2.2"},
	} {
		t.Run(name, func(t *testing.T) {
			z := zoneWith()
			stale := admitted("authoritative", "echo", slices.Concat(old, tc.ownership)...)
			stale.Authoritative = true
			z.SetRecord(stale.Key, stale)
			z.Steer(&steering.Host{Name: full("echo"), Active: []string{"new"}, LatchedOut: []string{"old"}, Sources: tc.sources})
			z.Commit()
			for _, name := range []string{"echo", "geo-na.klb.echo", "old.klb.echo"} {
				assert.Equal(t, []string{tc.want}, z.sample(name, dns.TypeA, america), name)
				assert.Equal(t, []string{"nothing"}, z.sample(name, dns.TypeAAAA, america), name)
				assert.Equal(t, []string{tc.want}, transferredEnds(z, name), name)
			}
		})
	}

	z := zoneWith()
	z.steer("echo", latched)
	assert.Equal(t, []string{"192.0.2.1"}, z.sample("echo", dns.TypeA, america))
}

// The latched cluster's operator has no group, so without the latch its record would always be active.
func TestALatchHoldsWhenTheServingGroupLosesItsRecord(t *testing.T) {
	echo := full("echo")
	s := modeltest.NewServer()
	z := zoneWith()
	setSite := func(cluster, address, group string, verdict object.Verdict) {
		record, probe := objecttest.Record(cluster, echo, address), objecttest.Probe(echo, address, verdict)
		record.Group = group
		s.SetRecord(cluster, record.Key, record)
		s.SetProbe(cluster, probe.Key, probe)
	}
	answered := func() []string {
		z.Steer(steering.Of(s.Update().Decisions, echo))
		z.Commit()
		return z.sample("echo", dns.TypeA, america)
	}
	s.Govern("db", object.PolicySpec{Hosts: object.Hosts{echo}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual})
	setSite("a", "192.0.2.1", "", object.Passing)
	setSite("b", "192.0.2.2", "b", object.Passing)
	require.Contains(t, answered(), "192.0.2.1")
	setSite("a", "192.0.2.1", "", object.Failing)
	require.Equal(t, []string{"192.0.2.2"}, answered())
	setSite("a", "192.0.2.1", "", object.Passing)
	assert.Equal(t, []string{"192.0.2.2"}, answered())

	s.SetRecord("b", kube.Key{Name: echo}, nil)
	s.SetProbe("b", objecttest.Probe(echo, "192.0.2.2", object.Passing).Key, nil)
	assert.Equal(t, []string{"192.0.2.2"}, answered())
	assert.Equal(t, []string{"192.0.2.1"}, steering.Withheld(s.Update().Host(echo)))
}
