// Package assess works out the status of FailoverPolicies and Drains from a result. It is
// pure, so that the name servers and the command line come to the same status.
// Its conditions have no lastTransitionTime, which only their writer can know.
package assess

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/slips"
	"example.com/coredns-activegroups/internal/wording"
)

const (
	// mostNamed is how many hosts, policies or clusters one message names.
	mostNamed = 5
	// longestText bounds a message or a reason, in characters.
	longestText = 1000
)

// Assessor has what the statuses of one result share. It is not safe for concurrent use.
type Assessor struct {
	latest *result.Result
	known  slips.Known
	// matched has the hosts of each policy's entries, and governed those that follow each policy.
	matched  map[namespacedEntry]*matches
	governed map[kube.Key][]*result.Host
	// drainable has the hosts of each Drain's entries, and allHosts those of a Drain that has none.
	drainable map[string][]*result.Host
	allHosts  []*result.Host
	described map[string]v1alpha1.HostStatus
}

// New reads every host of a result. Each status after that costs only as much as its own hosts.
func New(latest *result.Result) *Assessor {
	var clusters []string
	for _, c := range latest.Clusters {
		clusters = append(clusters, c.Name)
	}
	a := &Assessor{
		latest:    latest,
		known:     slips.KnownIn(latest.Decisions, clusters),
		matched:   map[namespacedEntry]*matches{},
		governed:  map[kube.Key][]*result.Host{},
		drainable: map[string][]*result.Host{},
		described: map[string]v1alpha1.HostStatus{},
	}
	a.indexPolicies()
	a.indexDrains()
	return a
}

// decisionOn returns the decision that a host's answers follow.
func (a *Assessor) decisionOn(host *result.Host) *decide.Decision {
	if scope := a.latest.Scope(host.Scope()); scope != nil {
		return scope.Decision
	}
	return &decide.Decision{}
}

func (a *Assessor) describeHosts(names []string) []v1alpha1.HostStatus {
	var statuses []v1alpha1.HostStatus
	for _, name := range names {
		if _, done := a.described[name]; !done {
			a.described[name] = describeHost(name, a.decisionOn(a.latest.Host(name)))
		}
		statuses = append(statuses, a.described[name])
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

func (a *Assessor) unknownGroups(groups []string) metav1.Condition {
	var unknown []string
	for _, group := range groups {
		// Looking for what was meant is slow, and a message names only a few.
		if len(unknown) == mostNamed {
			break
		}
		if why := a.known.Explain(group); why != "" {
			unknown = append(unknown, why)
		}
	}
	return finding(v1alpha1.ConditionUnknownGroup, "NoSuchGroup", strings.Join(unknown, "; "))
}

// finding returns a condition that is true if there is a message.
func finding(conditionType, reason, message string) metav1.Condition {
	if message == "" {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: "AsExpected"}
	}
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: safeText(message)}
}

// readyUnless returns the Ready condition. It is false, in the same words, if one of the obstacles is true.
func readyUnless(obstacles ...metav1.Condition) metav1.Condition {
	for _, obstacle := range obstacles {
		if obstacle.Status == metav1.ConditionTrue {
			return notReady(obstacle.Type, obstacle.Message)
		}
	}
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Accepted"}
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// refused returns the conditions of an object that is ignored.
func refused(refusal string) []metav1.Condition {
	return []metav1.Condition{notReady("Refused", safeText("it is ignored: "+refusal))}
}

func withGeneration(generation int64, conditions []metav1.Condition) []metav1.Condition {
	for i := range conditions {
		conditions[i].ObservedGeneration = generation
	}
	return conditions
}

// missingIn returns the clusters that are in sight and read a kind, and yet have no copy of an object.
func missingIn[T any](clusters []result.Cluster, kind object.RuleKind, copies []result.Copy[T]) []string {
	var missing []string
	for _, c := range clusters {
		hasCopy := slices.ContainsFunc(copies, func(found result.Copy[T]) bool { return found.Cluster == c.Name })
		if c.InSight && slices.Contains(c.Reads, kind) && !hasCopy {
			missing = append(missing, c.Name)
		}
	}
	return missing
}

// differences says where an object is different and where it is missing, or returns "".
func differences(different, missing []string) string {
	return joinSentences(naming("it is different in %s", different), naming("it is missing in %s", missing))
}

// naming puts the first few names into a sentence. With no name it returns "".
func naming(sentence string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	list := strings.Join(names[:min(len(names), mostNamed)], ", ")
	if len(names) > mostNamed {
		list += " and others"
	}
	return fmt.Sprintf(sentence, list)
}

func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), "; ")
}

func safeText(text string) string { return wording.Escape(fmt.Sprintf("%.*s", longestText, text)) }

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
