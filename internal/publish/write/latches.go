package write

import (
	"context"
	"errors"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/metrics"
)

const (
	latchRate   = 100
	latchJitter = 200 * time.Millisecond
	// latchRecheck is when a latch is read again, if the watch has still not shown it.
	latchRecheck = 30 * time.Second
)

type latchWriter struct {
	results   *result.Feed
	local     kube.API
	namespace string
}

// Latches stores each scope's latch in a namespace of the local cluster until ctx ends, whether this server made it or
// found it in a peer. A latch that is lost lets an old primary serve again, so a write is retried until it is done or outdated.
func Latches(ctx context.Context, results *result.Feed, local kube.API, namespace string) {
	w := latchWriter{results: results, local: local, namespace: namespace}
	queue := NewQueue(ctx, Lane[string]{
		Rate:     latchRate,
		Workers:  4,
		Jitter:   latchJitter,
		Urgent:   true,
		Needed:   func(scope string) bool { return w.unstored(scope) != nil },
		Write:    w.write,
		Counters: metrics.LatchWrites,
		Warn:     w.warn,
	})
	results.Follow(ctx, func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			if update.Result.Scope(change.Name).UnstoredLatch() != nil {
				queue.Add(change.Name)
			}
		}
	})
}

func (w latchWriter) unstored(scope string) *object.LatchSpec {
	return w.results.Latest().Scope(scope).UnstoredLatch()
}

func (w latchWriter) keyOf(scope string) kube.Key {
	return kube.Key{Namespace: w.namespace, Name: object.LatchName(scope)}
}

func (w latchWriter) write(ctx context.Context, scope string) (Turn, error) {
	// Another replica may have written during the wait.
	latch := w.unstored(scope)
	if latch == nil {
		return Turn{}, nil
	}
	written, err := storeLatch(ctx, w.local, w.keyOf(scope), scope, latch)
	if err != nil && !errors.Is(err, errNewerLatch) {
		return Turn{}, err
	}
	return Turn{Written: written, Again: latchRecheck}, err
}

func (w latchWriter) warn(scope string, outcome Outcome, err error) {
	if outcome == Refused {
		log.Warningf("May not store FailoverLatch %s, so a restart may bring an old primary back; "+
			"apply the shipped CRDs and roles: %v", w.keyOf(scope), err)
		return
	}
	log.Warningf("Cannot store FailoverLatch %s, and will keep trying: %v", w.keyOf(scope), err)
}

// WarnOfUnstoredLatches returns the consumer for a server that may write nothing. It warns once, when a latch needs storing.
func WarnOfUnstoredLatches() func(result.Update) {
	warned := false
	return func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			if !warned && update.Result.Scope(change.Name).UnstoredLatch() != nil {
				warned = true
				log.Warningf("This server stores no latch, because `steer` and `nudge` are both off. "+
					"Unless another server stores the latch of %s, a restart ends it", dnsutil.Display(change.Name))
			}
		}
	}
}
