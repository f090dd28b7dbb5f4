package dtc

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// syncQueue holds each scope's latest decision, and says which scope to sync next.
// Neither the consumer of results nor the mirror ever waits for the other in it.
type syncQueue struct {
	debounce time.Duration
	keys     workqueue.TypedDelayingInterface[taskKey]
	// becameDue is signalled when take may have a new task.
	becameDue <-chan struct{}

	mu        sync.Mutex
	decisions map[string]debouncedDecision
	// inGrid has the scopes that have servers. Only they get tasks.
	inGrid map[string]bool
	// tasks has each scope's one task. A workqueue cannot remove or postpone a
	// key, so take checks each key that comes out of it against this map.
	tasks map[string]task
}

// task asks for one scope to be compared with the grid.
type task struct {
	scope string
	due   time.Time
	// driftCheck is set for the periodic search for changes that others made in the grid.
	driftCheck bool
}

func (t task) key() taskKey { return taskKey{scope: t.scope, driftCheck: t.driftCheck} }

// newSyncQueue returns a queue that works until ctx ends.
func newSyncQueue(ctx context.Context, debounce time.Duration) *syncQueue {
	order := newTaskOrder()
	dueKeys := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[taskKey]{Queue: order})
	keys := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[taskKey]{Queue: dueKeys})
	context.AfterFunc(ctx, keys.ShutDown)
	return &syncQueue{
		debounce:  debounce,
		keys:      keys,
		becameDue: order.pushed,
		decisions: map[string]debouncedDecision{},
		tasks:     map[string]task{},
	}
}

// setDecision takes a scope's new decision, which is nil if the scope is gone.
func (q *syncQueue) setDecision(scope string, next *decide.Decision) {
	q.mu.Lock()
	defer q.mu.Unlock()

	current := q.decisions[scope]
	if !sameStates(current.Decision, next) {
		current.restartDebounce(q.debounce)
		if q.inGrid[scope] {
			q.setTask(task{scope: scope, due: current.settlesAt})
		}
	}
	if next == nil {
		delete(q.decisions, scope)
		return
	}
	current.Decision = next
	q.decisions[scope] = current
}

func (q *syncQueue) decision(scope string) debouncedDecision {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.decisions[scope]
}

// setGridScopes takes the scopes that have servers, and adds a drift check for each that has no task.
func (q *syncQueue) setGridScopes(scopes []string, listedAt time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()

	q.inGrid = map[string]bool{}
	for _, scope := range slices.Sorted(slices.Values(scopes)) {
		q.inGrid[scope] = true
		q.addUnlessQueued(task{scope: scope, due: listedAt, driftCheck: true})
	}
}

// retry gives a scope a task, unless a new decision has given it one.
func (q *syncQueue) retry(scope string, due time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addUnlessQueued(task{scope: scope, due: due})
}

func (q *syncQueue) addUnlessQueued(t task) {
	if _, queued := q.tasks[t.scope]; queued {
		return
	}
	settlesAt := q.decisions[t.scope].settlesAt
	if t.due.Before(settlesAt) {
		t.due = settlesAt
	}
	q.setTask(t)
}

func (q *syncQueue) setTask(t task) {
	q.tasks[t.scope] = t
	q.keys.AddAfter(t.key(), time.Until(t.due))
}

// take removes the first task that is due. It never waits, because only a shutdown
// ends a wait in the workqueue, and the queue has to outlast each term as the writer.
func (q *syncQueue) take() (next task, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()

	for q.keys.Len() > 0 {
		key, _ := q.keys.Get()
		q.keys.Done(key)
		t, queued := q.tasks[key.scope]
		if !queued || t.key() != key {
			// The task is done, or a task of the other kind has replaced it.
			continue
		}
		if wait := time.Until(t.due); wait > 0 {
			// A later decision has postponed the task, but AddAfter keeps the earliest time.
			q.keys.AddAfter(key, wait)
			continue
		}
		delete(q.tasks, key.scope)
		return t, true
	}
	return task{}, false
}
