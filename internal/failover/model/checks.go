package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Checker makes probes' requests.
type Checker interface {
	// Start and Stop are called in pairs for each site that needs a request.
	Start(api.ProbeRequest)
	Stop(api.ProbeRequest)
	Result(api.ProbeRequest) (verdict api.Verdict, failure string)
}

// CheckChanged tells the model that the Checker has a new result.
func (m *Model) CheckChanged(request api.ProbeRequest) {
	for _, h := range m.checkedHosts[request] {
		m.toObserve.add(h)
	}
}

// AwaitsChecks reports whether a direct check has yet to give its first verdict.
func (m *Model) AwaitsChecks() bool {
	for request := range m.checkedHosts {
		if verdict, _ := m.config.Checker.Result(request); verdict == api.Unknown {
			return true
		}
	}
	return false
}

// Close stops the direct checks.
func (m *Model) Close() {
	for _, h := range m.hosts {
		m.setChecks(h, nil)
	}
}

// updateChecks runs the direct checks that a host's sites need, and no others.
func (m *Model) updateChecks(h *host) {
	var requests []api.ProbeRequest
	for _, s := range h.sites {
		s.directlyChecked = m.checksSitesIn(s.cluster) && len(s.probes) > 0
		if !s.directlyChecked {
			continue
		}
		for _, probe := range s.probes {
			requests = append(requests, probe.Request)
		}
	}
	m.setChecks(h, requests)
}

func (m *Model) checksSitesIn(c *cluster) bool {
	switch m.config.Policy.Verify {
	case policy.VerifyAlways:
		return true
	case policy.VerifyLost:
		return c.sight.Failing()
	default:
		return false
	}
}

// setChecks starts the new checks before it stops the old, so that one which is in both keeps its history.
func (m *Model) setChecks(h *host, requests []api.ProbeRequest) {
	if slices.Equal(h.checks, requests) {
		return
	}
	for _, request := range requests {
		m.config.Checker.Start(request)
		m.checkedHosts[request] = append(m.checkedHosts[request], h)
	}
	for _, request := range h.checks {
		m.config.Checker.Stop(request)
		m.checkedHosts[request] = without(m.checkedHosts[request], h)
		if len(m.checkedHosts[request]) == 0 {
			delete(m.checkedHosts, request)
		}
	}
	h.checks = requests
}

// readings returns the verdict on each of a site's probes.
func (m *Model) readings(s *site) []health.Reading {
	readings := make([]health.Reading, len(s.probes))
	for i, probe := range s.probes {
		var check health.Check
		if s.directlyChecked {
			check.Verdict, check.Failure = m.config.Checker.Result(probe.Request)
		}
		readings[i] = health.Read(probe, check, s.health.InSight, m.config.Policy.Verify)
	}
	return readings
}
