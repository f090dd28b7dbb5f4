package slips

import (
	"reflect"
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

func (f *finder) checkObjects() {
	entries := matchEntries(f.decisions)
	for p := range f.decisions.Policies() {
		f.checkPolicy(p, entries)
	}
	for _, drain := range f.decisions.Drains {
		if drain.Object.Refusal != "" {
			continue
		}
		where := "Drain " + drain.Object.Name
		f.checkGroups(drain.Cluster, where, []string{drain.Object.Group})
		for _, entry := range slices.Concat(drain.Object.Hosts, drain.Object.Except) {
			if entries.unmatched[namespacedEntry{anyNamespace, entry}] {
				f.report(result.UnknownHost, drain.Cluster, "in %s, %s", where, entries.explain(entry))
			}
		}
	}
}

func (f *finder) checkPolicy(p *result.Policy, entries *hostEntries) {
	if p.Object.Refusal != "" {
		return
	}
	where := "FailoverPolicy " + p.Object.Key.String()
	spec := p.Object.Spec
	f.checkPriority(p.Cluster, where, spec.Priority)
	for _, entry := range spec.Hosts {
		if entries.unmatched[namespacedEntry{p.Object.Key.Namespace, entry}] {
			f.report(result.UnknownHost, p.Cluster, "in %s, %s", where, entries.explain(entry))
		}
	}
	for _, other := range p.Copies {
		f.compareCopies(where, p.Copy, other)
	}
	if spec.IsManual() {
		f.checkHasPriority(where, p)
	}
}

func (f *finder) compareCopies(where string, inForce, other result.Copy[*object.Policy]) {
	ours, theirs := inForce.Object.Spec, other.Object.Spec
	switch {
	case other.Object.Refusal != "":
	case !samePriority(ours.Priority, theirs.Priority):
		f.report(result.PriorityConflict, other.Cluster, "the priority in %s is %s, but that of %s is in force: %s",
			where, showPriority(theirs.Priority), inForce.Cluster, showPriority(ours.Priority))
	case !reflect.DeepEqual(ours, theirs):
		f.report(result.PolicyDiffers, other.Cluster, "%s differs from that of %s, which is in force", where, inForce.Cluster)
	}
}

// checkHasPriority looks only at a policy's exact hosts, which is enough to show a forgotten field.
func (f *finder) checkHasPriority(where string, p *result.Policy) {
	for _, entry := range p.Object.Spec.Hosts {
		host := f.decisions.Host(entry)
		if host != nil && host.Policy == p.Object && len(f.decisions.Scope(host.Scope()).Decision.Priority) == 0 {
			f.report(result.PriorityConflict, p.Cluster, "%s has manual failback, but nothing sets a priority, so all groups serve at once", where)
			return
		}
	}
}
