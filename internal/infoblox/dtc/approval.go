package dtc

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/infoblox/proposal"

	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

const (
	exchangeInterval = time.Second
	// maxProposed keeps a plan within a ConfigMap. The other scopes follow in the next plan.
	maxProposed = 1000
	maxFailures = 20
)

// approvals is the writer's side of the mailbox, for one term.
type approvals struct {
	api     kube.API
	path    string
	holder  string
	current proposal.Proposal
	// posted is set while the mailbox is known to hold the proposal.
	posted bool
}

// exchange acts on an approval, and keeps the proposal current.
func (m *mirror) exchange(ctx context.Context) {
	a := m.approvals
	approved, err := a.isApproved(ctx)
	if approved {
		id := a.current.ID
		result := m.carryOutApproved(ctx, a.current.Changes)
		log.Infof("Plan %s was approved: %s", id, result)
		a.current, a.posted = proposal.Proposal{Previous: proposal.Outcome{ID: id, Result: result}}, false
	}
	if err == nil {
		err = a.propose(ctx, m.config.Installation, m.board.read())
	}
	if err != nil {
		m.failed(ctx, mailboxEntry, fmt.Errorf("cannot use the ConfigMap %s: %w", m.config.Lease, err))
	} else {
		m.board.post(mailboxEntry, entry{})
	}
}

func wholeScopes(changes []proposal.Change) []proposal.Change {
	end := min(len(changes), maxProposed)
	for end < len(changes) && changes[end].Scope == changes[end-1].Scope {
		end++
	}
	return changes[:end]
}

// carryOutApproved plans afresh, and writes only if that gives just the approved changes.
func (m *mirror) carryOutApproved(ctx context.Context, approved []proposal.Change) proposal.Result {
	var scopes []string
	for _, change := range approved {
		scopes = append(scopes, dnsutil.Canonical(change.Scope))
	}
	scopes = slices.Compact(scopes)

	var fresh []proposal.Change
	since, plans, decisions := time.Now(), make([]plan, len(scopes)), make([]decision, len(scopes))
	for i, scope := range scopes {
		decisions[i] = m.agenda.decision(scope)
		p, settled, err := m.planNow(ctx, scope, since)
		if err != nil {
			m.unreadable(ctx, scope, err)
			return proposal.Failed
		} else if !settled {
			return proposal.Stale
		}
		plans[i], fresh = p, append(fresh, p.changes()...)
		m.board.post(scope, entry{pending: p.changes(), notes: p.notes})
	}
	if !sameChanges(approved, fresh) {
		return proposal.Stale
	}
	result := proposal.Applied
	for i, scope := range scopes {
		// A long plan can be overtaken by an administrator, or by a new decision.
		if !m.stillOurs(ctx, scope, plans[i], since) || !m.agenda.decision(scope).settlesAt.Equal(decisions[i].settlesAt) {
			m.agenda.retry(scope, time.Now())
			result = proposal.Failed
		} else if !m.carryOut(ctx, scope, plans[i]) {
			result = proposal.Failed
		}
	}
	return result
}

// stillOurs reports whether a plan's servers have kept their attributes, and are on no hold.
func (m *mirror) stillOurs(ctx context.Context, scope string, p plan, since time.Time) bool {
	return m.refreshInventory(ctx, since) == nil && !slices.ContainsFunc(p.steps, func(s step) bool {
		return !slices.ContainsFunc(m.inventory.byScope[scope], func(now wapi.Server) bool {
			return now.Ref == s.Ref && !now.Held && groupOf(now) == s.group.Name
		})
	})
}

func (a *approvals) isApproved(ctx context.Context) (bool, error) {
	if a.current.ID == "" {
		return false, nil
	}
	var mailbox proposal.ConfigMap
	body, err := a.api.Do(ctx, kube.Request{Path: a.path})
	if err == nil {
		err = json.Unmarshal(body, &mailbox)
	}
	a.posted = a.posted && (err != nil || strings.Contains(mailbox.Data.Plan, a.current.ID))
	return mailbox.Data.Approved == a.current.ID, err
}

func (a *approvals) propose(ctx context.Context, installation string, shown Status) error {
	changes, failures := wholeScopes(shown.Pending), shown.Failures[:min(len(shown.Failures), maxFailures)]
	if a.current.Made.IsZero() || !sameChanges(a.current.Changes, changes) {
		a.current, a.posted = proposal.Proposal{
			Version: proposal.Version, Installation: installation, Holder: a.holder, Made: time.Now().UTC(), Changes: changes, Previous: a.current.Previous,
		}, false
		if len(changes) > 0 {
			a.current.ID = strings.ToLower(rand.Text()[:10])
			log.Infof("Plan %s awaits approval; see `kubectl activegroups dtc plan`", a.current.ID)
		}
	}
	if a.posted = a.posted && slices.Equal(a.current.Failures, failures); a.posted {
		return nil
	}
	a.current.Failures = failures
	text, err := json.Marshal(a.current)
	if err != nil {
		return err
	}
	var patch proposal.ConfigMap
	patch.Data.Plan = string(text)
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = a.api.Do(ctx, kube.Request{Method: http.MethodPatch, Path: a.path, Body: body})
	}
	a.posted = err == nil
	return err
}
