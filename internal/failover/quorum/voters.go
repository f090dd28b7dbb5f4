package quorum

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
)

// Who votes. A cluster that joins is first known, and only later counted: once every voter knows it. Known
// voters make a majority larger, and only counted ones make it up. So no two servers can have majorities
// that miss each other, however far each has got with a change. Nothing but a person takes a voter away.

// electorate is the voters at one moment.
type electorate struct {
	// names has all that may be voters, sorted.
	names []string
	// fresh has the clusters whose ballots, or lack of one, can be relied on. Those read last come first.
	fresh []*cluster
	// counted has those that no other server can be without.
	counted []string
}

// voterName is the cluster's name for itself where that is known, so that one which is a peer under two names has one vote.
func (c *cluster) voterName() string {
	if c.ballot != nil {
		return c.ballot.Cluster
	}
	return c.name
}

func (c *cluster) isFresh(now time.Time) bool {
	return !c.readAt.IsZero() && now.Before(c.readAt.Add(policy.FenceTime))
}

// answers reports whether a vote cast now could be expected to be joined by the cluster's.
func (c *cluster) answers(now time.Time) bool {
	return c.isFresh(now) && c.failure == "" && c.ballot != nil && c.hasServer
}

func (s *State) electorate(now time.Time) electorate {
	var e electorate
	for _, c := range s.clusters {
		if c.ballot != nil || c.hasServer || c.readAt.IsZero() {
			e.names = append(e.names, c.voterName())
		}
		if c.isFresh(now) {
			e.fresh = append(e.fresh, c)
		}
		if c.ballot != nil && (c == s.local || c.isFresh(now)) {
			e.names, e.counted = append(e.names, c.ballot.Known...), append(e.counted, c.ballot.Counted...)
		}
	}
	e.names, e.counted = sortedSet(e.names), sortedSet(e.counted)
	slices.SortStableFunc(e.fresh, func(a, b *cluster) int { return b.readAt.Compare(a.readAt) })
	return e
}

// isMajority reports whether some clusters with ballots are one, in the eyes of each of them.
func (e electorate) isMajority(clusters []*cluster) bool {
	for _, judge := range clusters {
		counts := func(name string) bool {
			return slices.ContainsFunc(clusters, func(c *cluster) bool { return c.voterName() == name })
		}
		if 2*count(judge.ballot.Counted, counts) <= len(e.names) {
			return false
		}
	}
	return len(clusters) > 0
}

// leavesNoMajority reports whether the voters besides some clusters are too few to be a majority for any server.
func (e electorate) leavesNoMajority(clusters []*cluster) bool {
	rest := slices.DeleteFunc(slices.Clone(e.names), func(name string) bool {
		return slices.ContainsFunc(clusters, func(c *cluster) bool { return c.voterName() == name })
	})
	return 2*len(rest) <= len(sortedSet(slices.Concat(e.counted, rest)))
}

// those returns the fresh clusters that have a ballot, and are wanted.
func (e electorate) those(wanted func(*cluster) bool) []*cluster {
	return slices.DeleteFunc(slices.Clone(e.fresh), func(c *cluster) bool { return c.ballot == nil || !wanted(c) })
}

// nextRoster returns Known and Counted for the own ballot.
func (s *State) nextRoster(e electorate) (known, counted []string) {
	self := s.local.name
	known = []string{self}
	if own := s.local.ballot; own != nil {
		known, counted = append(known, own.Known...), slices.Clone(own.Counted)
	}
	wasAlone := len(sortedSet(slices.Clone(known))) == 1
	others := e.those(func(c *cluster) bool { return !c.isLeaving && c.voterName() != self })
	for _, c := range others {
		known = append(known, c.voterName())
		if !slices.Contains(c.ballot.Counted, self) {
			// A newcomer has to know those who were there before it, whether or not it can read them.
			known = append(known, c.ballot.Counted...)
		}
	}
	known = sortedSet(known)
	if wasAlone && len(known) > 1 {
		counted = nil
	}

	lists := func(voter string, names ...string) bool {
		listsThem := func(c *cluster) bool {
			return c.voterName() == voter && count(names, func(name string) bool { return slices.Contains(c.ballot.Known, name) }) == len(names)
		}
		return voter == self || slices.ContainsFunc(others, listsThem)
	}
	for _, name := range known {
		if count(known, func(voter string) bool { return lists(voter, name) }) == len(known) && lists(name, counted...) {
			counted = append(counted, name)
		}
	}
	return known, sortedSet(counted)
}

// Voters returns how many there are, and the watched clusters whose findings count towards a majority, sorted.
func (s *State) Voters(now time.Time) (voters int, counted []string) {
	if !s.isActive {
		return 0, nil
	}
	e := s.electorate(now)
	seen := map[string]bool{}
	for _, c := range s.clusters {
		if name := c.voterName(); slices.Contains(e.counted, name) && !seen[name] {
			seen[name] = true
			counted = append(counted, c.name)
		}
	}
	return len(e.names), counted
}

// WatchesAllVoters reports whether no voter lacks a Secret, or an entry in `peers`.
func (s *State) WatchesAllVoters(now time.Time) bool {
	return !slices.ContainsFunc(s.electorate(now).names, func(name string) bool { return s.watched(name) == nil })
}

func (s *State) watched(voter string) *cluster {
	for _, c := range s.clusters {
		if c.voterName() == voter {
			return c
		}
	}
	return nil
}

func (s *State) describe(e electorate, now time.Time) []result.Voter {
	voters := make([]result.Voter, len(e.names))
	for i, name := range e.names {
		voters[i].Name = name
		switch c := s.watched(name); {
		case c == nil:
			voters[i].Failure, voters[i].Unwatched = "it is no peer of "+s.local.name, true
		case !c.isFresh(now):
			voters[i].Failure = "its ballot cannot be read: " + cmp.Or(c.failure, "no answer")
		case c == s.local && s.writing.failure != "":
			voters[i].Failure = "its ballot cannot be written: " + s.writing.failure
		case !c.hasServer && c != s.local:
			voters[i].Failure = "none of its name servers publishes verdicts"
		case c.ballot == nil:
			voters[i].Failure = "it has no ballot"
		case !slices.Contains(e.counted, name):
			voters[i].Failure = "its vote does not count until every other voter has it as a peer"
		}
	}
	return voters
}

func count(names []string, wanted func(string) bool) (n int) {
	for _, name := range names {
		if wanted(name) {
			n++
		}
	}
	return n
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
