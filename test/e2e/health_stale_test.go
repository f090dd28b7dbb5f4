package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// In each of these, what an operator last wrote is no longer true.
func TestHealthWithStaleProbes(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{DefaultRise: true}})
	e.Run("with every default the worst case is 30 s", testDefaultObjective)

	e.Reconfigure(healthCorefile)
	e.Run("a dead gateway that comes back with 404 stays out", testGatewayBackWith404)
	e.Run("a slow standby stays while the primary is dead", testSlowStandby)
	// This comes last, because it leaves a cluster without its operator.
	e.Run("a dead cluster that comes back before its operator stays out", testClusterBackBeforeOperator)
}

func testDefaultObjective(e *env) {
	const objectiveSeconds, highestTTL = 30.0, uint32(9)
	// These are what a DNSPolicy's health check has if it states neither.
	h := lab.Host{Name: "defaults." + lab.Zone, Interval: "5m", FailureThreshold: 5}
	e.Healthy(h)

	worstCase := fmt.Sprintf("coredns_activegroups_worst_case_seconds{check=%q,host=%q}", "request", h.Name)
	e.UntilAll(func(s *lab.Server) error {
		seconds, err := s.Metric(worstCase)
		if err == nil && seconds > objectiveSeconds {
			err = fmt.Errorf("%s: the worst case is %v s", s.Name, seconds)
		}
		return err
	})
	var result struct {
		WorstCase struct {
			Unbounded string
			Seconds   float64
		}
	}
	// The lab has no parent zone, and without --parent the system's resolver would be asked for one.
	newShell(e).agJSON(anyExit, "check --parent "+e.One.Server.Address, &result)
	assert.Empty(e.T, result.WorstCase.Unbounded)
	assert.Positive(e.T, result.WorstCase.Seconds)
	assert.LessOrEqual(e.T, result.WorstCase.Seconds, objectiveSeconds)
	for _, s := range e.Servers() {
		answer := ask(e, s, h.Name, dns.TypeA).Answer
		require.NotEmpty(e.T, answer)
		for _, rr := range answer {
			assert.LessOrEqual(e.T, rr.Header().Ttl, highestTTL, rr.String())
		}
	}

	e.Two.App.Fail(h.Name)
	timed(e, "503 to dropped on both servers", func() { e.UntilServed(h.Name, e.One) })
	assert.True(e.T, probeIs(e, e.Two, h, true))
}

func testGatewayBackWith404(e *env) {
	h := probedOnce("routeless")
	e.Healthy(h)
	countPasses(e, e.Two, h).untilMore(2)
	e.Two.App.Stop()
	e.UntilServed(h.Name, e.One)

	traffic := e.Traffic(e.Servers(), h.Name)
	notFound := countChecks(e, e.Two, h, lab.Status(http.StatusNotFound))
	e.Must(e.Two.App.Start())
	notFound.untilMore(checksToSettle)
	assert.True(e.T, probeIs(e, e.Two, h, true))
	traffic.StopUnmoved(e.One)

	e.Two.App.Recover(h.Name)
	timed(e, "repair to answered on both servers", func() { e.UntilServed(h.Name, e.Both...) })
}

func testSlowStandby(e *env) {
	// The reply limit of `within 10s` is 2 s, so the standby fails its checks too.
	const delay = 2200 * time.Millisecond
	h := probedOnce("slow")
	e.Healthy(h)
	governHost(e, h, "priority", [][]string{{e.One.Name}, {e.Two.Name}})
	e.UntilSettled(h.Name, e.One)
	countPasses(e, e.One, h).untilMore(2)

	e.One.Operator.Kill()
	e.One.App.Stop()
	e.UntilServed(h.Name, e.Two)
	traffic := e.Traffic(e.Servers(), h.Name)
	countChecks(e, e.Two, h, lab.Delayed(delay)).untilMore(checksToSettle)
	traffic.StopUnmoved(e.Two)

	e.Two.App.Recover(h.Name)
	e.Must(e.One.App.Start())
	e.Must(e.One.StartOperator(e.T.Context()))
	e.UntilServed(h.Name, e.One)
}

func testClusterBackBeforeOperator(e *env) {
	ns1, ns2, h := e.One.Server, e.Two.Server, probedOnce("reborn")
	e.Healthy(h)
	countPasses(e, e.Two, h).untilMore(2)
	for _, part := range []*lab.Process{e.Two.Operator, ns2.Process, e.Two.API} {
		part.Kill()
	}
	e.Two.App.Stop()
	untilServes(e, ns1, h.Name, e.One)
	e.UntilSight(ns1, e.Two, false)

	// The API returns with a true probe from before the fault, and the gateway has no routes yet.
	survivor := e.Traffic(only(ns1), h.Name)
	notFound := countChecks(e, e.Two, h, lab.Status(http.StatusNotFound))
	e.Must(e.Two.StartAPI(e.T.Context()))
	e.UntilSight(ns1, e.Two, true)
	e.Must(e.Two.App.Start())
	e.Must(ns2.Start(e.T.Context()))
	returned := e.Traffic(only(ns2), h.Name)
	notFound.untilMore(checksToSettle)
	assert.True(e.T, probeIs(e, e.Two, h, true))
	survivor.StopUnmoved(e.One)
	returned.StopUnmoved(e.One)

	e.Two.App.Recover(h.Name)
	timed(e, "repair to answered on both servers", func() { e.UntilServed(h.Name, e.Both...) })
}
