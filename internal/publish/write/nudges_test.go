package write

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

// These tests run on synctest's fake clock, so sleeping takes no time and no luck.

const ttl = 10 * time.Second

// nudgeCluster stores annotations, and shows each write to every replica.
type nudgeCluster struct {
	mu       sync.Mutex
	replicas []*nudger
	records  map[string]localRecord
	writes   []time.Time
	written  map[string]int
	err      error
}

func newNudgeCluster(t *testing.T, replicas int) *nudgeCluster {
	c := &nudgeCluster{records: map[string]localRecord{}, written: map[string]int{}}
	for range replicas {
		c.replicas = append(c.replicas, newNudger(t.Context(), c, ttl))
	}
	return c
}

func (c *nudgeCluster) Do(_ context.Context, request kube.Request) ([]byte, error) {
	var patch struct {
		Metadata struct{ Annotations map[string]string }
	}
	if err := json.Unmarshal(request.Body, &patch); err != nil {
		return nil, err
	}
	name := path.Base(request.Path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil, c.err
	}
	c.writes = append(c.writes, time.Now())
	c.written[name]++
	record := c.records[name]
	changed := *record.Record
	changed.Nudge = patch.Metadata.Annotations[object.NudgeAnnotation]
	c.show(localRecord{Record: &changed, Active: record.Active})
	return nil, nil
}

func (c *nudgeCluster) set(name string, read, active []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.show(localRecord{Record: &object.Record{Key: kube.Key{Name: name}, Group: "a", ZoneDomain: "echo.", ActiveGroups: read}, Active: active})
}

func (c *nudgeCluster) show(record localRecord) {
	c.records[record.Key.Name] = record
	for _, replica := range c.replicas {
		replica.update(record.Key.Name, []localRecord{record})
	}
}

func (c *nudgeCluster) after(d time.Duration) []time.Time {
	time.Sleep(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

var one, both = []string{"a"}, []string{"a", "b"}

func TestNudgesEndWhenTheOperatorHasRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newNudgeCluster(t, 1)
		c.set("echo", both, both)
		assert.Empty(t, c.after(time.Hour))

		c.set("echo", both, one)
		assert.Len(t, c.after(nudgeJitter), 1)
		assert.Contains(t, laggingHosts(c.replicas[0]), "echo")
		c.set("echo", one, one)
		assert.Len(t, c.after(time.Hour), 1)
		assert.Empty(t, laggingHosts(c.replicas[0]))
	})
}

func TestRetriesBackOffOutlastCachesAndEnd(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			c := newNudgeCluster(t, replicas)
			c.set("echo", both, one)
			writes := c.after(time.Hour)
			require.Len(t, writes, 6, "%d replicas", replicas)
			assert.Greater(t, writes[5].Sub(writes[0]), 2*ttl)
			assert.Greater(t, writes[5].Sub(writes[4]), writes[4].Sub(writes[3]))

			c.set("echo", both, []string{"b"})
			assert.Len(t, c.after(time.Hour), 12, "a new set starts again")
		})
	}
}

func TestAFailedWriteIsNoNudge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newNudgeCluster(t, 1)
		c.err = errors.New("connection refused")
		c.set("echo", both, one)
		assert.Empty(t, c.after(time.Hour))
		c.mu.Lock()
		c.err = nil
		c.mu.Unlock()
		assert.NotEmpty(t, c.after(2*retryAfterFailure+nudgeJitter))
	})
}

func TestAMassFailoverKeepsToTheRateAndReachesEveryRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts = 10000
		c := newNudgeCluster(t, 1)
		began := time.Now()
		for i := range hosts {
			c.set(strconv.Itoa(i), both, one)
		}
		writes := c.after(hosts/NudgeRate*time.Second + time.Second)
		c.mu.Lock()
		defer c.mu.Unlock()
		assert.Len(t, c.written, hosts, "first nudges go before retries")
		for i, at := range writes {
			require.LessOrEqual(t, float64(i), NudgeRate+at.Sub(began).Seconds()*NudgeRate)
		}
	})
}

func TestTheBurstIsNoLargerAfterAQuietTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newNudgeCluster(t, 1)
		time.Sleep(time.Hour)
		for i := range 10 * NudgeRate {
			c.set(strconv.Itoa(i), both, one)
		}
		writes := c.after(time.Second)
		assert.InDelta(t, 2*NudgeRate, len(writes), nudgeWorkers)
		assert.LessOrEqual(t, len(writes), 2*NudgeRate)
	})
}

func TestCancelledNudgesDoNotDelayOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newNudgeCluster(t, 1)
		for i := range 100 * NudgeRate {
			c.set(strconv.Itoa(i), both, one)
			c.set(strconv.Itoa(i), one, one)
		}
		c.set("echo", both, one)
		assert.Len(t, c.after(nudgeJitter), 1)
	})
}

func laggingHosts(n *nudger) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.lagging))
}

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

func TestOnlyLocalRecordsAreNudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed, builder, local := result.NewFeed(), result.NewBuilder(), objecttest.NewCluster()
		Nudges(t.Context(), feed, local, ttl)
		builder.SetHost(&result.Host{Name: testHost, Sites: []result.Site{laggingSite("east"), laggingSite("west")}})
		publish(feed, builder)
		time.Sleep(nudgeJitter)

		writes := local.Writes()
		require.Len(t, writes, 1)
		assert.Equal(t, http.MethodPatch, writes[0].Method)
		assert.Equal(t, "/apis/kuadrant.io/v1alpha1/namespaces/apps/dnsrecords/east", writes[0].Path)
		assert.JSONEq(t, `{"metadata": {"annotations": {"`+object.NudgeAnnotation+`": "a#1"}}}`, string(writes[0].Body))
	})
}

func TestNudgesEndWithTheHostOrTheServer(t *testing.T) {
	for _, when := range []string{"the host is gone", "the server stops"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			feed, builder, local := result.NewFeed(), result.NewBuilder(), objecttest.NewCluster()
			builder.SetHost(&result.Host{Name: testHost, Sites: []result.Site{laggingSite("east")}})
			publish(feed, builder)
			Nudges(ctx, feed, local, ttl)
			time.Sleep(firstRepeat + 2*nudgeJitter)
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

func TestRefusedNudgesEnd(t *testing.T) {
	for code, warnings := range map[int]int{http.StatusForbidden: 1, http.StatusNotFound: 0} {
		synctest.Test(t, func(t *testing.T) {
			logged := logtest.Capture(t)
			c := newNudgeCluster(t, 1)
			c.err = &kube.StatusError{Code: code}
			c.set("echo", both, one)
			pass(time.Minute)
			c.mu.Lock()
			c.err = nil
			c.mu.Unlock()
			assert.Empty(t, c.after(time.Hour))
			assert.Equal(t, warnings, strings.Count(logged.String(), "nudge DNSRecord"))
		})
	}
}

// twoClusters shows each cluster's record, and so its nudges, to both clusters' servers.
type twoClusters struct {
	mu           sync.Mutex
	feeds        map[string]*result.Feed
	annotations  map[string]string
	mispublished []string
	writes       []string
}

func (c *twoClusters) Do(_ context.Context, request kube.Request) ([]byte, error) {
	var patch struct {
		Metadata struct{ Annotations map[string]string }
	}
	err := json.Unmarshal(request.Body, &patch)
	c.mu.Lock()
	defer c.mu.Unlock()
	cluster, value := path.Base(request.Path), patch.Metadata.Annotations[object.NudgeAnnotation]
	c.annotations[cluster], c.writes = value, append(c.writes, cluster+" "+value)
	c.show()
	return nil, err
}

func (c *twoClusters) show() {
	for local, feed := range c.feeds {
		host := &result.Host{Name: testHost, Mispublished: slices.Contains(c.mispublished, local)}
		for cluster := range c.feeds {
			site := laggingSite(cluster)
			site.Sources[0].ActiveGroups, site.Sources[0].Nudge = one, c.annotations[cluster]
			host.Sites = append(host.Sites, site)
		}
		builder := result.NewBuilder()
		builder.SetHost(host)
		decisions, changes := builder.Build()
		feed.Publish(&result.Result{Decisions: decisions, LocalCluster: local, Ready: true}, changes)
	}
}

func TestWhatIsMispublishedIsNudgedInEveryClusterAndNotForEver(t *testing.T) {
	for _, mispublished := range [][]string{{"east"}, {"east", "west"}} {
		synctest.Test(t, func(t *testing.T) {
			feeds := map[string]*result.Feed{"east": result.NewFeed(), "west": result.NewFeed()}
			c := &twoClusters{feeds: feeds, annotations: map[string]string{"west": "a#7"}, mispublished: mispublished}
			c.show()
			for _, feed := range feeds {
				Nudges(t.Context(), feed, c, ttl)
			}
			time.Sleep(time.Hour)
			c.mu.Lock()
			defer c.mu.Unlock()
			assert.LessOrEqual(t, len(c.writes), 24)
			if len(mispublished) == 1 {
				assert.Equal(t, []string{"east a#8!", "west a#8", "east a#9!", "west a#9"}, c.writes[:4])
			}
		})
	}
}
