package result

import (
	"cmp"
	"fmt"
)

// ProblemKind is a class of problem.
type ProblemKind string

// The kinds of problem.
const (
	BadAnnotation   ProblemKind = "bad-annotation"
	RefusedRecord   ProblemKind = "refused-record"
	DuplicatePeer   ProblemKind = "duplicate-peer"
	RefusedVerdicts ProblemKind = "refused-verdicts"
	// WrongNamespace is a record for a name that belongs to other namespaces.
	WrongNamespace ProblemKind = "wrong-namespace"
	// OverQuota is objects that a namespace or a cluster has no room for.
	OverQuota ProblemKind = "over-quota"
	// RefusedPolicy is a FailoverPolicy, Drain or FailoverLatch that cannot be read.
	RefusedPolicy ProblemKind = "refused-policy"
	// OnlyFromOutside is a gateway that we cannot connect to any more, and that stays in on other servers' word.
	OnlyFromOutside ProblemKind = "only-from-outside"
)

// Problem is something in a cluster that is being ignored.
type Problem struct {
	Kind    ProblemKind
	Cluster string
	Text    string
}

func (p Problem) String() string { return fmt.Sprintf("cluster %s: %s", p.Cluster, p.Text) }

func problemSortsBefore(a, b Problem) bool {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Kind, b.Kind)) < 0
}
