package sim

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/object"
)

// This file holds promise 6 for the hosts whose latches the voters make, and says when they have to move.

const (
	// moment is the longest that a change may take to reach a server, or to stop it.
	moment = 4500 * time.Millisecond
	// quorumTime is what a move by a majority may take beyond the objective.
	quorumTime = 5 * time.Second
	never      = -time.Hour
)

// primaries is what the referee keeps of where the traffic has been.
type primaries struct {
	// hosts is by host.
	hosts []primary
	// outvotedAt is when each replica last could not read enough ballots, and heardAt when it last could.
	outvotedAt, heardAt []time.Duration
	// votedAt is when a ballot last had a vote.
	votedAt time.Duration
	// isVouchedFor is set by a promotion that not every voter was told of. Until it has reached them, the person answers for the rest.
	isVouchedFor bool
}

type primary struct {
	// tier has had the traffic since movedAt. Until the first server has answered with it, it is only promoted.
	tier    int
	movedAt time.Duration
	// answeredAt is when a server last answered with it, and causeAt when there was last a cause to leave it.
	answeredAt, causeAt time.Duration
	// former is the tier that had the traffic before a promotion, or else tier.
	former int
}

func newPrimaries(w *world) primaries {
	p := primaries{outvotedAt: slices.Repeat([]time.Duration{never}, len(w.replicas)), heardAt: make([]time.Duration, len(w.replicas))}
	p.hosts = slices.Repeat([]primary{{causeAt: never}}, len(w.hosts))
	return p
}

func (f *referee) isVotedOn() bool { return f.script.policySpec().IsVotedOn() }

func (f *referee) voters() []*cluster {
	return slices.DeleteFunc(slices.Clone(f.clusters), func(c *cluster) bool { return len(c.replicas) == 0 })
}

// countVoters counts those of which every replica is wanted.
func (f *referee) countVoters(wanted func(*replica) bool) (n int) {
	for _, c := range f.voters() {
		if !slices.ContainsFunc(c.replicas, func(r *replica) bool { return !wanted(r) }) {
			n++
		}
	}
	return n
}

func (f *referee) isMajority(voters int) bool { return 2*voters > len(f.voters()) }

// isOutvoted reports whether the voters that a server cannot read are a majority. A cluster that it has never read may be one.
func (r *replica) isOutvoted() bool {
	voters, unread := 0, 0
	for _, c := range r.clusters {
		isRead := r.isReady() && r.reachesAPI(c) && (c == r.cluster || !r.lacksSecretOf(c))
		if len(c.replicas) > 0 || !isRead {
			voters++
		}
		if !isRead {
			unread++
		}
	}
	return 2*unread > voters
}

func (f *referee) noteCauses() {
	p := &f.primaries
	for _, r := range f.replicas {
		if r.isOutvoted() {
			p.outvotedAt[r.index] = f.now
		} else {
			p.heardAt[r.index] = f.now
		}
	}
	if slices.ContainsFunc(f.clusters, func(c *cluster) bool { return c.ballot != nil && len(c.ballot.Votes) > 0 }) {
		p.votedAt = f.now
	}
	for _, t := range f.targets {
		for _, h := range f.hosts {
			if f.tierOf(t) == p.hosts[h.index].tier && (h == t.host || f.script.Together) && f.isCauseToLeave(t) {
				p.hosts[h.index].causeAt = f.now
			}
		}
	}
}

// isCauseToLeave reports whether an address has failed, for its clients, its own cluster or most voters, or a person has taken it out.
func (f *referee) isCauseToLeave(t *target) bool {
	if f.fault(Drain, t.cluster, "") != nil {
		return true
	}
	lostIt := func(r *replica) bool { return !r.isReady() || r.connectionTo(t) != passes }
	isLostAtHome := len(t.cluster.replicas) > 0 && slices.ContainsFunc(t.cluster.replicas, func(r *replica) bool { return r.connectionTo(t) != passes })
	hasFailed := f.quality(t) != good || f.probeFalseAt[t.index] == f.now || t.cluster.sources[t.host.index].phase != whole
	return f.script.Failover != v1alpha1.FailoverManual && (hasFailed || isLostAtHome || f.isMajority(f.countVoters(lostIt)))
}

func (f *referee) notePromotion(latch *object.LatchSpec, isWritten bool) {
	if !isWritten {
		return
	}
	f.primaries.isVouchedFor = f.primaries.isVouchedFor || latch.Unconfirmed
	for i := range f.primaries.hosts {
		p := &f.primaries.hosts[i]
		p.former, p.tier, p.movedAt = p.tier, latch.Tier, f.now
	}
	f.noteCauses()
}

// checkTier holds one server's answer against where the traffic has gone.
func (f *referee) checkTier(r *replica, h *host) {
	if !f.isVotedOn() {
		return
	}
	p := &f.primaries.hosts[h.index]
	if f.primaries.isVouchedFor && f.quietFor() > 2*moment && len(f.faults) == 0 {
		f.primaries.isVouchedFor = false
	}
	for _, t := range h.targets {
		switch tier := f.tierOf(t); {
		case !f.answerOf(r, h).has(t):
		case f.now < backupTime:
			// The promise begins with the first latch.
			p.tier, p.former = tier, tier
		case tier == p.tier:
			p.answeredAt = f.now
		case f.primaries.isVouchedFor && r.hasMissedPromotion(h):
		case tier == p.former && f.sinceMove(p) <= moment:
		case tier < p.tier && f.sinceMove(p) > moment:
			f.fail(OnePrimary, "%s answers %s with %s, %s after the traffic has gone to tier %d", r.name, h.label, t, f.now-p.movedAt, p.tier)
		case tier > p.tier:
			f.checkMove(r, t)
			p.former, p.tier, p.movedAt, p.causeAt = p.tier, tier, f.now, never
			f.noteCauses()
		}
	}
}

// isYetToJoin reports whether a server was installed before its Secrets, and has yet to read every site. It is not in the delegation.
func (r *replica) isYetToJoin() bool {
	installsIt := func(event Event) bool { return event.Kind == Restart && event.At == 0 && r.isNamedBy(&event) }
	if !slices.ContainsFunc(r.script.Events, installsIt) || !r.script.has(Secret) || !r.isReady() {
		return false
	}
	sites := slices.DeleteFunc(slices.Clone(r.clusters), func(c *cluster) bool { return c.isWitness })
	return len(r.process.latest.Host(r.hosts[0].name).Sites) < len(sites)
}

// sinceMove gives a promotion the time to reach a name server, because the voters learn of it only from one.
func (f *referee) sinceMove(p *primary) time.Duration {
	if f.script.has(Promote) {
		return min(f.now-p.movedAt, f.quietFor()) - time.Second
	}
	return f.now - p.movedAt
}

func (r *replica) hasMissedPromotion(h *host) bool {
	var stored *object.LatchSpec
	for _, c := range r.clusters {
		stored = object.WinningLatch(stored, c.store.latchOf(h))
	}
	scope := r.process.latest.Scope(h.name)
	return scope == nil || scope.Decision.Latch.PromotionCounter() < stored.PromotionCounter() || scope.Decision.Latch.Unconfirmed
}

// checkMove is for the first answer with a later tier.
func (f *referee) checkMove(r *replica, t *target) {
	h := t.host
	p := f.primaries.hosts[h.index]
	// Findings outlast a fault for a while. A move that the voters made then may also come to light late, if all were silent meanwhile.
	if p.answeredAt-p.causeAt > 2*f.objective+2*moment {
		f.fail(OnePrimary, "%s moves %s to %s, though tier %d has been answered with no cause to leave it", r.name, h.label, t, p.tier)
	}

	firstFault := f.now
	for _, event := range f.script.Events {
		switch {
		case event.At > f.now || event.isExpectation():
		case event.Kind != Cut && event.Kind != Cluster && event.Kind != Balancer:
			// The serving cluster may have reported a failure itself, and such a move does not wait.
			return
		default:
			firstFault = min(firstFault, event.At)
		}
	}
	for _, other := range f.replicas {
		for _, old := range h.targets {
			isCached := f.seats[other.index].cachedUntil[old.index] > f.now || (other.inDelegation() && f.answerOf(other, h).has(old))
			if f.primaries.heardAt[other.index] <= firstFault && f.tierOf(old) == p.tier && isCached && old.probe.status.Verdict == object.Passing {
				f.fail(OnePrimary, "%s moves %s to %s, while a cache may still have %s from %s, which was cut off", r.name, h.label, t, old, other.name)
			}
		}
	}
}

// checkServFail is the one exception to promise 4.
func (f *referee) checkServFail(r *replica, h *host) {
	if !f.seats[r.index].stopped[h.index] {
		return
	}
	f.noteCauses()
	// It takes a poll's timeout and one more poll to notice a repair.
	hasExcuse := f.now-max(f.primaries.outvotedAt[r.index], f.primaries.votedAt) <= moment
	hasStaleVote := len(f.faults) == 0 && f.quietFor() > 2*f.objective+5*moment
	if !f.isVotedOn() || !hasExcuse || hasStaleVote {
		f.fail(BestAddress, "%s answers %s with SERVFAIL", r.name, h.label)
	}
}

// policyDemandsMove reports whether the policy's `failover` is met, so that a server has to leave a broken address by now.
func (f *referee) policyDemandsMove(r *replica, broken, refuge *target) bool {
	spec := f.script.policySpec()
	switch {
	case spec.FailoverInForce() == v1alpha1.FailoverAutomatic:
		return true
	case spec.FailoverInForce() == v1alpha1.FailoverManual:
		return false
	}
	// A server that has started since a cluster with no name server was last read has to take it for a voter.
	if slices.ContainsFunc(f.clusters, func(c *cluster) bool { return len(c.replicas) == 0 && !f.apiWorks(c) }) {
		return false
	}
	isSound := func(voter *replica) bool {
		return voter.canPublish() && voter.canTellBroken(broken, refuge) && f.isRefuge(voter, refuge)
	}
	sound := slices.DeleteFunc(slices.Clone(f.replicas), func(voter *replica) bool { return !isSound(voter) })
	hearsAll := func(voter *replica) bool {
		return !slices.ContainsFunc(sound, func(other *replica) bool { return !voter.reads(other.cluster) || voter.lacksSecretOf(other.cluster) })
	}
	if !hearsAll(r) || !f.isMajority(f.countVoters(func(voter *replica) bool { return isSound(voter) && hearsAll(voter) })) {
		return false
	}
	findsIt := func(voter *replica) bool {
		return isSound(voter) && voter.process.hasConnected[broken.index] && (voter.connectionTo(broken) != passes || voter.canCheck(broken))
	}
	home := broken.cluster.replicas
	if len(home) > 0 && !slices.ContainsFunc(home, func(voter *replica) bool { return !findsIt(voter) }) && f.fault(Balancer, broken.cluster, "") == nil {
		return true
	}
	outside := f.countVoters(func(voter *replica) bool { return voter.cluster != broken.cluster && findsIt(voter) })
	return f.isMajority(outside) && f.quietFor() >= f.objective+quorumTime
}
