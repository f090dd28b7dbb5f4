package report

import (
	"cmp"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
)

// place is what orders the hosts of a report.
type place struct {
	harm    Harm
	urgency Urgency
	name    string
}

func placeOf(host Host) place { return place{host.Harm(), host.Urgency(), host.Name} }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(other.harm, p.harm), cmp.Compare(other.urgency, p.urgency), cmp.Compare(p.name, other.name))
}

// CompareUrgency puts the hosts that need attention first, and otherwise orders by name.
func CompareUrgency(a, b Host) int { return placeOf(a).compare(placeOf(b)) }

// HostsByUrgency returns the hosts that a search finds, in the order of CompareUrgency. It keeps no
// host's description, so a caller that describes one at a time needs little memory.
func (d Describer) HostsByUrgency(search Search) []*result.Host {
	type placedHost struct {
		host  *result.Host
		place place
	}
	var placed []placedHost
	for host := range d.Result.Hosts() {
		if search.Finds(dnsutil.Display(host.Name)) {
			placed = append(placed, placedHost{host, placeOf(outlineHost(d.Result.Decisions, host))})
		}
	}
	slices.SortFunc(placed, func(a, b placedHost) int { return a.place.compare(b.place) })

	hosts := make([]*result.Host, len(placed))
	for i := range placed {
		hosts[i] = placed[i].host
	}
	return hosts
}
