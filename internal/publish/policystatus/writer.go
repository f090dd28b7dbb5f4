package policystatus

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/publish/writequeue"
	"example.com/coredns-activegroups/internal/view/metrics"
)

const (
	// rate is the most objects of one kind per second, after a burst of as many.
	rate    = 25
	workers = 2
	jitter  = 500 * time.Millisecond

	retryAfterConflict = 100 * time.Millisecond
	retryAfterFailure  = time.Second
	retryAfterRefusal  = time.Minute
	// recheckAfter is when a status is read once more. A replica that was behind may have written over it, and then stopped.
	recheckAfter = time.Minute
)

// wanted is the status S that an object O should have.
type wanted[O comparable, S any] struct {
	// object is compared by identity. One that was deleted and made again has the same spec, but no status.
	object     O
	generation int64
	status     S
	// checked is set once the stored status has been this one.
	checked atomic.Bool
}

func want[O comparable, S any](object O, generation int64, status S) *wanted[O, S] {
	return &wanted[O, S]{object: object, generation: generation, status: status}
}

// writer writes the statuses of one kind.
type writer[O comparable, S any] struct {
	local kube.API
	kind  kind[S]
	queue *writequeue.Queue[kube.Key]

	warnedForbidden, warnedFailing atomic.Bool

	mu     sync.Mutex
	wanted map[kube.Key]*wanted[O, S]
}

func newWriter[O comparable, S any](ctx context.Context, local kube.API, kind kind[S]) *writer[O, S] {
	w := &writer[O, S]{local: local, kind: kind}
	w.queue = writequeue.New(ctx, writequeue.Config[kube.Key]{
		Rate:    rate,
		Workers: workers,
		Jitter:  jitter,
		Needed:  func(key kube.Key) bool { return w.wantedFor(key) != nil },
		Write:   w.write,
	})
	return w
}

// replaceWanted takes the statuses of all objects, and queues those that have changed.
func (w *writer[O, S]) replaceWanted(all map[kube.Key]*wanted[O, S]) {
	w.mu.Lock()
	defer w.mu.Unlock()

	for key, next := range all {
		old := w.wanted[key]
		if old != nil && old.object == next.object && reflect.DeepEqual(old.status, next.status) {
			all[key] = old
			continue
		}
		w.queue.Add(key)
	}
	w.wanted = all
}

func (w *writer[O, S]) wantedFor(key kube.Key) *wanted[O, S] {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wanted[key]
}

func (w *writer[O, S]) write(ctx context.Context, key kube.Key) writequeue.Next {
	current := w.wantedFor(key)
	if current == nil {
		return writequeue.Next{}
	}
	written, err := w.kind.store(ctx, w.local, key, current.generation, current.status)
	if ctx.Err() != nil {
		return writequeue.Next{}
	}
	if err != nil {
		return w.afterFailure(key, err)
	}
	if written {
		metrics.StatusesWritten.Inc()
		w.warnedFailing.Store(false)
	}
	if wasChecked := current.checked.Swap(true); wasChecked {
		return writequeue.Next{}
	}
	return writequeue.Next{Again: recheckAfter}
}

// afterFailure counts a failure, and logs only the first of a run.
func (w *writer[O, S]) afterFailure(key kube.Key, err error) writequeue.Next {
	switch {
	case kube.HasCode(err, http.StatusConflict):
		// Another replica was first, most likely with the same status.
		return writequeue.Next{Again: retryAfterConflict}
	case kube.HasCode(err, http.StatusNotFound):
		// The object has just been deleted.
		return writequeue.Next{}
	case kube.HasCode(err, http.StatusForbidden):
		metrics.StatusesForbidden.Inc()
		if !w.warnedForbidden.Swap(true) {
			log.Warningf("May not write the status of %s %s, and carries on without; apply the shipped roles: %v",
				w.kind.name, key.Name, err)
		}
		return writequeue.Next{Again: retryAfterRefusal, Pause: retryAfterFailure}
	}
	metrics.StatusesFailed.Inc()
	if !w.warnedFailing.Swap(true) {
		log.Warningf("Cannot write the status of %s %s, and will keep trying: %v", w.kind.name, key.Name, err)
	}
	return writequeue.Next{Again: retryAfterFailure, Pause: retryAfterFailure}
}
