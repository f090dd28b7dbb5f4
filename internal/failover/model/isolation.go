package model

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// One server's broken network is no evidence. A server is blind while it has lost every gateway, and
// then takes nothing out that home finds healthy. It is alone while it has lost every API too.

type isolation struct {
	blind, alone bool
	// aloneUntil is when the server last stopped being alone.
	aloneUntil time.Time
}

// explains reports whether an attempt has failed while the server was alone.
func (i isolation) explains(attempt health.Attempt) bool {
	return attempt.Outcome != health.Passed && (i.alone || attempt.Started.Before(i.aloneUntil))
}

// isAlone reports whether the server reaches nothing at all. It then has no opinion, and keeps its last decision.
func (m *Model) isAlone(now time.Time) bool {
	alone := m.decided && m.reachesNothing()
	switch {
	case alone && !m.isolation.alone:
		m.dropOpinions()
	case !alone && m.isolation.alone:
		m.isolation.aloneUntil = now
	}
	m.isolation.alone = alone
	return alone
}

func (m *Model) reachesNothing() bool {
	for _, c := range m.clusters {
		if !c.sight.Failing() {
			return false
		}
	}
	for _, g := range m.gateways {
		if g.tally.PassesNow() {
			return false
		}
	}
	return len(m.gateways) > 0
}

// dropOpinions undoes the failures from just before the server knew that it was alone.
func (m *Model) dropOpinions() {
	for _, g := range m.gateways {
		g.tally.Interrupt()
		m.storeGateway(g)
	}
	for _, h := range m.hosts {
		for _, c := range h.checks {
			c.tally.Interrupt()
			// Whether it is out is then recalled from the others, as at a start.
			c.isRead = false
		}
		m.toObserve.add(h)
	}
}

// updateBlindness works out whether the server has no steady connection, and has lost those to several clusters.
func (m *Model) updateBlindness() {
	if !m.gatewaysChanged {
		return
	}
	m.gatewaysChanged = false
	lost := map[*cluster]bool{}
	for _, g := range m.gateways {
		if g.published.Opinion > object.CannotConnect && !g.published.Shaky {
			clear(lost)
			break
		}
		if g.tally.HasPassed() {
			lost[g.cluster] = true
		}
	}
	blind := len(lost) > 1
	if blind == m.isolation.blind {
		return
	}
	m.isolation.blind = blind
	m.results.SetBlind(blind)
	for _, g := range m.gateways {
		if g.published.Opinion == object.CannotConnect {
			m.checkedHosts.addHostsTo(m.toObserve, g.id)
		}
	}
}
