package report

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
)

// kindOf returns the first kind that fits, so the order of the cases is that of their importance.
func kindOf(change result.ScopeChange, groups []GroupChange) TransitionKind {
	switch {
	case change.After == nil:
		return KindRemoval
	case change.Before == nil:
		return KindChange
	case change.StartsOutage():
		return KindOutage
	case change.EndsOutage():
		return KindOutageEnd
	case isPromotion(change):
		return KindPromotion
	case slices.ContainsFunc(groups, GroupChange.failedOver):
		return KindFailover
	case slices.ContainsFunc(groups, GroupChange.wasDrained):
		return KindDrain
	case slices.ContainsFunc(groups, GroupChange.wasUndrained):
		return KindUndrain
	case slices.ContainsFunc(groups, GroupChange.failed):
		return KindFailure
	case slices.ContainsFunc(groups, GroupChange.recovered):
		return KindRecovery
	}
	return KindChange
}

func isFailure(state decide.State) bool {
	return state == decide.Unhealthy || state == decide.OutOfSight || state == decide.LastResort
}

func (g GroupChange) failedOver() bool   { return g.From == decide.Active && isFailure(g.To) }
func (g GroupChange) wasDrained() bool   { return g.To == decide.Drained }
func (g GroupChange) wasUndrained() bool { return g.From == decide.Drained && g.To != "" }
func (g GroupChange) recovered() bool    { return isFailure(g.From) && g.To != "" && !isFailure(g.To) }

// failed leaves out a group that had failed before and only joins or leaves the last resort.
// That is how traffic returns to a group that passes again, while `rise` runs.
func (g GroupChange) failed() bool {
	involvesLastResort := g.From == decide.LastResort || g.To == decide.LastResort
	if isFailure(g.From) && involvesLastResort {
		return false
	}
	return g.From != "" && isFailure(g.To)
}

func isPromotion(change result.ScopeChange) bool {
	if change.Before == nil || change.After == nil {
		return false
	}
	before, after := change.Before.Latch, change.After.Latch
	// The latch by which the voters confirm a promotion still names its author, but has the next counter.
	isConfirmation := before.IsPromotion() && before.Unconfirmed && after.NextCounter() == before.NextCounter()+1
	return after.IsPromotion() && after.Beats(before) && !isConfirmation
}
