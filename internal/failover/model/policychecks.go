package model

import (
	"slices"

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
		s.health.Checked, s.probes = true, nil
		for _, request.Address = range sortedSet(addresses) {
			s.probes = append(s.probes, &object.Probe{Key: kube.Key{Name: request.Address}, Request: request, OfPolicy: true})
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
