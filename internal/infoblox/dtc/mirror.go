package dtc

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
)

const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

// mirror keeps the grid in line with the decisions. Any goroutine may use its
// queue and status. All else belongs to the goroutine that runs work.
type mirror struct {
	config  Config
	grid    *wapi.Client
	inSight func(cluster string) bool
	// isFenced reports whether a majority may have moved a scope's traffic without this server.
	isFenced func(scope string) bool
	queue    *syncQueue
	status   *statusStore
	// proposer is nil unless plans need approval.
	proposer *proposer

	inventory   inventory
	nextListing time.Time
	// outOfSightWrites is by server name.
	outOfSightWrites map[string]writesMade
	// backoff counts each subject's failures in a row.
	backoff workqueue.TypedRateLimiter[string]
}

// newMirror returns a mirror that can be used until ctx ends.
func newMirror(ctx context.Context, config Config, inSight, isFenced func(name string) bool) *mirror {
	count := func(err error) { requestsTotal.WithLabelValues(config.Installation, resultOf(err)).Inc() }
	return &mirror{
		config:           config,
		grid:             wapi.NewClient(&config.Grid, config.Credentials, config.Rate, count),
		inSight:          inSight,
		isFenced:         isFenced,
		queue:            newSyncQueue(ctx, config.Debounce),
		status:           newStatusStore(config.Mode),
		outOfSightWrites: map[string]writesMade{},
		backoff:          workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry),
	}
}

// work runs until ctx ends. It is called again for each term as the writer.
func (m *mirror) work(ctx context.Context) {
	defer m.grid.Close()
	defer m.status.keepOnly(nil)

	m.nextListing = time.Time{}
	var nextApprovalCheck time.Time
	for ctx.Err() == nil {
		if hasPassed(m.nextListing) {
			m.listScopes(ctx)
		}
		if m.proposer != nil && hasPassed(nextApprovalCheck) {
			m.syncProposal(ctx)
			nextApprovalCheck = time.Now().Add(approvalCheckInterval)
		}
		// Scopes wait while the servers cannot be listed. If the password is
		// wrong, a request for each scope could lock the account.
		if !m.isFailing(gridSubject) {
			if next, found := m.queue.take(); found {
				m.syncScope(ctx, next)
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-m.queue.becameDue:
		case <-time.After(time.Until(deadline.Earliest(m.nextListing, nextApprovalCheck))):
		}
	}
}

func hasPassed(t time.Time) bool { return !time.Now().Before(t) }

// listScopes finds the scopes that have servers in the grid, and queues a drift check for each.
func (m *mirror) listScopes(ctx context.Context) {
	now := time.Now()
	if err := m.refreshInventory(ctx, now); err != nil {
		m.listingFailed(ctx, err)
		return
	}
	m.backoff.Forget(gridSubject)
	scopes := slices.Collect(maps.Keys(m.inventory.byScope))
	m.status.keepOnly(append([]string{gridSubject, approvalsSubject}, scopes...))
	m.status.set(gridSubject, subjectStatus{notes: m.inventory.notes})
	m.queue.setGridScopes(scopes, now)
	m.nextListing = time.Now().Add(m.config.Resync)
}

func (m *mirror) syncScope(ctx context.Context, t task) {
	if m.isFenced(t.scope) {
		// The majority's side has a writer too, whose work must not be undone.
		m.status.set(t.scope, subjectStatus{notes: []string{t.scope + ": is left as it is, because this name server is fenced"}})
		m.queue.retry(t.scope, time.Now().Add(firstRetry))
		return
	}
	if err := m.refreshInventory(ctx, t.due); err != nil {
		m.listingFailed(ctx, err)
		m.queue.retry(t.scope, t.due)
		return
	}
	p, settled, err := m.planNow(ctx, t.scope, t.due)
	switch {
	case err != nil:
		m.readFailed(ctx, t.scope, err)
	case !settled:
		m.queue.retry(t.scope, time.Now())
	case m.config.Mode == Apply:
		m.applyOrRetry(ctx, t.scope, p)
	default:
		m.backoff.Forget(t.scope)
		m.status.set(t.scope, subjectStatus{pending: p.changes(), notes: p.notes})
	}
}

// planNow plans from what the grid has said since a given time. settled is false
// if the decision is being debounced, or changed while the grid was read.
func (m *mirror) planNow(ctx context.Context, scope string, since time.Time) (p plan, settled bool, err error) {
	if err := m.refreshInventory(ctx, since); err != nil {
		return plan{}, false, err
	}
	decision := m.queue.decision(scope)
	if !decision.isSettled() {
		return plan{}, false, nil
	}
	p, err = m.plan(ctx, scope, decision.Decision)
	return p, m.isCurrent(scope, decision), err
}

// isCurrent reports whether a scope's groups still have the states that an earlier decision gave them, and those can be relied on.
func (m *mirror) isCurrent(scope string, earlier debouncedDecision) bool {
	return m.queue.decision(scope).settlesAt.Equal(earlier.settlesAt) && !m.isFenced(scope)
}

// applyOrRetry applies a plan, and reports whether that worked. If it did not, the scope is queued again.
func (m *mirror) applyOrRetry(ctx context.Context, scope string, p plan) bool {
	if m.isFailing(scope) {
		// Undoing enables at every try would make a healthy server flap.
		p.keepEnables = true
	}
	if err := m.apply(ctx, p); err != nil {
		wait := m.recordFailure(ctx, scope, err)
		if p.membersDiffer() {
			// A member that comes back may answer with a failed server until the next try.
			wait = min(wait, m.config.Resync)
		}
		m.queue.retry(scope, time.Now().Add(wait))
		m.status.setPending(scope, p.changes())
		return false
	}
	m.backoff.Forget(scope)
	m.status.set(scope, subjectStatus{notes: p.notes})
	return true
}

func (m *mirror) listingFailed(ctx context.Context, err error) {
	wait := m.recordFailure(ctx, gridSubject, err)
	m.nextListing = time.Now().Add(min(wait, m.config.Resync))
}

// readFailed queues a scope again, and withdraws its pending changes. While the
// scope cannot be read, any approved plan that had those changes would fail.
func (m *mirror) readFailed(ctx context.Context, scope string, err error) {
	wait := m.recordFailure(ctx, scope, err)
	m.queue.retry(scope, time.Now().Add(wait))
	m.status.setPending(scope, nil)
}

// recordFailure shows a failure in the status, and returns how long to wait before another try.
func (m *mirror) recordFailure(ctx context.Context, subject string, err error) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	text := err.Error()
	if isScope(subject) {
		text = dnsutil.Display(subject) + ": " + text
	}
	m.status.setFailure(subject, text)
	return m.backoff.When(subject)
}

func (m *mirror) isFailing(subject string) bool { return m.backoff.NumRequeues(subject) > 0 }
