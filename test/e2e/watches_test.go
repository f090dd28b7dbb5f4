package e2e

import (
	"fmt"
	"net/http"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// testStalledWatch needs a real API server, because the stall is found by what its bookmarks and versions say.
// The peer must have no name server, whose verdicts would bring the news first.
func testStalledWatch(e *env) {
	ns1, echo := e.One.Server, labtest.Host("echo")
	proxy, err := e.Two.NewProxy(lab.HTTP2)
	e.Must(err)
	token, err := e.Two.Token(lab.PeerAccount, lab.LongLived)
	e.Must(err)
	e.Must(e.One.SetCredentials(e.Two, e.Two.KubeconfigFor(proxy.Address, token)))
	e.Until(func() error {
		if open := proxy.Running(longWatches); open != 6 {
			return fmt.Errorf("%d long watches are open", open)
		}
		return nil
	})

	logged := len(ns1.Log())
	proxy.StallRunning(lab.WatchesOf("dnshealthcheckprobes"))
	e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), false))
	timed(e, "probe write to dropped", func() { untilServes(e, ns1, echo.Name, e.One) })
	assert.Contains(e.T, ns1.Log()[logged:], e.Two.Name+" is not answering")
	e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), true))
	untilServes(e, ns1, echo.Name, e.Both...)
}

func longWatches(r *http.Request) bool {
	return lab.Watches(r) && r.URL.Query().Get("timeoutSeconds") != "1"
}
