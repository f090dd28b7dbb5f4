package model

import (
	"slices"
	"time"
	"unique"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// CheckOrder starts or stops the attempts of one request. Each start is followed by one stop with the same plan.
type CheckOrder struct {
	Request object.ProbeRequest
	Plan    health.CheckPlan
	Stop    bool
}

// check is what this server keeps of one probe.
type check struct {
	host    *host
	cluster *cluster
	probe   *object.Probe
	id      object.ID
	// gateway is nil while `verify` allows no attempts.
	gateway *gatewayCheck
	// timing is that by which the gateway counts the check. It is shared, as plan is: thousands of checks have the same few.
	timing unique.Handle[timing]

	tally  health.Tally
	memory health.Memory
	// plan is noPlan while no requests are made.
	plan unique.Handle[health.CheckPlan]
	// number is that of its entry in Model.attempted.
	number int
	// isClose is set while the check is this server's to make, and to publish.
	isClose bool
	// isLeaving is set while the site is, and so has no probe that the operator keeps current.
	isLeaving bool
	// isProven is set once a policy's check has passed at any address of the host.
	isProven bool
	// standing is that of the last reading, and isRead is set from the first.
	standing object.Standing
	isRead   bool
	// published is what the last result had to say.
	published object.Finding
}

var noPlan = unique.Make(health.CheckPlan{})

// TakeCheckOrders returns the orders since the last call, oldest first.
func (m *Model) TakeCheckOrders() []CheckOrder {
	orders := m.orders
	m.orders = nil
	return orders
}

// Close orders all checks to stop.
func (m *Model) Close() {
	for _, h := range m.hosts {
		for _, c := range h.checks {
			m.dropCheck(c)
		}
	}
}

// Record counts an attempt.
func (m *Model) Record(attempt health.Attempt, now time.Time) {
	if m.isolation.explains(attempt) {
		return
	}
	if g := m.gateways[attempt.Request]; g != nil {
		m.recordConnect(g, attempt, now)
	}
	for c := range m.attempted.of(attempt.Request) {
		before, timer := c.tally.Finding(), c.tally.Next()
		// No probe backs a policy's check up. So at home, a port that is closed has failed, even if it has never been open.
		hasRoute := c.gateway.tally.HasPassed() || (attempt.Refused && c.probe.OfPolicy && c.cluster.local)
		c.tally.Record(attempt, hasRoute, m.rulesOf(c.host.governance.policy), now)
		// The first decision observes every host. Until then, doing so for each first attempt would cost the square of the clusters.
		if m.decided && (c.tally.Finding() != before || !c.tally.Next().Equal(timer)) {
			m.toObserve.add(c.host)
		}
	}
}

// AwaitsChecks reports whether a first decision now could drop a live site, or bring back a dead one, for want of an attempt.
func (m *Model) AwaitsChecks() bool {
	for _, g := range m.gateways {
		if g.tally.IsUndecided() {
			return true
		}
	}
	for c := range m.attempted.all() {
		if c.isClose && c.tally.IsUndecided() && !m.isKnownWithoutUs(c) {
			return true
		}
	}
	return false
}

// updateChecks gives each of a host's probes a check, with the tally that it had.
func (m *Model) updateChecks(h *host, now time.Time) {
	previous := h.checks
	old := oldChecks{inOrder: previous}
	h.checks = make([]*check, 0, len(previous))
	rules := m.rulesOf(h.governance.policy)
	for _, s := range h.sites {
		first := len(h.checks)
		for _, probe := range s.probes {
			c := old.take(keyOf(s.cluster, probe))
			if c == nil {
				c = &check{host: h, cluster: s.cluster, id: probe.Request.ID(h.name), plan: noPlan}
			}
			c.probe, c.isLeaving = probe, s.departure != nil
			m.followGatewayAndProbe(c, s.health.InSight, rules, now)
			h.checks = append(h.checks, c)
		}
		s.checks = h.checks[first:]
		s.directlyChecked = slices.ContainsFunc(s.checks, func(c *check) bool { return c.gateway != nil })
	}
	m.planChecks(h)
	// The new ones have been started first, so that a gateway which both have keeps its tally.
	for _, c := range old.left() {
		m.dropCheck(c)
		h.rememberIfOut(c)
	}
	h.handOverOutAddresses(rules, now)
	m.indexChecks(h, previous)
}

func (m *Model) indexChecks(h *host, previous []*check) {
	if slices.Equal(previous, h.checks) {
		return
	}
	for _, c := range previous {
		m.checkedHosts.remove(c.id, h)
		m.checkedHosts.remove(c.probe.Request.GatewayID(), h)
	}
	for _, c := range h.checks {
		m.checkedHosts.add(c.id, h)
		m.checkedHosts.add(c.probe.Request.GatewayID(), h)
	}
}

func (m *Model) dropCheck(c *check) {
	m.setPlan(c, health.CheckPlan{})
	m.leaveGateway(c)
}

func (m *Model) followGatewayAndProbe(c *check, inSight bool, rules policy.Policy, now time.Time) {
	c.tally.Advance(now)
	if !m.mayAttempt(c) {
		m.dropCheck(c)
		c.tally.FollowProbe(c.probe, inSight, false, rules, now)
		return
	}
	m.joinGateway(c, rules, now)
	gateway := c.gateway.tally.Finding()
	c.tally.FollowGateway(gateway, rules, now)
	mayConnect := gateway.Opinion > object.CannotConnect || c.gateway.tally.IsUndecided()
	c.tally.FollowProbe(c.probe, inSight, mayConnect, rules, now)
}

// mayAttempt applies `verify`.
func (m *Model) mayAttempt(c *check) bool {
	switch m.config.Policy.Verify {
	case policy.VerifyOff:
		return false
	case policy.VerifyLost:
		// What our checks have taken out, only they can bring back.
		return c.probe.OfPolicy || c.cluster.sight.Failing() || c.isLeaving || c.tally.HasVerdict() || c.memory.WasOut
	}
	return true
}

// planChecks makes the requests that are this server's to make: all in its own cluster,
// and elsewhere only those of which home has no steady pass, or may be about to lose it.
func (m *Model) planChecks(h *host) {
	rules := m.rulesOf(h.governance.policy)
	pace := rules.Objective().Pace
	cannotWait := pace.IsCheckedFromOutside()
	allAreOut := !slices.ContainsFunc(h.checks, func(c *check) bool { return c.standing != object.Out })
	for _, c := range h.checks {
		home, isPrompt := c.cluster.findingOn(c.id, object.Finding{})
		isSecure := home.Opinion == object.Passes && !home.Shaky && isPrompt && c.standing == ""
		c.isClose = c.cluster.local || !isSecure || cannotWait

		var plan health.CheckPlan
		switch {
		case c.gateway == nil:
		case c.probe.Request.ConnectOnly:
			plan.Pace = pace
		case c.isClose && (!c.gateway.isDown() || (c.probe.OfPolicy && !c.gateway.tally.HasPassed())):
			plan = health.CheckPlan{
				Pace:      pace,
				Team:      c.probe.Key.Namespace,
				Elsewhere: !c.cluster.local,
				Spare:     !c.cluster.local && isPrompt && !cannotWait,
				Hurried:   c.tally.IsInRun() && !rules.HasRise,
				Patient:   allAreOut,
			}
		}
		if plan == (health.CheckPlan{}) && c.plan != noPlan && (c.gateway == nil || !c.gateway.isDown()) {
			c.tally.Interrupt()
		}
		m.setPlan(c, plan)
	}
}

// setPlan starts the new plan before it stops the old, so that the request keeps its place in the schedule.
func (m *Model) setPlan(c *check, plan health.CheckPlan) {
	var none health.CheckPlan
	old := c.plan.Value()
	if plan == old {
		return
	}
	c.plan = unique.Make(plan)
	// One that only connects shares its gateway's connects.
	if !c.probe.Request.ConnectOnly {
		m.order(c.probe.Request, old, plan)
	}
	switch {
	case old == none:
		m.attempted.add(c)
	case plan == none:
		m.attempted.remove(c)
	}
}

func (m *Model) order(request object.ProbeRequest, old, plan health.CheckPlan) {
	var none health.CheckPlan
	if plan != old && plan != none {
		m.orders = append(m.orders, CheckOrder{Request: request, Plan: plan})
	}
	if plan != old && old != none {
		m.orders = append(m.orders, CheckOrder{Request: request, Plan: old, Stop: true})
	}
}

// describeChecks returns result.Host.Checks, and notes whether they have news.
func (m *Model) describeChecks(h *host) []result.Check {
	described := make([]result.Check, len(h.checks))
	for i, c := range h.checks {
		var finding object.Finding
		if c.isClose {
			finding = c.tally.Finding()
			finding.Standing = c.standing
		}
		// A first pass, or the end of our part in a healthy address, can wait for the next renewal.
		// A start with many hosts would otherwise write without pause.
		if finding != c.published && (!finding.IsRoutine() || !c.published.IsRoutine()) {
			m.results.NoteNews()
		}
		c.published = finding
		described[i] = result.Check{ID: c.id, Finding: finding, Listed: c.isClose, Tally: c.tally.Snapshot()}
	}
	return described
}
