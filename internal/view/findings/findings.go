// Package findings makes the one list of what is wrong with the clusters' settings and objects. The log, the
// metric `problems`, the page, the conditions of policies and Drains, and `kubectl activegroups check` all show that list.
//
// To add a finding, give it a kind in this file, and report it from the file of what it is about.
package findings

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// The kinds of slip: a setting that is valid, but is probably not what was meant.
// The kinds of what a decision ignores are in package result.
const (
	UnknownGroup result.ProblemKind = "unknown-group"
	UnknownHost  result.ProblemKind = "unknown-host"
	// PriorityConflict is a priority that differs between clusters, or that cannot do what it is for.
	PriorityConflict result.ProblemKind = "priority-conflict"
	PolicyDiffers    result.ProblemKind = "policy-differs"
)

// The kinds that are about a quorum.
const (
	VoterLost   result.ProblemKind = "voter-lost"
	NeedsPerson result.ProblemKind = "needs-person"
)

// Unchecked is a host whose application could fail unnoticed.
const Unchecked result.ProblemKind = "unchecked"

// ObjectiveMissed is one finding for all such hosts. It has a metric of its own, and so is not among Kinds.
const ObjectiveMissed = "objective-missed"

const (
	fixObject = "Correct it or remove it."
	fixSlip   = "Correct it. That may move traffic."
)

// Kinds has every kind, with how to mend it.
var Kinds = map[result.ProblemKind]string{
	result.BadAnnotation:   fixObject,
	result.RefusedRecord:   fixObject,
	result.DuplicatePeer:   fixObject,
	result.RefusedVerdicts: fixObject,
	result.RefusedPolicy:   fixObject,
	result.OnlyFromOutside: "Open the path from the name servers to the gateway.",
	result.OverQuota:       "Delete the objects that are not needed. If it is memory that is short, raise the name servers' memory limit. Otherwise spread them over more namespaces.",
	result.WrongNamespace: "Delete the record, or give it another host. If its namespace should have the host, " +
		"give it a default provider Secret, and list it in any `allow` line for that name.",
	VoterLost:        "Mend it, and give every voter a Secret for every other. If it has gone for good, run `kubectl activegroups peer remove`.",
	NeedsPerson:      "Promote a group.",
	Unchecked:        "Give each a `healthCheck`, in its DNSPolicy or in a FailoverPolicy. `kubectl activegroups status --all` marks them.",
	UnknownGroup:     fixSlip,
	UnknownHost:      fixSlip,
	PriorityConflict: "State the priority that you mean, and the same one in every cluster. That may move traffic.",
	PolicyDiffers:    "Apply the same policy to every cluster, so that it does not depend on which of them are in sight.",
}

// finding is one thing that is wrong or, if it has no kind, one that only a condition tells.
type finding struct {
	kind    result.ProblemKind
	cluster string
	text    string
	// condition is the type of the condition that it makes true, if it is about a policy or a Drain.
	condition, reason string
	// fix, if it is set, takes the place of the kind's, and command carries it out.
	fix, command string
}

func (f finding) published() report.Finding {
	return report.Finding{Check: string(f.kind), Cluster: f.cluster, Problem: f.text, Fix: cmp.Or(f.fix, Kinds[f.kind]), Command: f.command}
}

// Survey is what has been found in one result. It is not safe for concurrent use.
type Survey struct {
	latest *result.Result
	now    time.Time
	groups *knownGroups
	hosts  *hostIndex

	// slips has the findings that are listed. Those of each policy and Drain are kept for its conditions too.
	slips     map[finding]struct{}
	ofPolicy  map[kube.Key][]finding
	ofDrain   map[*object.Drain][]finding
	described map[string]v1alpha1.HostStatus
}

// Take reads every host of a result.
func Take(latest *result.Result, now time.Time) *Survey {
	s := &Survey{
		latest:    latest,
		now:       now,
		groups:    groupsIn(latest),
		hosts:     indexHosts(latest),
		slips:     map[finding]struct{}{},
		ofPolicy:  map[kube.Key][]finding{},
		ofDrain:   map[*object.Drain][]finding{},
		described: map[string]v1alpha1.HostStatus{},
	}
	s.list(s.inVoters())
	s.list(s.waits())
	s.list(s.unchecked())
	s.list(s.inCorefiles())
	for host := range latest.Hosts() {
		s.list(s.inAnnotations(host))
	}
	for p := range latest.Policies() {
		s.ofPolicy[p.Object.Key] = s.inPolicy(p)
		s.list(s.ofPolicy[p.Object.Key])
	}
	for _, drain := range latest.Drains {
		found := s.inDrain(drain)
		s.list(found)
		if drain.Cluster == latest.LocalCluster {
			s.ofDrain[drain.Object] = append(found, s.conditionsOfDrain(drain.Object)...)
		}
	}
	return s
}

// mostSlips bounds the log. Whoever mends that many is shown the next.
const mostSlips = 1000

func (s *Survey) list(found []finding) {
	for _, f := range found {
		if f.kind != "" && len(s.slips) < mostSlips {
			s.slips[f] = struct{}{}
		}
	}
}

// Findings returns what the decision ignores, and the slips, sorted by cluster and text.
func (s *Survey) Findings() []report.Finding {
	var all []report.Finding
	for problem := range s.latest.Problems() {
		all = append(all, finding{kind: problem.Kind, cluster: problem.Cluster, text: problem.Text}.published())
	}
	for slip := range s.slips {
		all = append(all, slip.published())
	}
	slices.SortFunc(all, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Problem, b.Problem))
	})
	return all
}
