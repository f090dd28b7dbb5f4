package engine

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// leastStoredWait is how long the peers and the direct checks get after the local cluster's stored objects have come.
const leastStoredWait = 500 * time.Millisecond

// localStart is how the local cluster's objects first came.
type localStart struct {
	// completeAt is when they were all there, stored or not.
	completeAt time.Time
	// wasStored is set if stored objects have stood in.
	wasStored bool
	// syncedAt is when they had all come from the cluster itself.
	syncedAt time.Time
}

func (s *State) noteLocalStart(now time.Time) {
	health := s.clusters[s.config.LocalCluster].health()
	if !health.Synced || !s.local.syncedAt.IsZero() {
		return
	}
	if s.local.completeAt.IsZero() {
		s.local.completeAt = now
	}
	if health.Stored {
		s.local.wasStored = true
	} else {
		s.local.syncedAt = now
	}
}

func (s *State) runsFromStored() bool { return s.local.wasStored && s.local.syncedAt.IsZero() }

// storedDeadline returns when a start from stored state stops waiting for peers and checks, or zero in any
// other start. It leaves a part of `grace` for building the zones.
func (s *State) storedDeadline() time.Time {
	if s.ready || !s.runsFromStored() {
		return time.Time{}
	}
	byGrace := s.startedAt.Add(s.config.Grace * 4 / 5)
	if least := s.local.completeAt.Add(leastStoredWait); least.After(byGrace) {
		return least
	}
	return byGrace
}

// storedUsableAt returns how long the first decision waits for the APIs where stored objects stand in,
// or zero if none do. An API that fails only for a moment then leads to no answer from old objects.
func (s *State) storedUsableAt() time.Time {
	for _, c := range s.clusters {
		if c.health().Stored {
			return s.startedAt.Add(s.config.Grace / 2)
		}
	}
	return time.Time{}
}

// rememberStoredOwners has to wait for the watches, because the model forgets an owner that has no record.
func (s *State) rememberStoredOwners() {
	for host, namespaces := range s.origins.Stored.Owners {
		s.model.RememberOwners(host, namespaces)
	}
	s.origins.Stored.Owners = nil
}

// inheritStoredSets is for a start without the local API, in which the operators' own copies of the sets are older still.
func (s *State) inheritStoredSets(now time.Time) {
	builder := result.NewBuilder()
	for name, active := range s.origins.Stored.ActiveSets {
		builder.SetScope(&result.Scope{Name: name, Decision: &decide.Decision{Active: active}}, nil, now)
	}
	decisions, _ := builder.Build()
	s.model.Inherit(decisions)
}

// Stored is what a server knew that no object says.
type Stored struct {
	// ActiveSets is by scope. Each is sorted.
	ActiveSets map[string][]string
	// Owners has the namespaces that each host belongs to.
	Owners map[string][]string
	// Latches has, by scope, those that the local cluster did not have yet.
	Latches map[string]*object.LatchSpec
}
