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
		m.rememberOutOfSightWrite(s)
	}
	return nil
}

// rollBack undoes steps, last first. Each has its server's state from before the plan.
func (m *mirror) rollBack(ctx context.Context, p plan, begun []step) error {
	for _, s := range slices.Backward(begun) {
		mustStay := s.action == proposal.Enable && p.keepEnables
		if mustStay || ctx.Err() != nil {
			return nil
		}
		// Going on after an error could disable one server without having enabled another.
		if err := m.undo(ctx, p.scope, s); err != nil {
			return fmt.Errorf("cannot roll back server %q: %w", s.Name, err)
		}
	}
	return nil
}

// undo reverses a step on the members that it was meant to change.
func (m *mirror) undo(ctx context.Context, scope string, s step) error {
	members := s.members()
	reverse := step{server: s.server, action: proposal.Enable, why: "rolling back a plan that failed"}
	if s.action == proposal.Enable {
		reverse.action = proposal.Disable
	}
	state, err := m.grid.State(ctx, s.Ref)
	if err != nil {
		return err
	}
	reverse.state = state
	return m.write(ctx, scope, reverse, members)
}

// write carries a step out on some members, and keeps the server's state current.
// Only the state that is read back counts: a reply may be lost, or be wrong.
func (m *mirror) write(ctx context.Context, scope string, s step, members []string) error {
	for attempt := 1; len(s.remainingAmong(members)) > 0; attempt++ {
		errWrite := m.grid.Set(ctx, s.Ref, s.action == proposal.Enable, s.remainingAmong(members))
		if err := m.readBack(ctx, scope, s); err != nil {
			m.countChange(s, "failed")
			return cmp.Or(errWrite, err)
		}
		if len(s.remainingAmong(members)) == 0 {
			m.countChange(s, "applied")
			return nil
		}
		if !wapi.Temporary(errWrite) || attempt == writeAttempts {
			m.countChange(s, "failed")
			return cmp.Or(errWrite, fmt.Errorf("the grid reported success, but the server is %s", s.state))
		}
	}
	return nil
}

// remainingAmong returns those of the members on which the step has yet to take effect.
func (s step) remainingAmong(members []string) []string {
	var remaining []string
	for _, member := range s.members() {
		if slices.Contains(members, member) {
			remaining = append(remaining, member)
		}
	}
	return remaining
}

// readBack updates the server's state after a write, and logs what has changed.
func (m *mirror) readBack(ctx context.Context, scope string, s step) error {
	after, err := m.grid.State(ctx, s.Ref)
	if err == nil && after.Empty() {
		err = errors.New("the grid no longer has it on any member")
	}
	if err != nil {
		log.Warningf("Audit: %s: %s server %q: %s -> unknown, as it cannot be read back: %s",
			scope, s.action, s.Name, s.state, s.why)
		return err
	}
	if after.String() != s.state.String() {
		log.Infof("Audit: %s: %s server %q: %s -> %s: %s", scope, s.action, s.Name, s.state, after, s.why)
	}
	s.state = after
	return nil
}

func (m *mirror) countChange(s step, result string) {
	changesTotal.WithLabelValues(m.config.Installation, string(s.action), result).Inc()
}

func (m *mirror) rememberOutOfSightWrite(s step) {
	if s.group.InSight {
		return
	}
	m.outOfSightWrites[s.Name] = writesMade{
		enabled:  s.outOfSightWrites.enabled || s.action == proposal.Enable,
		disabled: s.outOfSightWrites.disabled || s.action == proposal.Disable,
	}
}
