package metrics

import (
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

const solo = "solo.k.example.com."

// raised returns the series of one gauge that are not zero.
func raised(t *testing.T, s modeltest.Server, gauge string) map[string]float64 {
	t.Helper()
	latest := ServedResult{Result: s.Update().Result, Serving: func(string) report.Serving { return report.Serving{} }}
	series := scrapeOf(t, Collector{Results: func() []ServedResult { return []ServedResult{latest, latest} }})
	maps.DeleteFunc(series, func(name string, value float64) bool { return value == 0 || !strings.HasPrefix(name, gauge+" ") })
	return series
}

// healthyServer has echo in both clusters, and solo in b alone.
func healthyServer(spec object.PolicySpec) modeltest.Server {
	s := modeltest.NewServer()
	spec.Hosts = object.Hosts{echo}
	s.Govern("db", spec)
	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Passing)
	s.SetSite("b", solo, object.Passing)
	s.Update()
	return s
}

func drain(s modeltest.Server, group string, hosts ...string) {
	s.SetDrain("a", kube.Key{Name: "work"}, &object.Drain{Name: "work", Group: group, Hosts: hosts})
}

func TestOnlyAFailurePutsAHostAtRisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := healthyServer(object.PolicySpec{Priority: []object.Tier{{"a"}, {"b"}}})
		assert.Empty(t, raised(t, s, "at_risk"))

		s.SetSite("b", echo, object.Failing)
		assert.Equal(t, map[string]float64{"at_risk b echo.k.example.com one-cluster": 1}, raised(t, s, "at_risk"))
		s.SetSite("a", echo, object.Failing)
		assert.Empty(t, raised(t, s, "at_risk"), "an outage has a gauge of its own")
		s.SetSite("b", echo, object.Passing)
		s.Update()
		// The move waits until b is steady.
		time.Sleep(policy.Policy{}.Objective().Settling())
		assert.Equal(t, map[string]float64{"at_risk a echo.k.example.com standby": 1}, raised(t, s, "at_risk"))
		drain(s, "a")
		assert.Empty(t, raised(t, s, "at_risk"), "a drained cluster may be stopped")
	})
}

func TestAClusterIsDrainedOnceEveryHostThatCanLeaveHas(t *testing.T) {
	s := healthyServer(object.PolicySpec{})
	s.SetSite("a", "shop.k.example.com.", object.Passing)
	s.SetSite("b", "shop.k.example.com.", object.Passing)
	drain(s, "b", echo)
	assert.Empty(t, raised(t, s, "cluster_drained"))

	drain(s, "b")
	assert.Equal(t, map[string]float64{"cluster_drained b": 1}, raised(t, s, "cluster_drained"))
	s.SetSite("a", echo, object.Failing)
	assert.Empty(t, raised(t, s, "cluster_drained"), "it serves again")
	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Failing)
	assert.Equal(t, map[string]float64{"cluster_drained b": 1}, raised(t, s, "cluster_drained"))
}

func TestAWaitingLatchHasItsCause(t *testing.T) {
	manual := object.PolicySpec{Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual}
	s := healthyServer(manual)
	s.SetSite("a", echo, object.Failing)
	assert.Empty(t, raised(t, s, "latch_waiting"), "there is nothing to promote yet")
	s.SetSite("a", echo, object.Passing)
	assert.Equal(t, map[string]float64{"latch_waiting failure a echo.k.example.com": 1}, raised(t, s, "latch_waiting"))

	s = healthyServer(manual)
	drain(s, "a")
	assert.Empty(t, raised(t, s, "latch_waiting"))
	s.SetDrain("a", kube.Key{Name: "work"}, nil)
	assert.Equal(t, map[string]float64{"latch_waiting planned a echo.k.example.com": 1}, raised(t, s, "latch_waiting"))
	assert.Empty(t, raised(t, s, "at_risk"))

	assert.Equal(t, "planned", causeOf(decide.Promotion(nil, "b", 2)))
}

func TestRecordsOfAnOperatorWithNoGroupAreCounted(t *testing.T) {
	s := healthyServer(object.PolicySpec{})
	s.SetSite("b", echo, object.Passing, func(r *object.Record) { r.Group, r.OwnerID = "", "" })
	assert.Empty(t, raised(t, s, "ungrouped_records"), "the operator has not reached the record")
	s.SetSite("b", echo, object.Passing, func(r *object.Record) { r.Group, r.OwnerID = "", "owner" })
	assert.Equal(t, map[string]float64{"ungrouped_records b": 1}, raised(t, s, "ungrouped_records"))
}
