package e2e

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const notLive = " is not answering, and its last state stands: the API server fails its own liveness check"

func TestPeersOutOfSight(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{
		Links:       true,
		EventsLink:  true,
		APIFlags:    []string{"--etcd-healthcheck-timeout=9s"},
		Hosts:       gatewayNames,
		NoOperators: true,
		Corefile:    lab.Corefile{Status: true},
	})
	ns1, ns2 := e.One.Server, e.Two.Server

	e.Run("a direct check gives the operator's verdict", testOneVerdict)

	// Each of these faults takes an API server 9 s to admit, so the two clusters have theirs at once.
	logged := len(ns1.Log())
	e.One.Storage.Set(lab.Silent)
	e.Two.EventsStorage.Set(lab.Silent)

	e.Run("a silent etcd is noticed, though /livez takes 9 s", func(e *env) {
		timed(e, "silent etcd to out of sight", func() { e.UntilSight(ns2, e.One, false) })
		assert.Contains(e.T, ns2.Log(), e.One.Name+notLive)
	})

	e.Run("the loss of only the events etcd is no loss of sight", func(e *env) {
		err := e.Two.Call(http.MethodGet, "/livez", nil, nil)
		require.ErrorContains(e.T, err, "[+]etcd ok\n[-]etcd-override-0 failed")
		// Besides ours, two for each server, which are further apart than grace.
		untilLivezHasFailed(e, e.Two, 5)
		assert.NotContains(e.T, ns1.Log()[logged:], e.Two.Name+" is out of sight")
		assert.NotContains(e.T, ns1.Log()[logged:], e.Two.Name+notLive)
		e.UntilSight(ns1, e.Two, true)
	})

	e.Run("the loss of both is noticed, though /livez waits for each in turn", func(e *env) {
		e.Two.Storage.Set(lab.Silent)
		timed(e, "both silent to out of sight", func() { e.UntilSight(ns1, e.Two, false) })
		assert.Contains(e.T, ns1.Log()[logged:], e.Two.Name+notLive)
	})
}

func untilLivezHasFailed(e *env, c *lab.Cluster, times float64) {
	e.T.Helper()
	e.Must(e.Poll(e.T.Context(), time.Second, lab.Patience, func() error {
		failed, err := c.Requests(e.T.Context(), `subresource="/livez"`, `code="500"`)
		if err == nil && failed < times {
			err = errors.New("too few requests for /livez have failed")
		}
		return err
	}))
}
