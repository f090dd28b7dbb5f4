package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

// checkPoliciesAreEverywhere finds the clusters that lack a policy which another has.
func (c *checker) checkPoliciesAreEverywhere() {
	for _, cluster := range c.Fleet.Reachable() {
		var missing []string
		for p := range c.Decisions.Policies() {
			isHere := func(held result.Copy[*object.Policy]) bool { return held.Cluster == cluster.Name }
			if !slices.ContainsFunc(p.Copies, isHere) {
				missing = append(missing, p.Object.Key.String())
			}
		}
		if len(missing) > 0 && !cluster.Policies.Forbidden {
			text := "This cluster lacks a FailoverPolicy that another has: " + fleet.FirstFew(missing)
			c.addProblem(result.Problem{Kind: result.PolicyDiffers, Cluster: cluster.Name, Text: text})
		}
	}
}

// checkKindsAreRead finds the name servers that do not read a kind of which there are objects.
func (c *checker) checkKindsAreRead() {
	inUse := c.kindsInUse()
	for _, reads := range c.Reads {
		var unread []string
		for _, kind := range inUse {
			if reads.Err == nil && !reads.Has(kind) {
				unread = append(unread, string(kind))
			}
		}
		if len(unread) > 0 {
			c.add(Finding{
				Check:   "unread-objects",
				Problem: fmt.Sprintf("The name server %s does not read the %s that exist", reads.Server, strings.Join(unread, " and ")),
				Fix: "Upgrade every replica there, and apply deploy/crds and this release's roles to its cluster. " +
					"An install that is limited to some namespaces cannot read Drains.",
			})
		}
	}
}

func (c *checker) kindsInUse() []fleet.Kind {
	var kinds []fleet.Kind
	for _, drain := range c.Decisions.Drains {
		if until := drain.Object.Until; until.IsZero() || until.After(time.Now()) {
			kinds = append(kinds, fleet.Drains)
		}
	}
	for p := range c.Decisions.Policies() {
		kinds = append(kinds, fleet.Policies)
		if p.Object.Spec.IsManual() {
			kinds = append(kinds, fleet.Latches)
		}
	}
	for _, host := range c.Hosts {
		if host.Decision.Latch.InForce() {
			kinds = append(kinds, fleet.Latches)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
