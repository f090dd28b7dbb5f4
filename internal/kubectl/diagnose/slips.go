package diagnose

import (
	"strings"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/slips"
)

// checkSlips finds the settings that are valid, but probably not what was meant.
func (c *checker) checkSlips() {
	var clusters []string
	var corefiles []slips.Corefile
	for _, cluster := range c.Fleet.Reachable() {
		clusters = append(clusters, cluster.Name)
		if settings := cluster.Server.Settings; settings != nil {
			corefiles = append(corefiles, slips.Corefile{Cluster: cluster.Name, Rules: settings.Policy, Warnings: settings.Warnings})
		}
	}
	hasEveryHost := c.Fleet.HasEveryCluster() && c.Fleet.Namespace == ""
	if !hasEveryHost {
		c.skip("unknown-group, unknown-host: they need every cluster and every namespace")
	}
	for _, slip := range slips.Find(c.Decisions, clusters, corefiles) {
		needsEveryHost := slip.Kind == result.UnknownGroup || slip.Kind == result.UnknownHost
		isAboutVariable := strings.Contains(slip.Text, fleet.UnresolvedVariable)
		if !isAboutVariable && (hasEveryHost || !needsEveryHost) {
			c.addProblem(slip)
		}
	}
}
