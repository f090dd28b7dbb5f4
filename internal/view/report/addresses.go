package report

import (
	"cmp"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// longestChain ends the walk through a record whose names form a loop. Kuadrant's chains have four names.
const longestChain = 16

// addAddresses gives each group the addresses of its sources. described.Withheld has to be set first.
func addAddresses(described *Host, host *result.Host) {
	withheld := make(map[string]bool, len(described.Withheld))
	for _, address := range described.Withheld {
		withheld[address] = true
	}
	type groupAddress struct{ group, address string }
	listed := map[groupAddress]bool{}

	for site, source := range host.Sources() {
		group := described.Group(site.Group)
		if group == nil {
			continue
		}
		branches := branchesByTarget(source.Endpoints)
		for _, value := range source.Addresses {
			if listed[groupAddress{site.Group, value}] {
				continue
			}
			listed[groupAddress{site.Group, value}] = true
			address := describeAddress(value, branches)
			address.Withheld = withheld[address.Value]
			level := site.Address(value).Level
			address.Out = level != health.Up && level != health.Unknown
			group.Addresses = append(group.Addresses, address)
		}
	}
	markSpares(described.Groups)
}

// markSpares goes by region, because weights are compared only among the branches of one name.
func markSpares(groups []Group) {
	hasWeight := map[string]bool{}
	for _, group := range groups {
		for _, address := range group.Addresses {
			if weight, isWeighted := address.weight(); isWeighted && weight > 0 && !address.Withheld {
				hasWeight[address.Region] = true
			}
		}
	}
	for _, group := range groups {
		for i, address := range group.Addresses {
			weight, isWeighted := address.weight()
			group.Addresses[i].Spare = isWeighted && weight == 0 && !address.Withheld && hasWeight[address.Region]
		}
	}
}

func (a Address) weight() (weight uint64, isWeighted bool) {
	weight, err := object.Routing{Weight: a.Weight}.ParseWeight()
	return weight, err == nil
}

// branch is a name that leads to a target, and when it does.
type branch struct {
	from    string
	routing object.Routing
}

// branchesByTarget prefers a named region, because Kuadrant points its default region at the same target.
func branchesByTarget(endpoints object.Endpoints) map[string]branch {
	branches := map[string]branch{}
	for _, e := range endpoints.Unpack() {
		if !e.LeadsToAddress() || e.Refusal != "" {
			continue
		}
		for _, target := range e.Targets {
			if old, found := branches[target]; !found || old.routing.Geo == object.AnyRegion {
				branches[target] = branch{from: e.Name, routing: e.Routing}
			}
		}
	}
	return branches
}

// describeAddress walks from an address back towards the host's name.
func describeAddress(value string, branches map[string]branch) Address {
	address := Address{Value: dnsutil.Display(value)}
	for range longestChain {
		b, found := branches[value]
		if !found {
			break
		}
		address.Weight = cmp.Or(address.Weight, b.routing.Weight)
		address.Region = cmp.Or(address.Region, b.routing.Geo)
		value = b.from
	}
	return address
}
