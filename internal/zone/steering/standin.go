package steering

import (
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/object"
)

// StandInTTL is the TTL of a StandIn. It is short, so that clients return soon after a gateway does.
const StandInTTL = 5

// StandIn is an address that is answered at the host's own name, though no endpoint puts it there.
type StandIn struct {
	// Value is a canonical IP address or name.
	Value string
	Rank  Rank
}

// Type returns the type of the record that holds the address.
func (s StandIn) Type() string {
	switch {
	case isHostName(s.Value):
		return "CNAME"
	case object.IsIPv6(s.Value):
		return "AAAA"
	}
	return "A"
}

// LastResortNames returns the host's last resort if that is names. One name cannot have both
// addresses and a CNAME, so among a latch's gateways the IP addresses win. h may be nil.
func (h *Host) LastResortNames() []string {
	if h == nil || slices.ContainsFunc(h.LastResort, isIPAddress) {
		return nil
	}
	return h.LastResort
}

// WithoutLastResort returns the decision for a zone that cannot answer with the last resort.
func (h *Host) WithoutLastResort() *Host {
	without := *h
	without.LastResort = nil
	return &without
}

func isIPAddress(canonical string) bool { return !isHostName(canonical) }

func isIPv4(canonical string) bool { return isIPAddress(canonical) && !object.IsIPv6(canonical) }

// LastResort returns all that a host on its last resort is answered with, and nothing for any other host.
// An address family that the last resort lacks keeps its best gateways, so that its clients still get an address.
func (r Ranking) LastResort() []StandIn {
	if r.host == nil || len(r.host.LastResort) == 0 {
		return nil
	}
	values := r.host.LastResortNames()
	if values == nil {
		values = slices.Concat(r.lastResortOfFamily(isIPv4), r.lastResortOfFamily(object.IsIPv6))
	}
	standIns := make([]StandIn, len(values))
	for i, value := range values {
		standIns[i] = StandIn{Value: value, Rank: LastResort}
	}
	return standIns
}

func (r Ranking) lastResortOfFamily(inFamily func(address string) bool) []string {
	var addresses []string
	for _, address := range r.host.LastResort {
		if inFamily(address) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) > 0 {
		return addresses
	}
	// Only an active group's will do. Another group may pass its checks, and would then take the clients unasked.
	best := Down
	for address, rank := range r.listed {
		if inFamily(address) {
			best = min(best, rank)
		}
	}
	for _, address := range slices.Sorted(maps.Keys(r.listed)) {
		if inFamily(address) && r.listed[address] == best {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// InPlaceOfLatched is for a host whose endpoints lead only to latched groups. It returns
// the addresses of the other groups' sources that have no endpoints to merge.
func (r Ranking) InPlaceOfLatched() []StandIn {
	if r.host == nil || len(r.host.LatchedOut) == 0 {
		return nil
	}
	var standIns []StandIn
	for _, source := range r.host.Sources {
		if source.Latched || !source.Endpoints.Empty() {
			continue
		}
		for _, address := range source.Addresses {
			standIns = append(standIns, StandIn{Value: address.Value, Rank: r.listed[address.Value]})
		}
	}
	return standIns
}
