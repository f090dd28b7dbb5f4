// Package write is how a server stores things: one queue and one retry policy, the latches, nudges,
// statuses and Events that it writes to its own cluster with them, and the one way to replace a file.
//
// Replicas need no leader, though they all want the same write at the same moment. Each waits a random time
// and takes its backlog in a random order. So one is usually first, and the others find that the write is done.
package write

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"

	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/metrics"
)

var log = logging.New("activegroups")

// Lane is one kind of write. K names an object. Lanes share no worker and no rate, so none holds up another.
type Lane[K comparable] struct {
	// Rate is the most calls of Write per second, after a burst of as many.
	Rate    int
	Workers int
	// Jitter is the longest random time that is added to each wait.
	Jitter time.Duration
	// Urgent is set if traffic depends on the writes. Their retries then do not back off.
	Urgent bool

	// Needed, if set, is asked before each turn. One that is not needed is dropped, and does not use up the rate.
	Needed func(K) bool
	// Write never runs twice at once for one object. After an error it is retried for as long as it is needed.
	Write func(context.Context, K) (Turn, error)

	// Counters may be nil.
	Counters *metrics.Writes
	// Warn is told of the first of a run of refusals, and of failures.
	Warn func(K, Outcome, error)
}

// Turn is what one call of Write has to say, besides its error.
type Turn struct {
	// Written is set if a write was accepted, and not found to be needless.
	Written bool
	// Again asks for another turn after this wait. After an error it can only put the retry off.
	Again time.Duration
	// Quiet is set for an error that is neither worth a warning nor a count.
	Quiet bool
}

// Queue has the objects of one lane that wait for their turn.
type Queue[K comparable] struct {
	lane  Lane[K]
	tally Tally
	limit flowcontrol.RateLimiter
	due   workqueue.TypedDelayingInterface[K]

	mu sync.Mutex
	// repeats has the objects whose next turn is not their first, and how often in a row each has failed.
	repeats map[K]int
}

// NewQueue returns a queue that runs until ctx ends.
func NewQueue[K comparable](ctx context.Context, lane Lane[K]) *Queue[K] {
	q := &Queue[K]{
		lane:    lane,
		tally:   Tally{Counters: lane.Counters},
		limit:   flowcontrol.NewTokenBucketRateLimiter(float32(lane.Rate), lane.Rate),
		repeats: map[K]int{},
	}
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Queue: &turnOrder[K]{isRepeat: q.isRepeat}})
	q.due = workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Queue: ordered})
	context.AfterFunc(ctx, q.due.ShutDown)
	for range lane.Workers {
		go q.work(ctx)
	}
	return q
}

// Add gives an object a turn soon. If it has one already, the earlier of the two stands.
func (q *Queue[K]) Add(key K) {
	q.takeFailures(key)
	q.due.AddAfter(key, q.jitter())
}

// AddAfter is Add for a turn that can wait. Once it is due, it still goes behind those from Add.
func (q *Queue[K]) AddAfter(key K, wait time.Duration) { q.repeat(key, wait, 0) }

func (q *Queue[K]) repeat(key K, wait time.Duration, failures int) {
	q.mu.Lock()
	q.repeats[key] = failures
	q.mu.Unlock()
	q.due.AddAfter(key, wait+q.jitter())
}

func (q *Queue[K]) jitter() time.Duration {
	if q.lane.Jitter == 0 {
		return 0
	}
	return rand.N(q.lane.Jitter)
}

func (q *Queue[K]) isRepeat(key K) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, found := q.repeats[key]
	return found
}

// takeFailures forgets an object's earlier turns, and returns how many in a row have failed.
func (q *Queue[K]) takeFailures(key K) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	failures := q.repeats[key]
	delete(q.repeats, key)
	return failures
}

func (q *Queue[K]) work(ctx context.Context) {
	for ctx.Err() == nil {
		key, shutDown := q.due.Get()
		if shutDown {
			return
		}
		failedAgain := q.giveTurn(ctx, key)
		q.due.Done(key)
		if failedAgain {
			// An API server that refuses everything gets few requests, however many objects wait.
			select {
			case <-ctx.Done():
			case <-time.After(retryAfterFailure):
			}
		}
	}
}

// giveTurn writes an object if that is needed, and plans its next turn.
func (q *Queue[K]) giveTurn(ctx context.Context, key K) (failedAgain bool) {
	failures := q.takeFailures(key)
	if q.lane.Needed != nil && !q.lane.Needed(key) {
		return false
	}
	if q.limit.Wait(ctx) != nil {
		return false
	}
	turn, err := q.lane.Write(ctx, key)
	if ctx.Err() != nil {
		return false
	}
	outcome := OutcomeOf(err)
	if !turn.Quiet && q.tally.Note(outcome, turn.Written) {
		q.lane.Warn(key, outcome, err)
	}

	switch outcome {
	case Done:
		if turn.Again > 0 {
			q.AddAfter(key, turn.Again)
		}
	case Conflict:
		q.AddAfter(key, outcome.RetryAfter())
	case Refused, Failed:
		wait := outcome.RetryAfter()
		if !q.lane.Urgent {
			wait = backOff(wait, failures)
		}
		q.repeat(key, max(wait, turn.Again), failures+1)
		return failures > 0
	}
	return false
}
