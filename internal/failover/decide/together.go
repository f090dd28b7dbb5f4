package decide

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// judgeByEveryHost makes each group only as healthy as the worst of the hosts that go together.
func (u Unit) judgeByEveryHost(all []*candidate, latch *object.LatchSpec) {
	for _, scope := range u.Scopes {
		if isNewTo(latch, scope) {
			continue
		}
		for _, sites := range scope.Hosts {
			// The sites of a host that is being deleted fail and end one by one, and must not take the other hosts along.
			isLeaving := isLeavingEverywhere(sites)
			if isOnItsWay(sites, scope, latch) || (isLeaving && !slices.ContainsFunc(sites, isStuckAndWorks)) {
				continue
			}
			ofHost := candidates(sites)
			for _, group := range all {
				if found := find(ofHost, group.name); found != nil || !isLeaving {
					group.judgeBy(found, sites[0].Host)
				}
			}
		}
	}
}

// isOnItsWay is isNewTo for a host that shares its scope, as a wildcard does, and so has no latch of its own to go by.
// It reports whether the latched groups have other hosts of the scope, but no verdict on this one.
func isOnItsWay(sitesOfHost []*health.Site, scope Scope, latch *object.LatchSpec) bool {
	if !latch.InForce() || len(scope.Hosts) == 1 {
		return false
	}
	hasVerdict := func(site *health.Site) bool {
		return slices.Contains(latch.Serving, site.Group) && !site.AwaitsVerdict()
	}
	return !slices.ContainsFunc(sitesOfHost, hasVerdict) && slices.ContainsFunc(scope.Sites, hasVerdict)
}

func isLeavingEverywhere(sitesOfHost []*health.Site) bool {
	return !slices.ContainsFunc(sitesOfHost, func(site *health.Site) bool { return !site.Leaving })
}

// isStuckAndWorks tells a host that may be in use for days, from one that is being deleted.
func isStuckAndWorks(site *health.Site) bool { return site.Stuck && site.Level >= health.Partial }

// judgeBy takes in how the group does for one host. ofHost is nil if it has no site there.
func (c *candidate) judgeBy(ofHost *candidate, host string) {
	if ofHost == nil {
		if c.lacksHost == "" {
			c.lacksHost = host
		}
		return
	}
	if ofHost.bestSite.Level < c.bestSite.Level {
		c.bestSite = ofHost.bestSite
	}
	c.shaky, c.proof = c.shaky || ofHost.shaky, max(c.proof, ofHost.proof)
}

// isNewTo reports whether a scope has joined latched hosts, and has yet to be healthy where they are served.
// Until then it does not count. Otherwise a new host that is ready in a standby first would move all the others there, for good.
func isNewTo(latch *object.LatchSpec, scope Scope) bool {
	if !latch.InForce() || scope.knownLatch().InForce() {
		return false
	}
	for _, sites := range scope.Hosts {
		isServed := func(site *health.Site) bool { return site.Healthy() && slices.Contains(latch.Serving, site.Group) }
		if !slices.ContainsFunc(sites, isServed) {
			return true
		}
	}
	return false
}
