package kube

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADeadServerIsNoticedAndSoIsItsReturn(t *testing.T) {
	silence := func(api *fakeAPI) { api.listener.silence() }
	for name, fault := range map[string]struct {
		protocol, reason string
		cause            func(*fakeAPI)
		noticedWithin    time.Duration
	}{
		"a silent link":               {"HTTP/2", "does not answer", silence, 2 * time.Second},
		"a silent link without pings": {"HTTP/1.1", "does not answer", silence, 3 * time.Second},
		"a proxy that answers only pings": {
			"HTTP/2", "does not answer", func(api *fakeAPI) { api.everything.Store(new(http.HandlerFunc(hang))) }, 3 * time.Second,
		},
		"a proxy with no server behind it": {
			"HTTP/2", "502", func(api *fakeAPI) { api.everything.Store(refuseWith(http.StatusBadGateway, "")) }, 2 * time.Second,
		},
		"an etcd that is silent": {
			"HTTP/2", "does not answer", func(api *fakeAPI) { api.livez.Store(new(http.HandlerFunc(hang))) }, 3 * time.Second,
		},
		"an etcd that is lost": {
			"HTTP/2", "liveness", func(api *fakeAPI) { api.livez.Store(refuseWith(http.StatusInternalServerError, "")) }, 2 * time.Second,
		},
		"a token that has expired": {
			"HTTP/2", "401", func(api *fakeAPI) { api.everything.Store(refuseWith(http.StatusUnauthorized, "")) }, 2 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The fault comes at each point between two heartbeats.
			for delay := time.Millisecond; delay < HeartbeatInterval; delay += HeartbeatInterval / 4 {
				synctest.Test(t, func(t *testing.T) {
					api := newFakeAPIOver(t, fault.protocol)
					s := api.subscribe(t)
					time.Sleep(delay)
					fault.cause(api)
					first := s.healthAfter(fault.noticedWithin)
					require.Contains(t, first.Reason, fault.reason)
					assert.Equal(t, first.FailingSince, s.healthAfter(time.Minute).FailingSince, "the failure goes on without a break")

					api.change()
					api.listener.mend()
					api.everything.Store(nil)
					api.livez.Store(nil)
					assert.Equal(t, Health{Synced: true}, s.healthAfter(8*time.Second))
					s.untilChanges(10, 11)
					assert.EqualValues(t, 1, api.lists.Load())
				})
			}
		})
	}
}

func TestLivezMayBeRefusedAndLeavesOutTheEventsEtcd(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		synctest.Test(t, func(t *testing.T) {
			api := newFakeAPI(t)
			api.livez.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.True(t, slices.Contains(r.URL.Query()["exclude"], "etcd-override-0"))
				w.WriteHeader(code)
			})))
			s := api.subscribe(t)
			assert.Less(t, api.requestsPerSecond(time.Minute), 1.0)
			s.assertNeverFailed()
		})
	}
}

func TestWritesTakeThePlaceOfLivez(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		client := newClient(t.Context(), api.credentials(t), api.listener.dial)
		const writes = 100
		for range writes {
			_, err := client.Do(t.Context(), Request{Method: http.MethodPatch, Path: "/lease"})
			require.NoError(t, err)
			time.Sleep(HeartbeatInterval - time.Millisecond)
		}
		assert.EqualValues(t, writes, api.requests.Load())
	})
}

func TestWatchesFollowLivezToANewConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		time.Sleep(5 * time.Second)
		api.livez.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			api.livez.Store(nil)
			// This is how kube-apiserver has a GOAWAY sent.
			w.Header().Set("Connection", "close")
		})))
		var longWatches atomic.Int64
		api.onWatch(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("timeoutSeconds") != "1" {
				longWatches.Add(1)
			}
			api.serveWatch(w, r)
		})
		for _, wait := range []time.Duration{3 * HeartbeatInterval, time.Minute} {
			s.healthAfter(wait)
			assert.EqualValues(t, 1, longWatches.Load())
		}
		s.assertNeverFailed()
		assert.EqualValues(t, 1, api.lists.Load())
	})
}
