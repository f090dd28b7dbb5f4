// Package admit is the one place that parses, bounds and refuses what a cluster
// says. It turns each object into its slim form (package api) as the object
// arrives, and notes there what it refused. Later steps trust that form.
package admit

// Limits on one object. Admission applies them.
const (
	// MaxEndpoints is the most endpoints that one DNSRecord may have.
	MaxEndpoints = 5000
)

// Limits on what several objects add up to. The step that brings the objects
// together applies them.
const (
	// MaxGroups is the most groups that one scope may have.
	MaxGroups = 64
	// MaxPeers is the most peers that one name server watches.
	MaxPeers = 63
)
