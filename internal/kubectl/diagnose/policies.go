package diagnose

import (
	"slices"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// checkKindsAreInstalled finds the clusters that lack the CRDs while another has a policy or a Drain.
func (c *checker) checkKindsAreInstalled() {
	hasObjects := func(cluster *fleet.Cluster) bool {
		return len(cluster.Policies.Objects)+len(cluster.Drains.Objects) > 0
	}
	if !slices.ContainsFunc(c.Fleet.Clusters, hasObjects) {
		return
	}
	for _, cluster := range c.Fleet.Reachable() {
		if cluster.IsWitness {
			continue
		}
		if !cluster.Policies.Installed || !cluster.Drains.Installed || !cluster.Latches.Installed {
			c.add(Finding{
				Check:   "unread-objects",
				Cluster: cluster.Name,
				Problem: "Another cluster has policies or Drains, and this one lacks their CRDs, so it can hold neither those nor a latch",
				Fix:     "Install the CRDs, from a checkout, and apply the same objects here.",
				Command: kubectlCommand(cluster, "apply", "-k", "deploy/crds"),
			})
		}
	}
}
