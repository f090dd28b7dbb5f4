package kube

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A server has seven watches on its own cluster, and three more for each further entry in `namespaces`.
const usualWatches, watchesOf20Namespaces = 7, 64

func namespaces(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("team-", i))
	}
	return names
}

func TestAnIdleClientMakesFewRequests(t *testing.T) {
	// Each limit leaves room for renewing the server's Lease every 10 s.
	for watches, limit := range map[int]float64{usualWatches: 0.9, watchesOf20Namespaces: 2.9} {
		synctest.Test(t, func(t *testing.T) {
			api := newFakeAPI(t)
			s := api.subscribe(t, namespaces(watches)...)
			assert.Less(t, api.requestsPerSecond(10*checkInterval), limit)
			s.assertNeverFailed()
		})
	}
}

func TestRetryAfterIsObeyedAndLosesNoRunningWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t, namespaces(watchesOf20Namespaces)...)
		api.everything.Store(refuseWith(http.StatusTooManyRequests, "30"))
		time.Sleep(HeartbeatInterval)
		assert.Zero(t, api.requestsPerSecond(27*time.Second))
		_, err := s.client.Do(t.Context(), Request{Method: http.MethodPatch, Path: "/lease"})
		require.ErrorContains(t, err, "429")

		assert.LessOrEqual(t, api.requestsPerSecond(10*time.Minute), 1.0/25)
		assert.False(t, s.healthAfter(0).Failing())
		api.change()
		s.until(func(c *assert.CollectT) { assert.Contains(c, s.changes, 11) })

		api.everything.Store(nil)
		assert.Equal(t, Health{Synced: true}, s.healthAfter(33*time.Second))
		s.assertNeverFailed()
	})
}

func TestAPauseForEventsHoldsUpNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		var events atomic.Int64
		api.list.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost {
				api.serveList(w, r)
				return
			}
			events.Add(1)
			(*refuseWith(http.StatusTooManyRequests, "30"))(w, r)
		})))
		writeEvent := func(namespace string) error {
			_, err := s.client.Do(t.Context(), Request{Method: http.MethodPost, Path: "/api/v1/namespaces/" + namespace + "/events"})
			return err
		}
		require.ErrorContains(t, writeEvent("apps"), "429")

		refusedAt := time.Now()
		_, err := s.client.Do(t.Context(), Request{Method: http.MethodPatch, Path: "/apis/coordination.k8s.io/v1/namespaces/events/leases/ns1"})
		require.NoError(t, err)
		assert.Zero(t, time.Since(refusedAt))

		require.ErrorIs(t, writeEvent("others"), errPaused)
		assert.EqualValues(t, 1, events.Load())
		assert.Equal(t, Health{Synced: true}, s.healthAfter(time.Minute))
		require.ErrorContains(t, writeEvent("apps"), "429")
		assert.EqualValues(t, 2, events.Load(), "the pause has ended")
		s.assertNeverFailed()
	})
}

func TestASilentLinkIsNoticedDuringAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.everything.Store(refuseWith(http.StatusTooManyRequests, "30"))
		time.Sleep(2 * HeartbeatInterval)
		api.listener.silence()
		assert.True(t, s.healthAfter(2*time.Second).Failing())
	})
}

func TestAWatchThatCannotBeginForA429IsFailing(t *testing.T) {
	for retryAfter, mostPerSecond := range map[string]float64{"30": 0.05, "": 1, "soon": 1, "-5": 1} {
		synctest.Test(t, func(t *testing.T) {
			api := newFakeAPI(t)
			s := api.subscribe(t, namespaces(usualWatches)...)
			api.everything.Store(refuseWith(http.StatusTooManyRequests, retryAfter))
			before := api.requests.Load()
			api.ends.send()
			assert.Contains(t, s.healthAfter(time.Second).Reason, "429")
			assert.LessOrEqual(t, api.requests.Load()-before, int64(2), "the first refusal holds the other watches back")
			assert.LessOrEqual(t, api.requestsPerSecond(5*time.Minute), mostPerSecond)

			api.everything.Store(nil)
			s.untilWell()
		})
	}
}

func TestAListGoesOnFromThePageThatGotA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		var refuseOnce sync.Once
		api.list.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("continue") == "" {
				api.lists.Add(1)
				fmt.Fprint(w, `{"items":[],"metadata":{"resourceVersion":"10","continue":"more"}}`)
				return
			}
			refuseOnce.Do(func() { (*refuseWith(http.StatusTooManyRequests, "3"))(w, r) })
			fmt.Fprint(w, `{"items":[{"size":10}],"metadata":{"resourceVersion":"10"}}`)
		})))
		api.subscribe(t).untilChanges(10)
		assert.EqualValues(t, 1, api.lists.Load())
	})
}

func TestRetryAfterIsReadInBothFormsAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for header, want := range map[string]time.Duration{
			"30": 30 * time.Second, "86400": longestRetryAfter, "": 0, "1.5": 0,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat):  time.Minute,
			time.Now().Add(-time.Minute).UTC().Format(http.TimeFormat): 0,
		} {
			assert.Equal(t, want, parseRetryAfter(header), header)
		}
	})
}

func TestOnlyTheHeartbeatTriesAServerThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t, namespaces(watchesOf20Namespaces)...)
		api.everything.Store(refuseWith(http.StatusServiceUnavailable, ""))
		api.ends.send()
		const firstSeconds = 5
		assert.Less(t, api.requestsPerSecond(firstSeconds*time.Second)*firstSeconds, float64(watchesOf20Namespaces))
		assert.Less(t, api.requestsPerSecond(time.Minute), 1.0)

		api.everything.Store(nil)
		assert.Equal(t, Health{Synced: true}, s.healthAfter(HeartbeatInterval+shortWatchLength))
	})
}

func TestBackoffGrowsVariesAndStaysBelowItsLimit(t *testing.T) {
	for _, grace := range []time.Duration{time.Second, 5 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var limits backoffLimits
			limits.LimitBackoff(t.Context(), grace)
			var retries backoff
			assert.Less(t, retries.next(limits.longestBackoff()), shortestBackoff)

			time.Sleep(time.Minute)
			most := min(grace, longestBackoff)
			waits := map[time.Duration]bool{}
			for range 100 {
				wait := retries.next(limits.longestBackoff())
				assert.Less(t, wait, most)
				assert.GreaterOrEqual(t, wait, most/2)
				waits[wait] = true
			}
			assert.Greater(t, len(waits), 50)
		})
	}
}

func TestNewCredentialsDuringAPauseLoseNoRunningWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		credentials := api.credentials(t)
		s := api.subscribeWith(t, credentials)
		time.Sleep(time.Minute)
		api.everything.Store(refuseWith(http.StatusTooManyRequests, "30"))
		time.Sleep(HeartbeatInterval + time.Millisecond)

		config, err := os.ReadFile(credentials.File)
		require.NoError(t, err)
		write(t, credentials.File, strings.Replace(string(config), "s3cr3t", "renewed", 1))
		assert.False(t, s.healthAfter(5*time.Minute).Failing())

		// Only the old account stays over its limit.
		api.onWatch(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer s3cr3t" {
				(*refuseWith(http.StatusTooManyRequests, "30"))(w, r)
				return
			}
			api.serveWatch(w, r)
		})
		api.everything.Store(nil)
		assert.Equal(t, Health{Synced: true}, s.healthAfter(time.Minute))
		s.assertNeverFailed()
	})
}

func TestACacheThatIsFillingHoldsBackOnlyItsOwnWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		var refused atomic.Int64
		api.onWatch(func(w http.ResponseWriter, _ *http.Request) {
			refused.Add(1)
			w.Header().Set("Retry-After", "30")
			http.Error(w, `{"message":"storage is (re)initializing"}`, http.StatusTooManyRequests)
		})
		api.ends.send()
		assert.Contains(t, s.healthAfter(time.Second).Reason, "429")
		_, err := s.client.Do(t.Context(), Request{Method: http.MethodPatch, Path: "/lease"})
		require.NoError(t, err)

		time.Sleep(28 * time.Second)
		assert.EqualValues(t, 1, refused.Load())
		api.watch.Store(nil)
		assert.Equal(t, Health{Synced: true}, s.healthAfter(renewalSpread+time.Second+shortWatchLength))
	})
}

func TestAServerThatIsStoppingIsLeftForAnotherAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.list.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			api.list.Store(nil)
			w.Header().Set("Connection", "close")
			w.Header().Set("Retry-After", "5")
			http.Error(w, "The apiserver is shutting down, please try again later.", http.StatusTooManyRequests)
		})))
		api.ends.send()
		assert.Equal(t, Health{Synced: true}, s.healthAfter(renewalSpread+shortestBackoff+shortWatchLength))
	})
}
