package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// applyPolicyCheck puts the health check of a host's policy, if it has one, in the place of all its sites' probes.
func (m *Model) applyPolicyCheck(h *host) {
	// With `verify off` nobody would make it, and the operator's probes are better than nothing.
	if h.governance.policy == nil || m.config.Policy.Verify == policy.VerifyOff {
		return
	}
	request, exists := h.governance.policy.Object.Spec.RequestFor(h.name)
	if !exists {
		return
	}
	for _, s := range h.sites {
		var addresses []string
		for _, record := range s.sources {
			addresses = append(addresses, checkableAddresses(record)...)
		}
		if len(addresses) == 0 {
			continue
		}
		replaced := make(map[string]*object.Probe, len(s.probes))
		for _, probe := range s.probes {
			if !probe.OfPolicy {
				replaced[probe.Request.Address] = probe
			}
		}
		s.health.Checked, s.probes = true, nil
		for _, request.Address = range sortedSet(addresses) {
			probe := &object.Probe{Key: kube.Key{Name: request.Address}, Request: request, OfPolicy: true, Replaces: replaced[request.Address]}
			s.probes = append(s.probes, probe)
		}
	}
}

// checkableAddresses has IPv6 addresses only where there is nothing else, because a pod often has no route for them.
func checkableAddresses(record *object.Record) []string {
	if others := slices.DeleteFunc(slices.Clone(record.Addresses), object.IsIPv6); len(others) > 0 {
		return others
	}
	return record.Addresses
}

// isCheckedByPolicy reports whether the site has its policy's health check.
func (s *site) isCheckedByPolicy() bool { return len(s.probes) > 0 && s.probes[0].OfPolicy }

// doubtUnprovenCheck takes a policy's check for mistyped until it has passed at some address of the host, and so makes
// its failures no opinion. Otherwise a slip would move traffic to wherever it happens to fail least clearly.
// testimonies has one for each of the host's checks.
func (h *host) doubtUnprovenCheck(testimonies []health.Testimony) {
	isProven := false
	for i, c := range h.checks {
		if !c.probe.OfPolicy {
			return
		}
		// Only a check that has been proven takes an address out, so a server that starts can go by that too.
		said := testimonies[i]
		hasTakenOut := max(said.Home.Opinion, said.Outside.Opinion) > object.NoOpinion && c.memory.WasOut
		isProven = isProven || c.isProven || hasTakenOut || max(said.Home.Opinion, said.Outside.Opinion) > object.Fails
	}
	for i, c := range h.checks {
		if c.isProven = isProven; !isProven {
			testimonies[i].Home.Opinion, testimonies[i].Outside.Opinion = object.NoOpinion, object.NoOpinion
		}
	}
}
