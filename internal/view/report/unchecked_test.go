package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

func TestAnUncheckedHostIsPromisedNothing(t *testing.T) {
	const db = "db.k.example.com."
	s := modeltest.NewServerWith(policy.Policy{Verify: policy.VerifyAlways})
	for _, cluster := range []string{"a", "b"} {
		s.SetSite(cluster, echo, object.Passing)
		s.SetSite(cluster, db, object.Passing, func(r *object.Record) { r.HasHealthCheck = false })
	}
	describe := func() Describer {
		return Describer{Result: s.Update().Result, Serving: func(string) Serving { return Serving{Steered: true} }}
	}
	d := describe()
	host := d.Host(d.Result.Host(db))
	assert.Equal(t, Unchecked, host.Harm())
	assert.Equal(t, &WorstCase{Unbounded: host.Unchecked, WithinSeconds: 30}, host.WorstCase, "though it has its neighbour's port")
	summary := d.Outline(time.Now()).Summarize()
	assert.Equal(t, "Every host is served (2 in all). Nothing checks 1 host.", summary.Headline)
	assert.Equal(t, 2, summary.Clusters[0].Serving)

	s.SetSite("a", echo, object.Failing)
	a := describe().Outline(time.Now()).Summarize().Clusters[0]
	assert.Equal(t, []int{0, 1, 1}, []int{a.Serving, a.Unchecked, a.Failed})
}
