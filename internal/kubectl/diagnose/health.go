package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// checkHealth finds the groups that could not take traffic now.
func (c *checker) checkHealth() {
	for _, kind := range []struct {
		check, fix string
		states     []decide.State
	}{
		{"unhealthy", "`kubectl activegroups status HOST` has the probe's reason.", []decide.State{decide.Unhealthy, decide.LastResort}},
		{"drained", "When its maintenance is over, run `kubectl activegroups undrain`.", []decide.State{decide.Drained}},
	} {
		hosts := map[string][]string{}
		for _, host := range c.Hosts {
			for _, group := range host.Decision.Groups {
				if slices.Contains(kind.states, group.State) {
					hosts[group.Name] = append(hosts[group.Name], dnsutil.Display(host.Name))
				}
			}
		}
		for _, group := range slices.Sorted(maps.Keys(hosts)) {
			c.add(Finding{Check: kind.check, Problem: fmt.Sprintf("Group %s is %s for %s", group, kind.check, some(hosts[group])), Fix: kind.fix})
		}
	}
}
