package dtc

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/grid"
)

// countingCluster counts the requests that it gets.
type countingCluster struct {
	*objecttest.Cluster
	requests atomic.Int64
}

func (c *countingCluster) Do(ctx context.Context, request kube.Request) ([]byte, error) {
	c.requests.Add(1)
	return c.Cluster.Do(ctx, request)
}

func TestNothingStartsBeforeTheFirstDecision(t *testing.T) {
	// There are no credentials and no Lease, so the first work in either mode shows as a failure.
	for mode, failure := range map[Mode]string{DryRun: "cannot list the servers", Apply: "cannot read the Lease"} {
		config := Config{Installation: "prod", Credentials: t.TempDir(), Mode: mode, Resync: time.Minute, Rate: 10}
		synctest.Test(t, func(t *testing.T) {
			local := &countingCluster{Cluster: objecttest.NewCluster()}
			feed := result.NewFeed()
			publish := func(ready bool) {
				feed.Publish(&result.Result{
					Decisions:    feed.Latest().Decisions,
					LocalCluster: "east",
					Clusters:     []result.Cluster{{Name: "east", Origin: result.Local, InSight: true, Client: local}},
					Ready:        ready,
				}, result.Changes{})
			}
			publish(false)
			replica := Start(t.Context(), config, feed)
			publish(false)
			time.Sleep(time.Hour)
			assert.Zero(t, local.requests.Load())
			assert.Empty(t, replica.Status().Failures)

			publish(true)
			synctest.Wait()
			require.Len(t, replica.Status().Failures, 1)
			assert.Contains(t, replica.Status().Failures[0], failure)
			assert.Equal(t, mode == Apply, local.requests.Load() > 0, "only a possible writer uses the Lease")
		})
	}
}

func TestTheStatusSectionShowsPendingChangesThatMatchTheFilter(t *testing.T) {
	g := grid.Start(t, owned("east"), owned("west"))
	builder := result.NewBuilder()
	builder.SetScope(&result.Scope{Name: testScope, Decision: &decide.Decision{Groups: eastFails}}, nil, time.Now())
	decisions, changes := builder.Build()
	feed := result.NewFeed()
	feed.Publish(&result.Result{Decisions: decisions, Ready: true}, changes)
	replica := Start(t.Context(), testConfig(t, g, DryRun), feed)
	require.Eventually(t, func() bool { return len(replica.Status().Pending) > 0 }, time.Minute, time.Millisecond)

	other := replica.Section("example.org")
	assert.Empty(t, other.Rows)
	assert.JSONEq(t, `{
		"installation": "prod", "mode": "dry-run", "writer": false, "role": "a dry run only reads",
		"pending": [], "notes": [], "failures": []
	}`, string(other.JSON))

	for _, filter := range []report.Search{"", "example.com"} {
		section := replica.Section(filter)
		assert.Equal(t, "dtc", section.JSONKey)
		assert.Len(t, section.Rows, 1)
		var shown Status
		require.NoError(t, json.Unmarshal(section.JSON, &shown))
		require.Len(t, shown.Pending, 1)
		assert.Equal(t, east, shown.Pending[0].Server)
	}
}
