package sim

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

const (
	// blip is too short to be a cause: no check is made twice in it.
	blip = 400 * time.Millisecond
	// agreementTime is how long servers may differ: for a renewal of their Leases, and for a watch to resume.
	agreementTime = 8 * time.Second
	// overloadMoves is how often an application that fails only under load may be tried before it is left for minutes.
	overloadMoves = 6
)

func (f *referee) checksAllTheTime() bool {
	return f.config.Policy.Verify != policy.VerifyLost && f.config.Policy.Verify != policy.VerifyOff
}

// mayServe reports whether neither a person nor a latch keeps an address out.
func (f *referee) mayServe(t *target) bool {
	if f.fault(Drain, t.cluster, "") != nil || f.isBeingEdited(t) {
		return false
	}
	keepsOut := func(c *cluster) bool { return c.store.latchOf(t.host).KeepsOut(t.cluster.name) }
	isKnownOut := func(r *replica) bool {
		if !r.isReady() {
			return false
		}
		host := r.process.latest.Host(t.host.name)
		return host != nil && slices.Contains(host.LatchedOut, t.cluster.name)
	}
	return !slices.ContainsFunc(f.clusters, keepsOut) && !slices.ContainsFunc(f.replicas, isKnownOut)
}

// isBeingEdited reports whether a server may lack an address's record. One that is Terminating is still there.
func (f *referee) isBeingEdited(t *target) bool {
	phase := t.cluster.sources[t.host.index].phase
	return phase == absent || phase == bare || f.fault(Secret, t.cluster, "") != nil
}

// isRefuge reports whether a server should send clients to an address rather than to a broken one.
func (f *referee) isRefuge(r *replica, t *target) bool {
	works := func(t *target) bool { return f.quality(t) == good && f.canTellWorking(r, t) }
	if !f.script.Together {
		return works(t) && f.mayServe(t)
	}
	return f.mayServe(t) && !slices.ContainsFunc(f.targets, func(other *target) bool { return other.cluster == t.cluster && !works(other) })
}

// checkInTime is promise 1: once the objective has passed, no cache has a broken address while there is a working one.
func (f *referee) checkInTime(r *replica, h *host) {
	if f.quietFor() < f.objective || !f.checksAllTheTime() || f.seats[r.index].stopped[h.index] {
		return
	}
	for _, broken := range h.targets {
		isCached := f.answerOf(r, h).has(broken) || f.seats[r.index].cachedUntil[broken.index] > f.now
		if !isCached || f.quality(broken) > onlySlow {
			continue
		}
		for _, refuge := range h.targets {
			if f.isRefuge(r, refuge) && r.canTellBroken(broken, refuge) && f.policyDemandsMove(r, broken, refuge) {
				f.fail(InTime, "%s still sends clients of %s to %s after %s, though %s works", r.name, h.label, broken, f.quietFor(), refuge)
			}
		}
	}
}

// checkLeave is promises 2 and 3: an address may leave the answers once for each cause that it has had.
func (f *referee) checkLeave(r *replica, t *target) {
	s := &f.seats[r.index]
	// A new pod cannot answer with an address whose record it has never been able to read.
	if f.misled[t.host.index] || !r.knowsOf(t) {
		return
	}
	s.leaves[t.index]++
	switch causes := f.causesToLeave(t); {
	case causes == 0:
		f.fail(OnlyForCause, "%s has dropped %s of %s", r.name, t, t.host.label)
	case s.leaves[t.index] > causes:
		f.fail(Once, "%s has dropped %s of %s %d times, for %d causes", r.name, t, t.host.label, s.leaves[t.index], causes)
	}
}

// causesToLeave counts the faults of an address's site so far, and what people have done. An address
// that has had a cause, or has a later tier, may also have stood in for another site, and leave when that is repaired.
func (f *referee) causesToLeave(t *target) int {
	var own, elsewhere, shared, partings int
	for i := range f.script.Events {
		event := &f.script.Events[i]
		moves := f.movesAllowedBy(event, t)
		switch {
		case event.At > f.now:
		case slices.Contains([]Kind{Leases, API, Stall, Cut, Freeze}, event.Kind):
			partings++
		case event.Kind == Record || event.Kind == Secret:
			isOwn := event.Target == all || event.Target == t.cluster.name
			if isOwn && (event.For == 0 || f.mayGoAtOnce(t)) {
				// When all go, it gives way to an equal, stands beside it, and gives way again to the first successor.
				own += 2 * len(f.hosts)
			} else if f.mayGoAtOnce(t) {
				elsewhere++
			}
		case event.Kind == Promote:
			own += moves
		case event.Target == all:
			shared += moves
		case event.Target == t.cluster.name:
			own += moves
		default:
			elsewhere += moves
		}
	}
	if own+elsewhere == 0 && f.isSharedEvenly() {
		return 0
	}
	own += 2 * shared
	if f.script.policySpec().FailoverInForce() != v1alpha1.FailoverAutomatic && len(t.host.addressesIn(t.cluster.name)) > 1 {
		// It gives way to a sibling, is answered again when that is as bad and the site may not be left yet, and leaves once more.
		own *= 2
	}
	if own+elsewhere == 0 || (own == 0 && f.tierOf(t) == 0) {
		return 0
	}
	// Servers that cannot read each other may time a return differently, and one of them then has to follow the other.
	return own + elsewhere + partings
}

// mayGoAtOnce reports whether an address may leave with its record: if another cluster has its
// tier, or if a server may start without the record and no latch tells it to wait.
func (f *referee) mayGoAtOnce(t *target) bool {
	isEqual := func(other *target) bool { return other.cluster != t.cluster && f.tierOf(other) == f.tierOf(t) }
	return slices.ContainsFunc(t.host.targets, isEqual) || (!f.script.Manual && (f.script.has(Restart) || f.script.has(Cluster)))
}

// movesAllowedBy returns how often an event may take traffic from its target.
func (f *referee) movesAllowedBy(event *Event, t *target) int {
	switch event.Kind {
	case App:
		switch {
		case event.For > 0 && event.For <= blip, event.Part != "" && event.Part != t.host.label && !f.script.Together:
			return 0
		case event.how() == "overloads":
			return overloadMoves
		}
		return 1
	case Gateway, Balancer, Cluster:
		isOnlyASibling := event.Target == t.cluster.name && event.Part != "" && event.Part != t.number && f.toleratesOneAddress(t.cluster)
		if isOnlyASibling {
			return 0
		}
		return 1
	case Drain, Promote:
		return 1
	}
	return 0
}

// toleratesOneAddress reports whether a cluster has most of its addresses left, whichever faults hit single ones.
func (f *referee) toleratesOneAddress(c *cluster) bool {
	lost := 0
	for _, event := range f.script.Events {
		if (event.Kind == Gateway || event.Kind == Balancer) && event.Target == c.name && event.Part != "" {
			lost++
		}
	}
	return !slices.Contains(f.script.Corefile, "require all") && 2*lost < len(f.hosts[0].addressesIn(c.name))
}

// isSharedEvenly reports whether the only fault is one that all clusters have, and that all can see alike.
func (f *referee) isSharedEvenly() bool {
	faults := 0
	for _, event := range f.script.Events {
		if !event.isExpectation() {
			faults++
		}
	}
	return faults == 1 && len(f.script.Addresses) == 0
}

// checkBestAddress is promise 4 where nothing works: an address that replies is better than one that does not, and a slow one better still.
func (f *referee) checkBestAddress(r *replica, h *host) {
	isPlain := func(fault *Event) bool { return fault.Kind == App || fault.Kind == Gateway || fault.Kind == Operator }
	hasOtherFaults := slices.ContainsFunc(f.faults, func(fault *Event) bool { return !isPlain(fault) })
	if f.quietFor() < 2*f.objective+20*time.Second || hasOtherFaults || f.script.Manual || f.script.Failover != "" || f.script.Together || !f.checksAllTheTime() {
		return
	}
	best := unreachable
	for _, t := range h.targets {
		best = max(best, f.quality(t))
	}
	for _, t := range h.targets {
		if best <= onlySlow && f.quality(t) < best && f.answerOf(r, h).has(t) && r.canTellBroken(t, t) {
			f.fail(BestAddress, "%s answers %s with %s, though another address is less broken", r.name, h.label, t)
		}
	}
}

// checkOneAnswer is promise 5.
func (f *referee) checkOneAnswer(h *host) {
	one, other := f.disagreeing(h)
	switch since := &f.disagreeSince[h.index]; {
	case one == nil:
		*since = 0
	case *since == 0:
		*since = f.now
	case f.now-*since > agreementTime && f.quietFor() > agreementTime:
		f.fail(OneAnswer, "for %s, %s has answered %s with %s and %s with %s",
			f.now-*since, one.name, h.label, f.describe(f.answerOf(one, h)), other.name, f.describe(f.answerOf(other, h)))
	}
}

// disagreeing returns two servers that differ though they have the same evidence, or nils.
func (f *referee) disagreeing(h *host) (one, other *replica) {
	for i, one := range f.replicas {
		for _, other := range f.replicas[:i] {
			ours, theirs := f.answerOf(one, h), f.answerOf(other, h)
			if one.isReady() && other.isReady() && ours != theirs && ours != 0 && theirs != 0 && haveSameEvidence(one, other) {
				return one, other
			}
		}
	}
	return nil, nil
}

func haveSameEvidence(one, other *replica) bool {
	differ := func(t *target) bool {
		// A server that has started since has not seen the record go.
		mayBeUnseen := one.referee.isBeingEdited(t) && (one.script.has(Restart) || one.script.has(Cluster))
		return mayBeUnseen || one.reads(t.cluster) != other.reads(t.cluster) || one.knowsOf(t) != other.knowsOf(t)
	}
	// No server needs the Secret of its own cluster.
	missSameSecrets := one.cluster == other.cluster || (one.fault(Secret, one.cluster, "") == nil && one.fault(Secret, other.cluster, "") == nil)
	return missSameSecrets && one.hears(other) && other.hears(one) && !slices.ContainsFunc(one.targets, differ)
}

// checkLatches is the latched-out half of promise 6. It goes by the stored latches that a server can read and,
// so that a latch which was never made is missed, by where all the servers have sent the traffic.
func (f *referee) checkLatches(h *host) {
	if !f.script.Manual {
		return
	}
	bestTier, allWork := len(f.clusters), true
	for _, r := range f.replicas {
		if !r.isReady() || r.process.latest.Scope(h.name) == nil {
			continue
		}
		var latch *object.LatchSpec
		for _, l := range r.process.links {
			if l.to == r.cluster || r.watches(l.to) {
				latch = object.WinningLatch(latch, l.known.latchOf(h))
			}
		}
		for _, t := range h.targets {
			if !f.answerOf(r, h).has(t) {
				continue
			}
			isOwnNewer := r.process.latest.Scope(h.name).Decision.Latch.Beats(latch)
			if latch.KeepsOut(t.cluster.name) && !isOwnNewer && r.knowsOneOf(h, latch.Serving) {
				f.fail(LatchedOut, "%s answers %s with %s", r.name, h.label, t)
			}
			bestTier = min(bestTier, f.tierOf(t))
			allWork = allWork && f.quality(t) == good
		}
	}
	switch {
	case !f.isSightPerfect() || bestTier == len(f.clusters):
	case bestTier < f.movedOnTo[h.index]:
		f.fail(LatchedOut, "the traffic of %s has gone back to tier %d with no promotion", h.label, bestTier)
	case allWork && f.quietFor() > f.objective:
		f.movedOnTo[h.index] = bestTier
	}
}

func (r *replica) knowsOneOf(h *host, groups []string) bool {
	return slices.ContainsFunc(h.targets, func(t *target) bool {
		return slices.Contains(groups, t.cluster.name) && r.knowsOf(t) && !r.referee.isBeingEdited(t)
	})
}

// isSightPerfect reports whether every latch of the history can be stored and read, and nobody lifts one.
func (f *referee) isSightPerfect() bool {
	return !slices.ContainsFunc(f.script.Events, func(event Event) bool {
		return slices.Contains([]Kind{Cut, API, Stall, Cluster, Promote, Freeze, Restore}, event.Kind)
	})
}
