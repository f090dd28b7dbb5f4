package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

const operatorFinalizer = "kuadrant.io/dns-record"

// checkStuckRecords finds those that have been Terminating for longer than a deletion takes.
func (c *checker) checkStuckRecords(ctx context.Context) {
	var primaries map[string]string
	for _, cluster := range c.Fleet.Reachable() {
		for _, record := range cluster.Records {
			if !record.Deleting || time.Since(record.DeletedAt) < policy.StandingTime {
				continue
			}
			if primaries == nil {
				primaries, _ = c.Fleet.PrimaryIDs(ctx) // one whose name is not known is shown by its ID
			}
			c.add(Finding{
				Check:   "stuck-record",
				Cluster: cluster.Name,
				Problem: fmt.Sprintf("DNSRecord %s has been Terminating since %s, so Kuadrant cannot replace it; it waits for %s",
					record.Key, record.DeletedAt.UTC().Format(time.RFC3339), strings.Join(holdersOf(record, primaries), ", and for ")),
				Fix: "Bring back what it waits for. If that is a cluster which is gone for good, run `kubectl activegroups peer remove`.",
			})
		}
	}
}

// holdersOf says what keeps a Terminating record from going.
func holdersOf(record *fleet.Record, primaries map[string]string) (holders []string) {
	for _, id := range record.HeldBy {
		if name, isKnown := primaries[id]; isKnown {
			holders = append(holders, "the operator in "+name)
		} else {
			holders = append(holders, fmt.Sprintf("the operator in a cluster that was not read, whose kube-system namespace has the UID %q", id))
		}
	}
	if len(holders) == 0 && slices.Contains(record.Finalizers, operatorFinalizer) {
		holders = append(holders, "its own cluster's operator")
	}
	for _, finalizer := range record.Finalizers {
		if finalizer != operatorFinalizer {
			holders = append(holders, fmt.Sprintf("the finalizer %q", finalizer))
		}
	}
	return holders
}
