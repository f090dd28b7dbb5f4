package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube/api"
)

func (m *Model) verifies(c *cluster) bool {
	return m.config.Verify == VerifyAlways || m.config.Verify == VerifyLost && c.sight >= Fading
}

func (m *Model) wantedChecks(s *survey) []api.ProbeRequest {
	var requests []api.ProbeRequest
	for _, site := range s.sites {
		site.verified = m.verifies(site.cluster) && len(s.probes[site]) > 0
		if site.verified {
			for _, probe := range s.probes[site] {
				requests = append(requests, probe.Request)
			}
		}
	}
	return requests
}

// setChecks starts before it stops, so that a check which goes on keeps its history.
func (m *Model) setChecks(h *host, requests []api.ProbeRequest) {
	if slices.Equal(h.checks, requests) {
		return
	}
	for _, request := range requests {
		m.config.Checker.Start(request)
		m.checking[request] = append(m.checking[request], h)
	}
	for _, request := range h.checks {
		m.config.Checker.Stop(request)
		if m.checking[request] = remove(m.checking[request], h); len(m.checking[request]) == 0 {
			delete(m.checking, request)
		}
	}
	h.checks = requests
}

// read fills in a site's readings from its probes and the direct checks.
func (m *Model) read(s *site, probes []*api.Probe) {
	readings := make([]decide.Reading, len(probes))
	for i, probe := range probes {
		readings[i] = decide.Reading{Probe: probe.Key, Address: probe.Request.Address, Verdict: probe.Verdict, Failure: probe.Failure}
		if !s.verified {
			continue
		}
		if verdict, failure := m.config.Checker.Result(probe.Request); m.checkPrevails(s, probe, verdict) {
			readings[i].Verdict, readings[i].Failure, readings[i].Direct = verdict, failure, true
		}
	}
	s.verdict.Readings = readings
}

func (m *Model) checkPrevails(s *site, probe *api.Probe, check api.Verdict) bool {
	replacesProbe := s.cluster.sight == Lost || s.ghost
	switch check {
	case api.Failing:
		return replacesProbe || m.config.Verify == VerifyAlways && probe.Verdict != api.Failing
	case api.Passing:
		// An open port says too little to overrule a probe that saw the reply.
		return replacesProbe && (!probe.Request.SecretHeaders || probe.Verdict != api.Failing)
	default:
		return false
	}
}

// gone reports whether a lost cluster takes with it a site that no check covers.
func (s *site) gone() bool {
	c := s.cluster
	switch {
	case c.sight != Lost && !s.ghost || s.verified:
		return false
	case c.verified == 0:
		// We are running in the local cluster, so it cannot be all dead.
		return !c.local
	}
	return c.alive == 0
}

// tally adds a judged site to its cluster's counts, or with -1 takes it out.
func (s *site) tally(n int) {
	if s.verified {
		s.cluster.verified += n
		if s.verdict.Healthy {
			s.cluster.alive += n
		}
	}
}
