// Package quorum turns the wishes of name servers into latches that a majority of the voters has agreed on,
// and says until when this server may answer for the hosts that depend on those. docs/quorum.md is the protocol.
//
// It is part of the step: it does no I/O and reads no clock. It orders ballots to be read and written, and is told how that ended.
package quorum

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// shortestPollInterval is how soon the ballots are read again after a vote. The interval then doubles.
const shortestPollInterval = 25 * time.Millisecond

// State is all that one server knows of the voters.
type State struct {
	// clusters has those that are watched, sorted by name.
	clusters []*cluster
	local    *cluster
	// mayWrite is false for a server that only reads ballots.
	mayWrite bool
	isActive bool

	scopes map[object.ID]*scope
	// open has the scopes that have a wish or a vote, or whose latch some ballot may differ on.
	open map[object.ID]*scope
	// answerUntil is the fence of the scopes that are not in doubt.
	answerUntil time.Time
	// changedAt is when a ballot was last seen to change.
	changedAt time.Time
	writing   writing
}

// cluster is one that is watched, and what has been read of its ballot.
type cluster struct {
	name      string
	hasServer bool
	isLeaving bool

	// ballot is as the last poll that worked found it, which was begun at readAt. It is nil if there was none.
	ballot *object.Ballot
	readAt time.Time
	// failure is why the last poll has failed, if it has.
	failure string
	// polledAt is when the last poll was begun.
	polledAt  time.Time
	isPolling bool
}

// Orders is what follows from a review.
type Orders struct {
	// Poll names the clusters whose ballots are to be read. Each poll has to end in Polled.
	Poll []string
	// Write is the local cluster's new ballot, or nil. The write has to end in Written.
	Write *object.Ballot
	// Next is when to review again though nothing happens, or zero.
	Next time.Time
}

// New returns the state of a server in the cluster local.
func New(local string, mayWrite bool) *State {
	s := &State{mayWrite: mayWrite, scopes: map[object.ID]*scope{}, open: map[object.ID]*scope{}}
	s.SetCluster(local, mayWrite, false)
	s.local = s.clusters[0]
	return s
}

func (s *State) search(name string) (i int, found bool) {
	return slices.BinarySearchFunc(s.clusters, name, func(c *cluster, name string) int { return cmp.Compare(c.name, name) })
}

// SetCluster adds a watched cluster, or says anew whether one of its name servers publishes verdicts, and whether its Secret has gone.
func (s *State) SetCluster(name string, hasServer, isLeaving bool) {
	i, found := s.search(name)
	if !found {
		s.clusters = slices.Insert(s.clusters, i, &cluster{name: name})
	}
	s.clusters[i].hasServer, s.clusters[i].isLeaving = hasServer, isLeaving
}

// RemoveCluster is for a cluster that is no longer watched. It stays a voter for as long as the ballots list it.
func (s *State) RemoveCluster(name string) {
	if i, found := s.search(name); found {
		s.clusters = slices.Delete(s.clusters, i, i+1)
	}
}

// SetNeeded says whether any policy needs voters. isAnswering is set if the server has made its first decision.
func (s *State) SetNeeded(isNeeded, isAnswering bool, now time.Time) {
	if isNeeded && !s.isActive && isAnswering {
		// The hosts have been answered with no fence until now, and a new policy must not stop that before the first poll.
		s.answerUntil = now.Add(policy.FenceTime)
	}
	// What the own ballot still has of the last policy is cleared away first.
	s.isActive = isNeeded || (s.isActive && s.mayWrite && s.local.ballot != nil && len(s.local.ballot.Latches)+len(s.local.ballot.Votes) > 0)
}

// IsActive reports whether ballots are being read.
func (s *State) IsActive() bool { return s.isActive }

// AwaitsPoll reports whether a ballot has yet to be tried for the first time.
func (s *State) AwaitsPoll() bool {
	return s.isActive && slices.ContainsFunc(s.clusters, func(c *cluster) bool { return c.readAt.IsZero() && c.failure == "" })
}

// Polled ends a poll. ballot is nil if the cluster has none, or if failure says why it could not be read.
func (s *State) Polled(name string, ballot *object.Ballot, failure string, now time.Time) {
	i, found := s.search(name)
	if !found || !s.clusters[i].isPolling {
		return
	}
	c := s.clusters[i]
	c.isPolling, c.failure = false, failure
	if failure != "" {
		return
	}
	// The time is the request's, and not the reply's: the reply may have lain in a buffer, or this process may have been frozen.
	c.readAt = c.polledAt
	if versionOf(ballot) == versionOf(c.ballot) {
		return
	}
	c.ballot, s.changedAt = ballot, now
	maps.Copy(s.open, s.scopes)
	if c == s.local {
		s.writing.unchangedSince = now
	}
}

func versionOf(ballot *object.Ballot) string {
	if ballot == nil {
		return ""
	}
	return ballot.ResourceVersion
}

// Polls returns the orders of a server that has yet to make its first decision.
func (s *State) Polls(now time.Time) Orders {
	var orders Orders
	if !s.isActive {
		return orders
	}
	for _, c := range s.clusters {
		if c.isPolling {
			continue
		}
		if due := s.nextPoll(c); now.Before(due) {
			orders.Next = deadline.Earliest(orders.Next, due)
			continue
		}
		c.polledAt, c.isPolling = now, true
		orders.Poll = append(orders.Poll, c.name)
	}
	return orders
}

// nextPoll is soon after a change, because the other voters' votes follow within moments.
func (s *State) nextPoll(c *cluster) time.Time {
	if c.polledAt.IsZero() || (c == s.local && s.writing.needsPoll(c.polledAt)) {
		return time.Time{}
	}
	if c.failure != "" || s.changedAt.IsZero() {
		return c.polledAt.Add(policy.PollInterval)
	}
	return c.polledAt.Add(min(max(c.polledAt.Sub(s.changedAt), shortestPollInterval), policy.PollInterval))
}

// Review follows each decision, and the end of each poll and write. seesAll is set if every watched cluster is in sight.
func (s *State) Review(seesAll bool, now time.Time) (result.Quorum, Orders) {
	if !s.isActive {
		return result.Quorum{}, Orders{}
	}
	voters := s.electorate(now)
	fence := s.moveFence(voters)
	write := s.nextBallot(voters, seesAll, now)
	orders := s.Polls(now)
	orders.Write = write

	consider := func(at time.Time) {
		if at.After(now) {
			orders.Next = deadline.Earliest(orders.Next, at)
		}
	}
	consider(fence.Until)
	for id, sc := range s.open {
		consider(sc.answerUntil)
		if sc.vote.Wish != nil {
			consider(sc.ripeAt())
			consider(sc.ripeAt().Add(policy.FenceTime))
		} else if !sc.isDoubted && !s.isUnwritten(id, sc) {
			delete(s.open, id)
		}
	}
	return result.Quorum{Voters: s.describe(voters, now), Fence: fence}, orders
}
