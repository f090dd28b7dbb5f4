package assess

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Policy returns the status for one of the copies of a policy. Its hosts are those of the copy in force.
//
// Ready says that the copy is obeyed as it is written. It says nothing of health, or else an
// outage would stop a GitOps tool from applying the change that is meant to end it.
func (a *Assessor) Policy(p *result.Policy, own *object.Policy) v1alpha1.FailoverPolicyStatus {
	status := v1alpha1.FailoverPolicyStatus{ObservedGeneration: own.Generation}
	if own.Refusal != "" {
		status.Conditions = withGeneration(own.Generation, refused(own.Refusal))
		return status
	}
	key, spec := p.Object.Key, p.Object.Spec
	matched := a.matchesOf(key.Namespace, spec.Hosts)
	governed := a.governed[key]

	nothing := finding(v1alpha1.ConditionMatchesNothing, "NoSuchHost", "")
	if matched.count == 0 {
		message := "no DNSRecord in namespace " + key.Namespace + " has a root host that spec.hosts matches"
		nothing = finding(v1alpha1.ConditionMatchesNothing, "NoSuchHost", message)
	}
	unknown := a.unknownGroups(slices.Concat(own.Spec.Priority...))
	overridden := a.overridden(p.Object, matched.followed, governed)
	differs := a.policyDiffers(p)
	notObeyed := a.policyNotObeyed(p.Object, governed)

	var obstacles []metav1.Condition
	if !reflect.DeepEqual(own.Spec, spec) {
		obstacles = append(obstacles, differs)
	}
	if len(governed) == 0 {
		obstacles = append(obstacles, nothing, overridden)
	}
	ready := readyUnless(append(obstacles, unknown, notObeyed)...)

	status.Matched = int32(matched.count) //nolint:gosec // the quotas allow far fewer hosts
	status.Hosts = a.describeHosts(matched.first)
	status.Serving = a.serving(governed)
	conditions := []metav1.Condition{ready, nothing, unknown, overridden, differs, a.latched(governed), notObeyed}
	status.Conditions = withGeneration(own.Generation, conditions)
	return status
}

// activeSets returns the different active sets of some hosts, each as its groups with commas between them.
func (a *Assessor) activeSets(hosts []*result.Host) []string {
	var sets []string
	for _, host := range hosts {
		sets = append(sets, strings.Join(a.decisionOn(host).Active, ","))
	}
	return sortedSet(sets)
}

func (a *Assessor) serving(governed []*result.Host) string {
	sets := a.activeSets(governed)
	if len(sets) > 1 {
		return "varies by host"
	}
	return safeText(strings.Join(sets, ""))
}

func (a *Assessor) overridden(obj *object.Policy, followed []kube.Key, governed []*result.Host) metav1.Condition {
	var others []string
	for _, key := range followed {
		if key != obj.Key {
			others = append(others, key.String())
		}
	}
	byPolicy := naming("some of its hosts follow a closer or older FailoverPolicy: %s", sortedSet(others))

	var records []string
	if len(obj.Spec.Priority) > 0 {
		records = a.recordsWithPriority(governed)
	}
	byAnnotation := naming("its priority gives way to the annotation "+object.PriorityAnnotation+" on DNSRecord %s", records)

	reason := "ByPolicy"
	if byPolicy == "" {
		reason = "ByAnnotation"
	}
	return finding(v1alpha1.ConditionOverridden, reason, joinSentences(byPolicy, byAnnotation))
}

// recordsWithPriority looks at all the hosts of these hosts' scopes, because an annotation acts on its whole scope.
func (a *Assessor) recordsWithPriority(hosts []*result.Host) []string {
	var scopes, records []string
	for _, host := range hosts {
		scopes = append(scopes, host.Scope())
	}
	for _, scope := range sortedSet(scopes) {
		for _, name := range a.latest.Scope(scope).Hosts {
			for site, source := range a.latest.Host(name).Sources() {
				if len(source.Priority) > 0 {
					records = append(records, source.Key.String()+" in "+site.Cluster)
				}
			}
		}
	}
	return sortedSet(records)
}

func (a *Assessor) policyDiffers(p *result.Policy) metav1.Condition {
	var different []string
	for _, other := range p.Copies {
		if !reflect.DeepEqual(other.Object.Spec, p.Object.Spec) {
			different = append(different, other.Cluster)
		}
	}
	message := differences(different, missingIn(a.latest.Clusters, object.PoliciesKind, p.Copies))
	if message != "" {
		message += "; the copy in " + p.Cluster + " is in force"
	}
	return finding(v1alpha1.ConditionDiffersBetweenClusters, "CopiesDiffer", message)
}

func (a *Assessor) latched(governed []*result.Host) metav1.Condition {
	var groups, hosts []string
	for _, host := range governed {
		if waiting := waitingIn(a.decisionOn(host)); len(waiting) > 0 {
			groups = sortedSet(append(groups, waiting...))
			hosts = append(hosts, dnsutil.Display(host.Name))
		}
	}
	message := naming("out until `kubectl activegroups promote`: %s", groups) + naming(", for %s", hosts)
	return finding(v1alpha1.ConditionLatched, "AwaitsPromotion", message)
}

func (a *Assessor) policyNotObeyed(object *object.Policy, governed []*result.Host) metav1.Condition {
	if sets := a.activeSets(governed); object.Spec.Together && len(sets) > 1 {
		const message = "its hosts are not served by the same groups, because a group lacks one of them"
		return finding(v1alpha1.ConditionNotObeyed, "HostsApart", message)
	}
	var unranked []string
	for _, host := range governed {
		if object.Spec.IsManual() && len(a.decisionOn(host).Priority) == 0 {
			unranked = append(unranked, dnsutil.Display(host.Name))
		}
	}
	message := naming("failback is manual, but nothing sets a priority for %s, so all groups serve at once", unranked)
	return finding(v1alpha1.ConditionNotObeyed, "NoPriority", message)
}
