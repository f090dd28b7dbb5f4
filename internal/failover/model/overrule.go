package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
)

// GroupInScope names a group's sites in one scope.
type GroupInScope struct{ Scope, Group string }

// KnownHealth says which groups are healthy and which are not, whatever their probes say. The command line has
// neither a history nor direct checks, so it takes this from the name servers.
type KnownHealth map[GroupInScope]bool

// apply returns an observation that is judged as its group is known to be.
func (k KnownHealth) apply(scope string, seen health.Observation) health.Observation {
	healthy, isKnown := k[GroupInScope{Scope: scope, Group: seen.Group}]
	if !isKnown {
		return seen
	}
	seen.Gone = !healthy
	if !healthy {
		return seen
	}
	seen.Checked = seen.Checked && len(seen.Readings) > 0
	seen.Readings = slices.Clone(seen.Readings)
	for i := range seen.Readings {
		seen.Readings[i].Level, seen.Readings[i].Shaky = health.Up, false
	}
	return seen
}
