package engine

import (
	"fmt"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
)

// checksTimeout is how long the first decision waits for direct checks.
const checksTimeout = 5 * time.Second

// prepareFirstDecision sets s.ready once enough is known. Until then it returns
// when to try again though nothing happens, or zero.
func (s *State) prepareFirstDecision(now time.Time) (retryAt time.Time) {
	if s.unsyncedWatch() != "" {
		// Observing after each cluster's sync would cost quadratic time. It is worth it only to start a lost cluster's checks early.
		if failing := s.clustersToCheck(); failing > s.clustersChecked {
			s.clustersChecked = failing
			s.model.Observe(now)
		}
		return time.Time{}
	}
	s.rememberStoredOwners()
	s.model.Observe(now)
	s.watchOwnersWhereNeeded()
	if s.unsyncedWatch() != "" {
		return time.Time{}
	}
	if s.watchesSettledAt.IsZero() {
		s.watchesSettledAt = now
	}

	// The ballots may have a latch that no watch has brought, and without them these hosts would get SERVFAIL.
	s.quorum.SetNeeded(s.model.NeedsVoters(), false, now)
	if pollsEnd := deadline.Earliest(s.watchesSettledAt.Add(policy.PollInterval), s.storedDeadline()); s.quorum.AwaitsPoll() && now.Before(pollsEnd) {
		return pollsEnd
	}

	if usableAt := s.storedUsableAt(); now.Before(usableAt) {
		return usableAt
	}

	// Without the direct checks' first verdicts, we could drop a live site or bring back a dead one.
	stopWaitingAt := deadline.Earliest(s.watchesSettledAt.Add(checksTimeout), s.storedDeadline())
	// A reload carries on from its predecessor's tallies.
	if now.Before(stopWaitingAt) && s.origins.Predecessor == nil && s.model.AwaitsChecks() {
		return stopWaitingAt
	}

	switch {
	case s.origins.Predecessor != nil:
		s.model.Inherit(s.origins.Predecessor.Latest().Decisions)
	case s.runsFromStored():
		s.inheritStoredSets(now)
	}
	// Otherwise each reload would keep one more old result in memory.
	s.origins.Predecessor = nil
	s.origins.Stored = Stored{}
	s.ready = true
	return time.Time{}
}

// unsyncedWatch describes a watch that the first decision has to wait for, or returns "".
func (s *State) unsyncedWatch() string {
	if !s.secrets.health.Synced {
		return "peer_secrets has not synced: " + s.secrets.health.Reason
	}
	for _, c := range s.clusters {
		health := c.health()
		givenUpOn := c.origin != result.Local && c.sight == model.OutOfSight
		if !health.Synced && !givenUpOn {
			return fmt.Sprintf("cluster %s has not synced: %s", c.name, health.Reason)
		}
		if !givenUpOn && c.awaitsOwners() {
			return fmt.Sprintf("the authoritative records of cluster %s have not synced", c.name)
		}
		// Without its verdicts, a restart would bring back an application that hangs.
		verdicts := c.published.health
		if !givenUpOn && !verdicts.Synced && !verdicts.Failing() {
			return fmt.Sprintf("the verdicts of cluster %s have not synced", c.name)
		}
	}
	return ""
}

// clustersToCheck counts those that are failing, once the local one can say what to check.
func (s *State) clustersToCheck() (n int) {
	if !s.clusters[s.config.LocalCluster].health().Synced {
		return 0
	}
	for _, c := range s.clusters {
		if c.sight.Failing() {
			n++
		}
	}
	return n
}

// notReady shows the clusters, so that the status page and the metrics can say what a start is waiting for.
func (s *State) notReady() *result.Result {
	nothing, _ := result.NewBuilder().Build()
	return &result.Result{Decisions: nothing, LocalCluster: s.config.LocalCluster, Clusters: s.describeClusters(), WaitingFor: s.unsyncedWatch()}
}
