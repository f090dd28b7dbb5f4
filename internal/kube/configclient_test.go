package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func newTestConfigClient(t *testing.T, handler http.HandlerFunc) *ConfigClient {
	listener := newPipeListener()
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	client, err := NewConfigClient(&rest.Config{Host: server.URL, Dial: listener.dial, Timeout: 5 * time.Second})
	require.NoError(t, err)
	return client
}

func TestListReadsEveryPage(t *testing.T) {
	client := newTestConfigClient(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/apis/test/v1/namespaces/apps/things", r.URL.Path)
		if r.FormValue("continue") == "" {
			fmt.Fprint(w, `{"items":[{"size":1}],"metadata":{"resourceVersion":"1","continue":"next"}}`)
			return
		}
		fmt.Fprint(w, `{"items":[{"size":2}],"metadata":{"resourceVersion":"1"}}`)
	})
	var got []string
	require.NoError(t, things.List(t.Context(), client, "apps", func(object *thing, data []byte) error {
		got = append(got, fmt.Sprintf("%d %s", object.size, data))
		return nil
	}))
	assert.Equal(t, []string{`1 {"size":1}`, `2 {"size":2}`}, got)
}

func TestListErrorsNameTheCause(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"is the CRD of things installed?": http.NotFound,
		"the reply is not a list":         func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"127.0.0.1:443 does not answer":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		synctest.Test(t, func(t *testing.T) {
			assert.ErrorContains(t, things.List(t.Context(), newTestConfigClient(t, handler), "", nil), want)
		})
	}
}

func TestAThrottledRequestIsRepeatedUntilTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusals atomic.Int64
		client := newTestConfigClient(t, func(w http.ResponseWriter, _ *http.Request) {
			if refusals.Add(-1) >= 0 {
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		refusals.Store(2)
		require.NoError(t, Ping(t.Context(), client))
		refusals.Store(6)
		assert.ErrorContains(t, Ping(t.Context(), client), "429 Too Many Requests")
	})
}
