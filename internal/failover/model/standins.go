package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// The operator probes no wildcard host and no host without a health check, and it
// stops at an IPv6 address. Each address that is left without a probe gets a
// stand-in. A stand-in is true unless other hosts' probes cannot connect to its
// gateway, and direct checks overrule it as they do a probe. One that
// only connects can take a dead gateway out, but does not make its site count as checked.

// markStandInHostsIfNeighboursChanged runs once before observing, so that many probes together cost one pass.
func (m *Model) markStandInHostsIfNeighboursChanged() {
	for _, c := range m.clusters {
		for _, key := range c.sumUpChangedGateways() {
			m.hostsAtGateway.addHostsTo(m.toObserve, key)
		}
	}
	if !m.operatorGroupChanged {
		return
	}
	m.operatorGroupChanged = false
	for h := range m.standInHosts {
		m.toObserve.add(h)
	}
}

func (m *Model) addStandIns(h *host) {
	var gateways []gatewayKey
	for _, s := range h.sites {
		if !s.fromPublished && !s.isCheckedByPolicy() {
			gateways = append(gateways, s.addStandIns()...)
		}
	}
	old := m.standInHosts[h]
	if slices.Equal(gateways, old) {
		return
	}
	for _, key := range old {
		m.hostsAtGateway.remove(key, h)
	}
	for _, key := range gateways {
		m.hostsAtGateway.add(key, h)
	}
	if len(gateways) == 0 {
		delete(m.standInHosts, h)
	} else {
		m.standInHosts[h] = gateways
	}
}

// addStandIns returns the gateways of the site's sources that the operator does not probe in full.
func (s *site) addStandIns() (gateways []gatewayKey) {
	var probed map[string]bool
	for _, record := range s.sources {
		if record.IsProbed() {
			continue
		}
		if probed == nil {
			probed = s.probedAddresses()
		}
		s.addStandInsFor(record, probed)
		for _, address := range record.Addresses {
			gateways = append(gateways, gatewayKeyOf(record.Key.Namespace, address))
		}
	}
	return gateways
}

func (s *site) probedAddresses() map[string]bool {
	probed := make(map[string]bool, len(s.probes))
	for _, probe := range s.probes {
		probed[probe.Request.Address] = true
	}
	return probed
}

// addStandInsFor adds a stand-in for each of a record's addresses that is not in probed, and adds the address there.
func (s *site) addStandInsFor(record *object.Record, probed map[string]bool) {
	for _, address := range checkableAddresses(record) {
		if probed[address] {
			continue
		}
		neighbours := s.cluster.gateways[gatewayKeyOf(record.Key.Namespace, address)]
		if standIn := standInFor(record, address, neighbours); standIn != nil {
			s.probes = append(s.probes, standIn)
			probed[address] = true
		}
	}
}

// standInFor returns nil if nothing says how to check the address. neighbours is nil if no other host probes it.
func standInFor(record *object.Record, address string, neighbours *gateway) *object.Probe {
	var standIn *object.Probe
	switch {
	case record.Unprobed != nil:
		standIn = new(*record.Unprobed)
	case neighbours != nil:
		standIn = new(neighbours.connect())
	default:
		return nil
	}
	standIn.Key = kube.Key{Namespace: record.Key.Namespace, Name: address}
	standIn.Request.Address = address
	standIn.Verdict = object.Passing
	if neighbours != nil && neighbours.down {
		standIn.Verdict, standIn.CannotConnect = object.Failing, true
		standIn.Failure = "cannot connect for any other host"
	}
	return standIn
}
