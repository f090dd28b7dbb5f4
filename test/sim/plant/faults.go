package main

// fault is one edit that breaks a rule.
type fault struct {
	name string
	// file is under internal/. It has right exactly once, and wrong takes its place.
	file, right, wrong string
}

var faults = []fault{
	{
		"one pass ends a verdict",
		"failover/health/tally.go", "now.Add(rules.Run(t.relapses)), rules.HasRise", "now, true",
	},
	{
		"a move does not wait for a steady place",
		"failover/decide/inforce.go", "if !wouldLeave ||", "if true || !wouldLeave ||",
	},
	{
		"a dead load balancer is not acted on",
		"failover/health/rule.go", "e.Gateway == object.CannotConnect && e.Alternative", "false",
	},
	{
		"one replica's failure outweighs another's pass",
		"failover/health/reading.go", "if other.Opinion > one.Opinion {",
		"if one.Opinion == object.NoOpinion || (other.Opinion != object.NoOpinion && other.Opinion < one.Opinion) {",
	},
	{
		"a 403 counts as a failure",
		"failover/health/tally.go", "case outcome == TurnedAway, lacksRoute, lacksCA:", "case lacksRoute, lacksCA:",
	},
	{
		"a server that starts remembers nothing",
		"failover/model/memory.go", "findings := findingsOn(m.clusters, c.id)\n\tvar standing", "var findings []object.Finding\n\tvar standing",
	},
	{
		"verdicts never expire",
		"failover/engine/verdicts.go", "switch {\n\tcase !now.Before(forgotten):", "switch {\n\tcase true:\n\t\treturn model.Prompt, time.Time{}\n\tcase !now.Before(forgotten):",
	},
	{
		"TTLs are not capped",
		"zone/steering/ttl.go", "if c.all > 0 {", "if false {",
	},
	{
		"a latch keeps nothing out",
		"failover/decide/choose.go", "group.latched = u.keepsOut(c, group)", "group.latched = false",
	},
	{
		"`require most` means all",
		"failover/health/site.go", "return 2*up > addresses", "return up == addresses",
	},
	{
		"a server whose own network is broken is believed",
		"failover/model/isolation.go", "blind := len(lost) > 1", "blind := false",
	},
	{
		"servers do not join their active sets",
		"failover/model/memory.go", "\tothers := s.otherSets\n", "\tif s != nil {\n\t\treturn nil\n\t}\n\tothers := s.otherSets\n",
	},
}

// quorumFaults each take out one rule of docs/quorum.md.
var quorumFaults = []fault{
	{
		"a failure needs no proof",
		"failover/decide/voting.go", "if c.proof > health.Unproven {", "if true {",
	},
	{
		"a new priority moves the traffic with no promotion",
		"failover/decide/latch.go", "(hasMoved || hasOvertaken)", "(hasMoved || (hasOvertaken && false))",
	},
	{
		"the first latch of a server with no peers wins",
		"object/latch.go", "return -l.Tier", "return l.Tier",
	},
	{
		"a wish is answered before it is voted for",
		"failover/decide/voting.go", "\tu.pick(c, filter(c.allowed, isServing), now)\n", "",
	},
	{
		"a vote does not wait for those who are cut off",
		"failover/quorum/scopes.go", "sc.wishedAt.Add(sc.vote.Wait)", "sc.wishedAt",
	},
	{
		"a vote is cast though no majority can be read",
		"failover/quorum/ballot.go", "mayVote && !hasVoted", "(mayVote || true) && !hasVoted",
	},
	{
		"a voter may change its vote",
		"failover/quorum/ballot.go", "mayVote && !hasVoted", "mayVote && (!hasVoted || !d.Votes[id].IsFor(sc.vote.Wish))",
	},
	{
		"one vote makes a latch",
		"failover/quorum/scopes.go", "&& e.isMajority(inFavour)", "",
	},
	{
		"a latch in a ballot is not followed",
		"failover/quorum/scopes.go", "\t\tbest = object.WinningLatch(best, c.ballot.Latches[id])\n", "",
	},
	{
		"there is no fence",
		"failover/result/quorum.go", "return f.IsUp && !now.Before(f.StopsAt(scope))", "return false && !now.Before(f.StopsAt(scope))",
	},
	{
		"a vote casts no doubt",
		"failover/quorum/fence.go", "if voted == nil ||", "if true || voted == nil ||",
	},
	{
		"a reading counts from its reply",
		"failover/quorum/quorum.go", "c.readAt = c.polledAt", "c.readAt = now",
	},
	{
		"a vote is never withdrawn",
		"failover/quorum/ballot.go", "case now.Before(settledAt):", "case true:",
	},
	{
		"a vote is withdrawn in one step",
		"failover/quorum/ballot.go", "case !vote.Withdrawing:", "case false:",
	},
	{
		"a vote is withdrawn though it may have been counted",
		"failover/quorum/ballot.go", "case e.leavesNoMajority(e.those(isNoPartOfIt)):", "case e.leavesNoMajority(e.those(isNoPartOfIt)) || true:",
	},
	{
		"a voter goes with its Secret",
		"failover/quorum/voters.go", "known, counted = append(known, own.Known...), slices.Clone(own.Counted)", "counted = slices.Clone(own.Counted)",
	},
	{
		"a newcomer counts at once",
		"failover/quorum/voters.go", "return voter == self ||", "return true || voter == self ||",
	},
	{
		"a newcomer knows only those that it reads",
		"failover/quorum/voters.go", "if !slices.Contains(c.ballot.Counted, self) {", "if false {",
	},
	{
		"a peer that has not been read is no voter",
		"failover/quorum/voters.go", "c.hasServer || c.readAt.IsZero() {", "c.hasServer {",
	},
	{
		"a promotion only counts on by one",
		"object/latch.go", "return (l.NextCounter()/promotionStep + 1) * promotionStep", "return l.NextCounter()",
	},
	{
		"a promotion needs a majority",
		"failover/decide/voting.go", "|| !d.Vote.Obeys.Unconfirmed)", "|| true)",
	},
	{
		"a promotion does without a majority for ever",
		"failover/decide/latch.go", "old.InForce() && old.Unconfirmed {", "false {",
	},
}
