package model

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

func twoHealthy(verify Verify) *server {
	s := newServer(Config{Verify: verify}, "a", "b")
	s.site("a", echo, api.Passing)
	s.site("b", echo, api.Passing)
	s.Decide(s.now)
	return s
}

func TestWhichRecordsAreSources(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*api.Record)
		want   string
	}{
		"being deleted":    {func(r *api.Record) { r.Deleting = true }, "a"},
		"authoritative":    {func(r *api.Record) { r.Authoritative = true }, "a"},
		"no address":       {func(r *api.Record) { r.Endpoints = api.Pack() }, "a"},
		"a bad group":      {func(r *api.Record) { r.Group = "x=y" }, "a"},
		"in another scope": {func(r *api.Record) { r.ZoneDomain = "example.com." }, "a"},
		"no group":         {func(r *api.Record) { r.Group = "" }, "a b"},
		"its own group":    {func(r *api.Record) { r.Group = "west" }, "a west"},
	} {
		s, r := twoHealthy(VerifyOff), record("b", echo, "b")
		tc.change(r)
		s.put("b", r)
		assert.Equal(t, tc.want, s.active(echo), name)
	}
}

func TestWhichProbesCount(t *testing.T) {
	s := twoHealthy(VerifyOff)
	s.put("b", nil, probe(echo, "old address", api.Failing))
	assert.Equal(t, "a b", s.active(echo))

	const bare = "bare.k.example.com."
	s.put("a", nil, probe(bare, "a", api.Failing))
	s.put("b", nil, probe(bare, "b", api.Passing))
	assert.Equal(t, "b", s.active(bare), "probes count alone where no cluster has a record")
	s.put("a", record("a", bare, "a"))
	assert.Equal(t, "a", s.active(bare))
}

func TestAHostLeavesNothingBehind(t *testing.T) {
	s := twoHealthy(VerifyAlways)
	s.RemoveCluster("b")
	s.SetRecord("a", kube.Key{Name: echo}, nil)
	s.SetProbe("a", probe(echo, "a", 0).Key, nil)
	outcome := s.Decide(s.now)
	require.Len(t, outcome.Hosts, 1)
	assert.Empty(t, outcome.Hosts[0].Sites)
	assert.Nil(t, outcome.Scopes[0].After)
	assert.Zero(t, len(s.hosts)+len(s.scopes)+len(s.checking)+len(s.checker.started)+len(s.clusters["a"].owned)+s.clusters["a"].verified)
}

func TestAChangeTouchesOneHost(t *testing.T) {
	s := twoHealthy(VerifyOff)
	s.site("a", "other.k.example.com.", api.Passing)
	s.Decide(s.now)

	nudged := record("b", echo, "b")
	nudged.Nudge, nudged.ActiveGroups = "a,b#1", []string{"a"}
	s.put("b", nudged)
	outcome := s.Decide(s.now)
	assert.Equal(t, []string{echo}, outcome.Touched)
	assert.Empty(t, outcome.Hosts, "a status or an annotation rebuilds no zone")
}

func TestOutOfSight(t *testing.T) {
	const wildcard = "*.apps.k.example.com."
	s := twoHealthy(VerifyLost)
	s.put("a", record("a", wildcard, "a"))
	s.put("b", record("b", wildcard, "b"))
	both := func() string { return s.active(echo) + ", " + s.active(wildcard[2:]) }
	assert.Empty(t, s.checker.started)

	s.SetSight("b", Fading, true)
	assert.Equal(t, "a b, a b", both())
	s.check("b", api.Failing)
	assert.Equal(t, "a b, a b", both(), "within grace the last state stands")
	s.SetSight("b", Lost, true)
	assert.Equal(t, "a, a", both(), "unchecked sites go with the last checked one")
	s.check("b", api.Passing)
	assert.Equal(t, "a b, a b", both())

	s.SetSight("b", InSight, true)
	assert.Equal(t, "a b, a b", both())
	assert.Empty(t, s.checker.started)
}

func TestWithNothingToCheckAPeerGoesAndTheLocalClusterStays(t *testing.T) {
	s := twoHealthy(VerifyOff)
	s.SetSight("a", Lost, true)
	assert.Equal(t, "a b", s.active(echo))
	s.SetSight("b", Lost, true)
	assert.Equal(t, "a", s.active(echo))
}

func TestAConnectNeverRevivesAFalseProbe(t *testing.T) {
	s, p := twoHealthy(VerifyLost), probe(echo, "b", api.Failing)
	p.Request.SecretHeaders = true
	s.put("b", nil, p)
	s.SetSight("b", Lost, true)
	s.check("b", api.Passing)
	assert.Equal(t, "a", s.active(echo))
}

func TestVerifyAlwaysNeedsBoth(t *testing.T) {
	s := twoHealthy(VerifyAlways)
	s.check("b", api.Failing)
	assert.Equal(t, "a", s.active(echo))
	s.check("b", api.Passing)
	s.site("b", echo, api.Failing)
	assert.Equal(t, "a", s.active(echo))
}

func TestAPeerThatWasNeverSeen(t *testing.T) {
	s := newServer(Config{Verify: VerifyLost}, "a", "b")
	s.SetSight("b", Lost, false)
	s.site("a", echo, api.Passing)
	// Its records can be read, but not its probes.
	s.put("b", record("b", echo, "192.0.2.2", "2001:db8::2"))
	authoritative := &api.Record{Key: kube.Key{Name: "authoritative"}, RootHost: echo, Authoritative: true, Endpoints: api.Pack([]api.Endpoint{
		{Name: echo, Type: "A", Targets: []string{"a", "192.0.2.2"}}, {Name: echo, Type: "AAAA", Targets: []string{"2001:db8::2"}},
		{Type: "TXT", Targets: []string{"heritage=external-dns,external-dns/group=west,external-dns/owner=id-b,external-dns/targets=192.0.2.2;2001:db8::2"}},
	}...)}
	s.put("a", authoritative)
	assert.Equal(t, "a", s.active(echo))
	assert.True(t, s.AwaitsChecks())
	assert.Len(t, s.checker.started, 1, "IPv6 is not checked where the operator does not probe it")

	s.check("192.0.2.2", api.Passing)
	assert.Equal(t, "a west", s.active(echo))
	s.check("192.0.2.2", api.Failing)
	s.SetRecord("a", authoritative.Key, nil)
	assert.Equal(t, "a", s.active(echo))
	s.check("192.0.2.2", api.Passing)
	assert.Equal(t, "a west", s.active(echo), "its address is remembered after the operator has deleted it")
}

func TestAReloadKeepsRunningTimes(t *testing.T) {
	config := Config{Verify: VerifyOff, Policy: decide.Policy{Fall: time.Minute}}
	old, young := newServer(config, "a", "b"), newServer(config, "a", "b")
	old.site("b", echo, api.Passing)
	old.Decide(old.now)
	for _, s := range []*server{old, young} {
		s.site("a", echo, api.Passing)
		s.site("b", echo, api.Failing)
	}
	old.Decide(old.now)

	young.Inherit(old.Model)
	young.now = young.now.Add(59 * time.Second)
	assert.Equal(t, "a b", young.active(echo))
	assert.Equal(t, old.now.Add(time.Minute), young.NextDeadline())
	young.now = young.NextDeadline()
	assert.Equal(t, "a", young.active(echo))
}

func TestLimitsRefuseTheExcessAndServeTheRest(t *testing.T) {
	s := twoHealthy(VerifyOff)
	s.put("b", &api.Record{Key: kube.Key{Name: "big"}, RootHost: echo, Oversize: 6000})
	for i := range MaxGroups + 1 {
		r := record("a", fmt.Sprintf("*.%d.example.net.", i), "a")
		r.Group, r.ZoneDomain = fmt.Sprintf("g%02d", i), "example.net."
		s.put("a", r)
	}
	assert.Equal(t, "a b", s.active(echo))
	assert.Len(t, s.activeSet("example.net."), MaxGroups)
	assert.Equal(t, []string{
		"cluster b: DNSRecord /big is ignored: it has 6000 endpoints, and the limit is 5000",
		"cluster a: group g64 is ignored in scope example.net, which is over the limit of 64 groups",
	}, s.reported)
}
