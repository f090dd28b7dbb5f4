// Package policy holds the settings that the rules of a decision depend on, and
// reads the lists of groups in them. It depends on nothing else in the project.
package policy

import (
	"slices"
	"time"
)

// Policy is the rules of a decision: the Corefile's, or those of one host. See With.
type Policy struct {
	Require Require
	Verify  Verify
	// Within is the objective as it is written, or zero. Objective has the one in force.
	Within time.Duration
	// Fall is how long an address must stay failed before it leaves.
	Fall time.Duration
	// Rise, if HasRise is set, replaces the run of passes after which it returns.
	Rise    time.Duration
	HasRise bool
	// Priority has the best tier first.
	Priority []Tier
	// Drain has the groups to keep out of every scope.
	Drain []string

	// Only a FailoverPolicy sets these.
	Together, Manual bool
	LastResort       []string
}

// Require says how many of a site's addresses must be up.
type Require string

// The values of the `require` option.
const (
	RequireAll  Require = "all"
	RequireMost Require = "most"
	RequireAny  Require = "any"
)

// IsMet reports whether enough of a site's addresses are up.
func (r Require) IsMet(up, addresses int) bool {
	switch r {
	case RequireAll:
		return up == addresses
	case RequireAny:
		return up > 0
	default:
		return 2*up > addresses
	}
}

// Verify says when a name server makes the probes' requests itself.
type Verify string

// The values of the `verify` option.
const (
	VerifyAlways Verify = "always"
	VerifyLost   Verify = "lost"
	VerifyOff    Verify = "off"
)

// Tier is the groups that share a priority.
type Tier = []string

// TierOf returns the index of a group's tier. Unlisted groups share a last tier, len(tiers).
func TierOf(tiers []Tier, group string) int {
	for i, tier := range tiers {
		if slices.Contains(tier, group) {
			return i
		}
	}
	return len(tiers)
}
