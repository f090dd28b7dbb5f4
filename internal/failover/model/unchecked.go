package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// The operator probes no wildcard host, and no host without a health check.
// With `within`, such a host's gateways get a connect instead, where a port is known.

// probedPort is a port at one address, and how many probes use it.
type probedPort struct{ port, probes int }

// countProbedPort counts a probe's port or, with n = -1, takes it out again.
func (c *cluster) countProbedPort(probe *api.Probe, n int) {
	address, port := probe.Request.Address, probe.Request.Port
	ports := c.probedPorts[address]
	i, found := slices.BinarySearchFunc(ports, port, func(p probedPort, port int) int { return p.port - port })
	if !found {
		ports = slices.Insert(ports, i, probedPort{port: port})
	}
	ports[i].probes += n
	if ports[i].probes == 0 {
		ports = slices.Delete(ports, i, i+1)
	}
	if len(ports) == 0 {
		delete(c.probedPorts, address)
	} else {
		c.probedPorts[address] = ports
	}
}

// knownPort returns the port at which a record's address is checked, or 0. Of
// other hosts' ports it takes the lowest, so that every server takes the same.
func (c *cluster) knownPort(record *api.Record, address string) int {
	if record.HealthCheckPort != 0 {
		return record.HealthCheckPort
	}
	if ports := c.probedPorts[address]; len(ports) > 0 {
		return ports[0].port
	}
	return 0
}

// markUncheckedHostsIfPortsChanged runs once before observing, so that many probes together cost one pass.
func (m *Model) markUncheckedHostsIfPortsChanged() {
	if !m.portsChanged {
		return
	}
	m.portsChanged = false
	for h := range m.uncheckedHosts {
		m.toObserve.add(h)
	}
}

// addConnects gives each of a host's unchecked sites a probe that is always true, for a connect to overrule.
func (m *Model) addConnects(h *host) {
	delete(m.uncheckedHosts, h)
	if m.config.Policy.Within == 0 {
		return
	}
	for _, s := range h.sites {
		if s.health.Checked || s.fromPublished {
			continue
		}
		m.uncheckedHosts.add(h)
		for _, record := range s.sources {
			s.probes = append(s.probes, connectsFor(s.cluster, record)...)
		}
	}
}

func connectsFor(c *cluster, record *api.Record) []*api.Probe {
	// A pod often has no route for IPv6, so that is checked only where there is nothing else.
	onlyIPv6 := !slices.ContainsFunc(record.Addresses, func(address string) bool { return !api.IsIPv6(address) })
	var probes []*api.Probe
	for _, address := range record.Addresses {
		port := c.knownPort(record, address)
		if port == 0 || (api.IsIPv6(address) && !onlyIPv6) {
			continue
		}
		probes = append(probes, &api.Probe{
			Key:     kube.Key{Namespace: record.Key.Namespace, Name: address},
			Request: api.ProbeRequest{Address: address, Port: port, ConnectOnly: true},
			Verdict: api.Passing,
		})
	}
	return probes
}
