package nudge

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const testHost = "echo.example.com."

// laggingSite has one record, which is named after its cluster.
func laggingSite(cluster string) result.Site {
	key := kube.Key{Namespace: "apps", Name: cluster}
	record := &object.Record{Key: key, Group: "a", ZoneDomain: testHost, ActiveGroups: both}
	observed := &health.Site{Observation: health.Observation{Cluster: cluster}}
	return result.Site{Site: observed, Active: one, Sources: []result.Source{{Record: record, Active: one}}}
}

func publish(feed *result.Feed, builder *result.Builder) {
	decisions, changes := builder.Build()
	feed.Publish(&result.Result{Decisions: decisions, LocalCluster: "east", Ready: true}, changes)
}

func TestFollowNudgesOnlyLocalRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed, builder, local := result.NewFeed(), result.NewBuilder(), objecttest.NewCluster()
		Follow(t.Context(), feed, local, ttl)
		builder.SetHost(&result.Host{Name: testHost, Sites: []result.Site{laggingSite("east"), laggingSite("west")}})
		publish(feed, builder)
		time.Sleep(maxJitter)

		writes := local.Writes()
		require.Len(t, writes, 1)
		assert.Equal(t, http.MethodPatch, writes[0].Method)
		assert.Equal(t, "/apis/kuadrant.io/v1alpha1/namespaces/apps/dnsrecords/east", writes[0].Path)
		assert.JSONEq(t, `{"metadata": {"annotations": {"`+object.NudgeAnnotation+`": "a#1"}}}`, string(writes[0].Body))
	})
}

func TestFollowStopsRetrying(t *testing.T) {
	for _, when := range []string{"the host is gone", "the server stops"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			feed, builder, local := result.NewFeed(), result.NewBuilder(), objecttest.NewCluster()
			builder.SetHost(&result.Host{Name: testHost, Sites: []result.Site{laggingSite("east")}})
			publish(feed, builder)
			Follow(ctx, feed, local, ttl)
			time.Sleep(firstRetry + 2*maxJitter)
			require.Len(t, local.Writes(), 2)

			if when == "the host is gone" {
				builder.DeleteHost(testHost)
				publish(feed, builder)
			} else {
				stop()
			}
			time.Sleep(time.Hour)
			assert.Len(t, local.Writes(), 2, when)
		})
	}
}
