// Package policy holds the settings that the rules of a decision depend on, and the pace that follows from them.
package policy

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/object"
)

// StandingTime is how long a record, a policy or a peer that vanishes is taken to be there still.
const StandingTime = 30 * time.Second

// Policy is the rules of a decision: the Corefile's, or those of one host. See With.
type Policy struct {
	Require object.Require
	Verify  Verify
	// Within is the objective as it is written, or zero. Objective has the one in force.
	Within time.Duration
	// Fall is how long an address must stay failed before it leaves.
	Fall time.Duration
	// Rise, if HasRise is set, replaces the run of passes after which it returns.
	Rise    time.Duration
	HasRise bool
	// Priority has the best tier first.
	Priority []object.Tier
	// Drain has the groups to keep out of every scope.
	Drain []string

	// spec is that of the host's FailoverPolicy, if it has one.
	spec *object.PolicySpec
}

// With returns the rules for a host that a FailoverPolicy governs. A field that the Corefile has too replaces that setting.
func (p Policy) With(spec *object.PolicySpec) Policy {
	p.spec = spec
	p.Within = cmp.Or(spec.Within.Value(), p.Within)
	p.Require = cmp.Or(spec.Require, p.Require)
	if len(spec.Priority) > 0 {
		p.Priority = spec.Priority
	}
	if spec.Fall != "" {
		p.Fall = spec.Fall.Value()
	}
	if spec.Rise != "" {
		p.Rise, p.HasRise = spec.Rise.Value(), true
	}
	return p
}

var noSpec object.PolicySpec

// Spec returns the settings that only a FailoverPolicy has. They are all unset for a host that has none.
func (p Policy) Spec() *object.PolicySpec { return cmp.Or(p.spec, &noSpec) }

// Verify says when a name server makes the probes' requests itself.
type Verify string

// The values of the `verify` option.
const (
	VerifyAlways Verify = "always"
	VerifyLost   Verify = "lost"
	VerifyOff    Verify = "off"
)

// TierOf returns the index of a group's tier. Unlisted groups share a last tier, len(tiers).
func TierOf(tiers []object.Tier, group string) int {
	for i, tier := range tiers {
		if slices.Contains(tier, group) {
			return i
		}
	}
	return len(tiers)
}

// GroupsBefore returns the groups of the tiers before one, sorted.
func GroupsBefore(tiers []object.Tier, tier int) []string {
	groups := slices.Concat(tiers[:tier]...)
	slices.Sort(groups)
	return groups
}
