// Package admit is the one place that parses, bounds and refuses what a cluster
// says. It turns each object into its slim form (package api) as the object
// arrives, and notes there what it refused. Later steps trust that form.
package admit

import (
	"math"
	"time"
)

// Limits on one object. Admission applies them.
const (
	// MaxEndpoints is the most endpoints that one DNSRecord may have.
	MaxEndpoints = 5000
	// MaxTTL is the highest TTL that an endpoint may have (RFC 2181, 8).
	MaxTTL = math.MaxInt32
)

// Limits on one answer, which keep it within a TCP reply. Admission applies them
// to each endpoint, and the zone to endpoints that it merges.
const (
	// MaxTargets is the most targets that are answered together.
	MaxTargets = 1000
	// MaxAnswerBytes is the most bytes that their records may take.
	MaxAnswerBytes = 32 << 10
)

// Limits on what several objects add up to. The step that brings the objects
// together applies them.
const (
	// MaxGroups is the most groups that one scope may have.
	MaxGroups = 64
	// MaxPeers is the most peers that one name server watches.
	MaxPeers = 63
	// MaxChain is the most CNAMEs in one answer.
	MaxChain = 16
)

// Limits on a probe's settings. A larger value is read as the limit.
const (
	MaxProbeInterval    = 24 * time.Hour
	MaxFailureThreshold = 100
)

// Limits on one name server's published verdicts. They keep its Lease within the 256 KiB that annotations may have.
const (
	// MaxFindings is the most checks that may be listed as not passing.
	MaxFindings = 15000
	// MaxReachedGateways is the most gateways of other clusters that may be listed.
	MaxReachedGateways = 1000
	// MaxVerdictLifetime is the longest that verdicts may stand without a renewal.
	MaxVerdictLifetime = 5 * time.Minute
)
