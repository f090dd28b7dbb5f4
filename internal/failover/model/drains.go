package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// drainSchedule is the Drains of all clusters, as they were when it was last updated.
type drainSchedule struct {
	// running has those that are in force, by group. Each list is sorted by name and cluster.
	running map[string][]inCluster[*object.Drain]
	// bearingOn remembers those that may be meant for each group, because thousands of sites have the same.
	bearingOn map[decide.Member][]inCluster[*object.Drain]
	// changesAt is when the next one starts or ends, or zero.
	changesAt time.Time
	stale     bool
}

// SetDrain stores a Drain or, given nil, deletes it.
func (m *Model) SetDrain(clusterName string, key kube.Key, drain *object.Drain) {
	c := m.clusters[clusterName]
	delete(c.drains, key.Name)
	refusal := ""
	if drain != nil {
		c.drains[key.Name] = drain
		refusal = drain.Refusal
	}
	m.reportRefused(c, objectName{"Drain", key.Name}, refusal)
	m.drains.stale = true
}

// updateDrains marks the hosts of the Drains that have started or ended.
func (m *Model) updateDrains(now time.Time) {
	isDue := !m.drains.changesAt.IsZero() && !now.Before(m.drains.changesAt)
	if !m.drains.stale && !isDue {
		return
	}
	old := m.drains.running
	m.drains = drainSchedule{running: map[string][]inCluster[*object.Drain]{}, bearingOn: map[decide.Member][]inCluster[*object.Drain]{}}
	var copies []result.Copy[*object.Drain]
	for _, found := range m.allDrains() {
		c, drain := found.cluster, found.object
		copies = append(copies, result.Copy[*object.Drain]{Cluster: c.name, InSight: c.sight != OutOfSight, Object: drain})
		if drain.RunsAt(now) {
			m.drains.running[drain.Group] = append(m.drains.running[drain.Group], found)
		}
		for _, at := range []time.Time{drain.From, drain.Until} {
			if at.After(now) {
				m.drains.changesAt = deadline.Earliest(m.drains.changesAt, at)
			}
		}
	}
	m.results.SetDrains(copies)
	m.markDrainsNotIn(old, m.drains.running)
	m.markDrainsNotIn(m.drains.running, old)
}

func (m *Model) allDrains() []inCluster[*object.Drain] {
	var all []inCluster[*object.Drain]
	for _, c := range m.clusters {
		for drain := range maps.Values(c.drains) {
			all = append(all, inCluster[*object.Drain]{c, drain})
		}
	}
	slices.SortFunc(all, func(a, b inCluster[*object.Drain]) int {
		return cmp.Or(cmp.Compare(a.object.Name, b.object.Name), cmp.Compare(a.cluster.name, b.cluster.name))
	})
	return all
}

// markDrainsNotIn marks the hosts of the drains that are in one schedule, and not in another.
func (m *Model) markDrainsNotIn(one, other map[string][]inCluster[*object.Drain]) {
	var hosts []string
	for group, drains := range one {
		for _, found := range drains {
			if slices.Contains(other[group], found) {
				continue
			}
			if len(found.object.Hosts) == 0 {
				m.markAllChanged()
				return
			}
			hosts = append(hosts, found.object.Hosts...)
		}
	}
	m.markMatching(sortedSet(hosts))
}

// mayBeMeantFor returns the running Drains that name a group, or something like it. Package decide tells which.
func (d *drainSchedule) mayBeMeantFor(member decide.Member) []inCluster[*object.Drain] {
	drains, isKnown := d.bearingOn[member]
	if isKnown || len(d.running) == 0 {
		return drains
	}
	for _, typed := range slices.Sorted(maps.Keys(d.running)) {
		if member.MayBeMeantBy(typed) {
			drains = append(drains, d.running[typed]...)
		}
	}
	d.bearingOn[member] = drains
	return drains
}

// applyDrains gives a site the groups of the Drains that cover its host.
func (m *Model) applyDrains(s *site) {
	seen := &s.health.Observation
	for _, found := range m.drains.mayBeMeantFor(decide.Member{Group: seen.Group, Cluster: seen.Cluster}) {
		drain := found.object
		// Nobody can delete a Drain in a cluster that is out of sight, so it binds only that cluster's own group.
		binds := found.cluster.sight != OutOfSight || found.cluster == s.cluster
		if !binds || !drain.Covers(seen.Host) {
			continue
		}
		if !slices.Contains(seen.Drain, drain.Group) {
			seen.Drain = append(seen.Drain, drain.Group)
		}
		if seen.DrainedBy == nil && strings.EqualFold(drain.Group, seen.Group) {
			seen.DrainedBy = drain
		}
	}
}
