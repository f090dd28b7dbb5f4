// Package steering turns the decision on a host into what a zone needs of it:
// the endpoints to merge, and how fit each address is to be answered.
package steering

import (
	"reflect"
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Host is the decision on one root host. It never changes once it is made.
type Host struct {
	Name string
	// Active is the active set of the host's scope.
	Active []string
	// LatchedOut has the groups that wait for a promotion.
	LatchedOut []string
	// LastResort, if set, is answered in place of the sources' addresses.
	LastResort []string
	// Sources is empty when no cluster has the host any more.
	Sources []Source
	// MaxTTL is the cap that the objective puts on the TTLs of its answers, or 0.
	MaxTTL uint32
	// FencedScope is its scope if it may be answered only while the fence allows, or else "".
	FencedScope string
}

// Source is one source record of a host.
type Source struct {
	OwnerID string
	// Active is true if the record's group is, or if its operator has no group.
	Active bool
	// Latched is true if the site's group waits for a promotion. It is then not Active, even if its operator has no group.
	Latched bool
	// Healthy is true if the record's site is, or keeps its traffic all the same, and is not leaving.
	Healthy   bool
	Addresses []Address
	// Endpoints is empty unless the record is delegated and accepted.
	Endpoints object.Endpoints
}

// Address is an IP address or a gateway's host name.
type Address struct {
	Value string
	// Down is true if it is out and a better one can be answered or, for IPv6, if all its gateway's IPv4 addresses are.
	Down bool
	// MayFailSoon is true while it is answered though it is failing, or has only just stopped.
	MayFailSoon bool
}

// Of returns the steering of the root host with a canonical name. It has no source if no cluster has the host.
func Of(decisions result.Decisions, name string) *Host {
	host := &Host{Name: name}
	if decided := decisions.Host(name); decided != nil && !hasEnded(decided) {
		host = For(decided)
	}
	for _, record := range decisions.DataRecords(name) {
		host.Sources = append(host.Sources, Source{OwnerID: record.OwnerID, Active: true, Healthy: true, Endpoints: endpointsToMerge(record)})
	}
	return host
}

// hasEnded reports whether a host is deleted but for records that are stuck, and nothing works behind those.
func hasEnded(decided *result.Host) bool {
	return !slices.ContainsFunc(decided.Sites, func(site result.Site) bool { return !site.Stuck || !site.Level.IsDown() })
}

// For returns the steering of a decided host's addresses.
func For(decided *result.Host) *Host {
	host := &Host{
		Name:       decided.Name,
		Active:     decided.Sites[0].Active,
		LatchedOut: decided.LatchedOut,
		LastResort: decided.LastResort,
		MaxTTL:     decided.MaxTTL,
	}
	if decided.IsFenced {
		host.FencedScope = decided.Scope()
	}
	var active health.Offer
	for _, site := range decided.Sites {
		if slices.Contains(site.Active, site.Group) {
			active = active.With(site.Site)
		}
	}
	for site, record := range decided.Sources() {
		rivals := active
		if site.Kept {
			rivals = health.Offer{}.With(site.Site)
		}
		active := record.IgnoresGroups() || slices.Contains(site.Active, site.Group)
		latched := slices.Contains(decided.LatchedOut, site.Group)
		host.Sources = append(host.Sources, Source{
			OwnerID:   record.OwnerID,
			Active:    active && !latched,
			Latched:   latched,
			Healthy:   (site.Healthy() || site.Kept) && !site.Leaving,
			Addresses: addressesOf(record.Record, site, rivals),
			Endpoints: endpointsToMerge(record.Record),
		})
	}
	return host
}

func endpointsToMerge(record *object.Record) object.Endpoints {
	if record.Delegated && record.Accepted {
		return record.Endpoints
	}
	return object.Endpoints{}
}

// addressesOf returns a record's addresses. A record is for one gateway, and nothing
// checks the IPv6 side of a dual-stack one, so that leaves with the checked side.
func addressesOf(record *object.Record, site result.Site, rivals health.Offer) []Address {
	addresses := make([]Address, len(record.Addresses))
	for i, value := range record.Addresses {
		judged := site.Address(value)
		addresses[i] = Address{Value: value, Down: rivals.Displaces(judged)}
		// The addresses of a site that has kept its traffic end their runs one by one, and the first must not get it all.
		if judged.Level == health.Returning && !judged.Shaky && site.Kept {
			addresses[i].Down = false
		}
		addresses[i].MayFailSoon = !addresses[i].Down && (judged.MayFailSoon || judged.Level.IsDown())
	}
	if !slices.ContainsFunc(record.Addresses, object.IsIPv6) {
		return addresses
	}
	checked := checkedSide(addresses)
	if len(checked) == 0 {
		return addresses
	}
	allDown := !slices.ContainsFunc(checked, func(a Address) bool { return !a.Down })
	allFailing := !slices.ContainsFunc(checked, func(a Address) bool { return !a.Down && !a.MayFailSoon })
	for i, address := range addresses {
		if object.IsIPv6(address.Value) && !address.Down {
			addresses[i].Down = allDown
			addresses[i].MayFailSoon = !allDown && (allFailing || address.MayFailSoon)
		}
	}
	return addresses
}

// checkedSide returns a gateway's IPv4 addresses or, if it has none, its host names.
func checkedSide(addresses []Address) []Address {
	var ipv4, names []Address
	for _, address := range addresses {
		switch {
		case isHostName(address.Value):
			names = append(names, address)
		case !object.IsIPv6(address.Value):
			ipv4 = append(ipv4, address)
		}
	}
	if len(ipv4) > 0 {
		return ipv4
	}
	return names
}

// Equal reports whether two decisions would give the same answers.
func (h *Host) Equal(other *Host) bool { return reflect.DeepEqual(h, other) }
