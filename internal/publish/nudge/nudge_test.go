package nudge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// These tests run on synctest's fake clock, so sleeping takes no time and no luck.

const ttl = 10 * time.Second

// fakeCluster stores annotations, and shows each write to every replica.
type fakeCluster struct {
	mu       sync.Mutex
	replicas []*Nudger
	records  map[string]Record
	writes   []time.Time
	written  map[string]int
	err      error
}

func newFakeCluster(t *testing.T, replicas int) *fakeCluster {
	c := &fakeCluster{records: map[string]Record{}, written: map[string]int{}}
	for range replicas {
		c.replicas = append(c.replicas, New(t.Context(), Config{TTL: ttl, Annotate: c.annotate, Written: func(kube.Key, error) {}}))
	}
	return c
}

func (c *fakeCluster) annotate(_ context.Context, key kube.Key, value string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	c.writes = append(c.writes, time.Now())
	c.written[key.Name]++
	record := c.records[key.Name]
	changed := *record.Record
	changed.Nudge = value
	c.show(Record{&changed, record.Active})
	return nil
}

func (c *fakeCluster) set(name string, read, active []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.show(Record{&object.Record{Key: kube.Key{Name: name}, Group: "a", ZoneDomain: "echo.", ActiveGroups: read}, active})
}

func (c *fakeCluster) show(record Record) {
	c.records[record.Key.Name] = record
	for _, replica := range c.replicas {
		replica.Update(record.Key.Name, []Record{record})
	}
}

func (c *fakeCluster) after(d time.Duration) []time.Time {
	time.Sleep(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

var one, both = []string{"a"}, []string{"a", "b"}

func TestNudgesEndWhenTheOperatorHasRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(t, 1)
		c.set("echo", both, both)
		assert.Empty(t, c.after(time.Hour))

		c.set("echo", both, one)
		assert.Len(t, c.after(maxJitter), 1)
		assert.Contains(t, laggingHosts(c.replicas[0]), "echo")
		c.set("echo", one, one)
		assert.Len(t, c.after(time.Hour), 1)
		assert.Empty(t, laggingHosts(c.replicas[0]))
	})
}

func TestRetriesBackOffOutlastCachesAndEnd(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			c := newFakeCluster(t, replicas)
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
		c := newFakeCluster(t, 1)
		c.err = errors.New("connection refused")
		c.set("echo", both, one)
		assert.Empty(t, c.after(time.Hour))
		c.mu.Lock()
		c.err = nil
		c.mu.Unlock()
		assert.NotEmpty(t, c.after(maxWaitAfterFailure+maxJitter))
	})
}

func TestAMassFailoverKeepsToTheRateAndReachesEveryRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts = 10000
		c := newFakeCluster(t, 1)
		began := time.Now()
		for i := range hosts {
			c.set(strconv.Itoa(i), both, one)
		}
		writes := c.after(hosts/Rate*time.Second + time.Second)
		c.mu.Lock()
		defer c.mu.Unlock()
		assert.Len(t, c.written, hosts, "first nudges go before retries")
		for i, at := range writes {
			require.LessOrEqual(t, float64(i), Rate+at.Sub(began).Seconds()*Rate)
		}
	})
}

func TestTheBurstIsNoLargerAfterAQuietTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(t, 1)
		time.Sleep(time.Hour)
		for i := range 10 * Rate {
			c.set(strconv.Itoa(i), both, one)
		}
		writes := c.after(time.Second)
		assert.InDelta(t, 2*Rate, len(writes), workers)
		assert.LessOrEqual(t, len(writes), 2*Rate)
	})
}

func TestCancelledNudgesDoNotDelayOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(t, 1)
		for i := range 100 * Rate {
			c.set(strconv.Itoa(i), both, one)
			c.set(strconv.Itoa(i), one, one)
		}
		c.set("echo", both, one)
		assert.Len(t, c.after(maxJitter), 1)
	})
}

func laggingHosts(n *Nudger) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.lagging))
}
