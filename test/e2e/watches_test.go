package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func longWatches(r *http.Request) bool {
	return lab.Watches(r) && r.URL.Query().Get("timeoutSeconds") != "1"
}

func TestLongWatches(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{NoOperators: true, Corefile: lab.Corefile{ActiveGroups: "within 15s"}})
	ns1, echo := e.One.Server, labtest.Host("echo")
	e.Must(errors.Join(e.One.PutAccepted(echo), e.Two.PutAccepted(echo)))
	e.UntilServed(echo.Name, e.Both...)

	proxy, err := e.Two.NewProxy(lab.HTTP2)
	e.Must(err)
	watchThrough(e, proxy)
	untilAllWatchesRun := func(e *env) {
		e.Until(func() error {
			if open := proxy.Running(longWatches); open != 6 {
				return fmt.Errorf("%d long watches are open", open)
			}
			return nil
		})
	}
	setPeer := func(e *env, healthy bool, want ...*lab.Cluster) {
		e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), healthy))
		untilServes(e, ns1, echo.Name, want...)
	}

	e.Run("Retry-After is obeyed, and the watches go on", func(e *env) {
		const retryAfter = 4 * time.Second
		untilAllWatchesRun(e)
		logged := len(ns1.Log())
		proxy.Answer(lab.AllRequests, lab.Throttling(retryAfter))
		began := time.Now()
		e.Until(func() error {
			arrivals := proxy.Arrivals(lab.AllRequests, began)
			if len(arrivals) == 0 || arrivals[len(arrivals)-1].Sub(arrivals[0]) < 2*retryAfter {
				return errors.New("fewer than two pauses have passed")
			}
			return nil
		})
		assert.LessOrEqual(e.T, len(proxy.Arrivals(lab.RequestsFor("livez"), began)), int(time.Since(began)/retryAfter)+1)
		setPeer(e, false, e.One)
		setPeer(e, true, e.Both...)
		assert.NotContains(e.T, ns1.Log()[logged:], "is out of sight")
		proxy.Restore()
	})

	e.Run("a hang is acted on while the watch on the verdicts is stalled", func(e *env) {
		untilAllWatchesRun(e)
		// New watches stall too, so only the server's own check can take the address out.
		proxy.Answer(lab.WatchesOf("leases"), lab.Stalling())
		proxy.StallRunning(lab.WatchesOf("leases"))
		e.Traffic(only(ns1), echo.Name)
		e.Two.App.Hang(echo.Name)
		timed(e, "hang to dropped, with `within 15s`", func() { untilServes(e, ns1, echo.Name, e.One) })
		e.Two.App.Recover(echo.Name)
		proxy.Restore()
		proxy.BreakRunning(lab.WatchesOf("leases"))
		untilServes(e, ns1, echo.Name, e.Both...)
	})

	e.Run("a change is found though its watch has stalled", func(e *env) {
		// The peer's name server would bring the news in its verdicts, long before the stall is found.
		e.Two.Server.Kill()
		untilAllWatchesRun(e)
		logged := len(ns1.Log())
		proxy.StallRunning(lab.WatchesOf("dnshealthcheckprobes"))
		timed(e, "probe write to dropped", func() { setPeer(e, false, e.One) })
		assert.Contains(e.T, ns1.Log()[logged:], e.Two.Name+" is not answering")
		setPeer(e, true, e.Both...)
	})
}
