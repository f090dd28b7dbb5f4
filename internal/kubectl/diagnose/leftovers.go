package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

func (c *checker) checkDepartedPrimaries(ctx context.Context) {
	leftovers, err := c.Fleet.Leftovers(ctx)
	if err != nil {
		c.skip("departed-primary: %v", err)
	}
	for _, left := range leftovers {
		c.add(Finding{
			Check:   "departed-primary",
			Cluster: left.Cluster.Name,
			Problem: fmt.Sprintf("DNSRecord %s has a status entry from %q, which is none of these clusters; "+
				"it would block the record's deletion", left.Record.Key, strings.Join(left.IDs, ", ")),
			Fix:     "If that primary is gone for good, remove its entry. `kubectl activegroups peer remove` does so in every record.",
			Command: patchCommand(left.Cluster, left.Record, "--subresource=status", "--type=merge", "-p", string(left.Patch())),
		})
	}
}

func patchCommand(cluster *fleet.Cluster, record *fleet.Record, flags ...string) string {
	args := []string{"-n", record.Key.Namespace, "patch", "dnsrecord", record.Key.Name}
	return kubectlCommand(cluster, append(args, flags...)...)
}

// checkOrphans finds owners that have published addresses, and whose source no cluster has.
func (c *checker) checkOrphans() {
	if c.Fleet.Namespace != "" {
		c.skip("orphan: an owner may be in another namespace")
		return
	}
	existing := map[string]bool{}
	for _, cluster := range c.Fleet.Clusters {
		for _, record := range cluster.Records {
			existing[record.OwnerID] = true
		}
	}
	for _, cluster := range c.Fleet.Clusters {
		reported := c.checkAuthoritativeOwners(cluster, existing)
		c.checkProviderOwners(cluster, existing, reported)
	}
}

// checkAuthoritativeOwners finds the orphans in a cluster's authoritative records, and returns their IDs.
func (c *checker) checkAuthoritativeOwners(cluster *fleet.Cluster, existing map[string]bool) map[string]bool {
	reported := map[string]bool{}
	for _, record := range cluster.Records {
		if !record.Authoritative {
			continue
		}
		for _, owner := range record.Owners.Unpack() {
			if existing[owner.ID] {
				continue
			}
			reported[owner.ID] = true
			c.add(Finding{
				Check:   "orphan",
				Cluster: cluster.Name,
				Problem: orphanText(owner.ID, record),
				Fix: "If its cluster is gone for good, take its endpoints out of the authoritative record. " +
					"With several orphans, run check again after each.",
				Command: patchCommand(cluster, record, "--type=json", "-p", removalPatch(record, owner)),
			})
		}
	}
	return reported
}

// checkProviderOwners finds the orphans that only the status of a cluster's sources shows.
func (c *checker) checkProviderOwners(cluster *fleet.Cluster, existing, reported map[string]bool) {
	for _, record := range cluster.Records {
		if record.Authoritative {
			continue
		}
		for _, id := range record.DomainOwners {
			if existing[id] || reported[id] {
				continue
			}
			c.add(Finding{
				Check:   "orphan",
				Cluster: cluster.Name,
				Problem: orphanText(id, record),
				Fix: "Delete the TXT records that name this owner from the provider's zone, " +
					"and the records that only it owns. The operator's next reconcile clears the status.",
			})
		}
	}
}

func orphanText(id string, record *fleet.Record) string {
	return fmt.Sprintf("No cluster has the owner %q of %s, so nothing will remove its addresses",
		id, dnsutil.Display(record.RootHost))
}

// removalPatch returns a JSON patch that removes an owner's ownership records, and
// the targets that no other owner has. It fails if the record has changed.
func removalPatch(record *fleet.Record, orphan object.Owner) string {
	endpoints := record.Endpoints.Unpack()
	owners := record.Owners.Unpack()
	isRemoved := func(target string) bool {
		if owner, ok := object.ParseOwner(target); ok {
			return owner.ID == orphan.ID
		}
		alsoHasTarget := func(o object.Owner) bool { return o.ID != orphan.ID && slices.Contains(o.Targets, target) }
		return slices.Contains(orphan.Targets, target) && !slices.ContainsFunc(owners, alsoHasTarget)
	}
	isKept := func(target string) bool { return !isRemoved(target) }

	steps := []string{fmt.Sprintf(`{"op":"test","path":"/metadata/generation","value":%d}`, record.Generation)}
	// From the end, so that no removal moves a later one's index.
	for i, e := range slices.Backward(endpoints) {
		if !slices.ContainsFunc(e.Targets, isKept) {
			steps = append(steps, fmt.Sprintf(`{"op":"remove","path":"/spec/endpoints/%d"}`, i))
			continue
		}
		for j, target := range slices.Backward(e.Targets) {
			if isRemoved(target) {
				steps = append(steps, fmt.Sprintf(`{"op":"remove","path":"/spec/endpoints/%d/targets/%d"}`, i, e.IndexInObject(j)))
			}
		}
	}
	return "[" + strings.Join(steps, ",") + "]"
}
