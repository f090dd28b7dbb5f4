package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

func (c *checker) checkIgnored() {
	for problem := range c.Decisions.Problems() {
		c.add(Finding{
			Check:   string(problem.Kind),
			Cluster: problem.Cluster,
			Problem: problem.Text,
			Fix:     "Correct it or remove it.",
		})
	}
}

func (c *checker) checkOperator(cluster *fleet.Cluster) {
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
		c.add(Finding{
			Check:   "no-group",
			Cluster: cluster.Name,
			Problem: "The operator has no group, so it ignores the TXT for " + firstFew(ungrouped),
			Fix: fmt.Sprintf("Set GROUP=%s in the ConfigMap kuadrant-system/dns-operator-controller-env, "+
				"and restart the operator.", cluster.Name),
		})
	}
	if len(unresolved) > 0 {
		c.add(Finding{
			Check:   "txt-unresolved",
			Cluster: cluster.Name,
			Problem: "The operator cannot resolve the TXT, so it does not publish " + firstFew(unresolved),
			Fix: "Set NAMESERVERS in the provider Secret to this cluster's CoreDNS ClusterIP, and forward " +
				"the zone there in the cluster's DNS.",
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
		var alone []string
		for _, host := range c.Hosts {
			only := host.Sites[0]
			if len(host.Sites) == 1 && only.Cluster == cluster.Name && len(only.Sources) > 0 {
				alone = append(alone, dnsutil.Display(host.Name))
			}
		}
		if len(alone) > 0 {
			c.add(Finding{
				Check:   "one-cluster",
				Cluster: cluster.Name,
				Problem: "No other cluster has " + firstFew(alone) + ", so there is nowhere to fail over to",
				Fix:     "Give another cluster the same listener, route and DNSPolicy.",
			})
		}
	}
}

// FailoverTime is how long clients can be sent to a failed application.
type FailoverTime struct {
	Host string `json:"host"`
	// Seconds is the sum of the others.
	Seconds      float64 `json:"seconds"`
	ProbeSeconds float64 `json:"probeSeconds"`
	FallSeconds  float64 `json:"fallSeconds"`
	TTLSeconds   float64 `json:"ttlSeconds"`
}

// probeTimeout is how long the operator's probe waits to connect. Its interval starts after that.
const probeTimeout = 3 * time.Second

func (c *checker) worstCase() (worst *FailoverTime) {
	// The TTL in the answers is preferred to the records' own, because max_ttl may have lowered it.
	served := map[string]uint32{}
	for i, answers := range c.Answers {
		for _, answer := range answers {
			served[c.Hosts[i].Name] = max(served[c.Hosts[i].Name], answer.TTL)
		}
	}
	for _, cluster := range c.Fleet.Reachable() {
		for _, record := range cluster.Records {
			if !record.HasHealthCheck || record.Wildcard() || record.Authoritative {
				continue
			}
			t := FailoverTime{
				Host:         dnsutil.Display(record.RootHost),
				ProbeSeconds: float64(record.FailureThreshold+1) * (record.Interval + probeTimeout).Seconds(),
				FallSeconds:  c.Fleet.Settings.Policy.Fall.Seconds(),
				TTLSeconds:   float64(cmp.Or(int64(served[record.RootHost]), addressTTL(record))),
			}
			t.Seconds = t.ProbeSeconds + t.FallSeconds + t.TTLSeconds
			if worst == nil || t.Seconds > worst.Seconds {
				worst = &t
			}
		}
	}
	return worst
}

func addressTTL(record *fleet.Record) (ttl int64) {
	addresses := record.Addresses
	for _, e := range record.Endpoints.Unpack() {
		if slices.ContainsFunc(e.Targets, func(target string) bool { return slices.Contains(addresses, target) }) {
			ttl = max(ttl, e.TTL)
		}
	}
	return ttl
}
