package diagnose

import (
	"context"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

func (c *checker) checkOperator(ctx context.Context, cluster *fleet.Cluster) {
	if tooOld := c.checkOperatorVersion(ctx, cluster); tooOld {
		return // no setting would give it a group
	}
	var ungrouped, unresolved []string
	for _, record := range cluster.Records {
		switch {
		case record.Deleting || record.OwnerID == "":
			// The operator is not publishing this record.
		case record.Group == "":
			ungrouped = append(ungrouped, record.Key.String())
		case record.ZoneDomain != "" && len(record.ActiveGroups) == 0:
			unresolved = append(unresolved, record.Key.String())
		}
	}
	if len(ungrouped) > 0 {
		c.add(noGroup(cluster, "The operator has no group, so it ignores the TXT for "+fleet.FirstFew(ungrouped)))
	}
	if len(unresolved) > 0 {
		c.add(Finding{
			Check:   "txt-unresolved",
			Cluster: cluster.Name,
			Problem: "The operator cannot resolve the TXT, so it does not publish " + fleet.FirstFew(unresolved),
			Fix: "Set NAMESERVERS in the provider Secret to this cluster's CoreDNS ClusterIP, and forward " +
				"the zone there in the cluster's DNS.",
		})
	}
}

func (c *checker) checkIPv6(cluster *fleet.Cluster) {
	hasIPv6Probe := map[kube.Key]bool{}
	for _, probe := range cluster.Probes {
		if object.IsIPv6(probe.Request.Address) {
			hasIPv6Probe[probe.OwnerKey()] = true
		}
	}
	var stopped []string
	for _, record := range cluster.Records {
		if record.StopsOperator() && !record.Deleting && !hasIPv6Probe[record.Key] {
			stopped = append(stopped, record.Key.String())
		}
	}
	if len(stopped) > 0 {
		c.add(Finding{
			Check:   "ipv6-probe",
			Cluster: cluster.Name,
			Problem: "The operator cannot make a probe for an IPv6 address, so it does not publish " + fleet.FirstFew(stopped),
			Fix: "Name servers with `steer on` serve and check a delegated record all the same. For the operator to " +
				"publish it, give the gateway only IPv4 addresses or a host name, or remove the health check.",
		})
	}
}

func (c *checker) checkProbes(cluster *fleet.Cluster) {
	owners := map[kube.Key]*fleet.Record{}
	for _, record := range cluster.Records {
		owners[record.Key] = record
	}
	for _, probe := range cluster.Probes {
		if probe.Owner == "" {
			continue
		}
		owner := owners[probe.OwnerKey()]
		if owner == nil || !slices.Contains(owner.Addresses, probe.Request.Address) {
			c.add(Finding{
				Check:   "stale-probe",
				Cluster: cluster.Name,
				Problem: fmt.Sprintf("Probe %s is for an address that its record no longer has", probe.Key),
				Fix:     "Delete it. The operator never does, and counts it against the record's Healthy condition.",
				Command: kubectlCommand(cluster, "-n", probe.Key.Namespace, "delete", "dnshealthcheckprobe", probe.Key.Name),
			})
		}
	}
}

func (c *checker) checkSingleClusterHosts() {
	for _, cluster := range c.Fleet.Clusters {
		alone := c.Hosts.Where(func(host fleet.Host) bool {
			return len(host.Groups) == 1 && slices.Equal(host.Groups[0].Clusters, []string{cluster.Name})
		}).Names()
		if len(alone) > 0 {
			c.add(Finding{
				Check:   "one-cluster",
				Cluster: cluster.Name,
				Problem: "No other cluster has " + fleet.FirstFew(alone) + ", so there is nowhere to fail over to",
				Fix:     "Give another cluster the same listener, route and DNSPolicy.",
			})
		}
	}
}
