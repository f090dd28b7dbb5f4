package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/object"
)

const shop = "shop.example.com."

func drainA(r *object.Record) { r.Drain = []string{"a"} }

func preferA(r *object.Record) { r.Priority = []object.Tier{{"a"}, {"b"}} }

func unchanged(*object.Record) {}

func TestHarmFollowsWhatClientsGet(t *testing.T) {
	for name, test := range map[string]struct {
		a, b    object.Verdict
		change  func(*object.Record)
		harm    Harm
		concern string
	}{
		"healthy":           {object.Passing, object.Passing, unchanged, Fine, ""},
		"a healthy standby": {object.Passing, object.Passing, preferA, Fine, ""},
		"drained and down":  {object.Failing, object.Passing, drainA, Fine, ""},
		"on its standby":    {object.Failing, object.Passing, preferA, Degraded, "a is unhealthy; served by b"},
		"a failed standby":  {object.Passing, object.Failing, preferA, Degraded, "b is unhealthy; served by a"},
		"a drain not obeyed": {
			object.Passing, object.Failing, drainA, Degraded, "a serves although it is drained, b is unhealthy; served by a",
		},
		"all failed": {object.Failing, object.Failing, unchanged, Outage, "no address works"},
	} {
		s := modeltest.NewServer()
		s.SetSite("a", shop, test.a, test.change)
		s.SetSite("b", shop, test.b, test.change)
		host := Describer{Result: s.Update().Result}.Outline(time.Now()).Hosts[0]
		assert.Equal(t, test.harm, host.Harm(), name)
		assert.Equal(t, test.concern, host.Concern(), name)
	}
	assert.Equal(t, Outage, Host{Groups: []Group{{State: decide.LastResort}}}.Harm(), "it has lost the host")
}

func TestALatchThatWaitsIsDegraded(t *testing.T) {
	s := modeltest.NewServer()
	s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{shop}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual})
	s.SetSite("b", shop, object.Passing)
	for _, verdict := range []object.Verdict{object.Passing, object.Failing, object.Passing} {
		s.SetSite("a", shop, verdict)
		s.Update()
	}
	host := describe(s.Update().Result, true, time.Now()).Hosts[0]
	assert.Equal(t, "a waits for a promotion; served by b", host.Concern())
	assert.Equal(t, []string{"a"}, host.Latch.Out)
	assert.Contains(t, host.Policy, "shop")
}

func TestASummaryCountsEachCluster(t *testing.T) {
	s := modeltest.NewServer()
	s.SetSite("a", "down.example.com.", object.Failing)
	s.SetSite("b", "down.example.com.", object.Failing)
	s.SetSite("a", "moved.example.com.", object.Passing)
	s.SetSite("b", "moved.example.com.", object.Failing)
	s.SetSite("a", shop, object.Passing, drainA)
	s.SetSite("b", shop, object.Passing)
	r := describe(s.Update().Result, true, time.Now())
	r.Clusters[1].InSight = false
	r.Clusters[1].Stored = true

	summary := r.Summarize()
	assert.Equal(t, "Outage: no address works for 1 of 3 hosts, and 1 more is degraded. "+
		"No answer from the API of b. Running from the stored state of b.", summary.Headline)
	assert.Equal(t, []ClusterSummary{
		{Cluster: r.Clusters[0], Serving: 1, Drained: 1, Failed: 1, Outages: 1},
		{Cluster: r.Clusters[1], Serving: 1, Failed: 2, Outages: 1},
	}, summary.Clusters)
}

func TestAnAddressHasItsWeightAndRegion(t *testing.T) {
	s := modeltest.NewServer()
	s.SetSite("a", shop, object.Passing)
	s.SetSite("b", shop, object.Failing, func(r *object.Record) {
		r.Endpoints = object.Pack(
			object.Endpoint{Name: shop, Type: "CNAME", Targets: []string{"eu." + shop}, Routing: object.Routing{Geo: "*"}},
			object.Endpoint{Name: shop, Type: "CNAME", Targets: []string{"eu." + shop}, Routing: object.Routing{Geo: "GEO-EU"}},
			object.Endpoint{Name: "eu." + shop, Type: "CNAME", Targets: []string{"b"}, Routing: object.Routing{Weight: "120"}},
		)
	})
	group := describe(s.Update().Result, true, time.Now()).Hosts[0].Group("b")
	assert.Equal(t, []Address{{Value: "b", Weight: "120", Region: "GEO-EU", Withheld: true, Out: true}}, group.Addresses)
}
