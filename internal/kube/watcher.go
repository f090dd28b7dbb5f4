package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	// relistInterval paces the lists that fetch objects for which a quota has room again.
	relistInterval = 10 * time.Second
	// renewalSpread parts watches that have ended together, so that a 429 for the first holds back the rest.
	renewalSpread = 100 * time.Millisecond
)

// watcher lists and watches one namespace, or all of them, for a feed.
type watcher[T Object[T]] struct {
	feed      *Feed[T]
	client    *Client
	resource  *Resource[T]
	namespace string
	labels    string

	// Guarded by feed.mu.
	objects map[Key]T
	health  Health
	// onlyLate is set while the only failure is a late answer. Objects at a useful rate end such a failure.
	onlyLate bool

	pace     pace
	position position
	// ownThrottle is for a pause that concerns only this kind.
	ownThrottle throttle

	// Changed by run alone.
	server   string
	retries  backoff
	holdings holdings[T]
	listedAt time.Time
	doubt    refusalDoubt
	// slowLists counts the lists that were abandoned since the last complete one.
	slowLists int
}

func (w *watcher[T]) run(ctx context.Context) {
	defer w.holdings.moveTo("")
	for {
		restart := w.client.restart.next()
		answersBefore := w.client.answers.Load()
		err := w.listAndWatch(ctx, restart)
		if ctx.Err() != nil {
			return
		}

		var wait time.Duration
		switch {
		case errors.Is(err, errRenew):
			w.doubtRefusals()
			wait = rand.N(renewalSpread)
		case isGone(err) && w.position.version() != "":
			// Routine: the server has forgotten the version to resume from. With no version, it was a list that failed.
			w.position.forget()
			wait = w.retries.next(w.client.longestBackoff())
		default:
			wait = w.handleFailure(err, answersBefore)
		}
		select {
		case <-ctx.Done():
			return
		case <-restart:
		case <-time.After(wait):
		}
	}
}

// listAndWatch brings the copy up to date, and keeps it so for as long as one watch lasts. It returns why that ended.
func (w *watcher[T]) listAndWatch(ctx context.Context, restart <-chan struct{}) error {
	conn, err := w.client.current()
	if err != nil {
		return err
	}
	if server := conn.server.String(); server != w.server {
		w.server = server
		w.position.forget()
		w.holdings.moveTo(server)
	}
	if w.holdings.fitRoom(); w.objects != nil {
		w.publishWithRefusals()
	}
	// While the server is down, the heartbeat alone tries it. But a server that fails only /livez can still give a first list.
	if err := w.client.heartbeat.failure(); err != nil && w.objects != nil {
		return err
	}
	if w.position.version() != "" {
		if err := w.checkHistory(ctx, conn); err != nil {
			return err
		}
	}
	needsObjects := w.holdings.lacksAdmitted(w.objects) && time.Since(w.listedAt) >= relistInterval
	if w.position.version() == "" || needsObjects {
		if err := w.list(ctx, conn); err != nil {
			return err
		}
	}

	// A long watch that is accepted proves little, so it is the end of a short one that ends a failure.
	w.awaitTurn(ctx)
	if err := w.shortWatch(ctx, conn, w.apply); err != nil {
		return err
	}
	w.answered(true)
	w.retries.reset()

	w.awaitTurn(ctx)
	return w.longWatch(ctx, conn, restart)
}

// awaitTurn waits while the server asks for a pause, and reports whether ctx is still live.
// No watch runs meanwhile, so the pause counts as a late answer.
func (w *watcher[T]) awaitTurn(ctx context.Context) bool {
	return w.awaitPause(ctx, func(cause error) { w.reportLate(time.Now(), cause) })
}

func isGone(err error) bool { return HasCode(err, http.StatusGone) }

// Describe returns an error's text without our own port, which would make each failure look new.
func Describe(err error) string {
	if err == nil {
		return ""
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Source != nil {
		return op.Err.Error()
	}
	return err.Error()
}

// fail takes from failure the fields that describe one.
func (w *watcher[T]) fail(failure Health, onlyLate bool) {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()

	health := w.health
	w.onlyLate = onlyLate && (w.onlyLate || !health.Failing())
	if !health.Failing() {
		health.FailingSince = failure.FailingSince
	}
	health.Reason = failure.Reason
	health.Unavailable, health.NotInstalled = failure.Unavailable, failure.NotInstalled
	if health != w.health {
		w.health = health
		w.feed.publish()
	}
}

// answered notes that the server has sent enough. That ends a failure if the server
// was only late. After an error the copy is stale, so the failure lasts until caughtUp.
func (w *watcher[T]) answered(caughtUp bool) {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()

	if w.health.Failing() && (caughtUp || w.onlyLate) {
		w.health = Health{Synced: w.health.Synced, Refused: w.health.Refused}
		w.feed.publish()
	}
}

// store holds an object or, given nil, drops it. It also drops the objects that this one has pushed over a quota.
func (w *watcher[T]) store(key Key, object T) {
	var deleted T
	// Only this goroutine writes objects, so it may read them without the lock.
	if old, known := w.objects[key]; (object == deleted && known) || (object != deleted && (!known || !old.Equal(object))) {
		w.publishWithRefusals(Change[T]{key, object})
	} else {
		w.publishWithRefusals()
	}
}

// publishWithRefusals makes some changes, and drops the objects that are over a quota now.
func (w *watcher[T]) publishWithRefusals(changes ...Change[T]) {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()

	var deleted T
	for _, change := range changes {
		if w.objects[change.Key] = change.Object; change.Object == deleted {
			delete(w.objects, change.Key)
		}
	}
	for _, refused := range w.holdings.takeRefused(w.objects) {
		delete(w.objects, refused)
		changes = append(changes, Change[T]{Key: refused})
	}

	refusals := w.holdings.refusals()
	if len(changes) > 0 || refusals != w.health.Refused {
		w.health.Refused = refusals
		w.feed.publish(changes...)
	}
}

// reuse returns the copy that is already held, if object equals it.
func (w *watcher[T]) reuse(key Key, object T) T {
	// Only this goroutine writes objects, so it may read them without the lock.
	if old, known := w.objects[key]; known && old.Equal(object) {
		return old
	}
	return object
}

func (w *watcher[T]) replaceAll(objects map[Key]T) {
	var changes []Change[T]
	for key, object := range objects {
		if w.objects[key] != object {
			changes = append(changes, Change[T]{key, object})
		}
	}
	for key := range w.objects {
		if _, kept := objects[key]; !kept {
			changes = append(changes, Change[T]{Key: key})
		}
	}

	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()
	w.objects = objects
	w.health = Health{Synced: true, Refused: w.holdings.refusals()}
	w.feed.publish(changes...)
}
