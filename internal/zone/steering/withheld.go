package steering

import (
	"cmp"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// BalancerPrefix starts the name under which Kuadrant puts a host's chain of CNAMEs.
const BalancerPrefix = "klb."

// BalancerName returns the name that a host's chain of CNAMEs is at and under.
func BalancerName(host string) string { return BalancerPrefix + object.BaseName(host) }

// WithheldAddress is an address that is kept out of a host's answers.
type WithheldAddress struct {
	Value string
	// Published is set if a record that the zone serves has the address, or an active
	// delegated source does. An inactive group's address is withheld for as long as the
	// group is inactive, but is published only until the operator has removed it.
	Published bool
}

// Withheld returns the addresses that are kept out of a decided host's answers, sorted.
func Withheld(decided *result.Host) []string {
	var addresses []string
	for _, address := range For(decided).Rank(decided.ZoneRecords).Withheld() {
		addresses = append(addresses, address.Value)
	}
	return addresses
}

// Withheld returns the host's addresses that are not of its best rank, sorted.
func (r Ranking) Withheld() []WithheldAddress {
	ranks := r.unlistedAddresses()
	maps.Copy(ranks, r.listed)
	for _, standIn := range r.LastResort() {
		ranks[standIn.Value] = standIn.Rank
	}
	best := Latched
	for _, rank := range ranks {
		best = min(best, rank)
	}
	maps.DeleteFunc(ranks, func(_ string, rank Rank) bool { return rank == best })
	if len(ranks) == 0 {
		return nil
	}

	published := r.publishedAddresses()
	withheld := make([]WithheldAddress, 0, len(ranks))
	for address := range ranks {
		withheld = append(withheld, WithheldAddress{Value: address, Published: published[address]})
	}
	slices.SortFunc(withheld, func(a, b WithheldAddress) int { return cmp.Compare(a.Value, b.Value) })
	return withheld
}

func (r Ranking) publishedAddresses() map[string]bool {
	published := map[string]bool{}
	for _, record := range r.published {
		for _, address := range record.Addresses {
			published[address] = true
		}
	}
	for _, source := range r.host.Sources {
		if !source.Active || source.Endpoints.Empty() {
			continue
		}
		for _, address := range source.Addresses {
			published[address.Value] = true
		}
	}
	return published
}

// unlistedAddresses ranks the published addresses that the host's name leads to,
// but that no source lists. The records' other names do not bear on the host's answers.
func (r Ranking) unlistedAddresses() map[string]Rank {
	ranks := map[string]Rank{}
	// There are usually none, and then no endpoint needs to be unpacked.
	if !slices.ContainsFunc(r.published, r.hasUnlistedAddress) {
		return ranks
	}
	targets := r.targetsByName()
	balancer := BalancerName(r.host.Name)
	queue := []string{r.host.Name}
	queued := map[string]bool{r.host.Name: true}
	for i := 0; i < len(queue); i++ {
		for _, t := range targets[queue[i]] {
			_, isDefined := targets[t.value]
			// A name under the balancer that nothing defines is a gap in the chain, not a gateway.
			isAddress := !isDefined && !dnsutil.Within(t.value, balancer)
			switch {
			case isAddress:
				ranks[t.value] = max(ranks[t.value], r.Of(t.value, t.inAuthoritative))
			case !queued[t.value]:
				queued[t.value] = true
				queue = append(queue, t.value)
			}
		}
	}
	return ranks
}

func (r Ranking) hasUnlistedAddress(record *object.Record) bool {
	return slices.ContainsFunc(record.Addresses, func(address string) bool {
		_, isListed := r.listed[address]
		return !isListed
	})
}

type target struct {
	value           string
	inAuthoritative bool
}

// targetsByName returns the targets of the A, AAAA and CNAME endpoints in the published
// records and the sources. A name whose endpoints were all refused is there with none.
func (r Ranking) targetsByName() map[string][]target {
	byName := map[string][]target{}
	add := func(endpoints object.Endpoints, inAuthoritative bool) {
		for e := range endpoints.All() {
			if !e.LeadsToAddress() {
				continue
			}
			targets := byName[e.Name]
			if e.Refusal == "" {
				for _, value := range e.Targets {
					targets = append(targets, target{value, inAuthoritative})
				}
			}
			byName[e.Name] = targets
		}
	}
	for _, record := range r.published {
		add(record.Endpoints, record.Authoritative)
	}
	for _, source := range r.host.Sources {
		add(source.Endpoints, false)
	}
	return byName
}
