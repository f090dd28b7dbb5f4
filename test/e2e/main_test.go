// Package e2e tests each of the binary's contacts with a real part once. Variations of the rules are
// scripts in test/sim. Times that tests log are measurements; no test passes or fails by one.
package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m, "bin/deploy-crds", "helm") }

type env = labtest.Env

// timed logs how long a step took.
func timed(e *env, what string, step func()) {
	e.T.Helper()
	began := time.Now()
	step()
	e.T.Logf("measured: %s: %s", what, time.Since(began).Round(10*time.Millisecond))
}

// logLines returns the lines of a server's log that hold text.
func logLines(s *lab.Server, text string) []string {
	return slices.DeleteFunc(strings.Split(s.Log(), "\n"), func(line string) bool { return !strings.Contains(line, text) })
}

func untilServes(e *env, s *lab.Server, host string, clusters ...*lab.Cluster) {
	e.T.Helper()
	e.Until(func() error { return s.Serves(host, clusters...) })
}

func only(s *lab.Server) []*lab.Server { return []*lab.Server{s} }

// assertNoSecret looks for the start of a JWT's claims, which all our tokens share.
func assertNoSecret(e *env, s *lab.Server) {
	metrics, err := lab.Get("http://" + s.MetricsAddress + "/metrics")
	e.Must(err)
	assert.NotContains(e.T, s.Log()+metrics, "eyJpc3Mi", "a token is in the log or the metrics")
}

// withReplicas returns a cluster's server and two more like it.
func withReplicas(e *env, c *lab.Cluster, tag string) []*lab.Server {
	replicas := only(c.Server)
	for _, number := range []string{"2", "3"} {
		s := c.NewServer(c.Server.Name+"-"+tag+number, c.Server.Corefile)
		e.Must(s.Start(e.T.Context()))
		e.T.Cleanup(s.Kill)
		replicas = append(replicas, s)
	}
	return replicas
}

// untilHeartbeats waits until the servers have asked the first cluster for n more heartbeats.
func untilHeartbeats(e *env, n float64) {
	e.T.Helper()
	count := func() float64 {
		asked, err := e.One.Requests(e.T.Context(), `subresource="/livez"`)
		e.Must(err)
		return asked
	}
	want := count() + n
	e.Must(e.Poll(e.T.Context(), 500*time.Millisecond, lab.Patience, func() error {
		if count() < want {
			return errors.New("too few heartbeats")
		}
		return nil
	}))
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

// probeIs reports whether a cluster's probe of a host has a verdict at this moment.
func probeIs(e *env, c *lab.Cluster, h lab.Host, healthy bool) bool {
	e.T.Helper()
	var probe struct{ Status struct{ Healthy *bool } }
	e.Must(c.Call(http.MethodGet, lab.ProbesPath+"/"+c.ProbeName(h), nil, &probe))
	return probe.Status.Healthy != nil && *probe.Status.Healthy == healthy
}

func ask(e *env, s *lab.Server, name string, qtype uint16) *dns.Msg {
	e.T.Helper()
	reply, err := s.Query(name, qtype)
	e.Must(err)
	return reply
}
