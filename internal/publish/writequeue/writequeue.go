// Package writequeue paces the writes that every replica wants to make at the same moment.
//
// Each replica waits a random time and takes its backlog in a random order. So
// one of them is usually first, and the others find that the write is done.
package writequeue

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
)

// Config is what a Queue needs. K names an object.
type Config[K comparable] struct {
	// Rate is the most calls of Write per second, after a burst of as many.
	Rate    int
	Workers int
	// Jitter is the longest random time that is added to each wait.
	Jitter time.Duration
	// Needed is asked before each write. A write that is not needed is dropped, and does not use up the rate.
	Needed func(K) bool
	// Write never runs twice at once for one object.
	Write func(context.Context, K) Next
}

// Next says what follows a write.
type Next struct {
	// Again is the wait before the object's next turn. With zero it has none.
	Again time.Duration
	// Pause holds up the worker, so that an API server which refuses everything gets few requests.
	Pause time.Duration
}

// Queue has the objects that wait for their turn.
type Queue[K comparable] struct {
	config Config[K]
	limit  flowcontrol.RateLimiter
	due    workqueue.TypedDelayingInterface[K]
}

// New returns a queue that runs until ctx ends.
func New[K comparable](ctx context.Context, config Config[K]) *Queue[K] {
	shuffled := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Queue: new(randomOrder[K])})
	q := &Queue[K]{
		config: config,
		limit:  flowcontrol.NewTokenBucketRateLimiter(float32(config.Rate), config.Rate),
		due:    workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Queue: shuffled}),
	}
	context.AfterFunc(ctx, q.due.ShutDown)
	for range config.Workers {
		go q.work(ctx)
	}
	return q
}

// Add gives an object a turn soon. If it has one already, the earlier of the two stands.
func (q *Queue[K]) Add(key K) { q.addAfter(key, 0) }

func (q *Queue[K]) addAfter(key K, wait time.Duration) {
	q.due.AddAfter(key, wait+rand.N(q.config.Jitter))
}

func (q *Queue[K]) work(ctx context.Context) {
	for ctx.Err() == nil {
		key, shutDown := q.due.Get()
		if shutDown {
			return
		}
		next := q.try(ctx, key)
		q.due.Done(key)
		if next.Again > 0 {
			q.addAfter(key, next.Again)
		}
		select {
		case <-ctx.Done():
		case <-time.After(next.Pause):
		}
	}
}

func (q *Queue[K]) try(ctx context.Context, key K) Next {
	if !q.config.Needed(key) || q.limit.Wait(ctx) != nil {
		return Next{}
	}
	return q.config.Write(ctx, key)
}

// randomOrder is a workqueue.Queue.
type randomOrder[K comparable] struct{ keys []K }

func (o *randomOrder[K]) Len() int { return len(o.keys) }

func (o *randomOrder[K]) Touch(K) {}

func (o *randomOrder[K]) Push(key K) { o.keys = append(o.keys, key) }

func (o *randomOrder[K]) Pop() K {
	i := rand.N(len(o.keys))
	last := len(o.keys) - 1
	picked := o.keys[i]
	o.keys[i] = o.keys[last]
	o.keys = slices.Delete(o.keys, last, last+1)
	return picked
}
