package steering

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Decider and Authority let the activegroups and kuadrant plugins find each
// other among a server block's handlers, without importing each other.

// Decider is a plugin handler that has decisions to offer.
type Decider interface {
	// Results is nil until the plugin has started.
	Results() *result.Feed
	// Steers reports whether the zone should follow the results.
	Steers() bool
	// Allow returns which namespaces the zone's names may come from.
	Allow() object.Allow
	// TXT returns the active-groups record of a scope, or nil if the plugin does not answer for it.
	TXT(scope *result.Scope) *dns.TXT
}

// Authority is a plugin handler that has the SOA for a name, if any.
type Authority interface {
	SOA(name string) *dns.SOA
}
