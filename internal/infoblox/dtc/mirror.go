package dtc

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/internal/pluginutil/deadline"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

// mirror keeps the grid in line with the decisions. But for agenda and board, it
// belongs to the goroutine that runs work.
type mirror struct {
	config  Config
	grid    *wapi.Client
	inSight func(cluster string) bool
	agenda  *agenda
	board   *board
	// approvals is nil unless plans need approval.
	approvals *approvals

	inventory inventory
	surveyAt  time.Time
	// unseen is by server name, and failures by scope.
	unseen   map[string]history
	failures map[string]int
}

func newMirror(config Config, inSight func(cluster string) bool) *mirror {
	count := func(err error) { requestsTotal.WithLabelValues(config.Installation, resultOf(err)).Inc() }
	return &mirror{
		config: config, grid: wapi.NewClient(&config.Grid, config.Credentials, config.Rate, count), inSight: inSight,
		agenda: newAgenda(config.Debounce), board: newBoard(config.Mode), unseen: map[string]history{}, failures: map[string]int{},
	}
}

// work runs until ctx ends.
func (m *mirror) work(ctx context.Context) {
	defer m.grid.Close()
	defer m.board.keepOnly(nil)

	m.surveyAt = time.Time{}
	var exchangeAt time.Time
	for ctx.Err() == nil {
		if !time.Now().Before(m.surveyAt) {
			m.survey(ctx)
		}
		if m.approvals != nil && !time.Now().Before(exchangeAt) {
			m.exchange(ctx)
			exchangeAt = time.Now().Add(exchangeInterval)
		}
		// While the grid cannot be searched, tries for each scope could lock the account.
		var next time.Time
		if m.failures[wholeGrid] == 0 {
			var t *task
			if t, next = m.agenda.take(time.Now()); t != nil {
				m.handle(ctx, *t)
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-m.agenda.wake:
		case <-time.After(time.Until(deadline.Earliest(next, deadline.Earliest(m.surveyAt, exchangeAt)))):
		}
	}
}

// survey finds the grid's scopes, and has each looked at.
func (m *mirror) survey(ctx context.Context) {
	now := time.Now()
	if err := m.refreshInventory(ctx, now); err != nil {
		m.gridFailed(ctx, err)
		return
	}
	delete(m.failures, wholeGrid)
	scopes := slices.Collect(maps.Keys(m.inventory.byScope))
	m.board.keepOnly(append([]string{wholeGrid, mailboxEntry}, scopes...))
	m.board.post(wholeGrid, entry{notes: m.inventory.notes})
	m.agenda.review(scopes, now)
	m.surveyAt = time.Now().Add(m.config.Resync)
}

func (m *mirror) gridFailed(ctx context.Context, err error) {
	m.surveyAt = time.Now().Add(min(m.failed(ctx, wholeGrid, err), m.config.Resync))
}

// unreadable withdraws a scope's changes, which would make every plan that has them fail.
func (m *mirror) unreadable(ctx context.Context, scope string, err error) {
	m.agenda.retry(scope, time.Now().Add(m.failed(ctx, scope, err)))
	m.board.setPending(scope, nil)
}

func (m *mirror) handle(ctx context.Context, t task) {
	if err := m.refreshInventory(ctx, t.due); err != nil {
		m.gridFailed(ctx, err)
		m.agenda.retry(t.scope, t.due)
		return
	}
	p, settled, err := m.planNow(ctx, t.scope, t.due)
	switch {
	case err != nil:
		m.unreadable(ctx, t.scope, err)
	case !settled:
		m.agenda.retry(t.scope, time.Now())
	case m.config.Mode == Apply:
		m.carryOut(ctx, t.scope, p)
	default:
		delete(m.failures, t.scope)
		m.board.post(t.scope, entry{pending: p.changes(), notes: p.notes})
	}
}

// planNow plans from what the grid has said since a given time. settled is false
// if the decision is being debounced, or changed while the grid was read.
func (m *mirror) planNow(ctx context.Context, scope string, since time.Time) (p plan, settled bool, err error) {
	if err := m.refreshInventory(ctx, since); err != nil {
		return p, false, err
	}
	before := m.agenda.decision(scope)
	if time.Now().Before(before.settlesAt) {
		return p, false, nil
	}
	p, err = m.plan(ctx, scope, before.Decision)
	return p, m.agenda.decision(scope).settlesAt.Equal(before.settlesAt), err
}

// carryOut applies a plan, and reports whether that worked.
func (m *mirror) carryOut(ctx context.Context, scope string, p plan) bool {
	changes := p.changes()
	// Undoing enables at every try would make a healthy server flap.
	p.keepEnables = p.keepEnables || m.failures[scope] > 0
	if err := m.apply(ctx, p); err != nil {
		m.agenda.retry(scope, time.Now().Add(m.failed(ctx, scope, err)))
		m.board.setPending(scope, changes)
		return false
	}
	delete(m.failures, scope)
	m.board.post(scope, entry{notes: p.notes})
	return true
}

// failed reports a failure, and returns how long to wait before another try.
func (m *mirror) failed(ctx context.Context, subject string, err error) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	text := err.Error()
	if subject != wholeGrid && subject != mailboxEntry {
		text = dnsutil.Display(subject) + ": " + text
	}
	m.board.fail(subject, text)
	m.failures[subject]++
	return min(firstRetry<<min(m.failures[subject]-1, 16), lastRetry)
}
