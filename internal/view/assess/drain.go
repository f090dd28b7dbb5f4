package assess

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Drain returns the status for one cluster's copy of a Drain. It matches the hosts that it covers and that its group has.
func (a *Assessor) Drain(drain *object.Drain, now time.Time) v1alpha1.DrainStatus {
	status := v1alpha1.DrainStatus{ObservedGeneration: drain.Generation}
	if drain.Refusal != "" {
		status.Conditions = withGeneration(drain.Generation, refused(drain.Refusal))
		return status
	}
	status.Phase = phaseOf(drain, now)

	var matched, stillServed []string
	for _, host := range a.drainedBy(drain) {
		matched = append(matched, host.Name)
		decision := a.decisionOn(host)
		if status.Phase == v1alpha1.DrainActive && decision.DrainIgnored && slices.Contains(decision.Active, drain.Group) {
			stillServed = append(stillServed, dnsutil.Display(host.Name))
		}
	}
	slices.Sort(matched)
	slices.Sort(stillServed)
	status.Matched = int32(len(matched)) //nolint:gosec // the quotas allow far fewer hosts
	status.Hosts = a.describeHosts(matched[:min(len(matched), v1alpha1.MaxStatusHosts)])
	if status.Phase == v1alpha1.DrainEnded {
		// An old Drain would otherwise be written at every failover.
		status.Hosts = nil
	}

	nothing := finding(v1alpha1.ConditionMatchesNothing, "NoSuchHost", "")
	if len(matched) == 0 {
		nothing = finding(v1alpha1.ConditionMatchesNothing, "NoSuchHost", "group "+drain.Group+" has no host that it covers")
	}
	unknown := a.unknownGroups([]string{drain.Group})
	notObeyed := finding(v1alpha1.ConditionNotObeyed, "NoOtherGroup",
		naming("the group still serves %s, because no other group would remain", stillServed))
	conditions := []metav1.Condition{readyUnless(unknown, nothing, notObeyed), nothing, unknown, notObeyed, a.drainDiffers(drain)}
	status.Conditions = withGeneration(drain.Generation, conditions)
	return status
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

// indexDrains finds the hosts of each Drain's entries, in one pass.
func (a *Assessor) indexDrains() {
	if len(a.latest.Drains) == 0 {
		return
	}
	for _, drain := range a.latest.Drains {
		for _, entry := range drain.Object.Hosts {
			a.drainable[entry] = nil
		}
	}
	for host := range a.latest.Hosts() {
		a.allHosts = append(a.allHosts, host)
		for entry := range object.EntriesFor(host.Name) {
			if hosts, listed := a.drainable[entry]; listed {
				a.drainable[entry] = append(hosts, host)
			}
		}
	}
}

func (a *Assessor) drainedBy(drain *object.Drain) []*result.Host {
	var hosts []*result.Host
	if len(drain.Hosts) == 0 {
		hosts = slices.Clone(a.allHosts)
	}
	for _, entry := range withoutCovered(drain.Hosts) {
		hosts = append(hosts, a.drainable[entry]...)
	}
	isOfGroup := func(site result.Site) bool { return site.Group == drain.Group }
	return slices.DeleteFunc(hosts, func(host *result.Host) bool {
		return !slices.ContainsFunc(host.Sites, isOfGroup) || drain.Except.Match(host.Name)
	})
}

func (a *Assessor) drainDiffers(drain *object.Drain) metav1.Condition {
	all := a.latest.Drains
	first, _ := slices.BinarySearchFunc(all, drain.Name, func(c result.Copy[*object.Drain], name string) int {
		return cmp.Compare(c.Object.Name, name)
	})
	var copies []result.Copy[*object.Drain]
	var different []string
	for _, other := range all[first:] {
		if other.Object.Name != drain.Name {
			break
		}
		copies = append(copies, other)
		if !sameEffect(drain, other.Object) {
			different = append(different, other.Cluster)
		}
	}
	message := differences(different, missingIn(a.latest.Clusters, object.DrainsKind, copies))
	if message != "" {
		message += "; the copies of all clusters in sight are in force"
	}
	return finding(v1alpha1.ConditionDiffersBetweenClusters, "CopiesDiffer", message)
}

func sameEffect(a, b *object.Drain) bool {
	sameHosts := slices.Equal(a.Hosts, b.Hosts) && slices.Equal(a.Except, b.Except)
	sameTimes := a.From.Equal(b.From) && a.Until.Equal(b.Until)
	return a.Group == b.Group && sameHosts && sameTimes
}
