package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	crossCheckingMetric = "coredns_activegroups_cross_checking"
	passedChecksMetric  = `coredns_activegroups_direct_checks_total{result="passed"}`
	failedChecksMetric  = `coredns_activegroups_direct_checks_total{result="failed"}`
)

// publishedVerdicts is the stored format, spelled out so that a change to it shows.
type publishedVerdicts struct {
	Version  int
	Findings []publishedFinding

	LifetimeSeconds float64
}

type publishedFinding struct{ Opinion, Failure string }

// verdictsIn returns what each Lease in a cluster holds.
func verdictsIn(e *env, c *lab.Cluster) (all []publishedVerdicts) {
	e.T.Helper()
	var list struct {
		Items []struct{ Metadata lab.Metadata }
	}
	e.Must(c.Call(http.MethodGet, "/apis/coordination.k8s.io/v1/namespaces/"+lab.ServerNamespace+"/leases", nil, &list))
	for _, lease := range list.Items {
		var verdicts publishedVerdicts
		e.Must(json.Unmarshal([]byte(lease.Metadata.Annotations["activegroups/verdicts"]), &verdicts))
		all = append(all, verdicts)
	}
	return all
}

// untilMetricGrows waits until a server's counter has grown by n.
func untilMetricGrows(e *env, s *lab.Server, metric string, n float64) {
	e.T.Helper()
	before, err := s.Metric(metric)
	e.Must(err)
	e.Must(e.Poll(e.T.Context(), 200*time.Millisecond, lab.Patience, func() error {
		now, err := s.Metric(metric)
		if err == nil && now < before+n {
			err = fmt.Errorf("%s: %s has grown by %v, not %v", s.Name, metric, now-before, n)
		}
		return err
	}))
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

func TestDirectChecksByDefault(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{})
	ns1, ns2, echo := e.One.Server, e.Two.Server, labtest.Host("echo")
	e.Healthy(echo)

	e.Run("a hung application leaves, and a restart does not bring it back", func(e *env) {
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
		e.UntilSettled(echo.Name, e.Both...)
	})

	e.Run("429 to the name servers alone moves nothing", func(e *env) {
		before, steady := transitionsOn(e), e.Traffic(e.Servers(), echo.Name)
		e.Two.App.Handle(echo.Name, byClient(http.StatusTooManyRequests, http.StatusOK))
		for _, s := range e.Servers() {
			untilMetricGrows(e, s, failedChecksMetric, 4)
		}
		e.Until(func() error {
			if got := verdictsIn(e, e.Two)[0].Findings; !slices.Contains(got, publishedFinding{"none", "returned 429"}) {
				return fmt.Errorf("the published findings are %s", got)
			}
			return nil
		})
		steady.StopUnmoved(e.Both...)
		assert.Equal(e.T, before, transitionsOn(e))
		e.Two.App.Recover(echo.Name)
	})

	e.Run("a server that is not run for a while moves nothing", func(e *env) {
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
	})

	e.Run("an address has a TTL of 1 while its probe counts failures", func(e *env) {
		patient := labtest.Host("patient")
		patient.FailureThreshold = 10000
		e.Healthy(patient)
		untilAddressTTL(e, patient.Name, e.Two, 9)

		e.Two.App.Handle(patient.Name, byClient(http.StatusOK, http.StatusServiceUnavailable))
		untilAddressTTL(e, patient.Name, e.Two, 1)
		untilAddressTTL(e, patient.Name, e.One, 9)
		e.Two.App.Recover(patient.Name)
		untilAddressTTL(e, patient.Name, e.Two, 9)
	})

	e.Run("without the roles for Leases, a server says so once and acts on its own checks", testWithoutLeaseRoles)

	e.Run("a failing application leaves though its operator is dead", func(e *env) {
		e.Two.Operator.Kill()
		e.Two.App.Fail(echo.Name)
		timed(e, "503 to dropped on both servers", func() { e.UntilServed(echo.Name, e.One) })
		assert.True(e.T, probeIs(e, e.Two, echo, true))
		e.Two.App.Recover(echo.Name)
		e.UntilServed(echo.Name, e.Both...)
	})
}

// testWithoutLeaseRoles is an upgrade that changes only the image.
func testWithoutLeaseRoles(e *env) {
	const warning = "This server publishes no verdicts"
	echo := labtest.Host("echo")
	const namespace = "/namespaces/" + lab.ServerNamespace
	for _, c := range e.Both {
		c.Server.Kill()
		for _, name := range []string{"activegroups-verdicts", "activegroups-read-verdicts"} {
			e.Must(c.Call(http.MethodDelete, "/apis/rbac.authorization.k8s.io/v1"+namespace+"/rolebindings/"+name, nil, nil))
		}
		_, err := c.Kubectl(e.T.Context(), "", "delete", "leases", "--all", "--namespace", lab.ServerNamespace)
		e.Must(err)
	}
	for _, s := range e.Servers() {
		e.Must(s.Start(e.T.Context()))
	}
	// The probe stays true, so only the servers' own checks can take the address out.
	e.Two.App.Handle(echo.Name, byClient(http.StatusServiceUnavailable, http.StatusOK))
	e.UntilServed(echo.Name, e.One)
	e.Two.App.Recover(echo.Name)
	e.UntilServed(echo.Name, e.Both...)
	for _, s := range e.Servers() {
		e.UntilMetric(s, crossCheckingMetric, 0)
		assert.Len(e.T, logLines(s, warning), 1)
	}

	for _, c := range e.Both {
		e.Must(c.ApplyRoles(e.T.Context()))
	}
	for _, s := range e.Servers() {
		e.UntilMetric(s, crossCheckingMetric, 1)
	}
}
