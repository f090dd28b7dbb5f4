package dtc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
)

const approvalCheckInterval = time.Second

// syncProposal applies the proposed plan if it has been approved, and then proposes what is still pending.
func (m *mirror) syncProposal(ctx context.Context) {
	approved, err := m.proposer.isApproved(ctx)
	if approved {
		result := m.applyApproved(ctx, m.proposer.current.Changes)
		m.proposer.finish(result)
	}
	if err == nil {
		err = m.proposer.propose(ctx, m.config.Installation, m.status.read())
	}
	if err != nil {
		m.recordFailure(ctx, approvalsSubject, fmt.Errorf("cannot use the ConfigMap %s: %w", m.config.Lease, err))
		return
	}
	m.status.set(approvalsSubject, subjectStatus{})
}

// scopePlan is a plan, with the decision that it was made for.
type scopePlan struct {
	scope    string
	decision debouncedDecision
	plan     plan
}

// applyApproved plans afresh, and writes only if that gives exactly the approved changes.
func (m *mirror) applyApproved(ctx context.Context, approved []proposal.Change) proposal.Result {
	since := time.Now()
	var plans []scopePlan
	var freshChanges []proposal.Change
	for _, scope := range scopesOf(approved) {
		decision := m.queue.decision(scope)
		p, settled, err := m.planNow(ctx, scope, since)
		if err != nil {
			m.readFailed(ctx, scope, err)
			return proposal.Failed
		}
		if !settled {
			return proposal.Stale
		}
		plans = append(plans, scopePlan{scope: scope, decision: decision, plan: p})
		freshChanges = append(freshChanges, p.changes()...)
		m.status.set(scope, subjectStatus{pending: p.changes(), notes: p.notes})
	}
	if !sameChanges(approved, freshChanges) {
		return proposal.Stale
	}

	result := proposal.Applied
	for _, next := range plans {
		// While earlier scopes are written, an administrator may edit a server, or the decision may change.
		stillValid := m.stillManaged(ctx, next.scope, next.plan, since) && m.isCurrent(next.scope, next.decision)
		if !stillValid {
			m.queue.retry(next.scope, time.Now())
			result = proposal.Failed
			continue
		}
		if !m.applyOrRetry(ctx, next.scope, next.plan) {
			result = proposal.Failed
		}
	}
	return result
}

// scopesOf returns the canonical names of the scopes in changes, which are sorted by scope.
func scopesOf(changes []proposal.Change) []string {
	var scopes []string
	for _, change := range changes {
		scopes = append(scopes, dnsutil.Canonical(change.Scope))
	}
	return slices.Compact(scopes)
}

// stillManaged reports whether a plan's servers have kept their attributes, and are on no hold.
func (m *mirror) stillManaged(ctx context.Context, scope string, p plan, since time.Time) bool {
	if m.refreshInventory(ctx, since) != nil {
		return false
	}
	for _, s := range p.steps {
		unchanged := func(listed wapi.Server) bool {
			return listed.Ref == s.Ref && !listed.Held && groupOf(listed) == s.group.Name
		}
		if !slices.ContainsFunc(m.inventory.byScope[scope], unchanged) {
			return false
		}
	}
	return true
}
