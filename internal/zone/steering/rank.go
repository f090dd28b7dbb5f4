package steering

import (
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/kube/api"
)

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

// Ranks returns the rank of each address that has a known owner. Any other
// address is Live. owners come from the host's authoritative record.
func (h *Host) Ranks(owners []api.Owner) map[string]Rank {
	ranks := map[string]Rank{}
	for _, site := range h.Sources {
		for _, address := range site.Addresses {
			improve(ranks, address.Value, site.rank(address))
		}
	}
	keepBothFamilies(ranks)
	for _, owner := range owners {
		rank := Live
		switch {
		case owner.Group != "" && !slices.Contains(h.Active, owner.Group):
			rank = Inactive
		case h.hasSource(owner):
			rank = Down
		}
		for _, target := range owner.Targets {
			// What a site says of its address is newer than the operator's copy.
			if !h.lists(target) {
				improve(ranks, target, rank)
			}
		}
	}
	return ranks
}

// keepBothFamilies stops an address that merely has no false probe, as IPv6 never
// has, from displacing the other family when nothing is live.
func keepBothFamilies(ranks map[string]Rank) {
	covered := map[bool]bool{}
	for address, rank := range ranks {
		if rank == Live {
			return
		}
		if rank == InUnhealthySite {
			covered[api.IsIPv6(address)] = true
		}
	}
	for address, rank := range ranks {
		if rank == Down && !covered[api.IsIPv6(address)] {
			ranks[address] = InUnhealthySite
		}
	}
}

// Withheld returns the sites' addresses that are not of the host's best rank, sorted.
func (h *Host) Withheld() []string {
	ranks, best := h.Ranks(nil), Inactive
	for _, rank := range ranks {
		best = min(best, rank)
	}
	maps.DeleteFunc(ranks, func(_ string, rank Rank) bool { return rank == best })
	return slices.Sorted(maps.Keys(ranks))
}

func (s Source) rank(address Address) Rank {
	switch {
	case !s.Active:
		return Inactive
	case address.Down:
		return Down
	case !s.Healthy:
		return InUnhealthySite
	}
	return Live
}

// Knows reports whether there are owners, and each is one of the host's sites.
func (h *Host) Knows(owners []api.Owner) bool {
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner api.Owner) bool { return !h.hasSource(owner) })
}

func (h *Host) hasSource(owner api.Owner) bool {
	return slices.ContainsFunc(h.Sources, func(s Source) bool { return s.OwnerID == owner.ID })
}

func (h *Host) lists(address string) bool {
	return slices.ContainsFunc(h.Sources, func(s Source) bool {
		return slices.ContainsFunc(s.Addresses, func(a Address) bool { return a.Value == address })
	})
}

// improve gives an address with several owners the best of their ranks.
func improve(ranks map[string]Rank, address string, rank Rank) {
	if old, ranked := ranks[address]; !ranked || rank < old {
		ranks[address] = rank
	}
}
