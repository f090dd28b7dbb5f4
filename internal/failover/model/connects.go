package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// gatewayCheck is the bare connects to one address and port. Every server makes them, once for all the hosts there.
type gatewayCheck struct {
	request object.ProbeRequest
	id      object.ID
	cluster *cluster
	// teams counts the checks behind the gateway by their namespace, and timings by their timing.
	teams   counts[string]
	timings counts[timing]
	tally   health.Tally
	plan    health.CheckPlan
	// rules are those of the most pressing host. Each host adds its own `fall`.
	rules policy.Policy
	// published is the finding in the last result.
	published object.Finding
}

// timing is all of a host's rules that a tally goes by.
type timing struct {
	within, fall, rise time.Duration
	hasRise            bool
}

func (t timing) rules() policy.Policy {
	return policy.Policy{Within: t.within, Fall: t.fall, Rise: t.rise, HasRise: t.hasRise}
}

func (g *gatewayCheck) mostPressingRules() policy.Policy {
	return slices.MinFunc(slices.Collect(maps.Keys(g.timings)), func(a, b timing) int {
		one, other := a.rules(), b.rules()
		return cmp.Or(cmp.Compare(one.Objective().Interval, other.Objective().Interval), cmp.Compare(one.Run(0), other.Run(0)),
			cmp.Compare(one.Run(1), other.Run(1)), cmp.Compare(a.within-a.fall, b.within-b.fall))
	}).rules()
}

// isDown reports whether requests would only fail to connect as well.
func (g *gatewayCheck) isDown() bool {
	return g.tally.Finding().Opinion == object.CannotConnect || (g.tally.IsTurnedAway() && !g.tally.HasPassed())
}

// joinGateway gives a check its gateway, brought up to date.
func (m *Model) joinGateway(c *check, rules policy.Policy, now time.Time) {
	wanted := timing{rules.Within, rules.Fall, rules.Rise, rules.HasRise}
	g := c.gateway
	if g == nil || c.timing.Value() != wanted {
		if g != nil {
			g.countUser(c, -1)
		}
		g = m.gatewayOf(c)
		c.gateway, c.timing = g, unique.Make(wanted)
		g.countUser(c, 1)
		m.planConnects(g)
	}
	if next := g.tally.Next(); !next.IsZero() && !now.Before(next) {
		g.tally.Advance(now)
		m.storeGateway(g)
	}
}

// gatewayOf adds the gateway if it is new.
func (m *Model) gatewayOf(c *check) *gatewayCheck {
	request := c.probe.Request.Connect()
	if m.gateways[request] == nil {
		m.gateways[request] = &gatewayCheck{request: request, id: request.GatewayID(), cluster: c.cluster, teams: counts[string]{}, timings: counts[timing]{}}
		m.unresumed = append(m.unresumed, m.gateways[request])
	}
	return m.gateways[request]
}

func (g *gatewayCheck) countUser(c *check, n int) {
	g.timings.add(c.timing.Value(), n)
	g.teams.add(c.probe.Key.Namespace, n)
}

func (g *gatewayCheck) isUsed() bool { return len(g.teams) > 0 }

// team returns whose share of the budget the connects take. One namespace must not slow those that another depends on.
func (g *gatewayCheck) team() string {
	if namespace, isOnly := g.teams.only(); isOnly {
		return namespace
	}
	return health.SharedTeam
}

func (m *Model) leaveGateway(c *check) {
	g := c.gateway
	if g == nil {
		return
	}
	c.gateway = nil
	c.tally.Interrupt()
	g.countUser(c, -1)
	m.planConnects(g)
	if !g.isUsed() {
		delete(m.gateways, g.request)
		m.results.DeleteGateway(g.id)
		m.gatewaysChanged = true
	}
}

func (m *Model) planConnects(g *gatewayCheck) {
	var plan health.CheckPlan
	if g.isUsed() {
		g.rules = g.mostPressingRules()
		plan = health.CheckPlan{Pace: g.rules.Objective().Pace, Team: g.team(), Hurried: g.tally.IsInRun() && !g.rules.HasRise}
	}
	m.order(g.request, g.plan, plan)
	g.plan = plan
}

func (m *Model) recordConnect(g *gatewayCheck, attempt health.Attempt, now time.Time) {
	timer := g.tally.Next()
	g.tally.Record(attempt, false, g.rules, now)
	if g.tally.Finding() != g.published || !g.tally.Next().Equal(timer) {
		m.storeGateway(g)
		m.checkedHosts.addHostsTo(m.toObserve, g.id)
	}
}

// storeGateway puts a changed tally into the result.
func (m *Model) storeGateway(g *gatewayCheck) {
	if finding := g.tally.Finding(); finding != g.published {
		g.published = finding
		m.results.NoteNews()
	}
	m.results.SetGateway(result.Gateway{ID: g.id, Tally: g.tally})
	m.planConnects(g)
	m.gatewaysChanged = true
}
