package zone

import (
	"math/rand/v2"
	"strings"

	"example.com/coredns-activegroups/internal/object"
)

// preference orders a name's branches for one query; higher is better. It is the sum of the values below that apply.
type preference int

const (
	// How well a branch's region suits the client.
	forOtherRegion preference = iota
	forAnyClient
	forClientContinent
	forClientCountry
)

// Each of these outweighs all that come before it.
const (
	leadsToAskedFamily preference = (forClientCountry + 1) << iota
	isWeighted
	hasWeight
	leadsSomewhere
)

// pick returns one of a name's branches for a type: among those with the highest
// preference, a random one in proportion to its weight.
func (q *query) pick(branches []branch) *branch {
	if len(branches) == 1 && branches[0].routing != byGeo {
		return &branches[0]
	}

	var picked *branch
	best := preference(-1)
	totalWeight := 0.0
	for i := range branches {
		b := &branches[i]
		preferred := q.routingPreference(b) + q.destinationPreference(b)
		weight := b.share()
		switch {
		case preferred > best:
			best = preferred
			totalWeight = weight
			picked = b
		case preferred == best:
			// Taking each branch with its share of the weight so far gives all the
			// right chance in one pass (reservoir sampling).
			totalWeight += weight
			if rand.Float64()*totalWeight < weight {
				picked = b
			}
		}
	}
	return picked
}

// share returns a branch's weight. Branches that have none share equally.
func (b *branch) share() float64 {
	if b.routing == byWeight && b.weight > 0 {
		return float64(b.weight)
	}
	return 1
}

func (q *query) routingPreference(b *branch) preference {
	switch {
	case b.routing == byWeight && b.weight > 0:
		return isWeighted + hasWeight
	case b.routing == byWeight:
		return isWeighted
	case b.routing == byGeo:
		return geoPreference(b.geo, q.location())
	}
	return forAnyClient
}

func geoPreference(geo string, client Location) preference {
	continent, isContinent := strings.CutPrefix(geo, object.ContinentPrefix)
	switch {
	case geo == object.AnyRegion:
		return forAnyClient
	case isContinent && continent == client.Continent:
		return forClientContinent
	case geo == client.Country:
		return forClientCountry
	}
	return forOtherRegion
}

// destinationPreference counts a family that the target's fallback supplies. So a CNAME does
// not depend on the type asked for, which matters because a resolver keeps it for all types.
func (q *query) destinationPreference(b *branch) preference {
	answered := b.reachable
	if answered&q.family == 0 && b.next != nil && !q.flattening {
		answered |= b.next.fallbackFamilies
	}
	switch {
	case q.zone.isDeadEnd(b):
		return 0
	case answered&q.family != 0:
		return leadsSomewhere + leadsToAskedFamily
	}
	return leadsSomewhere
}
