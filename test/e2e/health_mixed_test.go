package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// In each of these, some checks of a site pass while others fail.
func TestHealthWithMixedEvidence(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Primaries: 3, Routes: true, Corefile: healthCorefile})

	e.Run("a gateway that works only from inside its cluster leaves", testDeadLoadBalancer)
	e.Run("a path that only one of two other clusters loses is reported, and moves nothing", testOnePathCut)
	e.Run("a site that fails some requests leaves once", testPartialFailure)
	e.Run("an address that its own cluster never reached stays", testNoHairpin)
	e.Run("an address that its own cluster no longer reaches stays", testHairpinLost)
}

func testDeadLoadBalancer(e *env) {
	h := labtest.Host("balanced")
	e.Healthy(h)
	// A cluster that has never connected may be behind a firewall, so its failures prove nothing.
	for _, outside := range e.Two.Others() {
		untilMoreConnects(e, outside, e.Two.Gateway, lab.Connects{Routed: 4})
	}

	seen := followMoves(e, e.Servers(), h)
	inside := countPasses(e, e.Two, h)
	e.Two.StopLoadBalancer()
	timed(e, "dead load balancer to dropped on every server", func() {
		for _, outside := range e.Two.Others() {
			untilMoreConnects(e, outside, e.Two.Gateway, lab.Connects{Unrouted: 1})
		}
		e.UntilServed(h.Name, e.Two.Others()...)
	})
	inside.untilMore(checksToSettle)
	assert.True(e.T, probeIs(e, e.Two, h, true))
	e.Must(e.OnAll(func(s *lab.Server) error { return s.Serves(h.Name, e.Two.Others()...) })())

	e.Two.StartLoadBalancer()
	timed(e, "repair to answered on every server", func() { e.UntilServed(h.Name, e.Clusters...) })
	seen.assertWere(e.Clusters, e.Two.Others(), e.Clusters)
}

func testOnePathCut(e *env) {
	const onlyFromOutside = `coredns_activegroups_problems{kind="only-from-outside"}`
	h := labtest.Host("path")
	e.Healthy(h)
	untilMoreConnects(e, e.Two, e.One.Gateway, lab.Connects{Routed: 2})

	traffic := e.Traffic(e.Servers(), h.Name)
	e.Two.Routes.Lose(e.One.Gateway)
	e.UntilMetric(e.Two.Server, onlyFromOutside, 1)
	e.UntilLogged(e.Two.Server, "the cluster's own name servers find no failure")
	e.Two.Routes.Restore(e.One.Gateway)
	e.UntilMetric(e.Two.Server, onlyFromOutside, 0)
	traffic.StopUnmoved(e.Clusters...)
}

func testPartialFailure(e *env) {
	const faultLasts = 30 * time.Second
	// Failures by chance would now and then leave a run of passes, after which a site is right to return.
	patterns := map[lab.Host]string{referenceHost("half"): "xx..x.x.", referenceHost("most"): "xxxx."}
	for h := range patterns {
		e.Must(e.Publish(h))
	}
	var seen []moves
	for h := range patterns {
		e.Healthy(h)
		seen = append(seen, followMoves(e, e.Servers(), h))
	}
	before := transitionsOn(e)

	for h, pattern := range patterns {
		e.Two.App.Handle(h.Name, failingAt(e, pattern))
	}
	timed(e, "partial failures to dropped on every server", func() {
		for h := range patterns {
			e.UntilServed(h.Name, e.Two.Others()...)
		}
	})
	time.Sleep(faultLasts)
	for i, count := range transitionsOn(e) {
		assert.InDelta(e.T, len(patterns), count-before[i], 0, "one transition for each host on %s", e.Servers()[i].Name)
	}

	e.Two.App.Recover(lab.AllHosts)
	timed(e, "repair to answered on every server", func() {
		for h := range patterns {
			e.UntilServed(h.Name, e.Clusters...)
		}
	})
	for _, ofHost := range seen {
		ofHost.assertWere(e.Clusters, e.Two.Others(), e.Clusters)
	}
}

// failingAt answers 503 at each x of a pattern that repeats. Each name server, and the
// operator, has its own place in the pattern, so that all see the same share of failures.
func failingAt(e *env, pattern string) http.HandlerFunc {
	var mu sync.Mutex
	requests := map[*lab.Server]int{}
	return func(w http.ResponseWriter, r *http.Request) {
		sender := e.Sender(r)
		mu.Lock()
		defer mu.Unlock()
		if pattern[requests[sender]%len(pattern)] == 'x' {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		requests[sender]++
	}
}

// hairpinFaultLasts is half as long again as the objective, within which a wrong move would come.
const hairpinFaultLasts = 15 * time.Second

func testNoHairpin(e *env) {
	h := labtest.Host("nat")
	behindNAT := h
	behindNAT.Address = e.Two.SpareGateway
	e.Two.Routes.Lose(behindNAT.Address)
	e.Must(e.Two.Put(e.Two.Source(behindNAT)))
	for _, c := range e.Two.Others() {
		e.Must(c.Put(c.Source(h)))
	}
	e.UntilVerdict(e.Two, behindNAT, false)

	all := []string{e.One.Gateway, behindNAT.Address, e.Clusters[2].Gateway}
	isAnswered := func(s *lab.Server) error { return s.HasAddresses(h.Name, all...) }
	e.UntilAll(isAnswered)
	traffic := e.Traffic(e.Servers(), h.Name)
	time.Sleep(hairpinFaultLasts)
	e.Must(e.OnAll(isAnswered)())
	assert.Equal(e.T, labtest.Seen{Texts: []string{lab.GroupsText(e.Clusters...)}, Addresses: all}, traffic.Stop())
}

func testHairpinLost(e *env) {
	// Its probe is quick, and turns false before any check has a verdict.
	h := labtest.Host("hairpin")
	e.Healthy(h)
	for _, c := range e.Clusters {
		untilMoreConnects(e, c, e.Two.Gateway, lab.Connects{Routed: 4})
	}

	traffic := e.Traffic(e.Servers(), h.Name)
	e.Two.Routes.Lose(e.Two.Gateway)
	defer e.Two.Routes.Restore(e.Two.Gateway)
	e.UntilVerdict(e.Two, h, false)
	time.Sleep(hairpinFaultLasts)
	e.Must(e.OnAll(func(s *lab.Server) error { return s.Serves(h.Name, e.Clusters...) })())
	traffic.StopUnmoved(e.Clusters...)
}

// untilMoreConnects waits until a cluster has made some more attempts to connect to an address.
func untilMoreConnects(e *env, from *lab.Cluster, ip string, more lab.Connects) {
	e.T.Helper()
	before := from.Routes.Connects(ip)
	e.Until(func() error {
		now := from.Routes.Connects(ip)
		if now.Routed < before.Routed+more.Routed || now.Unrouted < before.Unrouted+more.Unrouted {
			return fmt.Errorf("%s's connects to %s have gone from %+v to only %+v", from.Name, ip, before, now)
		}
		return nil
	})
}
