package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

func (c *checker) checkDepartures(ctx context.Context) {
	// A primary signs its entries with the UID of its kube-system namespace.
	var present []string
	for _, cluster := range c.Fleet.Clusters {
		system, err := cluster.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err != nil {
			c.skip("departed-primary: %s: %v", cluster.Name, err)
			return
		}
		present = append(present, string(system.UID))
	}
	for _, cluster := range c.Fleet.Clusters {
		for _, record := range cluster.Records {
			for _, primary := range record.Primaries {
				if slices.Contains(present, primary.ClusterID) {
					continue
				}
				id, _ := json.Marshal(primary.ClusterID) // a string always marshals
				c.add(Finding{
					Check: "departed-primary", Cluster: cluster.Name,
					Problem: fmt.Sprintf("DNSRecord %s has a status entry from %s, which is none of these clusters; it would block the record's deletion", record.Key, id),
					Fix:     "If that primary is gone for good, remove its entry.",
					Command: kubectl(cluster, "-n", record.Key.Namespace, "patch", "dnsrecord", record.Key.Name, "--subresource=status", "--type=merge",
						"-p", fmt.Sprintf(`{"status":{"remoteRecordStatuses":{%s:null}}}`, id)),
				})
			}
		}
	}
}

func (c *checker) checkOrphans() {
	if c.Fleet.Namespace != "" {
		c.skip("orphan: an owner may be in another namespace")
		return
	}
	living := map[string]bool{}
	for _, cluster := range c.Fleet.Clusters {
		for _, record := range cluster.Records {
			living[record.OwnerID] = true
		}
	}
	for _, cluster := range c.Fleet.Clusters {
		reported := map[string]bool{}
		for _, record := range cluster.Records {
			for _, owner := range api.Owners(record.Endpoints.Unpack()) {
				if record.Authoritative && !living[owner.ID] {
					reported[owner.ID] = true
					c.add(Finding{
						Check: "orphan", Cluster: cluster.Name, Problem: orphanText(owner.ID, record),
						Fix:     "If its cluster is gone for good, take its endpoints out of the authoritative record. With several orphans, run check again after each.",
						Command: kubectl(cluster, "-n", record.Key.Namespace, "patch", "dnsrecord", record.Key.Name, "--type=json", "-p", removal(record, owner)),
					})
				}
			}
		}
		for _, record := range cluster.Records {
			for _, id := range record.DomainOwners {
				if !record.Authoritative && !living[id] && !reported[id] {
					c.add(Finding{
						Check: "orphan", Cluster: cluster.Name, Problem: orphanText(id, record),
						Fix: "Delete the TXT records that name this owner from the provider's zone, and the records that only it owns. The operator's next reconcile clears the status.",
					})
				}
			}
		}
	}
}

func orphanText(id string, record *fleet.Record) string {
	return fmt.Sprintf("No cluster has the owner %q of %s, so nothing will remove its addresses", id, dnsutil.Display(record.RootHost))
}

// removal returns a JSON patch that removes an owner's ownership records, and
// the targets that no other owner has. It fails if the record has changed.
func removal(record *fleet.Record, orphan api.Owner) string {
	endpoints := record.Endpoints.Unpack()
	owners := api.Owners(endpoints)
	goes := func(target string) bool {
		if owner, ok := api.ParseOwner(target); ok {
			return owner.ID == orphan.ID
		}
		return slices.Contains(orphan.Targets, target) &&
			!slices.ContainsFunc(owners, func(o api.Owner) bool { return o.ID != orphan.ID && slices.Contains(o.Targets, target) })
	}

	steps := []string{fmt.Sprintf(`{"op":"test","path":"/metadata/generation","value":%d}`, record.Generation)}
	// From the end, so that no removal moves a later one's index.
	for i, e := range slices.Backward(endpoints) {
		if !slices.ContainsFunc(e.Targets, func(target string) bool { return !goes(target) }) {
			steps = append(steps, fmt.Sprintf(`{"op":"remove","path":"/spec/endpoints/%d"}`, i))
			continue
		}
		for j, target := range slices.Backward(e.Targets) {
			if goes(target) {
				steps = append(steps, fmt.Sprintf(`{"op":"remove","path":"/spec/endpoints/%d/targets/%d"}`, i, j))
			}
		}
	}
	return "[" + strings.Join(steps, ",") + "]"
}
