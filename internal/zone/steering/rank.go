package steering

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/object"
)

// Rank orders addresses by how fit they are to be answered. A host is answered
// with those of the best rank that it has, so it never has none.
type Rank int8

// The ranks, best first.
const (
	// LastResort: the address stands in for the host's own, because none of those works.
	LastResort Rank = iota - 1
	// Live: nothing speaks against the address. It is the zero value.
	Live
	// InUnhealthySite: the group is active and the address's own probe is not false.
	InUnhealthySite
	// Down: the group is active, but the probe is false or the owner has dropped the address.
	Down
	// Inactive: the group is not active.
	Inactive
	// Latched: the group waits for a promotion, because its data may be old.
	Latched
)

// Ranking has the rank of every address of one host. The zero value is that of
// a host with no decision: every address is Live.
type Ranking struct {
	host      *Host
	published []*object.Record
	// listed has the addresses that a source record lists.
	listed map[string]Rank
	// claimed has the other targets that an ownership record names.
	claimed map[string]Rank
	// watchesAllOwners is set if the published records name owners, and each is one of the host's sources.
	watchesAllOwners bool
}

// Rank ranks the host's addresses. published are the DNSRecords that the zone
// serves for the host. h is nil for a host with no decision.
func (h *Host) Rank(published []*object.Record) Ranking {
	if h == nil {
		return Ranking{}
	}
	r := Ranking{host: h, published: published, listed: map[string]Rank{}, claimed: map[string]Rank{}}
	watched := map[string]bool{}
	for _, source := range h.Sources {
		watched[source.OwnerID] = true
		for _, address := range source.Addresses {
			keepBest(r.listed, address.Value, source.rank(address))
		}
	}
	keepBothFamilies(r.listed)

	var owners []object.Owner
	for _, record := range published {
		owners = append(owners, record.Owners.Unpack()...)
	}
	r.watchesAllOwners = len(owners) > 0
	for _, owner := range owners {
		if !watched[owner.ID] {
			r.watchesAllOwners = false
		}
		rank := h.rankOfUnlisted(owner, watched[owner.ID])
		for _, target := range owner.Targets {
			keepBest(r.claimed, target, rank)
		}
	}
	return r
}

// Of returns the rank of a canonical address. inAuthoritative says whether the
// endpoint that has it is in an authoritative record.
func (r Ranking) Of(address string, inAuthoritative bool) Rank {
	// A source record comes first, because it is newer than the operator's copy of it.
	if rank, ok := r.listed[address]; ok {
		return rank
	}
	if rank, ok := r.claimed[address]; ok {
		return rank
	}
	// When a gateway moves, the operator can leave its old IP address in the
	// authoritative record, with no owner.
	if inAuthoritative && r.watchesAllOwners && !isHostName(address) {
		return r.host.rankOfLeftover()
	}
	return Live
}

// rankOfLeftover assumes the worst of an address that nobody owns: it may have been a latched group's.
func (h *Host) rankOfLeftover() Rank {
	if len(h.LatchedOut) > 0 {
		return Latched
	}
	return Down
}

func isHostName(canonical string) bool { return strings.HasSuffix(canonical, ".") }

func (s Source) rank(address Address) Rank {
	switch {
	case s.Latched:
		return Latched
	case !s.Active:
		return Inactive
	case address.Down:
		return Down
	case !s.Healthy:
		return InUnhealthySite
	}
	return Live
}

// rankOfUnlisted returns the rank of an owner's published addresses that no source record lists.
func (h *Host) rankOfUnlisted(owner object.Owner, watched bool) Rank {
	isLatchedSource := func(source Source) bool { return source.Latched && source.OwnerID == owner.ID }
	switch {
	case slices.Contains(h.LatchedOut, owner.Group) || slices.ContainsFunc(h.Sources, isLatchedSource):
		return Latched
	case owner.Group != "" && !slices.Contains(h.Active, owner.Group):
		return Inactive
	case watched:
		// Its source record is known, so it has dropped the address.
		return Down
	}
	return Live
}

// keepBothFamilies lets IPv4 and IPv6 each keep their best addresses when none is
// Live. Otherwise one family's address could outrank all of the other's, and leave
// those queries with no answer.
func keepBothFamilies(ranks map[string]Rank) {
	var hasBetterIPv4, hasBetterIPv6 bool
	for address, rank := range ranks {
		switch {
		case rank == Live:
			return
		case rank == InUnhealthySite && object.IsIPv6(address):
			hasBetterIPv6 = true
		case rank == InUnhealthySite:
			hasBetterIPv4 = true
		}
	}
	for address, rank := range ranks {
		familyHasBetter := hasBetterIPv4
		if object.IsIPv6(address) {
			familyHasBetter = hasBetterIPv6
		}
		if rank == Down && !familyHasBetter {
			ranks[address] = InUnhealthySite
		}
	}
}

// keepBest gives an address with several owners the best of their ranks.
func keepBest(ranks map[string]Rank, address string, rank Rank) {
	old, ranked := ranks[address]
	if !ranked || rank < old {
		ranks[address] = rank
	}
}
