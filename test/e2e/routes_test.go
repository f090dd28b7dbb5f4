package e2e

import (
	"errors"
	"fmt"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func testDeadLoadBalancer(e *env) {
	h := labtest.Host("balanced")
	e.Healthy(h)
	// A cluster that has never connected may be behind a firewall, so its failures prove nothing.
	untilMoreConnects(e, e.One, e.Two.Gateway, lab.Connects{Routed: 4})

	// Answers have an order only on one server.
	traffic := []*labtest.Traffic{e.Traffic(only(e.One.Server), h.Name), e.Traffic(only(e.Two.Server), h.Name)}
	e.Two.StopLoadBalancer()
	timed(e, "dead load balancer to dropped on both servers", func() { e.UntilServed(h.Name, e.One) })
	untilMoreConnects(e, e.One, e.Two.Gateway, lab.Connects{Unrouted: 4})
	assert.True(e.T, probeIs(e, e.Two, h, true))

	e.Two.StartLoadBalancer()
	timed(e, "repair to answered on both servers", func() { e.UntilServed(h.Name, e.Both...) })
	both := lab.GroupsText(e.Both...)
	for _, toOneServer := range traffic {
		assert.Equal(e.T, []string{both, lab.GroupsText(e.One), both}, toOneServer.Stop().Texts)
	}
}

// testNoHairpin needs the real operator, because only its probe's wording tells a failure to connect from a failing reply.
func testNoHairpin(e *env) {
	h := labtest.Host("nat")
	behindNAT := h
	behindNAT.Address = e.Two.SpareGateway
	e.Two.Routes.Lose(behindNAT.Address)
	e.Must(errors.Join(e.One.Put(e.One.Source(h)), e.Two.Put(e.Two.Source(behindNAT))))
	e.UntilVerdict(e.Two, behindNAT, false)

	all := []string{e.One.Gateway, behindNAT.Address}
	e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(h.Name, all...) })
	traffic := e.Traffic(e.Servers(), h.Name)
	// These take longer than the objective, within which a wrong move would come.
	untilMoreConnects(e, e.One, behindNAT.Address, lab.Connects{Routed: 16})
	assert.Equal(e.T, labtest.Seen{Texts: []string{lab.GroupsText(e.Both...)}, Addresses: all}, traffic.Stop())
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
