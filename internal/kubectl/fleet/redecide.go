package fleet

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// change is what a command does to the inputs of a decision. Either field may be nil.
type change struct {
	// drains returns the groups that are drained at a site afterwards.
	drains func(Host, report.Site) []string
	// latches has the new latch of some scopes.
	latches map[string]*object.LatchSpec
}

// redecide returns hosts as a change leaves them. It runs the name servers' own rule on the inputs
// that they export, so the hosts have to come from a view, with all that move with them.
func redecide(hosts Hosts, c change) Hosts {
	decided := map[string]*decide.Decision{}
	for _, ofUnit := range hosts.groupedBy(Host.unit) {
		unit := decide.Unit{Rules: rulesOf(ofUnit[0]), Latching: decide.Latching{Policy: ofUnit[0].Inputs.Policy}}
		// The priority is the one in force, so the servers have found no slip in it.
		unit.Groups = slices.Concat(ofUnit[0].Priority...)
		scopes := ofUnit.groupedBy(scopeOf)
		for _, ofScope := range scopes {
			unit.Scopes = append(unit.Scopes, c.applyTo(ofScope))
		}
		decisions := unit.Decide(time.Now())
		if vote := decisions[0].Vote; vote != nil && vote.Wish != nil {
			// The voters have the same inputs, and so will agree.
			unit.Voting.Agreed = vote.Wish
			decisions = unit.Decide(time.Now())
		}
		for i, decision := range decisions {
			decided[scopes[i][0].Scope] = decision
		}
	}
	after := make(Hosts, len(hosts))
	for i, host := range hosts {
		after[i] = host.with(decided[host.Scope])
	}
	return after
}

func rulesOf(host Host) policy.Policy {
	rules := policy.Policy{Drain: host.Inputs.Drain}.With(&host.Inputs.Spec)
	// The priority in force may be an annotation's, or the Corefile's.
	rules.Priority = host.Priority
	return rules
}

// applyTo returns the changed inputs of the hosts of one scope.
func (c change) applyTo(hosts Hosts) decide.Scope {
	first := hosts[0]
	scope := decide.Scope{Previous: &decide.Decision{Active: first.Active, Latch: first.Inputs.Latch}, StoredLatch: c.latches[first.Scope]}
	for _, host := range hosts {
		var sites []*health.Site
		for _, site := range host.Inputs.Sites {
			if c.drains != nil {
				site.Drain = c.drains(host, site)
			}
			sites = append(sites, site.Judged(host.canonical()))
		}
		scope.Sites = append(scope.Sites, sites...)
		if host.Inputs.Spec.Together && host.Policy == host.Inputs.Policy {
			scope.Hosts = append(scope.Hosts, sites)
		}
	}
	return scope
}

// with returns the host under a decision that no name server has made yet.
func (h Host) with(decision *decide.Decision) Host {
	after := h
	after.Active, after.Opinions, after.Groups, after.Latch = decision.Active, nil, nil, report.LatchOf(decision.Latch)
	for _, decided := range decision.Groups {
		group := h.group(decided.Name)
		group.Name, group.State, group.Reason = decided.Name, decided.State, decided.Reason
		group.Latched, group.DrainIgnored = decided.Latched, decided.DrainIgnored
		after.Groups = append(after.Groups, group)
	}
	return after
}

// expecting returns the hosts with the active sets that a command asks for. It stands for redecide where there is no view.
func expecting(hosts Hosts, active func(Host) []string) Hosts {
	after := slices.Clone(hosts)
	for i, host := range hosts {
		after[i].Active, after[i].Opinions = active(host), nil
	}
	return after
}

// haveView reports whether the hosts come from a view. Either all do, or none.
func (hosts Hosts) haveView() bool { return len(hosts) > 0 && hosts[0].Basis == FromView }
