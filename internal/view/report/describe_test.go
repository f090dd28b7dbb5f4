package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

func TestAReportPutsTroubleFirst(t *testing.T) {
	s := modeltest.NewServer()
	for host, verdicts := range map[string][2]object.Verdict{
		"a-well.example.com.":   {object.Passing, object.Passing},
		"b-moved.example.com.":  {object.Passing, object.Failing},
		"c-failed.example.com.": {object.Failing, object.Failing},
	} {
		s.SetSite("a", host, verdicts[0])
		s.SetSite("b", host, verdicts[1])
	}
	latest := s.Update().Result

	hosts := describe(latest, true, time.Now()).Hosts
	require.Len(t, hosts, 3)
	assert.Equal(t, []string{"c-failed.example.com", "b-moved.example.com", "a-well.example.com"}, []string{hosts[0].Name, hosts[1].Name, hosts[2].Name})
	assert.Equal(t, decide.Unhealthy, hosts[1].Group("b").State)
	assert.Equal(t, []string{"b"}, hosts[1].Withheld)
	assert.Empty(t, describe(latest, false, time.Now()).Hosts[1].Withheld, "nothing is withheld unless a zone steers")
}

func TestAReportShowsTheLastResortAndTheLatch(t *testing.T) {
	const db = "db.example.com."
	s := modeltest.NewServer()
	s.Govern("db", object.PolicySpec{Hosts: object.Hosts{db}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual, LastResort: []string{"sorry.example.com."}})
	for _, verdicts := range [][2]object.Verdict{{object.Passing, object.Passing}, {object.Failing, object.Passing}, {object.Failing, object.Failing}} {
		for i, cluster := range []string{"a", "b"} {
			s.SetSite(cluster, db, verdicts[i], func(r *object.Record) { r.Addresses = []string{cluster} })
		}
		s.Update()
	}
	latest := s.Update().Result

	host := describe(latest, true, time.Now()).Hosts[0]
	assert.Equal(t, []string{"sorry.example.com"}, host.LastResort)
	assert.Equal(t, []string{"a", "b"}, host.Withheld)
	assert.True(t, host.Group("a").Latched)
	assert.False(t, host.Group("b").Latched)
	assert.Empty(t, describe(latest, false, time.Now()).Hosts[0].LastResort, "no zone answers with it")
}

// describe returns the report on a result, without transitions. Nothing is withheld unless a zone steers.
func describe(r *result.Result, steers bool, now time.Time) Report {
	return Describer{Result: r, Steers: steers}.Report(now, "")
}
