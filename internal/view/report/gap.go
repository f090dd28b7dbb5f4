package report

import (
	"slices"
	"time"
)

// KindGap marks when a cluster's name servers began to watch again, after a time in which none ran. Its entry has no
// hosts. Whatever happened in that time is only in other clusters' histories, so no state is taken to have lasted through it.
const KindGap TransitionKind = "gap"

func isGap(t Transition) bool { return t.Kind == KindGap }

// WithGap returns the history with a gap that ended at some time, and whether that is new. One that follows no transition is left out.
func (h History) WithGap(ended time.Time) (_ History, isNew bool) {
	i, _ := slices.BinarySearchFunc(h, ended, func(t Transition, at time.Time) int { return t.Time.Compare(at) })
	isKnown := func(t Transition) bool { return isGap(t) && t.Time.Sub(ended).Abs() <= MergeTolerance }
	if i == 0 || isGap(h[i-1]) || slices.ContainsFunc(h, isKnown) {
		return h, false
	}
	return slices.Concat(h[:i], History{{Time: ended.UTC(), Kind: KindGap}}, h[i:]), true
}
