package page

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

const maxBranches = 100

// chain is the names that lead from a host to its addresses, nearest first.
type chain struct {
	Names []chainName
	// Cut is set if there are more than maxBranches.
	Cut bool
}

type chainName struct {
	Name     string
	Branches []branch
}

// branch is one target of a name, and when it is picked.
type branch struct {
	Type, Target   string
	Weight, Region string
	Withheld       bool
}

// chainOf merges the records that the zone serves with the sources, so that it has the
// branches of inactive groups too. withheld has the host's withheld addresses.
func chainOf(host *result.Host, withheld []string) chain {
	endpoints := endpointsByName(host)
	var c chain
	count := 0
	queue := []string{host.Name}
	for i := 0; i < len(queue) && !c.Cut; i++ {
		name := chainName{Name: dnsutil.Display(queue[i])}
		for _, b := range branchesOf(endpoints[queue[i]]) {
			if count == maxBranches {
				c.Cut = true
				break
			}
			count++
			if len(endpoints[b.Target]) > 0 && !slices.Contains(queue, b.Target) {
				queue = append(queue, b.Target)
			}
			b.Target = dnsutil.Display(b.Target)
			b.Withheld = slices.Contains(withheld, b.Target)
			name.Branches = append(name.Branches, b)
		}
		if len(name.Branches) > 0 {
			c.Names = append(c.Names, name)
		}
	}
	return c
}

func endpointsByName(host *result.Host) map[string][]object.Endpoint {
	var records []*object.Record
	for _, source := range host.Sources() {
		records = append(records, source.Record)
	}
	byName := map[string][]object.Endpoint{}
	for _, record := range slices.Concat(records, host.ZoneRecords) {
		for _, e := range record.Endpoints.Unpack() {
			if e.LeadsToAddress() && e.Refusal == "" {
				byName[e.Name] = append(byName[e.Name], e)
			}
		}
	}
	return byName
}

// branchesOf returns each branch once. The targets are canonical.
func branchesOf(endpoints []object.Endpoint) []branch {
	var branches []branch
	seen := map[branch]bool{}
	for _, e := range endpoints {
		for _, target := range e.Targets {
			b := branch{Type: e.Type, Target: target, Weight: e.Routing.Weight, Region: e.Routing.Geo}
			if !seen[b] {
				seen[b] = true
				branches = append(branches, b)
			}
		}
	}
	return branches
}
