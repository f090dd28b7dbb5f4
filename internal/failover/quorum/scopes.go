package quorum

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// scope is one whose latches the voters make.
type scope struct {
	name string
	// vote and active are from its last decision.
	vote   decide.Vote
	active []string
	// wishedAt is since when that has had its wish.
	wishedAt time.Time
	// isDoubted is set while it has a fence of its own, answerUntil.
	isDoubted   bool
	answerUntil time.Time
}

// ripeAt returns when the wish may be voted for.
func (sc *scope) ripeAt() time.Time { return sc.wishedAt.Add(sc.vote.Wait) }

func (sc *scope) isStalled(now time.Time) bool {
	return sc.vote.Wish != nil && !now.Before(sc.ripeAt().Add(policy.FenceTime))
}

// counter returns that of the latch which the scope's decision follows, or 0.
func (sc *scope) counter() int64 { return sc.vote.Obeys.NextCounter() - 1 }

// Follow takes a scope's new decision, which is nil if the scope has gone.
func (s *State) Follow(name string, decision *decide.Decision, now time.Time) {
	if decision == nil || decision.Vote == nil {
		if len(s.scopes) > 0 {
			id := object.ScopeID(name)
			delete(s.scopes, id)
			delete(s.open, id)
		}
		return
	}
	id := object.ScopeID(name)
	sc := s.scopes[id]
	if sc == nil {
		sc = &scope{name: name}
		s.scopes[id] = sc
	}
	if !(object.Vote{Latch: sc.vote.Wish}).IsFor(decision.Vote.Wish) {
		sc.wishedAt = now
	}
	sc.vote, sc.active = *decision.Vote, decision.Active
	s.open[id] = sc
}

// Outcome returns decide.Voting's Agreed and Stalled for a scope.
func (s *State) Outcome(id object.ID, now time.Time) (agreed *object.LatchSpec, isStalled bool) {
	sc := s.scopes[id]
	return s.agreed(id, now), sc != nil && sc.isStalled(now)
}

func (s *State) agreed(id object.ID, now time.Time) (best *object.LatchSpec) {
	for _, c := range s.clusters {
		if c.ballot == nil {
			continue
		}
		best = object.WinningLatch(best, c.ballot.Latches[id])
		latch := c.ballot.Votes[id].Latch
		if !latch.Beats(best) {
			continue
		}
		e := s.electorate(now)
		inFavour := e.those(func(other *cluster) bool {
			return other.ballot.Votes[id].IsFor(latch) && !other.ballot.Votes[id].Withdrawing
		})
		if slices.Contains(inFavour, c) && e.isMajority(inFavour) {
			best = latch
		}
	}
	return best
}

// Outdated names the scopes that have another Outcome than their decisions had.
func (s *State) Outdated(now time.Time) []string {
	var names []string
	for id, sc := range s.open {
		if s.agreed(id, now).Beats(sc.vote.Obeys) || sc.isStalled(now) != sc.vote.Stalled {
			names = append(names, sc.name)
		}
	}
	return names
}
