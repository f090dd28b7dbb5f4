package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Kind is a class of problem.
type Kind string

// The kinds of problem.
const (
	BadAnnotation Kind = "bad-annotation"
	RefusedRecord Kind = "refused-record"
	DuplicatePeer Kind = "duplicate-peer"
)

// Kinds lists every Kind.
var Kinds = []Kind{BadAnnotation, RefusedRecord, DuplicatePeer}

// Problem is something in a cluster that is being ignored.
type Problem struct {
	Kind    Kind
	Cluster string
	Text    string
}

func (p Problem) String() string { return fmt.Sprintf("cluster %s: %s", p.Cluster, p.Text) }

// Problems returns the present problems, sorted.
func (m *Model) Problems() []Problem {
	return slices.SortedFunc(maps.Keys(m.problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Text, b.Text))
	})
}

// replaceProblems counts who has each problem, so that one which many hosts
// share, or which outlasts an update, is reported once.
func (m *Model) replaceProblems(held *[]Problem, found []Problem) {
	for _, problem := range found {
		if m.problems[problem]++; m.problems[problem] == 1 && m.config.Report != nil {
			m.config.Report(problem)
		}
	}
	for _, problem := range *held {
		if m.problems[problem]--; m.problems[problem] == 0 {
			delete(m.problems, problem)
		}
	}
	*held = found
}
