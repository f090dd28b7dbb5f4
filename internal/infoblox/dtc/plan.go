package dtc

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/infoblox/proposal"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
)

// server is one of our servers, with all that decides what becomes of it.
type server struct {
	wapi.Server
	state wapi.State
	// group has no State if no cluster that we watch has the group in this scope.
	group decide.Group
	// unseen is what we have done to the server since its group went out of sight.
	unseen history
}

// history lets each side of a partition make each change once, so they cannot fight.
type history struct{ enabled, disabled bool }

func (s *server) enabled() bool { return len(s.state.EnabledOn) > 0 && len(s.state.DisabledOn) == 0 }

// step is what is to become of a server. With no action it is left as it is.
type step struct {
	*server
	action proposal.Action
	why    string
}

// members returns the grid members on which the step changes anything.
func (s step) members() []string {
	switch s.action {
	case proposal.Enable:
		return s.state.DisabledOn
	case proposal.Disable:
		return s.state.EnabledOn
	}
	return nil
}

func (s step) endsEnabled() bool { return s.action == proposal.Enable || s.action == "" && s.enabled() }

// plan is what one scope needs.
type plan struct {
	scope string
	// steps has every enable before every disable.
	steps []step
	notes []string
	// keepEnables is set when no active group's server was enabled, so that
	// undoing an enable would leave clients with only failed ones.
	keepEnables bool
}

func makePlan(scope string, servers []*server, minEnabled int) plan {
	p := plan{scope: scope, keepEnables: true}
	var steps []step
	others := alternatives{
		inSight:    slices.ContainsFunc(servers, func(s *server) bool { return !s.Held && s.group.InSight && s.group.State.Serves() }),
		outOfSight: slices.ContainsFunc(servers, func(s *server) bool { return !s.Held && !s.group.InSight && s.enabled() && s.Passing() }),
	}
	for _, s := range servers {
		switch {
		case s.Held:
			p.note(s, "is on an administrator's hold")
		case s.state.Empty():
			p.note(s, "is on no grid member: it needs a pool with a monitor, in an enabled LBDN")
		default:
			steps = append(steps, p.choose(s, others))
			p.keepEnables = p.keepEnables && (!s.enabled() || !s.group.State.Serves())
		}
	}
	p.keepMinimum(steps, minEnabled)

	p.steps = slices.DeleteFunc(steps, func(s step) bool { return len(s.members()) == 0 })
	slices.SortFunc(p.steps, func(a, b step) int {
		return cmp.Or(falseFirst(a.action == proposal.Disable, b.action == proposal.Disable), cmp.Compare(a.Name, b.Name))
	})
	return p
}

func (p *plan) note(s *server, text string) {
	p.notes = append(p.notes, fmt.Sprintf("%s: server %q %s", p.scope, s.Name, text))
}

// alternatives says where else a scope's clients can go.
type alternatives struct {
	// inSight is set if a group in sight serves.
	inSight bool
	// outOfSight is set if an unseen group's server is enabled, and DTC finds it up.
	outOfSight bool
}

func (p *plan) choose(s *server, others alternatives) step {
	group, serves := s.group, s.group.State.Serves()
	why := fmt.Sprintf("%s is %s: %s", group.Name, group.State, group.Reason)
	if group.State == "" {
		why = group.Name + " has no record for the scope in any cluster in sight"
	}
	switch {
	// The other side of a partition may have disabled it, and would be right.
	case group.InSight && group.State == decide.LastResort && others.outOfSight && !s.enabled():
		p.note(s, "is left disabled, because its group has failed and DTC finds another server up")
		return step{server: s}
	case group.InSight && serves:
		return step{s, proposal.Enable, why}
	case group.InSight:
		return step{s, proposal.Disable, why}

	// The group's own cluster may be writing too, and knows better.
	case serves && !s.unseen.enabled && (s.unseen.disabled || !others.inSight):
		return step{s, proposal.Enable, why}
	case !serves && !s.unseen.disabled && s.Failing():
		return step{s, proposal.Disable, why + "; DTC's monitor finds it down"}
	case group.State == decide.Drained && !s.unseen.disabled:
		return step{s, proposal.Disable, why}
	}
	if serves != s.enabled() {
		p.note(s, fmt.Sprintf("is left as it is, because group %s is out of sight", group.Name))
	}
	return step{server: s}
}

// keepMinimum enables, or spares, the least bad servers until enough are enabled.
func (p *plan) keepMinimum(steps []step, minEnabled int) {
	slices.SortFunc(steps, func(a, b step) int {
		return cmp.Or(falseFirst(!a.endsEnabled(), !b.endsEnabled()), cmp.Compare(unfitness(a.group), unfitness(b.group)),
			falseFirst(!a.enabled(), !b.enabled()), cmp.Compare(a.Name, b.Name))
	})
	enabled := 0
	for i, s := range steps {
		if s.endsEnabled() {
			enabled++
		} else if enabled < minEnabled && (s.group.InSight || s.enabled() || !s.unseen.enabled) {
			enabled++
			steps[i].action, steps[i].why = proposal.Enable, fmt.Sprintf("min_enabled is %d", minEnabled)
			p.note(s.server, fmt.Sprintf("is kept enabled, because min_enabled is %d", minEnabled))
		}
	}
}

func unfitness(group decide.Group) int {
	switch {
	case group.State.Serves():
		return 0
	case group.State == decide.Standby:
		return 1
	case group.State == decide.Drained:
		return 2
	}
	return 3
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (p *plan) changes() []proposal.Change {
	var changes []proposal.Change
	for _, s := range p.steps {
		changes = append(changes, proposal.Change{
			Scope: p.scope, Server: s.Name, Group: s.group.Name, Action: s.action, Members: s.members(), Before: s.state.String(), Why: s.why,
		})
	}
	return changes
}

// sameChanges ignores the reasons, whose wording changes with each probe.
func sameChanges(a, b []proposal.Change) bool {
	return slices.EqualFunc(a, b, func(a, b proposal.Change) bool {
		return a.Scope == b.Scope && a.Server == b.Server && a.Group == b.Group && a.Action == b.Action && a.Before == b.Before
	})
}
