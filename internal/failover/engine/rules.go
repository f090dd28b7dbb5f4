package engine

import (
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// ruleWatches is the watches on one cluster's FailoverPolicies, Drains and FailoverLatches.
//
// They never take a cluster out of sight. But they hold back one that is not in sight,
// because its sites would otherwise serve for a moment without the rules that keep them out.
type ruleWatches struct {
	drains, latches, policies ruleWatch
	// awaited is set while the cluster has yet to come into sight, for the first time or again.
	awaited bool
	// saidUnavailable is set once the log has said that the cluster does not offer them all.
	saidUnavailable bool
}

// ruleWatch is the watch on one of those kinds.
type ruleWatch struct {
	kind   object.RuleKind
	health kube.Health
	// doneWithout is the failure after which we went on without a first list, if we did.
	doneWithout kube.Health
}

func newRuleWatches() ruleWatches {
	return ruleWatches{
		drains:   ruleWatch{kind: object.DrainsKind},
		latches:  ruleWatch{kind: object.LatchesKind},
		policies: ruleWatch{kind: object.PoliciesKind},
		awaited:  true,
	}
}

// all returns the watches, sorted by kind.
func (r *ruleWatches) all() [3]*ruleWatch { return [...]*ruleWatch{&r.drains, &r.latches, &r.policies} }

// noteMissingLists goes on without the kinds that a cluster does not offer. Where stored
// records stand in, it also goes on without the kinds of which nothing was stored.
func (r *ruleWatches) noteMissingLists(recordsAreStored bool) {
	for _, w := range r.all() {
		hasNothingToWaitFor := w.health.Unavailable || (recordsAreStored && w.health.Failing())
		if hasNothingToWaitFor && !w.health.Synced && !w.health.Restoring {
			w.doneWithout = w.health
		}
	}
}

// noteSight starts to await the watches when the cluster goes out of sight, and stops when it is in sight.
func (r *ruleWatches) noteSight(sight model.Sight) {
	r.awaited = sight == model.OutOfSight || (r.awaited && sight != model.InSight)
}

// entryHealth returns what the watches add to their cluster's health.
func (r *ruleWatches) entryHealth() kube.Health {
	health := kube.Health{Synced: true}
	if r.awaited {
		for _, w := range r.all() {
			health = health.And(w.entryHealth())
		}
	}
	return health
}

func (w *ruleWatch) entryHealth() kube.Health {
	if w.health.Unavailable && !w.health.Restoring {
		return kube.Health{Synced: true}
	}
	health := w.health
	if !health.Synced && w.doneWithout.Failing() {
		// The cluster's sites stay known, but it is not in sight until there is a list or a refusal.
		if !health.Failing() {
			health = w.doneWithout
		}
		health.Synced = true
	}
	if health.Failing() {
		health.Reason = "its " + string(w.kind) + " cannot be read: " + health.Reason
	}
	health.Refused = ""
	return health
}

// overQuota returns a health that says only which objects are over a quota.
func (r *ruleWatches) overQuota() kube.Health {
	return kube.Health{Refused: r.drains.health.And(r.latches.health).And(r.policies.health).Refused}
}

// reads returns the kinds that the cluster has listed, and has not refused since.
func (r *ruleWatches) reads() []object.RuleKind {
	var kinds []object.RuleKind
	for _, w := range r.all() {
		if w.health.Synced && !w.health.Stored && !w.health.Unavailable {
			kinds = append(kinds, w.kind)
		}
	}
	return kinds
}

// logUnavailableRules says once that a cluster does not offer every kind, and once that it does again.
func (s *State) logUnavailableRules(c *watchedCluster) {
	rules := &c.rules
	if c.sight != model.InSight || c.health().Failing() {
		return
	}
	if rules.saidUnavailable {
		if len(rules.reads()) == len(rules.all()) {
			s.infof("The policies, drains and latches of cluster %s are read", c.name)
			rules.saidUnavailable = false
		}
		return
	}
	for _, w := range rules.all() {
		if w.health.Unavailable {
			s.infof("Not all policies, drains and latches of cluster %s can be read, and those seen before stand; "+
				"to use them, apply deploy/crds and the shipped roles there: %s", c.name, w.health.Reason)
			rules.saidUnavailable = true
			return
		}
	}
}
