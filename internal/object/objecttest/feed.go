package objecttest

import (
	"context"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/kube"
)

// Feed is one kind of object in a cluster. While it is failing or has not
// synced, changes are kept back from its watches.
type Feed[T comparable] struct {
	mu     sync.Mutex
	health kube.Health
	// shown is what the watches have been told.
	shown       map[kube.Key]T
	keptBack    []kube.Change[T]
	subscribers map[*func(kube.Update[T])]struct{}
}

// Set stores an object or, given nil, deletes it.
func (f *Feed[T]) Set(key kube.Key, object T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keptBack = append(f.keptBack, kube.Change[T]{Key: key, Object: object})
	if f.health.Synced && !f.health.Failing() {
		f.catchUp()
	}
}

// Fail makes the watches fail from now on.
func (f *Feed[T]) Fail(reason string) { f.fail(reason, false) }

// Refuse makes the watches fail from now on, as those on an optional kind do without its CRD or the permission.
func (f *Feed[T]) Refuse() { f.fail("403 Forbidden", true) }

func (f *Feed[T]) fail(reason string, unavailable bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.health.Failing() {
		f.health.FailingSince = time.Now()
	}
	f.health.Reason = reason
	f.health.Unavailable = unavailable
	f.publish(nil)
}

// Recover makes the watches synced and working.
func (f *Feed[T]) Recover() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.health = kube.Health{Synced: true}
	f.catchUp()
}

func (f *Feed[T]) catchUp() {
	if f.shown == nil {
		f.shown = map[kube.Key]T{}
	}
	var deleted T
	for _, change := range f.keptBack {
		if change.Object == deleted {
			delete(f.shown, change.Key)
		} else {
			f.shown[change.Key] = change.Object
		}
	}
	f.publish(f.keptBack)
	f.keptBack = nil
}

func (f *Feed[T]) publish(changes []kube.Change[T]) {
	for deliver := range f.subscribers {
		(*deliver)(kube.Update[T]{Changes: changes, Health: f.health})
	}
}

func (f *Feed[T]) subscribe(ctx context.Context, deliver func(kube.Update[T])) {
	f.mu.Lock()
	defer f.mu.Unlock()

	var known []kube.Change[T]
	for key, object := range f.shown {
		known = append(known, kube.Change[T]{Key: key, Object: object})
	}
	deliver(kube.Update[T]{Changes: known, Health: f.health})

	if f.subscribers == nil {
		f.subscribers = map[*func(kube.Update[T])]struct{}{}
	}
	f.subscribers[&deliver] = struct{}{}
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.subscribers, &deliver)
	})
}

func (f *Feed[T]) subscribed() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.subscribers)
}
