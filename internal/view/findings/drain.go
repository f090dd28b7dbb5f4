package findings

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// inDrain finds the slips in one cluster's copy of a Drain.
func (s *Survey) inDrain(held result.Copy[*object.Drain]) []finding {
	drain := held.Object
	if drain.Refusal != "" {
		return nil
	}
	where := "Drain " + drain.Name
	found := s.groups.unknown(held.Cluster, where, []string{drain.Group})
	for _, entry := range slices.Concat(drain.Hosts, drain.Except) {
		if len(s.hosts.byEntry[entry]) == 0 {
			found = append(found, s.hosts.unmatched(held.Cluster, where, entry))
		}
	}
	return found
}

// conditionsOfDrain finds what only the conditions of a Drain tell.
func (s *Survey) conditionsOfDrain(drain *object.Drain) []finding {
	found := s.differingDrains(drain)
	drained := s.hosts.drainedBy(drain)
	if len(drained) == 0 {
		text := "group " + drain.Group + " has no host that it covers"
		found = append(found, finding{text: text, condition: v1alpha1.ConditionMatchesNothing, reason: "NoSuchHost"})
	}
	name, _ := s.groups.roster.Meant(drain.Group)
	stillServed := slices.DeleteFunc(drained, func(host *result.Host) bool {
		group, _ := s.decisionOn(host).Group(name)
		return !group.DrainIgnored
	})
	if drain.RunsAt(s.now) && len(stillServed) > 0 {
		text := "the group still serves " + firstFew(namesOf(stillServed)) + ", because no other group would remain"
		found = append(found, finding{text: text, condition: v1alpha1.ConditionNotObeyed, reason: "NoOtherGroup"})
	}
	return found
}

func (s *Survey) differingDrains(drain *object.Drain) []finding {
	var found []finding
	add := func(how string) {
		text := "it is " + how + ", and the copies of all clusters in sight are in force"
		found = append(found, finding{text: text, condition: v1alpha1.ConditionDiffersBetweenClusters, reason: "CopiesDiffer"})
	}
	first, _ := slices.BinarySearchFunc(s.latest.Drains, drain.Name, func(c result.Copy[*object.Drain], name string) int {
		return cmp.Compare(c.Object.Name, name)
	})
	var copies []result.Copy[*object.Drain]
	for _, other := range s.latest.Drains[first:] {
		if other.Object.Name != drain.Name {
			break
		}
		copies = append(copies, other)
		if !sameEffect(drain, other.Object) {
			add("different in " + other.Cluster)
		}
	}
	for _, cluster := range missingIn(s.latest.Clusters, object.DrainsKind, copies) {
		add("missing in " + cluster)
	}
	return found
}

func sameEffect(a, b *object.Drain) bool {
	sameHosts := slices.Equal(a.Hosts, b.Hosts) && slices.Equal(a.Except, b.Except)
	sameTimes := a.From.Equal(b.From) && a.Until.Equal(b.Until)
	return a.Group == b.Group && sameHosts && sameTimes
}

// DrainStatus returns the status for the local cluster's copy of a Drain.
func (s *Survey) DrainStatus(drain *object.Drain) v1alpha1.DrainStatus {
	status := v1alpha1.DrainStatus{ObservedGeneration: drain.Generation}
	if drain.Refusal != "" {
		status.Conditions = refused(drain.Generation, drain.Refusal)
		return status
	}
	var matched []string
	for _, host := range s.hosts.drainedBy(drain) {
		matched = append(matched, host.Name)
	}
	slices.Sort(matched)
	status.Phase = phaseOf(drain, s.now)
	status.Matched = int32(len(matched)) //nolint:gosec // the quotas allow far fewer hosts
	// An old Drain would otherwise be written at every failover.
	if status.Phase != v1alpha1.DrainEnded {
		status.Hosts = s.describeHosts(matched[:min(len(matched), v1alpha1.MaxStatusHosts)])
	}
	obstacles := []string{v1alpha1.ConditionUnknownGroup, v1alpha1.ConditionMatchesNothing, v1alpha1.ConditionNotObeyed}
	status.Conditions = conditionsOf(drain.Generation, s.ofDrain[drain], drainConditions, obstacles)
	return status
}

var drainConditions = []string{
	v1alpha1.ConditionMatchesNothing, v1alpha1.ConditionUnknownGroup, v1alpha1.ConditionNotObeyed, v1alpha1.ConditionDiffersBetweenClusters,
}

func phaseOf(drain *object.Drain, now time.Time) v1alpha1.DrainPhase {
	switch {
	case drain.RunsAt(now):
		return v1alpha1.DrainActive
	case now.Before(drain.From):
		return v1alpha1.DrainPending
	}
	return v1alpha1.DrainEnded
}
