package dtc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/infoblox/proposal"

	"example.com/coredns-activegroups/internal/infoblox/wapi"
)

const writeAttempts = 3

// apply makes all of a plan's changes or, as far as it safely can, none. A writer
// that loses its term just stops: the order of the steps makes any prefix safe.
func (m *mirror) apply(ctx context.Context, p plan) error {
	var begun []step
	for _, s := range p.steps {
		before := *s.server
		begun = append(begun, step{server: &before, action: s.action})
		if err := m.write(ctx, p.scope, s, s.members()); err != nil {
			if errBack := m.rollBack(ctx, p, begun); errBack != nil {
				err = fmt.Errorf("%w; %w", err, errBack)
			}
			return fmt.Errorf("cannot %s server %q: %w", s.action, s.Name, err)
		}
	}
	for _, s := range p.steps {
		m.remember(s)
	}
	return nil
}

// rollBack undoes steps, last first. Each has its server's state from before the plan.
func (m *mirror) rollBack(ctx context.Context, p plan, begun []step) error {
	for _, s := range slices.Backward(begun) {
		if ctx.Err() != nil || s.action == proposal.Enable && p.keepEnables {
			return nil
		}
		members, back := s.members(), step{s.server, proposal.Enable, "rolling back a plan that failed"}
		if s.action == proposal.Enable {
			back.action = proposal.Disable
		}
		var err error
		if back.state, err = m.grid.State(ctx, s.Ref); err == nil {
			err = m.write(ctx, p.scope, back, members)
		}
		// Going on could disable one server without having enabled another.
		if err != nil {
			return fmt.Errorf("cannot roll back server %q: %w", s.Name, err)
		}
	}
	return nil
}

// write carries a step out on some members, and keeps the server's state current.
// Only the state that is read back counts: a reply may be lost, or be wrong.
func (m *mirror) write(ctx context.Context, scope string, s step, members []string) error {
	remaining := func() []string {
		return slices.DeleteFunc(slices.Clone(s.members()), func(member string) bool { return !slices.Contains(members, member) })
	}
	for attempt := 1; len(remaining()) > 0; attempt++ {
		errWrite := m.grid.Set(ctx, s.Ref, s.action == proposal.Enable, remaining())
		after, err := m.grid.State(ctx, s.Ref)
		if err == nil && after.Empty() {
			err = errors.New("the grid no longer has it on any member")
		}
		if err != nil {
			log.Warningf("Audit: %s: %s server %q: %s -> unknown, as it cannot be read back: %s", scope, s.action, s.Name, s.state, s.why)
			changesTotal.WithLabelValues(m.config.Installation, string(s.action), "failed").Inc()
			return cmp.Or(errWrite, err)
		}
		if after.String() != s.state.String() {
			log.Infof("Audit: %s: %s server %q: %s -> %s: %s", scope, s.action, s.Name, s.state, after, s.why)
		}
		if s.state = after; len(remaining()) == 0 {
			changesTotal.WithLabelValues(m.config.Installation, string(s.action), "applied").Inc()
		} else if !wapi.Temporary(errWrite) || attempt == writeAttempts {
			changesTotal.WithLabelValues(m.config.Installation, string(s.action), "failed").Inc()
			return cmp.Or(errWrite, fmt.Errorf("the grid reported success, but the server is %s", after))
		}
	}
	return nil
}

func (m *mirror) remember(s step) {
	if !s.group.InSight {
		m.unseen[s.Name] = history{
			enabled:  s.unseen.enabled || s.action == proposal.Enable,
			disabled: s.unseen.disabled || s.action == proposal.Disable,
		}
	}
}
