package decide

import (
	"cmp"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// candidate is a group, with what some of its sites add up to.
type candidate struct {
	name string
	// bestSite is the site whose health and reason stand for the group.
	bestSite *health.Site
	// shaky is set if the group has begun to fail, or has only just stopped.
	shaky bool
	// proof is that of the site, or of the hosts that go together with it, by which the group has failed.
	proof health.Proof
	// inSight is set if every site is.
	inSight bool
	// lacksHost names a host that goes together with the others, and that the group has no site for.
	lacksHost string

	drained bool
	// drainedBy is nil if no Drain covers one of the sites. An annotation or the Corefile may drain the group all the same.
	drainedBy *object.Drain
	tier      int
	// latched is set while the group waits for a promotion.
	latched bool
	// inForce is set if the group has the traffic now.
	inForce bool
}

// level returns how good a place the group is. One with no verdict is no better than one that fails.
func (c *candidate) level() health.Level {
	switch level := c.bestSite.Level; {
	case c.lacksHost != "":
		return health.Unreachable
	case level == health.Unknown:
		return health.Failing
	case level == health.Returning && c.inForce:
		return health.Up
	default:
		return level
	}
}

func (c *candidate) healthy() bool { return c.level() == health.Up }

func (c *candidate) hasTraffic() bool { return c.inForce }

// passes reports whether one of the group's addresses does, whatever `rise` and `require` say.
func (c *candidate) passes() bool { return c.level() >= health.Partial }

// candidates returns the groups that have one of the sites, sorted by name.
func candidates(sites []*health.Site) []*candidate {
	// A cloud provider's zone has many hosts in one scope, and its groups stay while any of those works.
	isOneName := !slices.ContainsFunc(sites, func(site *health.Site) bool { return object.BaseName(site.Host) != object.BaseName(sites[0].Host) })
	var all []*candidate
	for _, site := range sites {
		judged := site
		if isOneName && site.Checked {
			judged = worseOfPair(site, sites)
		}
		i, found := search(all, site.Group)
		if !found {
			all = slices.Insert(all, i, &candidate{name: site.Group, bestSite: judged, shaky: judged.Shaky, proof: judged.Proof, inSight: true})
		}
		all[i].add(site, judged)
	}
	return all
}

// worseOfPair returns the site that another is judged by. A host and its wildcard have one active set, so where
// both are checked, one that works must not keep the other's traffic in a cluster where that has failed.
func worseOfPair(site *health.Site, sites []*health.Site) *health.Site {
	for _, other := range sites {
		if other.Level < site.Level && other.Cluster == site.Cluster && other.Host != site.Host && other.Checked && !other.AwaitsVerdict() && !other.Leaving {
			return other
		}
	}
	return site
}

func search(all []*candidate, name string) (i int, found bool) {
	return slices.BinarySearchFunc(all, name, func(c *candidate, name string) int { return cmp.Compare(c.name, name) })
}

// find returns the candidate of that name, or nil.
func find(all []*candidate, name string) *candidate {
	if i, found := search(all, name); found {
		return all[i]
	}
	return nil
}

func (c *candidate) add(site, judged *health.Site) {
	if isBetter(judged, c.bestSite) {
		c.bestSite, c.shaky, c.proof = judged, judged.Shaky, judged.Proof
	}
	if !site.InSight {
		c.inSight = false
	}
	if isNamedBefore(site.DrainedBy, c.drainedBy) {
		c.drainedBy = site.DrainedBy
	}
}

// isNamedBefore chooses the Drain that is given as the cause, so that every server gives the same. Either may be nil.
func isNamedBefore(a, b *object.Drain) bool {
	if a == nil || b == nil {
		return a != nil
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.By, b.By), a.Until.Compare(b.Until), cmp.Compare(a.Reason, b.Reason)) < 0
}

// isBetter puts checked sites first, so that an unchecked one counts only where its group has no other.
func isBetter(site, other *health.Site) bool {
	switch {
	case site.Checked != other.Checked:
		return site.Checked
	case site.Level != other.Level:
		return site.Level > other.Level
	case site.Proof != other.Proof:
		return site.Proof < other.Proof
	case site.Leaving != other.Leaving:
		return other.Leaving
	case site.Shaky != other.Shaky:
		return other.Shaky
	}
	return sortsBefore(site, other)
}

// priorityOf returns the tiers in force: those of an annotation, or else of the rules.
func priorityOf(sites []*health.Site, rules policy.Policy) []object.Tier {
	if annotated := firstStated(sites, hasPriority); annotated != nil {
		return annotated.Priority
	}
	return rules.Priority
}

func drainedGroups(sites []*health.Site, rules policy.Policy) map[string]bool {
	drained := map[string]bool{}
	for _, group := range rules.Drain {
		drained[group] = true
	}
	for _, site := range sites {
		addDrains(drained, site)
	}
	return drained
}

// addDrains adds the groups that are drained at a site.
func addDrains(drained map[string]bool, site *health.Site) {
	for _, group := range site.Drain {
		// Nobody can remove an annotation from a cluster that is out of sight, so it binds only that cluster's group.
		if site.InSight || strings.EqualFold(site.Group, group) {
			drained[group] = true
		}
	}
}

// firstInSight returns the first wanted site in sight by cluster and host, or nil.
func firstInSight(sites []*health.Site, wanted func(*health.Site) bool) *health.Site {
	if first := firstStated(sites, wanted); first != nil && first.InSight {
		return first
	}
	return nil
}

// firstStated is firstInSight, but falls back on the sites that are out of sight. So losing an API removes no setting.
func firstStated(sites []*health.Site, wanted func(*health.Site) bool) *health.Site {
	var first *health.Site
	for _, site := range sites {
		switch {
		case !wanted(site):
		case first == nil, site.InSight && !first.InSight:
			first = site
		case site.InSight == first.InSight && sortsBefore(site, first):
			first = site
		}
	}
	return first
}

func hasPriority(site *health.Site) bool { return len(site.Priority) > 0 }

func hasOperatorSet(site *health.Site) bool { return len(site.OperatorSet) > 0 }

func sortsBefore(a, b *health.Site) bool {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Host, b.Host)) < 0
}

func filter(groups []*candidate, keep func(*candidate) bool) []*candidate {
	var kept []*candidate
	for _, c := range groups {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func namesOf(groups []*candidate) []string {
	names := make([]string, len(groups))
	for i, c := range groups {
		names[i] = c.name
	}
	return names
}
