// Package steering turns the decision on a host into what a zone needs of it:
// the endpoints to merge, and how fit each address is to be answered.
package steering

import (
	"reflect"
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Host is the decision on one root host. It never changes once it is made.
type Host struct {
	Name string
	// Active is the active set of the host's scope.
	Active []string
	// Sources is empty when no cluster has the host any more.
	Sources []Source
	// MaxTTL is the cap that the objective puts on the TTLs of its answers, or 0.
	MaxTTL uint32
}

// Source is one source record of a host.
type Source struct {
	OwnerID string
	// Active is true if the record's group is, or if its operator has no group.
	Active bool
	// Healthy is true if the record's site is.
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
	// MayFailSoon is true while it is failing, but does not count as false yet.
	MayFailSoon bool
}

// For returns the steering of a decided host.
func For(decided *result.Host) *Host {
	host := &Host{Name: decided.Name, Active: decided.Sites[0].Active, MaxTTL: decided.MaxTTL}
	for site, record := range decided.Sources() {
		source := Source{
			OwnerID: record.OwnerID,
			// An operator with no group ignores the TXT, and always publishes.
			Active:    record.Group == "" || slices.Contains(site.Active, site.Group),
			Healthy:   site.Healthy,
			Addresses: make([]Address, len(record.Addresses)),
		}
		for i, address := range record.Addresses {
			source.Addresses[i] = Address{Value: address, Down: site.Down(address), MayFailSoon: site.MayFailSoon(address)}
		}
		if record.Delegated && record.Accepted {
			source.Endpoints = record.Endpoints
		}
		host.Sources = append(host.Sources, source)
	}
	return host
}

// Equal reports whether two decisions would give the same answers.
func (h *Host) Equal(other *Host) bool { return reflect.DeepEqual(h, other) }
