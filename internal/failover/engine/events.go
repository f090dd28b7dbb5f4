package engine

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Event is something that has happened. The functions in this file make all that there are.
type Event interface {
	applyTo(s *State, now time.Time)
}

type eventFunc func(s *State, now time.Time)

func (f eventFunc) applyTo(s *State, now time.Time) { f(s, now) }

// inCluster is an event of one of a cluster's watches.
func inCluster(name string, apply func(s *State, c *watchedCluster, now time.Time)) Event {
	return eventFunc(func(s *State, now time.Time) {
		// The cluster may have been removed, or a Secret earlier in the step may have added it again, with no watch yet.
		if c := s.clusters[name]; c != nil && !c.isNew {
			apply(s, c, now)
		}
	})
}

// store keeps a watch's health, and gives each object to set.
func store[T any](s *State, c *watchedCluster, update kube.Update[T], health *kube.Health, set func(string, kube.Key, T)) {
	s.changed = true
	*health = update.Health
	for _, change := range update.Changes {
		set(c.name, change.Key, change.Object)
	}
}

// Records is an update of a cluster's DNSRecords.
func Records(cluster string, update kube.Update[*object.Record]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.recordsHealth, s.model.SetRecord)
	})
}

// Owners is an update of the watch that Output.WatchOwners has asked for.
func Owners(cluster string, update kube.Update[*object.Record]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.ownersHealth, s.model.SetRecord)
	})
}

// Probes is an update of a cluster's DNSHealthCheckProbes.
func Probes(cluster string, update kube.Update[*object.Probe]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.probesHealth, s.model.SetProbe)
	})
}

// Policies is an update of a cluster's FailoverPolicies.
func Policies(cluster string, update kube.Update[*object.Policy]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.rules.policies.health, s.model.SetPolicy)
	})
}

// Drains is an update of a cluster's Drains.
func Drains(cluster string, update kube.Update[*object.Drain]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.rules.drains.health, s.model.SetDrain)
	})
}

// Latches is an update of a cluster's FailoverLatches.
func Latches(cluster string, update kube.Update[*object.Latch]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, _ time.Time) {
		store(s, c, update, &c.rules.latches.health, s.model.SetLatch)
	})
}

// Verdicts is an update of the Leases of a cluster's name servers.
func Verdicts(cluster string, update kube.Update[*object.Verdicts]) Event {
	return inCluster(cluster, func(s *State, c *watchedCluster, now time.Time) {
		// The changes come first, so that those which end a failure are known to be old news.
		for _, change := range update.Changes {
			s.setVerdicts(c, change.Key.Name, change.Object, now)
		}
		s.changed = s.changed || update.Health != c.published.health
		c.published.health = update.Health
	})
}

// Secrets is an update of the Secrets that `peer_secrets` names.
func Secrets(update kube.Update[*object.Secret]) Event {
	return eventFunc(func(s *State, now time.Time) {
		s.changed = true
		s.updatePeers(update, now)
	})
}

// Attempted is the end of one request or connect.
func Attempted(attempt health.Attempt) Event {
	return eventFunc(func(s *State, now time.Time) { s.model.Record(attempt, now) })
}

// Spacings says how fast the checks are.
func Spacings(spacings object.Spacings) Event {
	return eventFunc(func(s *State, _ time.Time) { s.spacings, s.changed = spacings, true })
}

// PublishRefusal says why the API server refuses this server's verdicts or, given "", that it accepts them again.
func PublishRefusal(why string) Event {
	return eventFunc(func(s *State, _ time.Time) {
		s.publishRefusal, s.changed = why, true
		if why == "" {
			s.infof("This server publishes its verdicts")
		} else {
			s.warningf("This server publishes no verdicts, because a role is missing. It still acts on its own checks, "+
				"but the others cannot; apply the shipped roles: %s", why)
		}
	})
}
