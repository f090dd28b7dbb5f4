// Package labtest adapts the lab to tests.
package labtest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

// Main builds what the lab needs, and runs a package's tests.
func Main(m *testing.M, targets ...string) {
	if err := lab.Make(append(targets, "lab-tools")...); err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the lab's tools:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// Env is a lab that fails a test.
type Env struct {
	*lab.Lab
	// One and Two are the first clusters, and Both is the two of them.
	One, Two *lab.Cluster
	Both     []*lab.Cluster

	T *testing.T
}

// Start starts a lab that ends with the test.
func Start(t *testing.T, options lab.Options) *Env {
	t.Helper()
	l, err := lab.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(l.Close)

	e := &Env{Lab: l, One: l.Clusters[0], T: t}
	if len(l.Clusters) > 1 {
		e.Two, e.Both = l.Clusters[1], l.Clusters[:2]
	}
	t.Cleanup(func() {
		if err := l.Crashed(); err != nil {
			t.Error(err)
		} else if t.Failed() {
			t.Log(l.Logs("ns"))
		}
	})
	return e
}

// Run runs a subtest in the same lab. Later ones are skipped after a failure,
// because it leaves the lab in an unknown state.
func (e *Env) Run(name string, test func(e *Env)) {
	passed := e.T.Run(name, func(t *testing.T) {
		sub := *e
		sub.T = t
		test(&sub)
	})
	if !passed {
		e.T.FailNow()
	}
}

// Must fails the test on an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	require.NoError(e.T, err)
}

// Until waits for a condition.
func (e *Env) Until(condition func() error) {
	e.T.Helper()
	e.Must(e.Await(e.T.Context(), condition))
}

// UntilAll waits for a condition on every server.
func (e *Env) UntilAll(condition func(*lab.Server) error) {
	e.T.Helper()
	e.Until(e.OnAll(condition))
}

// UntilServed waits until every server answers a host with just these clusters.
func (e *Env) UntilServed(host string, clusters ...*lab.Cluster) {
	e.T.Helper()
	e.UntilAll(func(s *lab.Server) error { return s.Serves(host, clusters...) })
}

// UntilSettled also waits for the operators to catch up.
func (e *Env) UntilSettled(host string, clusters ...*lab.Cluster) {
	e.T.Helper()
	e.UntilServed(host, clusters...)
	e.Until(func() error { return e.Settled(host, clusters...) })
}

// Healthy publishes a host from every cluster, and waits until all is settled.
func (e *Env) Healthy(h lab.Host) {
	e.T.Helper()
	e.Must(e.Publish(h))
	e.UntilSettled(h.Name, e.Clusters...)
	// A new host is served before any verdict, as the set is never empty.
	for _, c := range e.Clusters {
		if !h.Unchecked && !strings.HasPrefix(h.Name, "*") {
			e.UntilVerdict(c, h, true)
		}
	}
	e.UntilSettled(h.Name, e.Clusters...)
}

// HealthyExample applies the shipped example in every cluster, and waits until all is settled. It needs Options.Policies.
func (e *Env) HealthyExample() {
	e.T.Helper()
	e.Must(e.PublishExample(e.T.Context()))
	for _, c := range e.Clusters {
		e.UntilVerdict(c, lab.Example, true)
	}
	e.UntilSettled(lab.ExampleHost, e.Clusters...)
}

// UntilVerdict waits for a cluster's probe of a host.
func (e *Env) UntilVerdict(c *lab.Cluster, h lab.Host, healthy bool) {
	e.T.Helper()
	e.Until(func() error {
		var probe struct{ Status struct{ Healthy *bool } }
		if err := c.Call("GET", lab.ProbesPath+"/"+c.ProbeName(h), nil, &probe); err != nil {
			return err
		}
		if probe.Status.Healthy == nil || *probe.Status.Healthy != healthy {
			return fmt.Errorf("%s: the probe of %s is not %t", c.Name, h.Name, healthy)
		}
		return nil
	})
}

// UntilMetric waits until the series that start with prefix add up to want.
func (e *Env) UntilMetric(s *lab.Server, prefix string, want float64) {
	e.T.Helper()
	e.Until(func() error {
		got, err := s.Metric(prefix)
		if err == nil && got != want {
			err = fmt.Errorf("%s: %s is %v, not %v", s.Name, prefix, got, want)
		}
		return err
	})
}

// UntilSight waits until a server has a cluster in sight, or has lost it.
func (e *Env) UntilSight(s *lab.Server, c *lab.Cluster, inSight bool) {
	e.T.Helper()
	want := 0.0
	if inSight {
		want = 1
	}
	e.UntilMetric(s, fmt.Sprintf("coredns_activegroups_cluster_in_sight{cluster=%q}", c.Name), want)
}

// UntilLogged waits until a server has logged text.
func (e *Env) UntilLogged(s *lab.Server, text string) {
	e.T.Helper()
	e.Until(func() error {
		if !strings.Contains(s.Log(), text) {
			return fmt.Errorf("%s has not logged %q", s.Name, text)
		}
		return nil
	})
}

// Reconfigure reloads every server with another Corefile.
func (e *Env) Reconfigure(corefile lab.Corefile) {
	e.T.Helper()
	for _, s := range e.Servers() {
		s.Corefile = corefile
		e.Must(s.Reload(e.T.Context()))
	}
}

// Host returns a host in the lab's zone.
func Host(label string) lab.Host { return lab.Host{Name: label + "." + lab.Zone} }
