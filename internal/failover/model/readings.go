package model

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// readAddresses applies the rule to each address of a host.
func (m *Model) readAddresses(h *host, now time.Time) {
	rules := m.rulesOf(h.governance.policy)
	testimonies := make([]health.Testimony, len(h.checks))
	// An address that is reached cannot be the one that has been lost, so any one is an alternative to all others.
	var anyIsReached, anyWorks, severalAreLost bool
	var lostIn *cluster
	for i, c := range h.checks {
		if !c.isRead {
			m.recall(c, rules, now)
		}
		testimonies[i] = m.testimonyOn(c)
	}
	h.doubtUnprovenCheck(testimonies)
	for i, c := range h.checks {
		switch said := testimonies[i]; {
		case said.Gateway.Opinion == object.CannotConnect:
			severalAreLost = severalAreLost || (lostIn != nil && lostIn != c.cluster)
			lostIn = c.cluster
		case said.Gateway.Opinion > object.CannotConnect:
			anyIsReached, anyWorks = true, anyWorks || !said.RowFor(c.probe, c.memory).Level.IsDown()
		}
	}
	for _, s := range h.sites {
		// An earlier result may hold the site.
		s.health = &health.Site{Observation: s.health.Observation}
		s.health.Readings = make([]health.Reading, len(s.checks))
		for i, c := range s.checks {
			said := testimonies[0]
			testimonies = testimonies[1:]
			// The path may only be cut, so an address that works at home does not leave for one that fails.
			said.Alternative = said.Alternative && (anyWorks || (anyIsReached && !c.memory.IsIn))
			said.AllAreLost = severalAreLost && !anyIsReached
			said.MajorityFindsFailure, said.MajorityWatches = m.askVoters(c)
			if c.gateway != nil {
				said.GatewayLead = max(rules.Objective().Confirmation()-c.gateway.plan.Confirmation(), 0)
			}
			s.health.Readings[i] = c.read(said, rules, now)
			// Under `verify lost`, the reading itself may start or end the need for attempts.
			if m.mayAttempt(c) != (c.gateway != nil) {
				m.toObserve.add(h)
			}
		}
	}
	m.planChecks(h)
}

func (c *check) read(said health.Testimony, rules policy.Policy, now time.Time) health.Reading {
	said.IsFirst = !c.isRead
	reading := health.Read(c.probe, said, c.memory, rules, now)
	c.memory, c.standing, c.isRead = reading.Memory, reading.Standing(), true
	// If the servers that have found a failure go, ours must not end it with one pass.
	switch {
	case said.Own.Opinion != object.NoOpinion:
	case c.memory.WasOut && reading.Level.IsDown():
		c.tally.Recall(object.Out, rules, now)
	case !c.memory.WasOut:
		c.tally.Forget()
	}
	return reading
}

// testimonyOn gathers what this server and all others say of an address. Alternative is set as far as the witnesses go.
func (m *Model) testimonyOn(c *check) health.Testimony {
	said := health.Testimony{Own: c.tally.Finding(), OwnFirstFailure: c.tally.FirstFailure(), InSight: c.cluster.sight != OutOfSight}
	var ownAtHome object.Finding
	if c.cluster.local {
		ownAtHome = said.Own
	} else {
		said.Outside = said.Own
	}
	home, isPrompt := c.cluster.findingOn(c.id, ownAtHome)
	said.Home, said.HomeIsLate = home, !isPrompt
	said.Homeless = !c.cluster.local && !slices.ContainsFunc(c.cluster.verdicts, publisher.stands)

	gatewayID := c.gatewayID()
	addConnects := func(finding object.Finding, isDoubtful bool) {
		said.Gateway = health.Best(said.Gateway, finding)
		said.Alternative = said.Alternative || (finding.Opinion == object.CannotConnect && !isDoubtful)
	}
	if c.gateway != nil {
		said.OwnFirstFailure = deadline.Earliest(said.OwnFirstFailure, c.gateway.tally.FirstFailure())
	}
	if c.gateway != nil && !c.cluster.local {
		addConnects(c.gateway.published, m.isolation.blind)
	}
	said.Silent = c.gateway != nil && c.cluster.sight == OutOfSight && c.gateway.isDown() && !m.reachesNothing()
	var lastWord publisher
	for _, other := range m.clusters {
		for _, p := range other.verdicts {
			finding, isListed := p.findingOn(c.id)
			connects, _ := p.Findings.Get(gatewayID)
			said.OutElsewhere = said.OutElsewhere || (p.stands() && finding.Standing != "")
			said.InElsewhere = said.InElsewhere || (p.freshness == Prompt && isListed && finding.Standing == "" && finding.Opinion == object.NoOpinion && !finding.Shaky)
			switch {
			case other == c.cluster:
			case p.stands():
				said.Outside = health.Best(said.Outside, finding)
				addConnects(connects, p.Blind || p.freshness == Overdue)
			case connects.Opinion != object.NoOpinion && p.isNewerThan(lastWord):
				lastWord = p
				said.GatewayWasLost = connects.Opinion == object.CannotConnect
			}
		}
	}
	said.GatewayWasLost = said.GatewayWasLost && said.Gateway.Opinion == object.NoOpinion
	return said
}

func (c *check) gatewayID() object.ID {
	if c.gateway != nil {
		return c.gateway.id
	}
	return c.probe.Request.GatewayID()
}

// reportOnlyFromOutside words the problem of a gateway alike for all its hosts, so that it is reported once.
func (sc *siteCollector) reportOnlyFromOutside(m *Model) {
	for _, c := range sc.host.checks {
		if c.cluster.local || c.gateway == nil || c.gateway.published.Opinion != object.CannotConnect || c.gateway.published.Shaky {
			continue
		}
		if said := m.testimonyOn(c); said.Home.Opinion == object.Passes && c.memory.IsIn {
			sc.report(result.OnlyFromOutside, c.cluster, "our direct check of %s %s, but the cluster's own name servers find no failure, so it stays",
				c.probe.Request.Gateway(), c.gateway.published.Failure)
		}
	}
}
