package metrics

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/findings"
	"example.com/coredns-activegroups/internal/view/report"
)

const echo = "echo.k.example.com."

// scrapeOf returns each series as its name without the prefix, and its label values in the order of their names.
func scrapeOf(t *testing.T, collector prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(collector))
	families, err := registry.Gather()
	require.NoError(t, err)
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()[len("coredns_activegroups_"):]
			for _, label := range metric.GetLabel() {
				name = fmt.Sprint(name, " ", label.GetValue())
			}
			series[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return series
}

func TestGaugesOfOverlappingBlocksAreExportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := modeltest.NewServer()
		s.SetSite("a", echo, object.Passing, func(r *object.Record) { r.ZoneDomain, r.ActiveGroups = echo, []string{"a", "b"} })
		s.SetSite("b", echo, object.Failing, func(r *object.Record) { r.Refusals.Annotations = []object.RefusedAnnotation{{Name: "x"}} })
		latest := ServedResult{Result: s.Update().Result, Serving: func(string) report.Serving { return report.Serving{} }}
		latest.Findings = findings.Take(latest.Result, time.Now()).Findings()
		time.Sleep(time.Minute)

		assert.Equal(t, map[string]float64{
			"cluster_in_sight a": 1, "cluster_in_sight b": 1, "peer_info b file": 1,
			"group_active a echo.k.example.com": 1, "group_active b echo.k.example.com": 0,
			"group_reason b echo.k.example.com unhealthy": 1,
			"operator_lag_seconds echo.k.example.com":     60,
			"problems bad-annotation":                     1, "problems refused-record": 0, "problems over-quota": 0,
			"problems unknown-group": 0, "problems unknown-host": 0,
			"problems priority-conflict": 0, "problems policy-differs": 0,
			"problems refused-policy": 0, "problems wrong-namespace": 0, "problems duplicate-peer": 0,
			"problems refused-verdicts": 0, "problems only-from-outside": 0, "problems needs-person": 0, "problems voter-lost": 0,
			"problems unchecked": 0,
			"server_info a":      1, "cluster_drained a": 0, "cluster_drained b": 0, "at_risk b echo.k.example.com one-cluster": 1,
			"objective_seconds": 30, "reply_limit_seconds": 7.5, "objective_missed_hosts": 0,
			"cross_checking": 0, "check_spacing": 1, "worst_case_seconds none echo.k.example.com": math.Inf(1),
		}, scrapeOf(t, Collector{Results: func() []ServedResult { return []ServedResult{latest, latest} }}))
	})
}

func TestOnlyChangesOfStateCountAsTransitions(t *testing.T) {
	transitionsTotal.Reset()
	s := modeltest.NewServer()
	s.SetSite("a", echo, object.Passing)
	for _, verdict := range []object.Verdict{object.Passing, object.Failing, object.Failing, object.Passing} {
		s.SetSite("b", echo, verdict)
		report.Tell(nil, CountTransitions)(s.Update())
	}
	counts := scrapeOf(t, transitionsTotal)
	assert.Len(t, counts, 2*len(decide.States))
	assert.Zero(t, counts["transitions_total a active"])
	assert.InDelta(t, 1, counts["transitions_total b unhealthy"], 0)
	assert.InDelta(t, 1, counts["transitions_total b active"], 0)

	s.SetSite("b", echo, object.Failing)
	report.Tell(nil, CountTransitions)(s.Update())
	for _, verdict := range []object.Verdict{object.Failing, object.Passing} {
		s.SetSite("a", echo, verdict)
		report.Tell(nil, CountTransitions)(s.Update())
	}
	counts = scrapeOf(t, transitionsTotal)
	assert.InDelta(t, 1, counts["transitions_total a last-resort"], 0, "a total outage")
	assert.InDelta(t, 1, counts["transitions_total a active"], 0, "its end")
}

func TestGaugesOfPoliciesLatchesAndDrains(t *testing.T) {
	s := modeltest.NewServer()
	scrape := func() map[string]float64 {
		latest := ServedResult{Result: s.Update().Result, Serving: func(string) report.Serving { return report.Serving{} }}
		return scrapeOf(t, Collector{Results: func() []ServedResult { return []ServedResult{latest, latest} }})
	}
	s.Govern("db", object.PolicySpec{
		Hosts: object.Hosts{echo}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual,
		Within: "10s", LastResort: []string{"192.0.2.99"},
	})
	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Passing)
	series := scrape()
	assert.Subset(t, series, map[string]float64{
		"host_objective_seconds echo.k.example.com": 10, "host_reply_limit_seconds echo.k.example.com": 2, "objective_missed_hosts": 1,
		"objective_seconds": 30,
	})
	for _, absent := range []string{"latched a echo.k.example.com", "last_resort echo.k.example.com"} {
		assert.NotContains(t, series, absent)
	}

	s.SetSite("a", echo, object.Failing)
	assert.Contains(t, scrape(), "latched a echo.k.example.com", "while it is unhealthy too")
	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Failing)
	assert.Subset(t, scrape(), map[string]float64{"latched a echo.k.example.com": 1, "last_resort echo.k.example.com": 1})

	later := time.Now().Add(time.Hour)
	for _, drain := range []*object.Drain{{Name: "open", Group: "b"}, {Name: "timed", Group: "b", Until: later}, {Name: "planned", Group: "b", From: later}} {
		s.SetDrain("a", kube.Key{Name: drain.Name}, drain)
	}
	series = scrape()
	assert.Subset(t, series, map[string]float64{
		"drain_end_timestamp_seconds a open b": math.Inf(1), "drain_end_timestamp_seconds a timed b": float64(later.Unix()),
	})
	assert.NotContains(t, series, "drain_end_timestamp_seconds a planned b")
}
