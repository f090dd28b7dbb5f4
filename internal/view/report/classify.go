package report

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
)

// turn is one group's change, with the decisions on it. Either is the zero value where the group is absent.
type turn struct {
	GroupChange
	before, after decide.Group
}

// kindOf returns the first kind that fits, so the order of the cases is that of their importance.
func kindOf(change result.ScopeChange, turns []turn) TransitionKind {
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
	case slices.ContainsFunc(turns, turn.failedOver):
		return KindFailover
	case slices.ContainsFunc(turns, turn.wasDrained):
		return KindDrain
	case slices.ContainsFunc(turns, turn.wasUndrained):
		return KindUndrain
	case slices.ContainsFunc(turns, turn.recovered):
		return KindRecovery
	}
	if kind, isMove := kindOfMove(change, turns); isMove {
		return kind
	}
	if slices.ContainsFunc(turns, turn.failed) {
		return KindFailure
	}
	return KindChange
}

// kindOfMove is for traffic that goes to other groups, though no health or drain has changed at that moment:
// the move has waited, or it follows a latch or a record that has gone.
func kindOfMove(change result.ScopeChange, turns []turn) (kind TransitionKind, isMove bool) {
	left, joined := slices.IndexFunc(turns, turn.left), slices.IndexFunc(turns, turn.joined)
	if left < 0 || (joined < 0 && !isFailure(turns[left].To)) {
		return "", false
	}
	before, after := change.Before, change.After
	hasPlannedLatch := after.Latch.Beats(before.Latch) && !decide.IsByFailure(after.Latch)
	switch {
	case joined < 0, isFailure(turns[left].To):
		return KindFailover, true
	case after.HasNewPriority(before), hasPlannedLatch, turns[joined].From == "" && turns[left].To == decide.Standby:
		return KindChange, true
	case turns[left].To == decide.Standby && policy.TierOf(after.Priority, turns[joined].Name) < policy.TierOf(after.Priority, turns[left].Name):
		return KindFailback, true
	}
	return KindFailover, true
}

func isFailure(state decide.State) bool {
	return state == decide.Unhealthy || state == decide.OutOfSight || state == decide.LastResort
}

func isDrained(group decide.Group) bool { return group.State == decide.Drained || group.DrainIgnored }

func (t turn) left() bool   { return t.From.Serves() && !t.To.Serves() }
func (t turn) joined() bool { return !t.From.Serves() && t.To.Serves() }

func (t turn) failedOver() bool { return t.From == decide.Active && t.left() && isFailure(t.To) }

// wasDrained and wasUndrained leave out a group that is drained throughout, and serves for a while because no other can.
func (t turn) wasDrained() bool {
	return t.To == decide.Drained && t.From != "" && !isDrained(t.before)
}
func (t turn) wasUndrained() bool {
	return t.From == decide.Drained && t.To != "" && !isDrained(t.after)
}

func (t turn) recovered() bool {
	return isFailure(t.From) && t.To != "" && !isFailure(t.To) && t.To != decide.Drained
}

// failed leaves out a group that had failed before and only joins or leaves the last resort.
// That is how traffic returns to a group that passes again, while `rise` runs.
func (t turn) failed() bool {
	involvesLastResort := t.From == decide.LastResort || t.To == decide.LastResort
	if isFailure(t.From) && involvesLastResort {
		return false
	}
	return t.From != "" && isFailure(t.To)
}

func isPromotion(change result.ScopeChange) bool {
	if change.Before == nil || change.After == nil {
		return false
	}
	before, after := change.Before.Latch, change.After.Latch
	// The latches by which name servers confirm a promotion, or let more of its tier serve, still name its author.
	carriesOn := before.IsPromotion() && after != nil && after.Follows(before) && after.Tier == before.Tier
	return after.IsPromotion() && after.Beats(before) && !carriesOn
}
