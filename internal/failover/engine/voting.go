package engine

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/quorum"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Polled is the end of a poll that Output.Poll has asked for. ballot is nil if the cluster has none, or if failure is set.
func Polled(cluster string, ballot *object.Ballot, failure string) Event {
	return inCluster(cluster, func(s *State, _ *watchedCluster, now time.Time) { s.quorum.Polled(cluster, ballot, failure, now) })
}

// BallotWritten is the end of the write of Output.Ballot. failure is "" for one that has worked, or has met a conflict.
func BallotWritten(failure string) Event {
	return eventFunc(func(s *State, now time.Time) { s.quorum.Written(failure, now) })
}

// countVotes gives the model what the ballots say.
func (s *State) countVotes(now time.Time) {
	if !s.quorum.IsActive() {
		s.model.SetVoters(model.Voters{})
		return
	}
	for _, c := range s.clusters {
		s.quorum.SetCluster(c.name, c.published.hasServer() || (c.origin == result.Local && s.config.Writes), !c.leavesAt.IsZero())
	}
	voters := model.Voters{AllAreWatched: s.quorum.WatchesAllVoters(now)}
	voters.Number, voters.Counted = s.quorum.Voters(now)
	s.model.SetVoters(voters)
	for _, scope := range s.quorum.Outdated(now) {
		s.model.Redecide(scope)
	}
}

// vote follows the step's decision, if it has made one. The fence is part of the result, so that no zone gets it before the answers that it is for.
func (s *State) vote(now time.Time) {
	if !s.ready {
		s.order(s.quorum.Polls(now))
		return
	}
	s.quorum.SetNeeded(s.model.NeedsVoters(), true, now)
	for _, change := range s.out.Changes.Scopes {
		s.quorum.Follow(change.Name, change.After, now)
	}
	standing, orders := s.quorum.Review(s.model.SeesAll(), now)
	s.order(orders)

	stopped := standing.Fence.Stopped(now)
	isAlike := s.last != nil && stopped == s.stopped && slices.Equal(standing.Voters, s.last.Quorum.Voters)
	if s.out.Result == nil && (!isAlike || !standing.Fence.Equal(s.last.Quorum.Fence)) {
		s.out.Result, s.out.Changes.OnlyFence = new(*s.last), isAlike
		s.out.Result.Clusters = slices.Clone(s.last.Clusters)
	}
	if s.out.Result != nil {
		s.out.Result.Quorum, s.last = standing, s.out.Result
	}
	s.logStops(stopped)
}

func (s *State) order(orders quorum.Orders) {
	s.out.Poll, s.out.Ballot = orders.Poll, orders.Write
	s.out.Next = deadline.Earliest(s.out.Next, orders.Next)
}

func (s *State) logStops(stopped result.Stopped) {
	switch {
	case stopped.All && !s.stopped.All:
		s.warningf("Too few voters' ballots can be read, so the addresses of hosts that need a quorum get SERVFAIL")
	case !stopped.All && s.stopped.All:
		s.infof("Enough voters' ballots can be read again")
	}
	s.stopped = stopped
}
