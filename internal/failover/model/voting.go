package model

import (
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// Ballots says what the voters have agreed on.
type Ballots interface {
	// Outcome returns decide.Voting's Agreed and Stalled for a scope.
	Outcome(scope object.ID, now time.Time) (agreed *object.LatchSpec, isStalled bool)
}

// Voters is who votes.
type Voters struct {
	Number int
	// Counted names the watched clusters whose findings count towards a majority.
	Counted []string
	// AllAreWatched is set unless a voter is no peer.
	AllAreWatched bool
}

// SetVoters has the hosts that depend on the voters read again, if those have changed.
func (m *Model) SetVoters(voters Voters) {
	if voters.Number == m.voters.Number && voters.AllAreWatched == m.voters.AllAreWatched && slices.Equal(voters.Counted, m.voters.Counted) {
		return
	}
	m.voters = voters
	for _, h := range m.hosts {
		if p := h.governance.policy; p != nil && p.Object.Spec.NeedsVoters() {
			m.toObserve.add(h)
		}
	}
}

// NeedsVoters reports whether a policy in force does.
func (m *Model) NeedsVoters() bool { return m.policies.needingVoters > 0 }

// Redecide is for a scope on which the ballots have news.
func (m *Model) Redecide(scope string) { m.toDecide[scope] = struct{}{} }

// SeesAll reports whether every watched cluster is in sight.
func (m *Model) SeesAll() bool {
	for _, c := range m.clusters {
		if c.sight != InSight {
			return false
		}
	}
	return true
}

func (m *Model) votingOf(scopes []*scope, now time.Time) decide.Voting {
	voting := decide.Voting{Voters: m.voters.Number, SeesAll: m.voters.AllAreWatched && m.SeesAll()}
	for _, c := range m.clusters {
		if c.sight == InSight {
			voting.GroupsInSight = slices.AppendSeq(append(voting.GroupsInSight, c.name), maps.Keys(c.groups))
		}
	}
	for _, s := range scopes {
		agreed, isStalled := m.config.Ballots.Outcome(s.id(), now)
		voting.Agreed, voting.Stalled = object.WinningLatch(voting.Agreed, agreed), voting.Stalled || isStalled
	}
	return voting
}

// askVoters goes by each voter's own checks of an address. One replica's pass speaks for its cluster.
func (m *Model) askVoters(c *check) (majorityFindsFailure, majorityWatches bool) {
	var finders, watchers int
	for _, name := range m.voters.Counted {
		voter := m.clusters[name]
		if voter == nil {
			continue
		}
		var request, gateway object.Finding
		if voter.local && c.gateway != nil {
			request, gateway = c.tally.Finding(), c.gateway.published
		}
		request, _ = voter.findingOn(c.id, request)
		gateway, _ = voter.findingOn(c.gatewayID(), gateway)
		if health.FindsFailure(request, gateway) {
			finders++
		}
		if voter != c.cluster && gateway.Opinion != object.NoOpinion {
			watchers++
		}
	}
	return 2*finders > m.voters.Number, 2*watchers > m.voters.Number
}
