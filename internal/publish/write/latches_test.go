package write

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const (
	db        = "db.example.com."
	namespace = "servers"
)

var dbPath = object.Latches.Path(kube.Key{Namespace: namespace, Name: object.LatchName(db)})

// latchCluster is replicas that all make the same decisions, and the API that they write to.
type latchCluster struct {
	*objecttest.Objects
	t       *testing.T
	feed    *result.Feed
	builder *result.Builder
}

func newLatchCluster(t *testing.T, replicas int) *latchCluster {
	c := &latchCluster{Objects: &objecttest.Objects{}, t: t, feed: result.NewFeed(), builder: result.NewBuilder()}
	for range replicas {
		Latches(t.Context(), c.feed, c, namespace)
	}
	return c
}

func latchNumber(counter int64) *object.LatchSpec {
	return &object.LatchSpec{Counter: counter, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Why: "a: failed"}
}

// decide publishes a scope's latch. watched is the one that the watch shows, or nil.
func (c *latchCluster) decide(name string, latch, watched *object.LatchSpec) {
	scope := &result.Scope{Name: name, Decision: &decide.Decision{Latch: latch}}
	if watched != nil {
		scope.LocalLatch = &object.Latch{Scope: name, Spec: *watched}
	}
	var before *decide.Decision
	if old := c.feed.Latest().Scope(name); old != nil {
		before = old.Decision
	}
	c.builder.SetScope(scope, before, time.Now())
	decisions, changes := c.builder.Build()
	c.feed.Publish(&result.Result{Decisions: decisions, Ready: true}, changes)
}

func (c *latchCluster) put(change func(*v1alpha1.FailoverLatch), counter int64) {
	obj := object.LatchObject(namespace, db, latchNumber(counter))
	change(obj)
	body, err := json.Marshal(obj)
	require.NoError(c.t, err)
	require.NoError(c.t, c.Set(dbPath, body))
}

func asItIs(*v1alpha1.FailoverLatch) {}

func (c *latchCluster) stored() (object v1alpha1.FailoverLatch) {
	body, err := c.Get(dbPath)
	require.NoError(c.t, err)
	require.NoError(c.t, json.Unmarshal(body, &object))
	return object
}

func TestReplicasWriteALatchOnceAndThenRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newLatchCluster(t, 3)
		for counter := range int64(2) {
			c.decide(db, latchNumber(counter+1), nil)
			pass(latchJitter)
			assert.Equal(t, counter+1, c.stored().Spec.Counter)
		}
		c.decide(db, latchNumber(2), latchNumber(2))
		requests, writes := c.Counts()
		assert.Equal(t, 2, writes)

		pass(time.Hour)
		later, _ := c.Counts()
		assert.Equal(t, requests, later)
	})
}

func TestOnlyALatchThatIsBeatenOrUnreadableIsReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		counter, want int64
		change        func(*v1alpha1.FailoverLatch)
	}{
		"an older one":   {4, 5, asItIs},
		"a newer one":    {6, 6, asItIs},
		"a newer format": {1, 1, func(l *v1alpha1.FailoverLatch) { l.Spec.Version++ }},
		"a refused one":  {9, 5, func(l *v1alpha1.FailoverLatch) { l.Spec.Serving = []string{"a b"} }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newLatchCluster(t, 1)
				c.put(func(l *v1alpha1.FailoverLatch) {
					l.Labels = map[string]string{"backup": "daily"}
					test.change(l)
				}, test.counter)
				c.decide(db, latchNumber(5), nil)
				pass(time.Minute)
				assert.Equal(t, test.want, c.stored().Spec.Counter)
				assert.Equal(t, "daily", c.stored().Labels["backup"])
			})
		})
	}
}

func TestAWriteBetweenReadingAndWritingIsComparedAgain(t *testing.T) {
	for other, want := range map[int64]int64{4: 5, 6: 6} {
		synctest.Test(t, func(t *testing.T) {
			c := newLatchCluster(t, 1)
			c.put(asItIs, 1)
			interfere := sync.OnceFunc(func() { c.put(asItIs, other) })
			c.BeforeWrite = func(kube.Request) error {
				interfere()
				return nil
			}
			c.decide(db, latchNumber(5), latchNumber(1))
			pass(time.Second)
			assert.Equal(t, want, c.stored().Spec.Counter)
		})
	}
}

func TestAFailedWriteIsRetriedAndLoggedOnce(t *testing.T) {
	for warning, failure := range map[string]error{
		"May not store": &kube.StatusError{Code: http.StatusForbidden},
		"Cannot store":  errors.New("connection refused"),
	} {
		synctest.Test(t, func(t *testing.T) {
			logged := logtest.Capture(t)
			c := newLatchCluster(t, 1)
			var repaired atomic.Bool
			c.BeforeWrite = func(kube.Request) error {
				if repaired.Load() {
					return nil
				}
				return failure
			}
			c.decide(db, latchNumber(1), nil)
			pass(10 * time.Minute)
			c.decide(db, latchNumber(2), nil)
			repaired.Store(true)
			pass(retryAfterRefusal + time.Second)
			assert.EqualValues(t, 2, c.stored().Spec.Counter)
			assert.Equal(t, 1, strings.Count(logged.String(), warning))
		})
	}
}

func TestManyLatchesKeepToTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scopes = 10 * latchRate
		c := newLatchCluster(t, 1)
		for i := range scopes {
			c.decide(fmt.Sprintf("h%d.example.com.", i), latchNumber(1), nil)
		}
		pass(4 * time.Second)
		_, writes := c.Counts()
		assert.InDelta(t, 5*latchRate, writes, latchRate/4)

		pass(6 * time.Second)
		_, writes = c.Counts()
		assert.Equal(t, scopes, writes)
	})
}

func TestAServerThatWritesNothingWarnsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := logtest.Capture(t)
		c := newLatchCluster(t, 0)
		c.feed.Follow(t.Context(), WarnOfUnstoredLatches())
		c.decide(db, nil, nil)
		synctest.Wait()
		assert.Empty(t, logged.String())
		for counter := range int64(3) {
			c.decide(db, latchNumber(counter+1), nil)
			synctest.Wait()
		}
		assert.Equal(t, 1, strings.Count(logged.String(), "stores no latch"))
	})
}
