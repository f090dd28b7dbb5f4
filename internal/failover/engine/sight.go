package engine

import (
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
)

// updateSight tells the model how well a cluster is seen. It returns when the
// cluster's `grace` runs out, or zero if that is not running.
func (s *State) updateSight(c *watchedCluster, now time.Time) (graceEnds time.Time) {
	health := c.health()
	graceEnds = s.endOfGrace(c, now)
	was := c.sight
	c.sight = nextSight(was, health, now.Before(graceEnds))
	s.model.SetSight(c.name, c.sight, health.Synced)
	s.changed = s.changed || c.sight != was
	c.rules.noteSight(c.sight)
	s.logSight(c, was, health.Reason)

	if c.sight != model.InGrace {
		return time.Time{}
	}
	return graceEnds
}

// endOfGrace returns when a failing cluster goes out of sight. For a peer, that is also when a start stops waiting for it.
func (s *State) endOfGrace(c *watchedCluster, now time.Time) time.Time {
	health := c.health()
	graceEnds := health.FailingSince.Add(s.config.Grace)
	switch {
	case s.ready || health.Synced || c.origin == result.Local:
		return graceEnds
	case s.runsFromStored():
		return deadline.Earliest(graceEnds, s.storedDeadline())
	case !health.TooSlow():
		return graceEnds
	case s.local.syncedAt.IsZero():
		// The peer holds up nothing yet, and may be slow only because the local list takes all our time.
		return now.Add(max(s.config.Grace, time.Second))
	case s.local.syncedAt.After(health.FailingSince):
		return s.local.syncedAt.Add(s.config.Grace)
	}
	return graceEnds
}

func nextSight(was model.Sight, health kube.Health, withinGrace bool) model.Sight {
	switch {
	case health.Synced && !health.Failing():
		return model.InSight
	case health.Synced && health.Stored:
		// Stored probes may be a day old, so they get no grace.
		return model.OutOfSight
	case was == model.OutOfSight:
		// A cluster comes back only when all its watches work and have synced.
		return model.OutOfSight
	case !health.Failing():
		return model.Syncing
	case withinGrace:
		return model.InGrace
	}
	return model.OutOfSight
}

func (s *State) logSight(c *watchedCluster, was model.Sight, reason string) {
	changed := c.sight != was
	newReason := reason != "" && reason != c.loggedReason
	switch {
	case c.sight == model.InSight && changed:
		s.infof("Cluster %s is in sight", c.name)
		c.loggedReason = ""
	case c.sight == model.InGrace && changed:
		s.warningf("Cluster %s is not answering, and its last state stands: %s", c.name, reason)
	case c.sight == model.OutOfSight && (changed || newReason):
		s.warningf("Cluster %s is out of sight: %s", c.name, reason)
		c.loggedReason = reason
	}
}
