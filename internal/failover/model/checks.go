package model

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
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

	tally  health.Tally
	memory health.Memory
	// plan is zero while no requests are made.
	plan health.CheckPlan
	// position is the check's index among those in Model.attempted.
	position int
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

type checkKey struct {
	cluster *cluster
	probe   kube.Key
	request object.ProbeRequest
}

func keyOf(c *cluster, probe *object.Probe) checkKey {
	return checkKey{c, probe.Key, probe.Request}
}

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
	for _, c := range m.attempted[attempt.Request] {
		before, timer := c.tally.Finding(), c.tally.Next()
		// No probe backs a policy's check up. So at home, a port that is closed has failed, even if it has never been open.
		hasRoute := c.gateway.tally.HasPassed() || (attempt.Refused && c.probe.OfPolicy && c.cluster.local)
		c.tally.Record(attempt, hasRoute, m.rulesOf(c.host.governance.policy), now)
		if c.tally.Finding() != before || !c.tally.Next().Equal(timer) {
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
	for _, checks := range m.attempted {
		for _, c := range checks {
			if c.isClose && c.tally.IsUndecided() && !m.isKnownWithoutUs(c) {
				return true
			}
		}
	}
	return false
}

// updateChecks gives each of a host's probes a check, with the tally that it had.
func (m *Model) updateChecks(h *host, now time.Time) {
	old := make(map[checkKey]*check, len(h.checks))
	for _, c := range h.checks {
		old[keyOf(c.cluster, c.probe)] = c
	}
	previous := h.checks
	h.checks = nil
	rules := m.rulesOf(h.governance.policy)
	for _, s := range h.sites {
		first := len(h.checks)
		for _, probe := range s.probes {
			key := keyOf(s.cluster, probe)
			c := old[key]
			delete(old, key)
			if c == nil {
				c = &check{host: h, cluster: s.cluster, id: probe.Request.ID(h.name)}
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
	for _, c := range previous {
		if old[keyOf(c.cluster, c.probe)] == c {
			m.dropCheck(c)
			h.rememberIfOut(c)
		}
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
		if plan == (health.CheckPlan{}) && c.plan != plan && (c.gateway == nil || !c.gateway.isDown()) {
			c.tally.Interrupt()
		}
		m.setPlan(c, plan)
	}
}

// setPlan starts the new plan before it stops the old, so that the request keeps its place in the schedule.
func (m *Model) setPlan(c *check, plan health.CheckPlan) {
	var none health.CheckPlan
	old, request := c.plan, c.probe.Request
	if plan == old {
		return
	}
	c.plan = plan
	if request.ConnectOnly {
		// It shares its gateway's connects.
		request = request.Connect()
	} else {
		m.order(request, old, plan)
	}
	switch {
	case old == none:
		c.position = len(m.attempted[request])
		m.attempted[request] = append(m.attempted[request], c)
	case plan == none:
		// Thousands of hosts may share a gateway's connects, so the last takes the free place.
		checks := m.attempted[request]
		last := len(checks) - 1
		checks[c.position], checks[last].position = checks[last], c.position
		if m.attempted[request] = slices.Delete(checks, last, last+1); last == 0 {
			delete(m.attempted, request)
		}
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
		described[i] = result.Check{ID: c.id, Finding: finding, Listed: c.isClose, Tally: c.tally}
	}
	return described
}
