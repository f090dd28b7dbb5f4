package decide

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
)

// Decisive returns the few sites that can bear on a decision. Choose gives the same decision with them
// in the place of sites, whichever other sites it gets too. So a large scope need not be read whole for each change.
func Decisive(sites []*health.Site) []*health.Site {
	type origin struct{ group, cluster string }
	byOrigin := map[origin][]*health.Site{}
	for _, site := range sites {
		from := origin{site.Group, site.Cluster}
		byOrigin[from] = append(byOrigin[from], site)
	}
	var decisive []*health.Site
	for _, alike := range byOrigin {
		decisive = append(decisive, decisiveAmong(alike)...)
	}
	return decisive
}

// decisiveAmong takes sites of one group in one cluster, and returns one for each thing that Choose asks of them.
func decisiveAmong(sites []*health.Site) []*health.Site {
	best := sites[0]
	var remembering, outOfSight, drainedByFirst *health.Site
	var decisive []*health.Site
	drained := map[string]bool{}
	for _, site := range sites {
		if isBetter(site, best) {
			best = site
		}
		if site.RestsOnMemory() {
			remembering = site
		}
		if !site.InSight {
			outOfSight = site
		}
		if site.DrainedBy != nil && (drainedByFirst == nil || isNamedBefore(site.DrainedBy, drainedByFirst.DrainedBy)) {
			drainedByFirst = site
		}
		drainedBefore := len(drained)
		addDrains(drained, site)
		if len(drained) > drainedBefore {
			decisive = append(decisive, site)
		}
	}
	others := []*health.Site{best, remembering, outOfSight, firstStated(sites, hasPriority), firstInSight(sites, hasOperatorSet), drainedByFirst}
	for _, site := range others {
		if site != nil && !slices.Contains(decisive, site) {
			decisive = append(decisive, site)
		}
	}
	return decisive
}
