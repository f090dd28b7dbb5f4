package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	passedChecksMetric = `coredns_activegroups_direct_checks_total{result="passed"}`
	failedChecksMetric = `coredns_activegroups_direct_checks_total{result="failed"}`
)

func TestDirectChecks(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Routes: true, APIFlags: auditPeers(t)})
	e.Healthy(labtest.Host("echo"))

	// This comes first, because it counts the checks and transitions of all hosts.
	e.Run("a server that is not run for a while moves nothing", testStoppedServer)
	e.Run("an address has a TTL of 1 while its probe counts failures", testCountingProbe)
	e.Run("with every default the worst case is 30 s", testDefaultObjective)

	e.Reconfigure(lab.Corefile{ActiveGroups: "within 10s", DefaultRise: true})
	e.Run("a hung application leaves, and a restart does not bring it back", testHang)
	e.Run("a gateway that works only from inside its cluster leaves once", testDeadLoadBalancer)
	e.Run("an address that its own cluster never reached stays", testNoHairpin)
	e.Run("a hang fails over by a policy's within", testPolicyObjective)
	e.Run("each server has published one Lease, and has only read from its peer", testPublishedVerdicts)
}

func testStoppedServer(e *env) {
	ns1, ns2, echo := e.One.Server, e.Two.Server, labtest.Host("echo")
	// Slow replies leave requests in flight when the server stops.
	for _, c := range e.Both {
		c.App.Slow(echo.Name, time.Second)
		defer c.App.Recover(echo.Name)
	}
	untilMetricGrows(e, ns2, passedChecksMetric, 3)
	before, steady := transitionsOn(e), e.Traffic(only(ns1), echo.Name)

	e.Must(ns2.Signal(syscall.SIGSTOP))
	time.Sleep(11 * time.Second) // the fault itself: longer than grace, and than the reply limit
	e.Must(ns2.Signal(syscall.SIGCONT))

	woken := e.Traffic(only(ns2), echo.Name)
	untilMetricGrows(e, ns2, passedChecksMetric, 9)
	e.UntilSight(ns2, e.One, true)
	woken.StopUnmoved(e.Both...)
	steady.StopUnmoved(e.Both...)
	assert.Equal(e.T, before, transitionsOn(e))
}

func testCountingProbe(e *env) {
	patient := labtest.Host("patient")
	patient.FailureThreshold = 10000
	e.Healthy(patient)
	untilAddressTTL(e, patient.Name, e.Two, 9)

	e.Two.App.Handle(patient.Name, byClient(http.StatusOK, http.StatusServiceUnavailable))
	untilAddressTTL(e, patient.Name, e.Two, 1)
	untilAddressTTL(e, patient.Name, e.One, 9)
	e.Two.App.Recover(patient.Name)
	untilAddressTTL(e, patient.Name, e.Two, 9)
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
	e.Two.App.Recover(h.Name)
}

func testHang(e *env) {
	ns1, ns2, echo := e.One.Server, e.Two.Server, labtest.Host("echo")
	e.Two.App.Hang(echo.Name)
	timed(e, "hang to dropped on both servers", func() { e.UntilServed(echo.Name, e.One) })
	assert.True(e.T, probeIs(e, e.Two, echo, true))

	traffic := e.Traffic(e.Servers(), echo.Name)
	traffic.Restart(ns2)
	traffic.Restart(ns1)
	// It takes three failures for a server to have a verdict of its own again.
	untilMetricGrows(e, ns2, failedChecksMetric, 3)
	traffic.StopUnmoved(e.One)

	e.Two.App.Recover(echo.Name)
	e.UntilServed(echo.Name, e.Both...)
}

func testPolicyObjective(e *env) {
	hung := labtest.Host("hung")
	governHost(e, hung, "within", "5s")
	e.Healthy(hung)
	for _, s := range e.Servers() {
		e.UntilMetric(s, fmt.Sprintf("coredns_activegroups_worst_case_seconds{check=%q,host=%q}", "request", hung.Name), 5)
		e.UntilMetric(s, "coredns_activegroups_objective_missed_hosts", 0)
	}
	e.Until(func() error {
		if published := verdictsIn(e, e.Two); len(published) != 1 || published[0].LifetimeSeconds != 2.5 {
			return fmt.Errorf("the Leases hold %+v", published)
		}
		return nil
	})

	e.Two.App.Hang(hung.Name)
	timed(e, "hang to dropped on both servers", func() { e.UntilServed(hung.Name, e.One) })
	assert.True(e.T, probeIs(e, e.Two, hung, true))
}

// transitionsOn counts the changes of active sets on each server, even those too short for a query to see.
func transitionsOn(e *env) (counts []float64) {
	e.T.Helper()
	for _, s := range e.Servers() {
		page, err := lab.Get("http://" + s.MetricsAddress + "/metrics")
		e.Must(err)
		count, _ := lab.SumSeries(page, "coredns_activegroups_transitions_total{") // a counter that is missing is zero
		counts = append(counts, count)
	}
	return counts
}

// untilAddressTTL waits until every server gives a cluster's gateway with a TTL.
func untilAddressTTL(e *env, host string, c *lab.Cluster, want uint32) {
	e.T.Helper()
	e.UntilAll(func(s *lab.Server) error {
		for _, rr := range ask(e, s, host, dns.TypeA).Answer {
			a, isAddress := rr.(*dns.A)
			if !isAddress || a.A.String() != c.Gateway {
				continue
			}
			if a.Hdr.Ttl != want {
				return fmt.Errorf("%s gives %s, not a TTL of %d", s.Name, a, want)
			}
			return nil
		}
		return fmt.Errorf("%s has not picked %s", s.Name, c.Gateway)
	})
}

// byClient answers name servers with one status, and the operator with another.
func byClient(toServers, toOperator int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() == check.UserAgent {
			w.WriteHeader(toServers)
		} else {
			w.WriteHeader(toOperator)
		}
	}
}
