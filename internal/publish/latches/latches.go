// Package latches is the consumer that stores each scope's latch in the local cluster,
// whether this server made it or found it in a peer. A latch that is lost lets an old
// primary serve again, so a write is retried until it is done or outdated.
package latches

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/writequeue"
	"example.com/coredns-activegroups/internal/view/metrics"
)

const (
	// rate is the most latches per second, after a burst of as many.
	rate    = 100
	workers = 4
	jitter  = 200 * time.Millisecond

	retryAfterConflict = 50 * time.Millisecond
	retryAfterFailure  = 500 * time.Millisecond
	retryAfterRefusal  = 5 * time.Second
	// recheckAfter is when a latch is read again, if the watch has still not shown it.
	recheckAfter = 30 * time.Second
)

type writer struct {
	results   *result.Feed
	local     kube.API
	namespace string

	warnedRefused, warnedFailing, warnedNewer atomic.Bool
}

// Follow stores latches in a namespace of the local cluster, until ctx ends.
func Follow(ctx context.Context, results *result.Feed, local kube.API, namespace string) {
	w := &writer{results: results, local: local, namespace: namespace}
	queue := writequeue.New(ctx, writequeue.Config[string]{
		Rate:    rate,
		Workers: workers,
		Jitter:  jitter,
		Needed:  func(scope string) bool { return results.Latest().Scope(scope).UnstoredLatch() != nil },
		Write:   w.write,
	})
	results.Follow(ctx, func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			if update.Result.Scope(change.Name).UnstoredLatch() != nil {
				queue.Add(change.Name)
			}
		}
	})
}

func (w *writer) write(ctx context.Context, scope string) writequeue.Next {
	// Another replica may have written during the wait.
	latch := w.results.Latest().Scope(scope).UnstoredLatch()
	if latch == nil {
		return writequeue.Next{}
	}
	key := kube.Key{Namespace: w.namespace, Name: object.LatchName(scope)}
	written, err := store(ctx, w.local, key, scope, latch)
	if ctx.Err() != nil {
		return writequeue.Next{}
	}
	if err != nil {
		return w.afterFailure(key, err)
	}
	if written {
		metrics.LatchesWritten.Inc()
		w.warnedRefused.Store(false)
		w.warnedFailing.Store(false)
	}
	return writequeue.Next{Again: recheckAfter}
}

// afterFailure counts a failure, and logs only the first of a run.
func (w *writer) afterFailure(key kube.Key, err error) writequeue.Next {
	switch {
	case kube.HasCode(err, http.StatusConflict):
		// Another writer was first. Its latch may not be as good as ours.
		return writequeue.Next{Again: retryAfterConflict}
	case errors.Is(err, errNewerFormat):
		metrics.LatchesFailed.Inc()
		if !w.warnedNewer.Swap(true) {
			log.Warningf("Cannot store FailoverLatch %s: %v", key, err)
		}
		return writequeue.Next{Again: recheckAfter}
	case kube.HasCode(err, http.StatusForbidden), kube.HasCode(err, http.StatusNotFound):
		// Creating a latch gets a 404 only if the CRD or the namespace does not exist.
		metrics.LatchesForbidden.Inc()
		if !w.warnedRefused.Swap(true) {
			log.Warningf("May not store FailoverLatch %s, so a restart may bring an old primary back; "+
				"apply the shipped CRDs and roles: %v", key, err)
		}
		return writequeue.Next{Again: retryAfterRefusal, Pause: retryAfterRefusal}
	}
	metrics.LatchesFailed.Inc()
	if !w.warnedFailing.Swap(true) {
		log.Warningf("Cannot store FailoverLatch %s, and will keep trying: %v", key, err)
	}
	return writequeue.Next{Again: retryAfterFailure, Pause: retryAfterFailure}
}
