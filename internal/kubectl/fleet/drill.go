package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/object"
)

// drillPrefix starts the name of a drill's Drain.
const drillPrefix = "drill"

// CheckServes returns an error unless a group is one that the host's clients get now.
func (h Host) CheckServes(group string) error {
	switch found := h.Group(group); {
	case found == nil:
		return fmt.Errorf("%s has no group %q%s", h.Name, group, suggestGroup(group, Hosts{h}))
	case found.State != decide.Active:
		return fmt.Errorf("%s has no traffic of %s to lose, or is failing already: it is %s (%s)", group, h.Name, found.State, found.Reason)
	}
	return nil
}

// AddressesOf returns those of a group.
func (h Host) AddressesOf(group string) []string {
	var addresses []string
	for _, address := range h.group(group).Addresses {
		addresses = append(addresses, address.Value)
	}
	return addresses
}

// EndAt sets when the plan's Drain ends, for a plan that is applied some time after it was made.
func (p *Plan) EndAt(until time.Time) { p.Until, p.object.Until = until, until }

// PlanDrill is Plan for a Drain that is only to rehearse with. All that it moves has to come back by itself.
func (d Drain) PlanDrill(f *Fleet, all Hosts, host Host) (*Plan, error) {
	for _, moving := range all.movingWith(Hosts{host}) {
		if moving.Inputs.Spec.IsManual() || moving.Latch != nil {
			return nil, refusal("%s has manual failback, so a drain would move it until a promotion; "+
				"use --observe, and cause the failure yourself", moving.Name)
		}
	}
	isOtherDrill := func(drain *object.Drain) bool {
		return strings.HasPrefix(drain.Name, drillPrefix+"-") && drain.RunsAt(time.Now()) && drain.Covers(host.canonical())
	}
	if slices.ContainsFunc(f.Clusters, func(c *Cluster) bool { return slices.ContainsFunc(c.Drains.Objects, isOtherDrill) }) {
		return nil, refusal("another drill of %s is running; see `kubectl get drains`", host.Name)
	}
	if !f.Complete() {
		return nil, refusal("a drill needs every cluster, so that its Drain can be taken back from all")
	}
	// Force only keeps the guard from advising --force. Its test is made below, and nothing overrides it.
	d.Drained, d.AsObject, d.IsDrill, d.Force = true, true, true, true
	plan, err := d.Plan(f, all, Hosts{host})
	if err != nil {
		return nil, err
	}
	for i, after := range plan.Hosts {
		before := plan.before[i]
		if before.hasGroup(d.Group) && (d.isOnlyGroupOf(before) || d.takesLastHealthyGroup(before, after)) {
			return nil, refusal("no other group is known to be able to take over %s; see `kubectl activegroups status %[1]s`", after.Name)
		}
	}
	if slices.ContainsFunc(plan.before, Host.Disagree) {
		return nil, refusal("the name servers disagree on %s; see `kubectl activegroups status`", host.Name)
	}
	return plan, nil
}
