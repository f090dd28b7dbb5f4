package findings

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

// This file has what the statuses of policies and Drains share. Their conditions have no lastTransitionTime, which only their writer can know.

const (
	// mostNamed is how many hosts, policies or clusters one message names.
	mostNamed = 5
	// longestText bounds a message or a reason, in characters.
	longestText = 1000
)

// conditionsOf returns Ready, and then a condition of each type. Ready is false, in the same words, if one of the obstacles is true.
func conditionsOf(generation int64, found []finding, types, obstacles []string) []metav1.Condition {
	conditions := []metav1.Condition{{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Accepted", ObservedGeneration: generation,
	}}
	for _, obstacle := range obstacles {
		if c := conditionOf(generation, found, obstacle); c.Status == metav1.ConditionTrue {
			conditions[0] = notReady(generation, obstacle, c.Message)
			break
		}
	}
	for _, conditionType := range types {
		conditions = append(conditions, conditionOf(generation, found, conditionType))
	}
	return conditions
}

func conditionOf(generation int64, found []finding, conditionType string) metav1.Condition {
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: "AsExpected", ObservedGeneration: generation}
	var texts []string
	for _, f := range found {
		if f.condition != conditionType || len(texts) == mostNamed {
			continue
		}
		if len(texts) == 0 {
			condition.Status, condition.Reason = metav1.ConditionTrue, f.reason
		}
		texts = append(texts, f.text)
	}
	condition.Message = safeText(strings.Join(texts, "; "))
	return condition
}

func notReady(generation int64, reason, message string) metav1.Condition {
	return metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message, ObservedGeneration: generation,
	}
}

// refused returns the conditions of an object that is ignored.
func refused(generation int64, refusal string) []metav1.Condition {
	return []metav1.Condition{notReady(generation, "Refused", safeText("it is ignored: "+refusal))}
}

// decisionOn returns the decision that a host's answers follow.
func (s *Survey) decisionOn(host *result.Host) *decide.Decision {
	if scope := s.latest.Scope(host.Scope()); scope != nil {
		return scope.Decision
	}
	return &decide.Decision{}
}

func (s *Survey) describeHosts(names []string) []v1alpha1.HostStatus {
	var statuses []v1alpha1.HostStatus
	for _, name := range names {
		if _, done := s.described[name]; !done {
			s.described[name] = describeHost(name, s.decisionOn(s.latest.Host(name)))
		}
		statuses = append(statuses, s.described[name])
	}
	return statuses
}

func describeHost(name string, decision *decide.Decision) v1alpha1.HostStatus {
	var reasons []string
	for _, group := range decision.Groups {
		reason := group.Reason
		if group.State == decide.Active && !decision.DrainIgnored {
			// Which probe or check shows it is no news, and would cost a write each time that it changed.
			reason = "healthy"
		}
		reasons = append(reasons, group.Name+": "+reason)
	}
	if len(decision.LastResort) > 0 {
		reasons = slices.Insert(reasons, 0, "nothing works, so the last resort is answered")
	}
	return v1alpha1.HostStatus{
		Name:    dnsutil.Display(name),
		Serving: decision.Active,
		Reason:  safeText(strings.Join(reasons, "; ")),
		Waiting: waitingIn(decision),
	}
}

// waitingIn returns the groups that stay out until a promotion, sorted.
func waitingIn(decision *decide.Decision) []string {
	if !decision.Latch.InForce() {
		return nil
	}
	waiting := slices.Clone(decision.Latch.Out)
	for _, group := range decision.Groups {
		if group.State == decide.Latched {
			waiting = append(waiting, group.Name)
		}
	}
	return sortedSet(waiting)
}

// missingIn returns the clusters that are in sight and read a kind, and yet have no copy of an object.
func missingIn[T any](clusters []result.Cluster, kind object.RuleKind, copies []result.Copy[T]) []string {
	var missing []string
	for _, c := range clusters {
		hasCopy := slices.ContainsFunc(copies, func(found result.Copy[T]) bool { return found.Cluster == c.Name })
		if c.InSight && !c.IsWitness && slices.Contains(c.Reads, kind) && !hasCopy {
			missing = append(missing, c.Name)
		}
	}
	return missing
}

// firstFew gives no count, which would cost a write each time that it changed. It sorts names.
func firstFew(names []string) string {
	if names = sortedSet(names); len(names) > mostNamed {
		return strings.Join(names[:mostNamed], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

func safeText(text string) string { return wording.Escape(fmt.Sprintf("%.*s", longestText, text)) }

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
