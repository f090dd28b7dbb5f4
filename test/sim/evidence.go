package sim

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// No rule can act on what nobody can find out, or see through evidence that is all false.
// This file says what a server could know, from the paths that work. The promises are held only so far.

// reads reports whether a server's watches on a cluster bring its changes.
func (r *replica) reads(c *cluster) bool { return r.reachesAPI(c) && !r.isStalled(c) }

// watches reports whether a server has a cluster in sight. One that started without its Secret has not.
func (r *replica) watches(c *cluster) bool {
	isInSight := func(known result.Cluster) bool { return known.Name == c.name && known.InSight }
	return !r.script.has(Secret) || slices.ContainsFunc(r.process.latest.Clusters, isInSight)
}

func (r *replica) canPublish() bool {
	return r.isReady() && r.config.Writes && r.reachesAPI(r.cluster) && r.fault(Leases, r.cluster, "") == nil
}

// hears reports whether a server can learn what another, or it itself, finds.
func (r *replica) hears(witness *replica) bool {
	return witness == r || (witness.canPublish() && r.reads(witness.cluster))
}

func (r *replica) hearsAny(wanted func(witness *replica) bool) bool {
	return slices.ContainsFunc(r.replicas, func(witness *replica) bool { return r.hears(witness) && wanted(witness) })
}

// canCheck reports whether a server's requests get through to the application, and come back as they are.
func (r *replica) canCheck(t *target) bool {
	return r.knowsOf(t) && r.connectionTo(t) == passes && r.fault(Firewall, t.cluster, "") == nil
}

// knowsOf reports whether a server has ever read an address's record.
func (r *replica) knowsOf(t *target) bool { return r.process.links[t.cluster.index].health.Synced }

func (r *replica) connectsAnywhere() bool {
	return slices.ContainsFunc(r.targets, func(t *target) bool { return r.knowsOf(t) && r.connectionTo(t) == passes })
}

// isAlone reports whether a server reaches nothing at all.
func (r *replica) isAlone() bool {
	return !r.connectsAnywhere() && !slices.ContainsFunc(r.clusters, r.reachesAPI)
}

func (r *replica) hearsHomeCheck(t *target) bool {
	return r.hearsAny(func(witness *replica) bool { return witness.cluster == t.cluster && witness.canCheck(t) })
}

func (r *replica) hearsOutsideConnect(t *target) bool {
	return r.hearsAny(func(witness *replica) bool {
		return witness.cluster != t.cluster && witness.knowsOf(t) && witness.connectionTo(t) == passes
	})
}

// canTellBroken reports whether a server has the evidence that an address is broken, given one that works.
func (r *replica) canTellBroken(broken, working *target) bool {
	lostIt := func(witness *replica) bool { return witness.process.hasConnected[broken.index] }
	switch {
	case r.isAlone() || !r.knowsOf(broken):
		return false
	case r.quality(broken) != unreachable:
		return r.canCheck(broken) || r.hearsHomeCheck(broken)
	case r.connection(broken.cluster, broken) != passes:
		return r.hearsAny(lostIt)
	}
	// It works from inside, so it takes a witness outside whose own network is beyond doubt.
	isSound := func(witness *replica) bool {
		return witness.cluster != broken.cluster && lostIt(witness) && witness.connectsAnywhere()
	}
	return r.hearsAny(isSound) && r.hearsOutsideConnect(working)
}

// canTellWorking reports whether a server has the evidence that a good address is good, and none against it.
func (f *referee) canTellWorking(r *replica, t *target) bool {
	isRecentlyFalse := f.probeFalseAt[t.index] > 0 && f.now-f.probeFalseAt[t.index] < f.objective
	return r.reads(t.cluster) && !isRecentlyFalse && !r.isMisledAbout(t) && (r.canCheck(t) || r.hearsHomeCheck(t))
}

// isMisledAbout reports whether all that a server can learn says that a gateway has died, though it works.
func (r *replica) isMisledAbout(t *target) bool {
	if r.connection(nil, t) != passes || r.hearsOutsideConnect(t) || r.isAlone() {
		return false
	}
	homeConnects := r.hearsAny(func(witness *replica) bool { return witness.cluster == t.cluster && witness.connectionTo(t) == passes })
	if !homeConnects {
		return r.fault(Hairpin, t.cluster, t.number) != nil || r.hearsAny(func(witness *replica) bool { return witness.isCut("gateway", t.cluster) })
	}
	// This is just what a dead load balancer looks like, unless the witness has lost every other gateway too.
	return r.hearsAny(func(witness *replica) bool {
		return witness.cluster != t.cluster && witness.isCut("gateway", t.cluster) && (witness.connectsAnywhere() || !r.hearsHomeCheck(t))
	})
}

func (f *referee) noteFalseEvidence() {
	for _, t := range f.targets {
		if t.probe.written != nil && t.probe.written.Verdict == object.Failing {
			f.probeFalseAt[t.index] = f.now
		}
	}
	isInTheWay := func(fault *Event) bool { return fault.Kind == Cut || fault.Kind == Hairpin }
	if !slices.ContainsFunc(f.faults, isInTheWay) {
		for _, h := range f.hosts {
			isAstray := func(r *replica) bool { return !r.cluster.isWitness && f.answerOf(r, h) != f.whenAllIsWell(h) }
			f.misled[h.index] = f.misled[h.index] && (f.quietFor() < f.objective || slices.ContainsFunc(f.replicas, isAstray))
		}
		return
	}
	for _, t := range f.targets {
		for _, r := range f.replicas {
			if r.process != nil && !f.misled[t.host.index] && r.isMisledAbout(t) {
				f.tell("%s has every reason to take %s of %s for dead", r.name, t, t.host.label)
				f.misled[t.host.index] = true
			}
		}
	}
}
