package model

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// policyIndex is the FailoverPolicies of all clusters, joined by namespace and name.
type policyIndex struct {
	byKey map[kube.Key]*result.Policy
	// byEntry has the policies that list a host or a pattern, best first.
	byEntry map[policyEntry][]*result.Policy
	// needingVoters counts those of byKey that do.
	needingVoters int
	// changed has the policies that have to be joined again.
	changed map[kube.Key]struct{}

	// lastGood has the copy of each policy that was last in force, and not refused.
	lastGood map[kube.Key]result.Copy[*object.Policy]
	// endsAt has the policies that no cluster has any more. ends has those times in order, and some that are outdated.
	endsAt map[kube.Key]time.Time
	ends   []policyEnd
}

type policyEnd struct {
	key kube.Key
	at  time.Time
}

type policyEntry struct{ namespace, hosts string }

// governance is the policy that a host follows, and how closely that names it.
type governance struct {
	policy *result.Policy
	// entry is the one of spec.hosts that matches.
	entry string
	exact bool
}

// SetPolicy stores a FailoverPolicy or, given nil, deletes it.
func (m *Model) SetPolicy(clusterName string, key kube.Key, object *object.Policy) {
	c := m.clusters[clusterName]
	delete(c.policies, key)
	refusal := ""
	if object != nil {
		c.policies[key] = object
		refusal = object.Refusal
	}
	m.reportRefused(c, objectName{"FailoverPolicy", key.String()}, refusal)
	m.policies.changed[key] = struct{}{}
}

// markRulesChangedIn is for a cluster whose sight has changed, because that decides whose copy of a policy or a drain counts.
func (m *Model) markRulesChangedIn(c *cluster) {
	if len(c.drains) > 0 {
		m.drains.stale = true
	}
	for key := range c.policies {
		m.policies.changed[key] = struct{}{}
	}
}

// joinChangedPolicies marks the hosts that the changed policies matched, or match now.
func (m *Model) joinChangedPolicies(now time.Time) {
	index := &m.policies
	for len(index.ends) > 0 && !now.Before(index.ends[0].at) {
		index.changed[index.ends[0].key] = struct{}{}
		index.ends = index.ends[1:]
	}
	if len(index.changed) == 0 {
		return
	}
	clusters := slices.SortedFunc(maps.Values(m.clusters), func(a, b *cluster) int { return cmp.Compare(a.name, b.name) })
	var touched object.Hosts
	for key := range index.changed {
		old, joined := index.byKey[key], index.orLastGood(key, joinCopies(key, clusters), now)
		if reflect.DeepEqual(old, joined) {
			continue
		}
		if old != nil {
			touched = append(touched, old.Object.Spec.Hosts...)
			index.remove(old)
		}
		if joined != nil {
			touched = append(touched, joined.Object.Spec.Hosts...)
			index.add(joined)
		}
		m.results.SetPolicy(key, joined)
	}
	index.changed = map[kube.Key]struct{}{}
	m.markMatching(sortedSet(touched))
}

// joinCopies returns nil if no cluster has the policy. A refused copy is in force only if all are refused, and then matches nothing.
func joinCopies(key kube.Key, clusters []*cluster) *result.Policy {
	var copies []result.Copy[*object.Policy]
	for _, c := range clusters {
		if obj := c.policies[key]; obj != nil {
			copies = append(copies, result.Copy[*object.Policy]{Cluster: c.name, InSight: c.sight != OutOfSight, Object: obj})
		}
	}
	if len(copies) == 0 {
		return nil
	}
	inForce := slices.MinFunc(copies, func(a, b result.Copy[*object.Policy]) int {
		return cmp.Or(trueFirst(a.Object.Refusal == "", b.Object.Refusal == ""), trueFirst(a.InSight, b.InSight))
	})
	return &result.Policy{Copy: inForce, Copies: copies}
}

// orLastGood keeps a policy in force while all its copies are refused, and for a while after
// they have gone, because GitOps tools prune objects and apply them again. joined may be nil.
func (x *policyIndex) orLastGood(key kube.Key, joined *result.Policy, now time.Time) *result.Policy {
	good, hasGood := x.lastGood[key]
	if joined != nil {
		delete(x.endsAt, key)
		switch {
		case joined.Object.Refusal == "":
			x.lastGood[key] = joined.Copy
		case hasGood:
			joined.Copy, joined.IsLastGood = good, true
		}
		return joined
	}
	if hasGood && x.endsAt[key].IsZero() {
		x.endsAt[key] = now.Add(policy.StandingTime)
		x.ends = append(x.ends, policyEnd{key, x.endsAt[key]})
	}
	if now.Before(x.endsAt[key]) {
		return &result.Policy{Copy: good, IsLastGood: true}
	}
	delete(x.endsAt, key)
	delete(x.lastGood, key)
	return nil
}

// nextEnd returns when a policy that has gone may end, or zero.
func (x *policyIndex) nextEnd() time.Time {
	if len(x.ends) == 0 {
		return time.Time{}
	}
	return x.ends[0].at
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (x *policyIndex) add(p *result.Policy) {
	x.byKey[p.Object.Key] = p
	if p.Object.Spec.NeedsVoters() {
		x.needingVoters++
	}
	if p.Object.Refusal != "" {
		return
	}
	for _, hosts := range p.Object.Spec.Hosts {
		entry := policyEntry{p.Object.Key.Namespace, hosts}
		i, _ := slices.BinarySearchFunc(x.byEntry[entry], p, comparePolicies)
		x.byEntry[entry] = slices.Insert(x.byEntry[entry], i, p)
	}
}

func (x *policyIndex) remove(p *result.Policy) {
	delete(x.byKey, p.Object.Key)
	if p.Object.Spec.NeedsVoters() {
		x.needingVoters--
	}
	for _, hosts := range p.Object.Spec.Hosts {
		entry := policyEntry{p.Object.Key.Namespace, hosts}
		x.byEntry[entry] = without(x.byEntry[entry], p)
		if len(x.byEntry[entry]) == 0 {
			delete(x.byEntry, entry)
		}
	}
}

// comparePolicies orders policies that name a host equally closely. Ages are compared only within a cluster, because clocks differ.
func comparePolicies(a, b *result.Policy) int {
	return cmp.Or(
		trueFirst(!a.IsGone(), !b.IsGone()),
		trueFirst(a.InSight, b.InSight),
		cmp.Compare(a.Cluster, b.Cluster),
		a.Object.Created.Compare(b.Object.Created),
		a.Object.Key.Compare(b.Object.Key),
	)
}

// compare puts an exact host first, and then the longer pattern. It does so even for a policy whose
// cluster is out of sight, or else losing that cluster's API would hand its hosts to a broader policy.
func (g governance) compare(other governance) int {
	byLength := 0
	if !g.exact {
		byLength = cmp.Compare(len(other.entry), len(g.entry))
	}
	return cmp.Or(trueFirst(g.exact, other.exact), byLength, comparePolicies(g.policy, other.policy))
}

// beats is compare for two of which either may have no policy.
func (g governance) beats(other governance) bool {
	return g.policy != nil && (other.policy == nil || g.compare(other) < 0)
}

// updateGovernance finds a host's policy, among those in the namespaces of its records.
func (m *Model) updateGovernance(h *host) {
	h.governance = governance{}
	if len(m.policies.byEntry) == 0 {
		return
	}
	for _, namespace := range h.namespaces() {
		for entry := range object.EntriesFor(h.name) {
			listing := m.policies.byEntry[policyEntry{namespace, entry}]
			if len(listing) == 0 {
				continue
			}
			found := governance{policy: listing[0], entry: entry, exact: entry == h.name}
			if found.beats(h.governance) {
				h.governance = found
			}
			break
		}
	}
}

// namespaces returns those that the host's sites come from, sorted.
func (h *host) namespaces() []string {
	var namespaces []string
	for _, s := range h.sites {
		for _, source := range s.sources {
			namespaces = append(namespaces, source.Key.Namespace)
		}
		if len(s.sources) == 0 && len(s.probes) > 0 {
			namespaces = append(namespaces, s.probes[0].Key.Namespace)
		}
	}
	return sortedSet(namespaces)
}

// rulesOf returns the Corefile's rules with those of a policy, which may be nil.
func (m *Model) rulesOf(p *result.Policy) policy.Policy {
	if p == nil {
		return m.config.Policy
	}
	return m.config.Policy.With(&p.Object.Spec)
}

func (m *Model) markMatching(hosts object.Hosts) {
	if !slices.ContainsFunc(hosts, func(entry string) bool { return object.BaseName(entry) != entry }) {
		for _, name := range hosts {
			if h := m.hosts[name]; h != nil {
				m.toObserve.add(h)
			}
		}
		return
	}
	for name, h := range m.hosts {
		if hosts.Match(name) {
			m.toObserve.add(h)
		}
	}
}

// objectName tells apart one cluster's policies, drains and latches.
type objectName struct{ kind, name string }

// reportRefused reports why an object is ignored or, given "", that it is not.
func (m *Model) reportRefused(c *cluster, object objectName, refusal string) {
	var found []result.Problem
	if refusal != "" {
		text := object.kind + " " + object.name + " is ignored: " + refusal
		found = append(found, result.Problem{Kind: result.RefusedPolicy, Cluster: c.name, Text: text})
	}
	held := c.refusedObjects[object]
	m.replaceProblems(&held, found)
	delete(c.refusedObjects, object)
	if len(held) > 0 {
		c.refusedObjects[object] = held
	}
}
