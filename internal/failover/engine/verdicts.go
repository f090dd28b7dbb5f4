package engine

import (
	"reflect"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// erraticFor is how long a Lease counts as erratic after an overdue renewal. Without it a busy
// API server would have the checks of a whole cluster started and stopped at every renewal.
const erraticFor = 15 * time.Second

// publishedVerdicts is the Leases of one cluster's name servers.
type publishedVerdicts struct {
	health kube.Health
	leases map[string]*lease
	// warned is set once the log has said that they cannot be read.
	warned bool
}

// lease is one name server's verdicts, and how they age by our own clock.
type lease struct {
	verdicts *object.Verdicts
	// seenAt is when this renewal reached us, and madeAt when we take it to have been made.
	seenAt, madeAt time.Time
	erraticUntil   time.Time
	freshness      model.Freshness
}

// freshnessAt also returns when that will change unless the Lease is renewed, or zero.
func (l *lease) freshnessAt(now time.Time) (freshness model.Freshness, until time.Time) {
	overdue, expires := l.madeAt.Add(l.verdicts.Renewal+policy.PublishTime), l.madeAt.Add(l.verdicts.Lifetime)
	forgotten := l.madeAt.Add(policy.LongestMemory)
	switch {
	case !now.Before(forgotten):
		return model.Forgotten, time.Time{}
	case !now.Before(expires):
		return model.Expired, forgotten
	case !now.Before(overdue):
		return model.Overdue, expires
	case now.Before(l.erraticUntil):
		return model.Erratic, deadline.Earliest(l.erraticUntil, overdue, expires)
	}
	return model.Prompt, deadline.Earliest(overdue, expires)
}

// keepsPace reports whether next has only just been made. A watch that was stalled brings
// old renewals, all at once. A new one comes as long after the last as it was made.
func (l *lease) keepsPace(next *object.Verdicts, now time.Time) bool {
	madeAfter := next.Renewed.Sub(l.verdicts.Renewed)
	return (now.Sub(l.seenAt) - madeAfter).Abs() < madeAfter/2
}

func (s *State) setVerdicts(c *watchedCluster, name string, verdicts *object.Verdicts, now time.Time) {
	isOwn := c.origin == result.Local && name == s.origins.OwnLease.Name
	old := c.published.leases[name]
	switch {
	case isOwn && s.ready:
		return
	case verdicts == nil:
		delete(c.published.leases, name)
		s.model.SetVerdicts(c.name, name, nil, model.Forgotten)
		s.changed = true
		return
	}

	// A clock that runs ahead cannot lengthen the verdicts' life, and once we have seen a renewal happen it does not matter at all.
	age := min(max(now.Sub(verdicts.Renewed), 0), policy.LongestMemory)
	l := &lease{verdicts: verdicts, seenAt: now, madeAt: now.Add(-age)}
	isRenewal := old != nil && !verdicts.Renewed.Equal(old.verdicts.Renewed) && !c.published.health.Failing()
	isLive := isRenewal && old.keepsPace(verdicts, now)
	if isLive || (isRenewal && old.freshness >= model.Erratic) {
		l.madeAt = now
	}
	if isRenewal {
		l.erraticUntil = old.erraticUntil
		if now.Sub(old.madeAt) > old.verdicts.Renewal+policy.PublishTime && old.freshness > model.Expired {
			l.erraticUntil = now.Add(erraticFor)
		}
	}
	var until time.Time
	l.freshness, until = l.freshnessAt(now)
	if isOwn {
		s.model.SetVerdicts(c.name, name, verdicts, min(l.freshness, model.Own))
		return
	}

	c.published.leases[name] = l
	s.model.SetVerdicts(c.name, name, verdicts, l.freshness)
	if isLive {
		s.model.CompareSets(verdicts, now)
	}
	s.dueAt = deadline.Earliest(s.dueAt, until)
	s.changed = s.changed || old == nil || !l.isDescribedLike(old)
}

// isDescribedLike reports whether result.Cluster says the same of two versions of a Lease.
func (l *lease) isDescribedLike(old *lease) bool {
	one, other := l.verdicts, old.verdicts
	if l.freshness != old.freshness || one.Refusal != other.Refusal {
		return false
	}
	return reflect.DeepEqual(&one.Speed, &other.Speed) && reflect.DeepEqual(one.Priority, other.Priority)
}

// ageVerdicts returns when the next of a cluster's verdicts will be less fresh, or zero.
func (s *State) ageVerdicts(c *watchedCluster, now time.Time) (next time.Time) {
	for name, l := range c.published.leases {
		freshness, until := l.freshnessAt(now)
		if freshness != l.freshness {
			l.freshness, s.changed = freshness, true
			s.model.SetVerdicts(c.name, name, l.verdicts, freshness)
		}
		next = deadline.Earliest(next, until)
	}
	return next
}

// checkSpeedsIn returns the speed of each name server in a cluster.
func (s *State) checkSpeedsIn(c *watchedCluster) []object.CheckSpeed {
	var speeds []object.CheckSpeed
	for _, l := range c.published.leases {
		if l.freshness > model.Expired && l.verdicts.Refusal == "" {
			speeds = append(speeds, l.verdicts.Speed)
		}
	}
	if c.origin == result.Local {
		speeds = append(speeds, object.CheckSpeed{Own: true, Spacings: s.spacings})
	}
	return speeds
}

// hasServer reports whether a name server's verdicts stand.
func (p publishedVerdicts) hasServer() bool {
	for _, l := range p.leases {
		if l.freshness > model.Expired {
			return true
		}
	}
	return false
}

// priorities returns those that the standing verdicts give.
func (p publishedVerdicts) priorities() [][]object.Tier {
	var priorities [][]object.Tier
	for _, l := range p.leases {
		if l.freshness > model.Expired && l.verdicts.Priority != nil {
			priorities = append(priorities, *l.verdicts.Priority)
		}
	}
	return priorities
}

// warnIfVerdictsUnreadable says once that a cluster which answers does not let us read its verdicts.
func (s *State) warnIfVerdictsUnreadable(c *watchedCluster) {
	published := &c.published
	if published.warned || !published.health.Unavailable {
		return
	}
	if health := c.health(); health.Synced && !health.Failing() {
		published.warned = true
		s.warningf("Cannot read the verdicts of cluster %s, because a role is missing. This server goes by its own checks; "+
			"apply the shipped roles there: %s", c.name, published.health.Reason)
	}
}
