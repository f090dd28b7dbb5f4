// Package steering is how a zone plugin learns the decision. It lets the
// activegroups and kuadrant plugins work together without importing each other.
package steering

import (
	"context"
	"reflect"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube/api"
)

// Provider is a plugin handler that has decisions to offer.
type Provider interface {
	// Decisions may be called from OnStartup on.
	Decisions() Source
	// Steers reports whether the zone should follow them.
	Steers() bool
	// TXT returns the active-groups records that the provider answers within zone.
	TXT(zone string) []dns.RR
}

// Source delivers decisions.
type Source interface {
	// Follow calls deliver with all hosts once the first decision is made, and
	// then with those that change, until ctx ends.
	Follow(ctx context.Context, deliver func([]*Host))
}

// Authority is a plugin handler that has the SOA for a name, if any.
type Authority interface {
	SOA(name string) *dns.SOA
}

// Host is the decision on one root host. It never changes once delivered.
type Host struct {
	Name string
	// Active is the active set of the host's scope.
	Active []string
	// Sites is empty when no cluster has the host any more.
	Sites []Site
}

// Site is one source record of a host.
type Site struct {
	OwnerID string
	// Active is true if the site's group is, or if its operator has no group.
	Active    bool
	Healthy   bool
	Addresses []Address
	// Endpoints is what the operator would merge into the authoritative record.
	// It is empty unless the record is delegated and accepted.
	Endpoints api.Endpoints
}

// Address is an IP address or a gateway's host name.
type Address struct {
	Value string
	// Down is true if its own probe counts as false.
	Down bool
}

// Equal reports whether two decisions would give the same answers.
func (h *Host) Equal(other *Host) bool { return reflect.DeepEqual(h, other) }

// Rank orders addresses by how fit they are to be answered. A host is answered
// with those of the best rank that it has, so it never has none.
type Rank uint8

// The ranks, best first.
const (
	Live Rank = iota
	// InUnhealthySite: the group is active and the address's own probe is not false.
	InUnhealthySite
	// Down: the group is active, but the probe is false or the owner has dropped the address.
	Down
	Inactive
)
