package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// checkHealth finds the groups that could not take traffic now.
func (c *checker) checkHealth() {
	c.reportGroups("unhealthy", "`kubectl activegroups status HOST` has the probe's reason.",
		decide.Unhealthy, decide.LastResort)
	c.reportGroups("drained", "When its maintenance is over, run `kubectl activegroups undrain`.", decide.Drained)
	c.reportGroups("latched", "When its data has caught up, run `kubectl activegroups promote GROUP HOST`.", decide.Latched)
}

// reportGroups adds a finding for each group that is in one of these states for any host.
func (c *checker) reportGroups(check, fix string, states ...decide.State) {
	hostsByGroup := map[string][]string{}
	for _, host := range c.Hosts {
		for _, group := range host.Groups {
			// A group that is active only because `fall` has yet to run out could not take traffic either.
			isFalling := group.State == decide.Active && host.IsFalling(group.Name)
			if slices.Contains(states, group.State) || (isFalling && slices.Contains(states, decide.Unhealthy)) {
				hostsByGroup[group.Name] = append(hostsByGroup[group.Name], host.Name)
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(hostsByGroup)) {
		problem := fmt.Sprintf("Group %s is %s for %s", group, check, fleet.FirstFew(hostsByGroup[group]))
		c.add(Finding{Check: check, Problem: problem, Fix: fix})
	}
}
