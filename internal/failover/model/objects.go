package model

import (
	"cmp"
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// AddCluster adds a cluster that is Syncing.
func (m *Model) AddCluster(name string) {
	m.clusters[name] = &cluster{
		name:                    name,
		local:                   name == m.config.LocalCluster,
		records:                 map[kube.Key]*object.Record{},
		probes:                  map[kube.Key]*object.Probe{},
		probesOf:                map[kube.Key][]*object.Probe{},
		groups:                  counts[string]{},
		gateways:                map[gatewayKey]*gateway{},
		changedGateways:         map[gatewayKey]struct{}{},
		changedOwners:           map[kube.Key]int{},
		hostsWithForeignRecords: hostSet{},
		policies:                map[kube.Key]*object.Policy{},
		drains:                  map[string]*object.Drain{},
		latches:                 map[string]*object.Latch{},
		latchScopes:             map[kube.Key]string{},
		refusedObjects:          map[objectName][]result.Problem{},
		refusedVerdicts:         map[string][]result.Problem{},
	}
}

// RemoveCluster forgets a cluster and all that it had.
func (m *Model) RemoveCluster(name string) {
	c := m.clusters[name]
	for _, probe := range c.probes {
		m.removeProbe(c, probe)
	}
	for key := range c.records {
		m.SetRecord(name, key, nil)
	}
	for lease := range c.refusedVerdicts {
		m.reportRefusedVerdicts(c, lease, nil)
	}
	for object := range c.refusedObjects {
		m.reportRefused(c, object, "")
	}
	m.markRulesChangedIn(c)
	m.SetOverQuota(name, "")
	delete(m.clusters, name)
	m.markAllChanged()
}

// SetSight records how well a cluster is seen, and whether it has ever synced.
func (m *Model) SetSight(name string, sight Sight, synced bool) {
	c := m.clusters[name]
	if c.sight == sight && c.synced == synced {
		return
	}
	c.sight = sight
	c.synced = synced
	m.markRulesChangedIn(c)
	m.markAllChanged()
}

// SetRecord stores a record or, given nil, deletes it.
func (m *Model) SetRecord(clusterName string, key kube.Key, record *object.Record) {
	c := m.clusters[clusterName]
	record = m.config.Allow.Record(record)
	groupBefore := c.operatorGroup()
	if old := c.records[key]; old != nil {
		c.countGroup(old.Group, -1)
		m.markWildcardChanged(old)
		delete(c.records, key)
		m.markChanged(old.RootHost).noteLostObject()
	}
	if record != nil {
		h := m.markChanged(record.RootHost)
		m.markWildcardChanged(record)
		h.records = append(h.records, inCluster[*object.Record]{c, record})
		c.records[key] = record
		c.countGroup(record.Group, 1)
	}
	if c.operatorGroup() != groupBefore {
		m.operatorGroupChanged = true
	}
	// A probe counts for its own host name only while its record is missing.
	for _, probe := range c.probesOf[key] {
		m.markChanged(probe.Request.Hostname)
	}
}

func (c *cluster) countGroup(group string, n int) {
	if group != "" {
		c.groups.add(group, n)
	}
}

// operatorGroup returns the group that all the cluster's grouped records have, or else the cluster's name.
func (c *cluster) operatorGroup() string {
	if group, isOnly := c.groups.only(); isOnly {
		return group
	}
	return c.name
}

// SetProbe stores a probe or, given nil, deletes it.
func (m *Model) SetProbe(clusterName string, key kube.Key, probe *object.Probe) {
	c := m.clusters[clusterName]
	old := c.probes[key]
	if old != nil {
		m.removeProbe(c, old)
	}
	if probe != nil {
		m.addProbe(c, probe)
	}
}

func (m *Model) addProbe(c *cluster, probe *object.Probe) {
	c.probes[probe.Key] = probe
	c.countProbe(probe, 1)
	h := m.markProbeChanged(c, probe)
	h.probes = append(h.probes, inCluster[*object.Probe]{c, probe})
	if probe.Owner != "" {
		owner := probe.OwnerKey()
		c.probesOf[owner] = append(c.probesOf[owner], probe)
		c.changedOwners[owner]++
	}
}

func (m *Model) removeProbe(c *cluster, probe *object.Probe) {
	delete(c.probes, probe.Key)
	c.countProbe(probe, -1)
	m.markProbeChanged(c, probe).noteLostObject()
	owner := probe.OwnerKey()
	c.changedOwners[owner]++
	if c.changedOwners[owner] > len(c.probesOf[owner]) {
		c.sortProbesOf(owner)
	}
}

// sortProbesOfChangedOwners brings probesOf up to date.
func (c *cluster) sortProbesOfChangedOwners() {
	if len(c.changedOwners) == 0 {
		return
	}
	for owner := range c.changedOwners {
		c.sortProbesOf(owner)
	}
	c.changedOwners = map[kube.Key]int{}
}

func (c *cluster) sortProbesOf(owner kube.Key) {
	probes := slices.DeleteFunc(c.probesOf[owner], c.hasLostProbe)
	slices.SortFunc(probes, func(a, b *object.Probe) int { return a.Key.Compare(b.Key) })
	c.probesOf[owner] = slices.Compact(probes)
	if len(probes) == 0 {
		delete(c.probesOf, owner)
	}
	delete(c.changedOwners, owner)
}

func (c *cluster) hasLostProbe(probe *object.Probe) bool { return c.probes[probe.Key] != probe }

// noteLostObject keeps old objects from piling up while nothing is observed, as before the first decision.
func (h *host) noteLostObject() {
	h.lostObjects++
	if 2*h.lostObjects > len(h.records)+len(h.probes) {
		h.sortObjects()
	}
}

// sortObjects brings a host's records and probes up to date. Doing that for each change would cost the square of their number.
func (h *host) sortObjects() {
	h.lostObjects = 0
	h.records = slices.DeleteFunc(h.records, func(r inCluster[*object.Record]) bool { return r.cluster.records[r.object.Key] != r.object })
	slices.SortFunc(h.records, func(a, b inCluster[*object.Record]) int {
		return cmp.Or(a.cluster.compare(b.cluster), a.object.Key.Compare(b.object.Key))
	})
	h.records = slices.Compact(h.records)

	h.probes = slices.DeleteFunc(h.probes, func(p inCluster[*object.Probe]) bool { return p.cluster.hasLostProbe(p.object) })
	slices.SortFunc(h.probes, func(a, b inCluster[*object.Probe]) int {
		return cmp.Or(a.cluster.compare(b.cluster), a.object.Key.Compare(b.object.Key))
	})
	h.probes = slices.Compact(h.probes)
}

// markChanged has a host observed again, and adds it if it is new.
func (m *Model) markChanged(name string) *host {
	h := m.hosts[name]
	if h == nil {
		h = &host{name: name}
		m.hosts[name] = h
	}
	m.toObserve.add(h)
	return h
}

// markProbeChanged marks the host of the probe's record, and the probe's own host, which it returns.
func (m *Model) markProbeChanged(c *cluster, probe *object.Probe) *host {
	if owner := c.records[probe.OwnerKey()]; owner != nil {
		m.markChanged(owner.RootHost)
	}
	return m.markChanged(probe.Request.Hostname)
}

func (m *Model) markAllChanged() {
	for _, h := range m.hosts {
		m.toObserve.add(h)
	}
}
