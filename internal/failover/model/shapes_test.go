package model

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func TestAHostWithNoProbeLeavesAGatewayThatNoProbeConnectsTo(t *testing.T) {
	const wildcard, shop = "*.apps.k.example.com.", "shop.k.example.com."
	s := twoHealthy(policy.VerifyOff)
	for _, cluster := range []string{"a", "b"} {
		s.put(cluster, record(cluster, wildcard, cluster))
		s.site(cluster, shop, object.Passing)
	}
	fail := func(host string, cannotConnect bool) string {
		p := probe(host, "b", object.Failing)
		p.CannotConnect = cannotConnect
		s.put("b", nil, p)
		return s.active(wildcard[2:])
	}
	fail(echo, false)
	assert.Equal(t, "a b", fail(shop, false), "a 503 moves no neighbour")
	assert.Equal(t, "a b", fail(echo, true), "one probe still connects")
	assert.Equal(t, "a", fail(shop, true))
	s.repair("b", shop)
	assert.Equal(t, "a b", s.active(wildcard[2:]))
}

func TestARecordThatStopsTheOperatorIsCheckedAndServed(t *testing.T) {
	const dual = "dual.k.example.com."
	s := newServer(policy.Policy{Verify: policy.VerifyAlways}, "a", "b")
	for i, cluster := range []string{"a", "b"} {
		const form = `{"metadata":{"name":"dual"},"spec":{"rootHost":%[1]q,"delegate":true,"healthCheck":{"path":"/health"},
			"endpoints":[{"dnsName":%[1]q,"recordType":"A","targets":["2001:db8::%[2]d","192.0.2.%[2]d"]}]}}`
		r, err := object.Records.Decode(fmt.Appendf(nil, form, dual, i+1))
		require.NoError(t, err)
		s.put(cluster, r)
	}
	assert.Equal(t, "a b", s.active(dual))
	request := object.ProbeRequest{Address: "192.0.2.2", Hostname: dual, Path: "/health", Port: 80, DefaultPort: true, Insecure: true}
	assert.Len(t, s.checker.Plans(request), 1)

	other := record("b", echo, "b")
	other.Group = "west"
	s.put("b", other)
	assert.Equal(t, "a west", s.active(dual), "the group is that of the cluster's other records")

	s.check("192.0.2.2", checktest.Passes)
	s.check("192.0.2.2", checktest.Unreachable)
	assert.Equal(t, "a", s.active(dual))
	failed := steering.Of(s.latest, dual).Sources[1]
	assert.False(t, failed.Active)
	assert.False(t, failed.Endpoints.Empty())
	assert.Equal(t, []steering.Address{{Value: "192.0.2.2", Down: true}, {Value: "2001:db8::2", Down: true}}, failed.Addresses)
}

func TestRecordsWithNoAddressAreActiveWhateverThePolicy(t *testing.T) {
	const challenge = "_acme-challenge." + echo
	s := newServer(policy.Policy{Verify: policy.VerifyOff, Priority: []object.Tier{{"a"}}, Drain: []string{"b"}}, "a", "b")
	for _, cluster := range []string{"a", "b"} {
		r := record(cluster, challenge)
		object.SetEndpoints(r, []object.Endpoint{{Name: challenge, Type: "TXT", Targets: []string{"token-" + cluster}}})
		s.put(cluster, r)
	}
	s.SetSight("b", OutOfSight, true)
	assert.Equal(t, "a b", s.active(challenge))
	assert.Nil(t, s.latest.Host(challenge), "it is no host to fail over")
	assert.Len(t, steering.Of(s.latest, challenge).Sources, 2)

	s.SetRecord("a", kube.Key{Name: challenge}, nil)
	s.RemoveCluster("b")
	assert.Contains(t, s.decide().Hosts, challenge)
	assert.Empty(t, steering.Of(s.latest, challenge).Sources)
	assert.Zero(t, len(s.hosts)+len(s.scopes))
}

func TestEachOfTwoProvidersGetsItsTXT(t *testing.T) {
	for _, name := range []string{"a-sorts-first", "z-sorts-last"} {
		s := twoHealthy(policy.VerifyOff)
		for _, cluster := range []string{"a", "b"} {
			cloud := record(cluster, echo, cluster)
			cloud.Key.Name, cloud.UID = name, cluster+name
			cloud.Delegated, cloud.ZoneDomain = false, cloudZone
			s.put(cluster, cloud)
		}
		assert.Equal(t, "a b", s.active(cloudZone))
		s.site("b", echo, object.Failing)
		assert.Equal(t, "a", s.active(echo))
		assert.Equal(t, "a", s.active(cloudZone))
		assert.Equal(t, echo, s.latest.Host(echo).Scope())
	}
}

func TestIPv6LeavesWithIPv4ThoughTheGatewaysNameIsHealthy(t *testing.T) {
	const name = "lb.example.net."
	s := newServer(policy.Policy{Verify: policy.VerifyOff, Require: object.RequireAny}, "a")
	r := record("a", echo)
	r.Addresses = []string{"192.0.2.1", "2001:db8::1", name}
	s.put("a", r, probe(echo, "192.0.2.1", object.Failing), probe(echo, name, object.Passing))
	s.decide()
	want := []steering.Address{{Value: "192.0.2.1", Down: true}, {Value: "2001:db8::1", Down: true}, {Value: name}}
	assert.Equal(t, want, steering.Of(s.latest, echo).Sources[0].Addresses)
}
