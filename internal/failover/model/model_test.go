package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func twoHealthy(verify policy.Verify) *server {
	s := newServer(policy.Policy{Verify: verify}, "a", "b")
	s.site("a", echo, object.Passing)
	s.site("b", echo, object.Passing)
	s.decide()
	return s
}

func TestWhichRecordsAreSources(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*object.Record)
		want   string
	}{
		"being deleted":    {func(r *object.Record) { r.Deleting = true }, "a"},
		"authoritative":    {func(r *object.Record) { r.Authoritative = true }, "a"},
		"no address":       {func(r *object.Record) { object.SetEndpoints(r, nil) }, "a"},
		"refused":          {func(r *object.Record) { r.Refusals.Source = "a bad group" }, "a"},
		"in another scope": {func(r *object.Record) { r.ZoneDomain = "example.com." }, "a"},
		"no group":         {func(r *object.Record) { r.Group = "" }, "a b"},
		"its own group":    {func(r *object.Record) { r.Group = "west" }, "a west"},
	} {
		s, r := twoHealthy(policy.VerifyOff), record("b", echo, "b")
		tc.change(r)
		s.put("b", r)
		assert.Equal(t, tc.want, s.active(echo), name)
	}
}

func TestWhichProbesCount(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	s.put("b", nil, probe(echo, "old address", object.Failing))
	assert.Equal(t, "a b", s.active(echo))

	const bare = "bare.k.example.com."
	s.put("a", nil, probe(bare, "a", object.Failing))
	s.put("b", nil, probe(bare, "b", object.Passing))
	assert.Equal(t, "b", s.active(bare), "probes count alone where no cluster has a record")
	s.put("a", record("a", bare, "a"))
	assert.Equal(t, "a", s.active(bare))
}

func TestAHostLeavesNothingBehind(t *testing.T) {
	s := twoHealthy(policy.VerifyAlways)
	s.check("b", checktest.Hangs)
	s.site("a", echo, object.Failing)
	s.decide()
	s.RemoveCluster("b")
	s.SetRecord("a", kube.Key{Name: echo}, nil)
	s.SetProbe("a", probe(echo, "a", 0).Key, nil)
	s.decide()
	s.now = s.now.Add(policy.StandingTime)
	outcome := s.decide()
	require.Equal(t, []string{echo}, outcome.Hosts)
	assert.Nil(t, s.latest.Host(echo))
	assert.Nil(t, s.latest.Scope(echo))
	assert.Nil(t, outcome.Scopes[0].After)
	assert.Zero(t, len(s.hosts)+len(s.scopes)+s.checkedHosts.entries.Len()+s.hostsAtGateway.entries.Len()+s.checker.Running()+len(s.clusters["a"].probesOf)+s.clusters["a"].checks.sites)
	assert.Zero(t, s.attempted.entries.Len()+len(s.gateways)+len(s.remembering)+s.timers.entries.Len())
	assert.Empty(t, slices.Collect(s.latest.Gateways()))
}

func TestAChangeTouchesOneHost(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	const other = "other.k.example.com."
	s.site("a", other, object.Passing)
	s.decide()
	before := s.latest

	nudged := record("b", echo, "b")
	nudged.Nudge, nudged.ActiveGroups = "a,b#1", []string{"a"}
	s.put("b", nudged)
	outcome := s.decide()
	assert.Equal(t, []string{echo}, outcome.Hosts)
	assert.Same(t, before.Host(other), s.latest.Host(other))
	assert.Equal(t, steering.For(before.Host(echo)), steering.For(s.latest.Host(echo)), "a status or an annotation rebuilds no zone")
}

func TestOutOfSight(t *testing.T) {
	const wildcard = "*.apps.k.example.com."
	s := twoHealthy(policy.VerifyLost)
	s.put("a", record("a", wildcard, "a"))
	s.put("b", record("b", wildcard, "b"))
	both := func() string { return s.active(echo) + ", " + s.active(wildcard[2:]) }
	assert.Zero(t, s.checker.Running())

	s.SetSight("b", InGrace, true)
	assert.Equal(t, "a b, a b", both())
	s.SetSight("b", OutOfSight, true)
	assert.Equal(t, "a b, a b", both(), "the last state stands until the checks say otherwise")
	s.check("b", checktest.Hangs)
	assert.Equal(t, "a, a", both(), "unchecked sites go with the last checked one")
	s.check("b", checktest.Passes)
	assert.Equal(t, "a b, a b", both())

	s.SetSight("b", InSight, true)
	assert.Equal(t, "a b, a b", both())
	assert.Zero(t, s.checker.Running())
}

func TestWithNothingToCheckAPeerGoesAndTheLocalClusterStays(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	s.SetSight("a", OutOfSight, true)
	assert.Equal(t, "a b", s.active(echo))
	s.SetSight("b", OutOfSight, true)
	assert.Equal(t, "a", s.active(echo))
}

func TestAConnectNeverRevivesAFalseProbe(t *testing.T) {
	s, p := twoHealthy(policy.VerifyLost), probe(echo, "b", object.Failing)
	p.Request.ConnectOnly = true
	s.put("b", nil, p)
	s.SetSight("b", OutOfSight, true)
	s.check("b", checktest.Passes)
	assert.Equal(t, "a", s.active(echo))
}

func TestVerifyAlwaysNeedsBoth(t *testing.T) {
	s := twoHealthy(policy.VerifyAlways)
	s.check("b", checktest.Hangs)
	assert.Equal(t, "a", s.active(echo))
	s.check("b", checktest.Passes)
	assert.Equal(t, "a b", s.active(echo))
	s.site("b", echo, object.Failing)
	assert.Equal(t, "a", s.active(echo))
	s.settle()
	assert.Equal(t, "a", s.active(echo), "passes do not outweigh a probe that gets failing replies")
}

func TestAPeerThatWasNeverSeen(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyLost}, "a", "b")
	s.SetSight("b", OutOfSight, false)
	s.site("a", echo, object.Passing)
	// Its records can be read, but not its probes.
	s.put("b", record("b", echo, "192.0.2.2", "2001:db8::2"))
	authoritative := &object.Record{Key: kube.Key{Name: "authoritative"}, RootHost: echo, Authoritative: true}
	object.SetEndpoints(authoritative, []object.Endpoint{
		{Name: echo, Type: "A", Targets: []string{"a", "192.0.2.2"}}, {Name: echo, Type: "AAAA", Targets: []string{"2001:db8::2"}},
		{Type: "TXT", Targets: []string{"heritage=external-dns,external-dns/group=west,external-dns/owner=id-b,external-dns/targets=192.0.2.2;2001:db8::2"}},
	})
	s.put("a", authoritative)
	assert.Equal(t, "a", s.active(echo))
	assert.True(t, s.AwaitsChecks())
	assert.Len(t, s.gateways, 1, "IPv6 is not checked where the operator does not probe it")

	s.check("192.0.2.2", checktest.Passes)
	assert.Equal(t, "a west", s.active(echo))
	s.check("192.0.2.2", checktest.Hangs)
	s.SetRecord("a", authoritative.Key, nil)
	assert.Equal(t, "a", s.active(echo))
	s.check("192.0.2.2", checktest.Passes)
	assert.Equal(t, "a west", s.active(echo), "its address is remembered after the operator has deleted it")
}

func TestAReloadKeepsRunningTimes(t *testing.T) {
	config := policy.Policy{Verify: policy.VerifyOff, Fall: time.Minute}
	old, young := newServer(config, "a", "b"), newServer(config, "a", "b")
	old.site("b", echo, object.Passing)
	old.decide()
	for _, s := range []*server{old, young} {
		s.site("a", echo, object.Passing)
		s.site("b", echo, object.Failing)
	}
	old.decide()

	young.Observe(young.now)
	young.Inherit(old.latest)
	young.now = young.now.Add(59 * time.Second)
	assert.Equal(t, "a b", young.active(echo))
	assert.Equal(t, old.now.Add(time.Minute), young.NextDeadline())
	young.now = young.NextDeadline()
	assert.Equal(t, "a", young.active(echo))
}

func TestLimitsRefuseTheExcessAndServeTheRest(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	s.put("b", &object.Record{Key: kube.Key{Name: "big"}, RootHost: echo, Refusals: object.Refusals{Source: "it has 6000 endpoints, and the limit is 5000"}})
	for i := range object.MaxGroups + 1 {
		r := record("a", fmt.Sprintf("*.%d.example.net.", i), "a")
		r.Group, r.ZoneDomain = fmt.Sprintf("g%02d", i), "example.net."
		s.put("a", r)
	}
	assert.Equal(t, "a b", s.active(echo))
	assert.Len(t, s.activeSet("example.net."), object.MaxGroups)
	assert.ElementsMatch(t, []string{
		"cluster b: DNSRecord /big is ignored: it has 6000 endpoints, and the limit is 5000",
		"cluster a: group g64 is ignored in scope example.net, which is over the limit of 64 groups",
	}, s.reported)
}

func TestLagIsTimedFromTheSetThatTheOperatorHasNotRead(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	read := func(groups ...string) {
		r := record("a", echo, "a")
		r.ZoneDomain, r.ActiveGroups = echo, groups
		s.put("a", r)
	}
	laggingSince := func() time.Time {
		s.now = s.now.Add(time.Second)
		s.decide()
		return s.latest.Host(echo).LaggingSince("a")
	}

	read("a", "b")
	assert.Zero(t, laggingSince())
	s.site("b", echo, object.Failing)
	failedAt := laggingSince()
	assert.Equal(t, s.now, failedAt)
	assert.True(t, s.latest.Host(echo).OperatorLags())
	read("b")
	assert.Equal(t, failedAt, laggingSince(), "the lag goes on while the set is the same")
	s.repair("b", echo)
	assert.True(t, laggingSince().After(failedAt), "a new set starts it again")
	read("a", "b")
	assert.Zero(t, laggingSince())
}

func TestAProblemIsNewOnceAndEndsWithItsCause(t *testing.T) {
	s := twoHealthy(policy.VerifyOff)
	for _, nudge := range []string{"a#1", "a#2"} {
		r := record("b", echo, "b")
		r.Nudge = nudge
		r.Refusals.Annotations = []object.RefusedAnnotation{{Name: object.DrainAnnotation, Why: "it is bad"}}
		s.put("b", r)
		assert.Equal(t, "a b", s.active(echo))
	}
	assert.Equal(t, []string{"cluster b: annotation activegroups/drain on DNSRecord /echo.k.example.com. is ignored: it is bad"}, s.reported)
	assert.Len(t, slices.Collect(s.latest.Problems()), 1)

	s.put("b", record("b", echo, "b"))
	s.decide()
	assert.Empty(t, slices.Collect(s.latest.Problems()))
}

func TestAnUncheckedHostGetsAConnectWhereAPortIsKnown(t *testing.T) {
	const wildcard, bare = "*.apps.k.example.com.", "bare.k.example.com."
	s := newServer(policy.Policy{Verify: policy.VerifyAlways}, "a", "b")
	for _, cluster := range []string{"a", "b"} {
		withPort := record(cluster, wildcard, cluster)
		withPort.Addresses = []string{"2001:db8::1", cluster}
		withPort.Unprobed = &object.Probe{Request: object.ProbeRequest{Port: 8443, ConnectOnly: true}}
		withoutCheck := record(cluster, bare, cluster)
		withoutCheck.HasHealthCheck = false
		s.put(cluster, withPort)
		s.put(cluster, withoutCheck)
	}
	both := func() string { return s.active(wildcard[2:]) + ", " + s.active(bare) }
	assert.Equal(t, "a b, a b", both())
	assert.Len(t, s.checker.Plans(object.ProbeRequest{Address: "b", Port: 8443, ConnectOnly: true}), 1)
	assert.Equal(t, 2, s.checker.Running(), "IPv6 is not checked beside IPv4")

	s.check("b", checktest.Passes)
	s.check("b", checktest.Unreachable)
	assert.Equal(t, "a, a b", both(), "no port is known for the bare host")
	s.check("b", checktest.Passes)
	s.site("b", echo, object.Passing)
	s.settle()
	s.check("b", checktest.Unreachable)
	assert.Equal(t, "a, a", both(), "another host's probe shows the port")
	s.check("b", checktest.Passes)
	assert.Equal(t, "a b, a b", both())
}

func TestAPeersHostIsCheckedOnlyWhileItsHomeHasNoSteadyPass(t *testing.T) {
	s := twoHealthy(policy.VerifyAlways)
	request := probe(echo, "b", 0).Request
	plans := func(request object.ProbeRequest) []health.CheckPlan {
		s.decide()
		return s.checker.Plans(request)
	}
	homeFinds := func(opinion object.Opinion, freshness Freshness) {
		findings := object.NewListing([]object.Finding{{Opinion: opinion}}, [][]byte{request.ID(echo).AppendTo(nil)})
		s.SetVerdicts("b", "ns2", &object.Verdicts{Findings: findings}, freshness)
	}
	usual := []health.CheckPlan{{Pace: policy.Policy{}.Objective().Pace}}
	fromOutside := []health.CheckPlan{{Pace: usual[0].Pace, Elsewhere: true}}
	assert.Equal(t, fromOutside, plans(request), "no name server speaks for b")

	homeFinds(object.Passes, Prompt)
	assert.Empty(t, plans(request))
	assert.Equal(t, usual, plans(request.Connect()), "only outside can tell whether clients get there")
	assert.Equal(t, usual, plans(probe(echo, "a", 0).Request))

	homeFinds(object.Passes, Overdue)
	assert.Equal(t, fromOutside, plans(request))
	homeFinds(object.Passes, Prompt)
	s.SetSight("b", InGrace, true)
	assert.Equal(t, fromOutside, plans(request))

	s.SetSight("b", InSight, true)
	for _, opinion := range []object.Opinion{object.Fails, object.Recovers} {
		homeFinds(opinion, Prompt)
		assert.Equal(t, []health.CheckPlan{{Pace: usual[0].Pace, Elsewhere: true, Spare: true}}, plans(request), "home decides, so the budget may drop these")
	}
}

// A probe with secret headers is checked by a connect, which passes however the application fails.
func TestASiteWithAFalseProbeIsNoAlternativeToOneThatIsLostFromOutside(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyAlways}, "a", "b")
	failing := probe(echo, "a", object.Failing)
	failing.Request = failing.Request.Connect()
	s.put("a", record("a", echo, "a"), failing)
	s.site("b", echo, object.Passing)
	passes := object.NewListing([]object.Finding{{Opinion: object.Passes}}, [][]byte{
		failing.Request.GatewayID().AppendTo(probe(echo, "b", 0).Request.ID(echo).AppendTo(nil)),
	})
	s.SetVerdicts("b", "ns2", &object.Verdicts{Findings: passes}, Prompt)
	s.check("a", checktest.Passes)
	s.check("b", checktest.Passes)
	require.Equal(t, "b", s.active(echo))

	s.check("b", checktest.Unreachable)
	assert.Equal(t, "b", s.active(echo), "only the path between the clusters may be cut, and a is known to fail")
}

func TestAnAddressMayFailSoonUntilItsVerdict(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyOff, Fall: time.Minute}, "a", "b")
	mayFailSoon := func(verdict object.Verdict, counting bool) bool {
		p := probe(echo, "b", verdict)
		p.Counting = counting
		s.put("b", record("b", echo, "b"), p)
		s.decide()
		return steering.For(s.latest.Host(echo)).Sources[1].Addresses[0].MayFailSoon
	}
	s.site("a", echo, object.Passing)
	assert.False(t, mayFailSoon(object.Passing, false))
	assert.True(t, mayFailSoon(object.Passing, true))
	assert.True(t, mayFailSoon(object.Failing, false), "fall is running")
	s.now = s.now.Add(time.Minute)
	assert.False(t, mayFailSoon(object.Failing, false))
}
