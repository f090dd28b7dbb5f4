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
			if isOnItsWay(sites, scope, latch) || isOnItsWayOut(sites) {
				continue
			}
			ofHost := candidates(sites)
			for _, group := range all {
				group.judgeBy(find(ofHost, group.name), sites[0].Host)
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

// isOnItsWayOut reports whether a host is being deleted everywhere. Its sites end one by one, and must not take the other hosts along.
func isOnItsWayOut(sitesOfHost []*health.Site) bool {
	return !slices.ContainsFunc(sitesOfHost, func(site *health.Site) bool { return !site.Leaving || site.Stuck })
}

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
	c.shaky = c.shaky || ofHost.shaky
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
