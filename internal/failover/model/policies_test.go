package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const (
	shop    = "shop.k.example.com."
	shopAPI = "api.shop.k.example.com."
)

var (
	teamNamespace = record("a", echo).Key.Namespace
	aThenB        = []object.Tier{{"a"}, {"b"}}
	bThenA        = []object.Tier{{"b"}, {"a"}}
)

// newPolicy returns one that needs no voters. Those are tested in the simulator, which has the whole step.
func newPolicy(name string, spec object.PolicySpec, hosts ...string) *object.Policy {
	if spec.IsManual() {
		spec.Failover = v1alpha1.FailoverAutomatic
	}
	spec.Hosts = sortedSet(hosts)
	return &object.Policy{Key: kube.Key{Namespace: teamNamespace, Name: name}, Spec: spec}
}

func (s *server) putPolicy(p *object.Policy, clusters ...string) {
	for _, cluster := range clusters {
		s.SetPolicy(cluster, p.Key, p)
	}
}

// healthyServer runs in the first of clusters, which all have the hosts.
func healthyServer(clusters []string, hosts ...string) *server {
	s := newServer(policy.Policy{Verify: policy.VerifyOff}, clusters...)
	for _, cluster := range clusters {
		for _, host := range hosts {
			s.site(cluster, host, object.Passing)
		}
	}
	return s
}

func (s *server) group(scope, name string) decide.Group {
	s.decide()
	group, _ := s.latest.Scope(scope).Decision.Group(name)
	return group
}

func TestWhichPolicyAHostFollows(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, shopAPI)
	follows := func() string {
		s.decide()
		if p := s.latest.Host(shopAPI).Policy; p != nil {
			return p.Key.Name
		}
		return ""
	}

	foreign := newPolicy("foreign", object.PolicySpec{}, shopAPI)
	foreign.Key.Namespace = "another-team"
	s.putPolicy(foreign, "a")
	s.putPolicy(newPolicy("below", object.PolicySpec{}, "*."+shopAPI), "a")
	assert.Empty(t, follows())

	s.putPolicy(newPolicy("zone", object.PolicySpec{}, "*.k.example.com."), "a")
	assert.Equal(t, "zone", follows())
	s.putPolicy(newPolicy("longer", object.PolicySpec{}, "*."+shop), "b")
	assert.Equal(t, "longer", follows())

	newer, older := newPolicy("a-newer", object.PolicySpec{}, shopAPI), newPolicy("z-older", object.PolicySpec{}, shopAPI)
	newer.Created = older.Created.Add(time.Second)
	s.putPolicy(newer, "a", "b")
	assert.Equal(t, "a-newer", follows())
	s.putPolicy(older, "a", "b")
	assert.Equal(t, "z-older", follows())
}

func TestAnAnnotationBeatsAPolicyWhichBeatsTheCorefile(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyOff, Priority: aThenB, Fall: time.Minute}, "a", "b")
	s.site("a", echo, object.Passing)
	s.site("b", echo, object.Passing)
	assert.Equal(t, "a", s.active(echo))

	s.putPolicy(newPolicy("p", object.PolicySpec{Priority: bThenA, Fall: "0s", Within: "10s"}, echo), "a")
	assert.Equal(t, "b", s.active(echo))
	assert.EqualValues(t, 3, s.latest.Host(echo).MaxTTL)
	s.site("b", echo, object.Failing)
	assert.Equal(t, "a", s.active(echo), "`fall: 0s` replaces the Corefile's")
	s.repair("b", echo)

	annotated := record("b", echo, "b")
	annotated.Priority = aThenB
	s.put("b", annotated)
	assert.Equal(t, "a", s.active(echo))
}

func TestLosingAnAPIRemovesNoPolicy(t *testing.T) {
	s := healthyServer([]string{"c", "a", "b"}, echo)
	s.putPolicy(newPolicy("p", object.PolicySpec{Priority: []object.Tier{{"b"}}}, echo), "a")
	s.putPolicy(newPolicy("broad", object.PolicySpec{}, "*.k.example.com."), "c")
	s.SetSight("a", OutOfSight, true)
	assert.Equal(t, "b", s.active(echo))

	s.putPolicy(newPolicy("p", object.PolicySpec{Priority: []object.Tier{{"c"}}}, echo), "c")
	assert.Equal(t, "c", s.active(echo), "a cluster in sight states one")
	s.SetSight("a", InSight, true)
	assert.Equal(t, "b", s.active(echo), "the first in sight by name wins")
}

func TestDrains(t *testing.T) {
	s := healthyServer([]string{"a", "b", "c"}, echo, shop)
	drain := &object.Drain{
		Name: "kernel", Group: "b", Except: object.Hosts{shop}, By: "on-call", Reason: "kernel upgrade",
		From: s.now.Add(time.Hour), Until: s.now.Add(2 * time.Hour),
	}
	s.SetDrain("c", kube.Key{Name: drain.Name}, drain)
	assert.Equal(t, "a b c", s.active(echo))
	require.Equal(t, drain.From, s.NextDeadline())

	s.now = drain.From
	assert.Equal(t, "a c", s.active(echo))
	assert.Equal(t, "a b c", s.active(shop))
	assert.Equal(t, "drained by on-call until 2001-09-09T03:46:40Z: kernel upgrade", s.group(echo, "b").Reason)
	s.site("a", shopAPI, object.Passing)
	s.site("b", shopAPI, object.Passing)
	assert.Equal(t, "a", s.active(shopAPI), "a host that is made later")

	s.SetSight("c", OutOfSight, true)
	assert.Equal(t, "a b", s.active(echo), "a lost cluster's Drain binds only its own group")
	s.SetSight("c", InSight, true)
	assert.Equal(t, "a c", s.active(echo))

	s.now = s.NextDeadline()
	assert.Equal(t, drain.Until, s.now)
	assert.Equal(t, "a b c", s.active(echo))
}

func TestHostsGoTogether(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, shop, shopAPI, echo)
	together := newPolicy("p", object.PolicySpec{Together: true, Priority: aThenB, LastResort: []string{"192.0.2.99"}}, shop, "*."+shop)
	s.putPolicy(together, "a", "b")
	s.site("a", shopAPI, object.Failing)
	assert.Equal(t, []string{"b", "b", "a b"}, []string{s.active(shop), s.active(shopAPI), s.active(echo)})
	assert.Contains(t, s.group(shop, "a").Reason, "for api.shop.k.example.com, which goes together with this host: probe a")

	s.site("b", shop, object.Failing)
	s.settle()
	assert.Equal(t, []string{"b", "b"}, []string{s.active(shop), s.active(shopAPI)}, "the last set stands for all")
	assert.Equal(t, []string{"192.0.2.99"}, s.latest.Host(shop).LastResort)
	assert.Empty(t, s.latest.Host(shopAPI).LastResort, "it works where it is")

	s.SetPolicy("a", together.Key, nil)
	s.SetPolicy("b", together.Key, nil)
	s.wait(policy.StandingTime)
	assert.Equal(t, []string{"a", "b"}, []string{s.active(shop), s.active(shopAPI)})
	assert.Empty(t, s.latest.Host(shop).LastResort)
	assert.Empty(t, s.together)
}

func TestAGroupThatLacksOneHostServesNone(t *testing.T) {
	s := healthyServer([]string{"a", "b"}, shop)
	s.site("b", shopAPI, object.Passing)
	s.putPolicy(newPolicy("p", object.PolicySpec{Together: true}, shop, shopAPI), "a")
	assert.Equal(t, "b", s.active(shop))
	assert.Equal(t, "it lacks api.shop.k.example.com, which goes together with this host", s.group(shop, "a").Reason)
}

func TestALastResortStaysInItsNamespace(t *testing.T) {
	const zone = "k.example.com."
	s := newServer(policy.Policy{Verify: policy.VerifyOff}, "a")
	for host, namespace := range map[string]string{shop: teamNamespace, echo: "another-team"} {
		r, p := record("a", host, "a"), probe(host, "a", object.Failing)
		r.ZoneDomain = zone
		r.Key.Namespace = namespace
		p.Key.Namespace = namespace
		s.put("a", r, p)
	}
	s.putPolicy(newPolicy("p", object.PolicySpec{LastResort: []string{"192.0.2.99"}}, shop), "a")
	s.decide()
	assert.Equal(t, []string{"192.0.2.99"}, s.latest.Host(shop).LastResort)
	assert.Empty(t, s.latest.Host(echo).LastResort)
}
