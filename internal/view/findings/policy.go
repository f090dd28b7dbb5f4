package findings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// inPolicy finds what is wrong with the copy of a policy that is in force, and how the others differ from it.
func (s *Survey) inPolicy(p *result.Policy) []finding {
	if p.Object.Refusal != "" || p.IsGone() {
		return nil
	}
	key, spec := p.Object.Key, p.Object.Spec
	where := "FailoverPolicy " + key.String()
	found := s.groups.inPriority(p.Cluster, where, spec.Priority)
	for _, entry := range spec.Hosts {
		if s.hosts.matched[namespacedEntry{key.Namespace, entry}].count == 0 {
			found = append(found, s.hosts.unmatched(p.Cluster, where, entry))
		}
	}
	matched, governed := s.hosts.matchesOf(key.Namespace, spec.Hosts), s.hosts.governed[key]
	if matched.count == 0 {
		text := "no DNSRecord in namespace " + key.Namespace + " has a root host that spec.hosts matches"
		found = append(found, finding{text: text, condition: v1alpha1.ConditionMatchesNothing, reason: "NoSuchHost"})
	}
	return slices.Concat(found, s.differingCopies(p, where), s.overrides(p.Object, matched.followed), s.notObeyed(p, where, governed), s.latched(governed))
}

func (s *Survey) differingCopies(p *result.Policy, where string) []finding {
	var found []finding
	add := func(kind result.ProblemKind, cluster, how string) {
		text := fmt.Sprintf("%s is %s; the copy in %s is in force", where, how, p.Cluster)
		found = append(found, finding{kind: kind, cluster: cluster, text: text, condition: v1alpha1.ConditionDiffersBetweenClusters, reason: "CopiesDiffer"})
	}
	inForce := p.Object.Spec
	for _, other := range p.Copies {
		switch theirs := other.Object.Spec; {
		case other.Object.Refusal != "":
			// The refusal is listed already.
			add("", other.Cluster, "different in "+other.Cluster)
		case !samePriority(inForce.Priority, theirs.Priority):
			add(PriorityConflict, other.Cluster, fmt.Sprintf("different in %s, where its priority is %s and not %s",
				other.Cluster, showPriority(theirs.Priority), showPriority(inForce.Priority)))
		case !reflect.DeepEqual(inForce, theirs):
			add(PolicyDiffers, other.Cluster, "different in "+other.Cluster)
		}
	}
	for _, cluster := range missingIn(s.latest.Clusters, object.PoliciesKind, p.Copies) {
		add(PolicyDiffers, cluster, "missing in "+cluster)
	}
	return found
}

// overrides finds what takes the place of a policy for some of its hosts. followed has the policies that they follow.
func (s *Survey) overrides(policy *object.Policy, followed []kube.Key) []finding {
	var found []finding
	var others []string
	for _, key := range followed {
		if key != policy.Key {
			others = append(others, key.String())
		}
	}
	if len(others) > 0 {
		text := "some of its hosts follow a closer or older FailoverPolicy: " + firstFew(others)
		found = append(found, finding{text: text, condition: v1alpha1.ConditionOverridden, reason: "ByPolicy"})
	}
	if len(policy.Spec.Priority) == 0 {
		return found
	}
	if records := s.recordsWithPriority(s.hosts.governed[policy.Key]); len(records) > 0 {
		text := "its priority gives way to the annotation " + object.PriorityAnnotation + " on DNSRecord " + firstFew(records)
		found = append(found, finding{text: text, condition: v1alpha1.ConditionOverridden, reason: "ByAnnotation"})
	}
	return found
}

// recordsWithPriority looks at all the hosts of these hosts' scopes, because an annotation acts on its whole scope.
func (s *Survey) recordsWithPriority(hosts []*result.Host) []string {
	var scopes, records []string
	for _, host := range hosts {
		scopes = append(scopes, host.Scope())
	}
	for _, scope := range sortedSet(scopes) {
		for _, name := range s.latest.Scope(scope).Hosts {
			for site, source := range s.latest.Host(name).Sources() {
				if len(source.Priority) > 0 {
					records = append(records, source.Key.String()+" in "+site.Cluster)
				}
			}
		}
	}
	return sortedSet(records)
}

func (s *Survey) notObeyed(p *result.Policy, where string, governed []*result.Host) []finding {
	var found []finding
	if p.Object.Spec.Together && len(s.activeSets(governed)) > 1 {
		const text = "its hosts are not served by the same groups, because a group lacks one of them"
		found = append(found, finding{text: text, condition: v1alpha1.ConditionNotObeyed, reason: "HostsApart"})
	}
	if !p.Object.Spec.IsManual() {
		return found
	}
	unranked := slices.DeleteFunc(slices.Clone(governed), func(host *result.Host) bool { return len(s.decisionOn(host).Priority) > 0 })
	if len(unranked) > 0 {
		text := where + " has manual failback, but nothing sets a priority for " + firstFew(namesOf(unranked)) + ", so all groups serve at once"
		found = append(found, finding{kind: PriorityConflict, cluster: p.Cluster, text: text, condition: v1alpha1.ConditionNotObeyed, reason: "NoPriority"})
	}
	return found
}

func (s *Survey) latched(governed []*result.Host) []finding {
	var groups, hosts []string
	for _, host := range governed {
		if waiting := waitingIn(s.decisionOn(host)); len(waiting) > 0 {
			groups = sortedSet(append(groups, waiting...))
			hosts = append(hosts, dnsutil.Display(host.Name))
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	text := "out until `kubectl activegroups promote`: " + firstFew(groups) + ", for " + firstFew(hosts)
	return []finding{{text: text, condition: v1alpha1.ConditionLatched, reason: "AwaitsPromotion"}}
}

// PolicyStatus returns the status for one of the copies of a policy. It tells of the copy in force.
//
// Ready says that the copy is obeyed as it is written. It says nothing of health, or else an
// outage would stop a GitOps tool from applying the change that is meant to end it.
func (s *Survey) PolicyStatus(p *result.Policy, own *object.Policy) v1alpha1.FailoverPolicyStatus {
	status := v1alpha1.FailoverPolicyStatus{ObservedGeneration: own.Generation}
	if own.Refusal != "" {
		status.Conditions = refused(own.Generation, own.Refusal)
		return status
	}
	key, spec := p.Object.Key, p.Object.Spec
	matched, governed := s.hosts.matchesOf(key.Namespace, spec.Hosts), s.hosts.governed[key]
	status.Matched = int32(matched.count) //nolint:gosec // the quotas allow far fewer hosts
	status.Hosts = s.describeHosts(matched.first)
	status.Serving = s.serving(governed)

	var obstacles []string
	if !reflect.DeepEqual(own.Spec, spec) {
		obstacles = append(obstacles, v1alpha1.ConditionDiffersBetweenClusters)
	}
	if len(governed) == 0 {
		obstacles = append(obstacles, v1alpha1.ConditionMatchesNothing, v1alpha1.ConditionOverridden)
	}
	obstacles = append(obstacles, v1alpha1.ConditionUnknownGroup, v1alpha1.ConditionNotObeyed)
	status.Conditions = conditionsOf(own.Generation, s.ofPolicy[key], policyConditions, obstacles)
	return status
}

var policyConditions = []string{
	v1alpha1.ConditionMatchesNothing, v1alpha1.ConditionUnknownGroup, v1alpha1.ConditionOverridden,
	v1alpha1.ConditionDiffersBetweenClusters, v1alpha1.ConditionLatched, v1alpha1.ConditionNotObeyed,
}

// activeSets returns the different active sets of some hosts, each as its groups with commas between them.
func (s *Survey) activeSets(hosts []*result.Host) []string {
	var sets []string
	for _, host := range hosts {
		sets = append(sets, strings.Join(s.decisionOn(host).Active, ","))
	}
	return sortedSet(sets)
}

func (s *Survey) serving(governed []*result.Host) string {
	sets := s.activeSets(governed)
	if len(sets) > 1 {
		return "varies by host"
	}
	return safeText(strings.Join(sets, ""))
}
