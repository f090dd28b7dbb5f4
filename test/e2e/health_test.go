package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// The tests of the health rule share what is in this file. Each of their subtests has hosts of its own, and can run alone.

// healthCorefile has a check about every 1.55 s, and the product's own run of passes before a site returns.
var healthCorefile = lab.Corefile{ActiveGroups: "within 10s", DefaultRise: true}

// checksToSettle is more than a failure and a return take together, so a wrong move has shown by then.
const checksToSettle = 8

// probedOnce returns a host whose probes pass once and then stay true, whatever happens.
func probedOnce(label string) lab.Host {
	h := labtest.Host(label)
	h.Interval = "1h"
	return h
}

// homeChecks counts the checks of a host by its own cluster's first name server. They are the
// clock of a test that waits for nothing to happen: on a slow machine they slow down too.
type homeChecks struct {
	env   *env
	count atomic.Int64
}

// countChecks has a handler answer a host in a cluster, until the host is given another behaviour.
func countChecks(e *env, c *lab.Cluster, h lab.Host, handler http.Handler) *homeChecks {
	checks := &homeChecks{env: e}
	c.App.Handle(h.Name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e.Sender(r) == c.Server {
			checks.count.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	return checks
}

// countPasses makes a host pass in a cluster, and counts its checks.
func countPasses(e *env, c *lab.Cluster, h lab.Host) *homeChecks {
	return countChecks(e, c, h, lab.Status(http.StatusOK))
}

func (c *homeChecks) untilMore(n int64) {
	c.env.T.Helper()
	before := c.count.Load()
	c.env.Until(func() error {
		if made := c.count.Load() - before; made < n {
			return fmt.Errorf("the host has had %d more checks, not %d", made, n)
		}
		return nil
	})
}

// moves follows one host on each server apart, because only then do the answers have an order.
type moves struct {
	env     *env
	host    string
	traffic map[*lab.Server]*labtest.Traffic
}

func followMoves(e *env, servers []*lab.Server, h lab.Host) moves {
	m := moves{e, h.Name, map[*lab.Server]*labtest.Traffic{}}
	for _, s := range servers {
		m.traffic[s] = e.Traffic(only(s), h.Name)
	}
	return m
}

// assertWere ends the traffic, and asserts that every server went through just these active sets.
func (m moves) assertWere(sets ...[]*lab.Cluster) {
	m.env.T.Helper()
	var want []string
	for _, set := range sets {
		want = append(want, lab.GroupsText(set...))
	}
	for s, traffic := range m.traffic {
		assert.Equal(m.env.T, want, traffic.Stop().Texts, "%s on %s", m.host, s.Name)
	}
}

func alone(c *lab.Cluster) []*lab.Cluster { return []*lab.Cluster{c} }
