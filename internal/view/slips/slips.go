// Package slips finds settings that are valid but probably not what was meant, such as a
// mistyped group. They keep their meaning, because correcting one would move traffic.
// Find is pure, and the server and the command line both use it.
package slips

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Corefile is what one cluster's Corefile says.
type Corefile struct {
	Cluster string
	Rules   policy.Policy
	// Warnings are the slips that show in its text alone.
	Warnings []string
}

// finder is one run of Find.
type finder struct {
	decisions result.Decisions
	known     Known
	// explained remembers Known.Explain, because thousands of records may have the same annotation.
	explained map[string]string
	found     map[result.Problem]struct{}
}

// Find returns the slips, sorted by cluster and text. clusters names all that are watched.
func Find(decisions result.Decisions, clusters []string, corefiles []Corefile) []result.Problem {
	f := &finder{
		decisions: decisions,
		known:     KnownIn(decisions, clusters),
		explained: map[string]string{},
		found:     map[result.Problem]struct{}{},
	}
	f.checkCorefiles(corefiles)
	f.checkAnnotations()
	f.checkObjects()
	return slices.SortedFunc(maps.Keys(f.found), func(a, b result.Problem) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Text, b.Text))
	})
}

// mostFound bounds the work and the log. Whoever mends that many is shown the next.
const mostFound = 1000

func (f *finder) isFull() bool { return len(f.found) >= mostFound }

func (f *finder) report(kind result.ProblemKind, cluster, format string, args ...any) {
	if !f.isFull() {
		f.found[result.Problem{Kind: kind, Cluster: cluster, Text: fmt.Sprintf(format, args...)}] = struct{}{}
	}
}

func (f *finder) checkCorefiles(corefiles []Corefile) {
	for _, corefile := range corefiles {
		for _, warning := range corefile.Warnings {
			f.report(result.CorefileSlip, corefile.Cluster, "%s", warning)
		}
		f.checkPriority(corefile.Cluster, "the Corefile's `priority`", corefile.Rules.Priority)
		f.checkGroups(corefile.Cluster, "the Corefile's `drain`", corefile.Rules.Drain)
		if first := corefiles[0]; !samePriority(first.Rules.Priority, corefile.Rules.Priority) {
			f.report(result.PriorityConflict, corefile.Cluster,
				"the Corefile's `priority` is %s, but that of %s is %s, so their name servers can send clients to different clusters",
				showPriority(corefile.Rules.Priority), first.Cluster, showPriority(first.Rules.Priority))
		}
	}
}

// checkGroups reports the groups that do not exist. where says who names them.
func (f *finder) checkGroups(cluster, where string, groups []string) {
	for _, group := range groups {
		if f.isFull() {
			return
		}
		explanation, known := f.explained[group]
		if !known {
			explanation = f.known.Explain(group)
			f.explained[group] = explanation
		}
		if explanation != "" {
			f.report(result.UnknownGroup, cluster, "in %s, %s", where, explanation)
		}
	}
}

func (f *finder) checkPriority(cluster, where string, tiers []object.Tier) {
	for _, tier := range tiers {
		f.checkGroups(cluster, where, tier)
	}
	if len(tiers) == 1 && len(tiers[0]) > 1 && slices.Equal(tiers[0], f.known.groups) {
		f.report(result.PriorityConflict, cluster, "%s puts every group into one tier, so all serve at once; did you mean %d tiers?",
			where, len(tiers[0]))
	}
}

func samePriority(a, b []object.Tier) bool { return slices.EqualFunc(a, b, slices.Equal) }

// showPriority writes tiers as the Corefile does.
func showPriority(tiers []object.Tier) string {
	if len(tiers) == 0 {
		return "not set"
	}
	return fmt.Sprintf("%.200q", object.FormatPriority(tiers))
}
