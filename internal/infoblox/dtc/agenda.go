package dtc

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/pluginutil/deadline"
)

// maxDebounces keeps a scope that never rests from never being mirrored.
const maxDebounces = 10

// agenda has the decisions, and says which scope to look at next. It stands between
// the engine and the grid, and makes neither wait for the other.
type agenda struct {
	debounce time.Duration
	wake     chan struct{}

	mu        sync.Mutex
	decisions map[string]decision
	// inGrid has the scopes that have servers. Only they get tasks.
	inGrid map[string]bool
	tasks  map[string]task
}

type decision struct {
	*decide.Decision
	restlessSince, settlesAt time.Time
}

type task struct {
	scope string
	due   time.Time
	// routine tasks look for drift, and wait for all others.
	routine bool
}

func newAgenda(debounce time.Duration) *agenda {
	return &agenda{debounce: debounce, wake: make(chan struct{}, 1), decisions: map[string]decision{}, tasks: map[string]task{}}
}

// decided takes a scope's new decision, which is nil if the scope is gone.
func (a *agenda) decided(scope string, next *decide.Decision, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()

	d := a.decisions[scope]
	if !sameStates(d.Decision, next) {
		if !now.Before(d.settlesAt) {
			d.restlessSince = now
		}
		d.settlesAt = deadline.Earliest(now.Add(a.debounce), d.restlessSince.Add(maxDebounces*a.debounce))
		if a.inGrid[scope] {
			a.tasks[scope] = task{scope: scope, due: d.settlesAt}
			select {
			case a.wake <- struct{}{}:
			default:
			}
		}
	}
	if d.Decision = next; next == nil {
		delete(a.decisions, scope)
	} else {
		a.decisions[scope] = d
	}
}

func sameStates(a, b *decide.Decision) bool {
	return a != nil && b != nil && slices.EqualFunc(a.Groups, b.Groups, func(a, b decide.Group) bool {
		return a.Name == b.Name && a.State == b.State && a.InSight == b.InSight
	})
}

func (a *agenda) decision(scope string) decision {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.decisions[scope]
}

// review gives each of the grid's scopes a task, unless it has one.
func (a *agenda) review(scopes []string, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.inGrid = map[string]bool{}
	for _, scope := range scopes {
		a.inGrid[scope] = true
		a.add(task{scope, now, true})
	}
}

// retry gives a scope a task, unless a new decision has.
func (a *agenda) retry(scope string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.add(task{scope: scope, due: at})
}

func (a *agenda) add(t task) {
	if settlesAt := a.decisions[t.scope].settlesAt; t.due.Before(settlesAt) {
		t.due = settlesAt
	}
	if _, has := a.tasks[t.scope]; !has {
		a.tasks[t.scope] = t
	}
}

// take removes the most pressing task that is due. If there is none, it returns
// when there will be one, or zero.
func (a *agenda) take(now time.Time) (first *task, next time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()

	for _, t := range a.tasks {
		if t.due.After(now) {
			next = deadline.Earliest(next, t.due)
		} else if first == nil || cmp.Or(falseFirst(t.routine, first.routine), t.due.Compare(first.due), cmp.Compare(t.scope, first.scope)) < 0 {
			first = &t
		}
	}
	if first != nil {
		delete(a.tasks, first.scope)
	}
	return first, next
}
