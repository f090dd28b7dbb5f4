package quorum

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// A latch takes the votes of a majority. So a server that has just read so many ballots that the rest are no
// majority, and has found no such vote in them, knows that the traffic has not moved. It may rely on that for FenceTime.

func (s *State) moveFence(e electorate) result.Fence {
	fence := result.Fence{IsUp: len(e.names) > 1 || (len(e.names) == 1 && len(s.clusters) > 1)}
	for id, sc := range s.open {
		castsDoubt := func(c *cluster) bool { return sc.isDoubtedBy(c.ballot, id) }
		wasDoubted := sc.isDoubted
		if sc.isDoubted = slices.ContainsFunc(s.clusters, castsDoubt); !sc.isDoubted {
			continue
		}
		if !wasDoubted {
			// No ballot that this comes from had the vote.
			sc.answerUntil = s.answerUntil
		}
		sc.answerUntil = deadline.Latest(sc.answerUntil, e.fenceBy(slices.DeleteFunc(slices.Clone(e.fresh), castsDoubt)))
		if fence.Doubted == nil {
			fence.Doubted = map[string]time.Time{}
		}
		fence.Doubted[sc.name] = sc.answerUntil
	}
	s.answerUntil = deadline.Latest(s.answerUntil, e.fenceBy(e.fresh))
	fence.Until = s.answerUntil
	return fence
}

// isDoubtedBy reports whether a ballot may be part of a majority that has moved the traffic. ballot may be nil.
func (sc *scope) isDoubtedBy(ballot *object.Ballot, id object.ID) bool {
	if ballot == nil {
		return false
	}
	if latch := ballot.Latches[id]; latch != nil && latch.Counter > sc.counter() {
		return true
	}
	voted := ballot.Votes[id].Latch
	if voted == nil || voted.Counter <= sc.counter() {
		return false
	}
	staysHere := slices.ContainsFunc(voted.Serving, func(group string) bool { return slices.Contains(sc.active, group) })
	return voted.Counter > sc.counter()+1 || !staysHere
}

// fenceBy returns until when some clusters' ballots rule out a majority, or zero. Those read last come first.
func (e electorate) fenceBy(clusters []*cluster) time.Time {
	for i, c := range clusters {
		if e.leavesNoMajority(clusters[:i+1]) {
			return c.readAt.Add(policy.FenceTime)
		}
	}
	return time.Time{}
}
