package quorum

import (
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// What this server puts into its cluster's ballot. Each write replaces the version that it
// has read, or fails. So a cluster has one vote on each latch, however its replicas differ.

type writing struct {
	inProgress bool
	// endedAt is when the last write ended, and failure why it failed, if it did for any reason but a conflict.
	endedAt time.Time
	failure string
	// unchangedSince is when the own ballot was first read as it is.
	unchangedSince time.Time
}

// needsPoll reports whether the own ballot has changed since it was last asked for.
func (w writing) needsPoll(polledAt time.Time) bool {
	return w.failure == "" && polledAt.Before(w.endedAt)
}

// Written ends a write. failure is "" for one that has worked, or has met a conflict.
func (s *State) Written(failure string, now time.Time) {
	s.writing.inProgress, s.writing.endedAt, s.writing.failure = false, now, failure
}

// isUnwritten reports whether the own ballot lacks a scope's latch.
func (s *State) isUnwritten(id object.ID, sc *scope) bool {
	return s.mayWrite && sc.vote.Obeys.InForce() && (s.local.ballot == nil || sc.vote.Obeys.Beats(s.local.ballot.Latches[id]))
}

// draft is a ballot that shares its maps with the one that was read, until it has to differ.
type draft struct {
	object.Ballot
	isChanged bool
}

func (d *draft) change() *object.Ballot {
	if !d.isChanged {
		d.Latches, d.Votes, d.isChanged = maps.Clone(d.Latches), maps.Clone(d.Votes), true
	}
	return &d.Ballot
}

// nextBallot returns the own ballot as it should be, or nil if it is so, or cannot be written now.
func (s *State) nextBallot(e electorate, seesAll bool, now time.Time) *object.Ballot {
	if !s.mayWrite || s.writing.inProgress || s.local.readAt.Before(s.writing.endedAt) || !s.local.isFresh(now) {
		return nil
	}
	d := draft{Ballot: object.Ballot{Latches: map[object.ID]*object.LatchSpec{}, Votes: map[object.ID]object.Vote{}}}
	if s.local.ballot != nil {
		d.Ballot = *s.local.ballot
	}
	known, counted := s.nextRoster(e)
	if d.Cluster != s.local.name || !slices.Equal(known, d.Known) || !slices.Equal(counted, d.Counted) {
		d.change().Cluster, d.Known, d.Counted = s.local.name, known, counted
	}
	for id, vote := range d.Votes {
		s.reviewVote(&d, e, id, vote, now)
	}
	// A vote that too few can join would only leave everyone in doubt.
	mayVote := e.isMajority(e.those(func(c *cluster) bool { return c.answers(now) })) && slices.Contains(counted, s.local.name)
	for id, sc := range s.open {
		if s.isUnwritten(id, sc) {
			d.change().Latches[id] = sc.vote.Obeys
		}
		if _, hasVoted := d.Votes[id]; mayVote && !hasVoted && sc.vote.Wish != nil && !now.Before(sc.ripeAt()) {
			d.change().Votes[id] = object.Vote{Latch: sc.vote.Wish}
		}
	}
	if seesAll && len(d.Latches) > len(s.scopes) && !now.Before(s.writing.unchangedSince.Add(policy.StandingTime)) {
		// Otherwise a host that is made again would get its old latch, though a person has deleted that.
		maps.DeleteFunc(d.change().Latches, func(id object.ID, _ *object.LatchSpec) bool { return s.scopes[id] == nil })
	}
	if !d.isChanged {
		s.writing.failure = ""
		return nil
	}
	s.writing.inProgress = true
	return &d.Ballot
}

// reviewVote ends a vote that has made a latch. One that has not is withdrawn, or it would leave all servers in doubt
// whenever one more voter is lost. That takes two steps, because a server may be counting the vote at any moment.
func (s *State) reviewVote(d *draft, e electorate, id object.ID, vote object.Vote, now time.Time) {
	sc := s.scopes[id]
	hasSameVote := func(c *cluster) bool { return c.ballot.Votes[id].IsFor(vote.Latch) }
	// Once every reading of the vote as it was has run out, nobody can begin to count it.
	settledAt := s.writing.unchangedSince.Add(policy.FenceTimeElsewhere)
	isNoPartOfIt := func(c *cluster) bool {
		latch := c.ballot.Latches[id]
		return !c.readAt.Before(settledAt) && !hasSameVote(c) && (latch == nil || latch.Counter < vote.Latch.Counter)
	}
	switch {
	case sc != nil && sc.counter() >= vote.Latch.Counter:
		if sc.vote.Obeys.InForce() {
			d.change().Latches[id] = object.WinningLatch(d.Latches[id], sc.vote.Obeys)
		}
		delete(d.change().Votes, id)
	case (sc != nil && vote.IsFor(sc.vote.Wish)) || e.isMajority(e.those(hasSameVote)):
		if vote.Withdrawing {
			d.change().Votes[id] = object.Vote{Latch: vote.Latch}
		}
	case now.Before(settledAt):
	case !vote.Withdrawing:
		d.change().Votes[id] = object.Vote{Latch: vote.Latch, Withdrawing: true}
	case e.leavesNoMajority(e.those(isNoPartOfIt)):
		delete(d.change().Votes, id)
	}
}
