package kube

import (
	"context"
	"sync"
	"time"
)

const allNamespaces = ""

// Selection narrows a watch.
type Selection struct {
	// Namespaces is empty for all of them.
	Namespaces []string
	Labels     string
	// Zones is what the resource's Trim is given.
	Zones []string
}

// Change is a new or changed object or, where Object is nil, a deleted one.
type Change[T any] struct {
	Key    Key
	Object T
}

// Health is how a watch is doing.
type Health struct {
	// Synced turns true at the first complete list, and stays so.
	Synced bool
	// Stored is set while objects from an earlier run stand in for that list. Synced is then set too.
	Stored bool
	// Restoring is set while such objects are being read.
	Restoring bool
	// Unavailable is set while the cluster refuses an optional kind, or has no CRD for it.
	// The watch is then failing, and no list is to be waited for.
	Unavailable bool
	// NotInstalled is set while the watch fails because the cluster has no CRD for the kind.
	NotInstalled bool
	// FailingSince is when good answers stopped; zero while they come.
	FailingSince time.Time
	// Reason says why they stopped.
	Reason string
	// Refused says which objects are left out because they are over a quota, if any are.
	Refused string
}

// Failing reports whether good answers have stopped.
func (h Health) Failing() bool { return !h.FailingSince.IsZero() }

// TooSlow reports whether the server does answer, but not at a useful rate.
func (h Health) TooSlow() bool { return h.Reason == errTooSlow.Error() }

// And returns the health of two watches that are both needed.
func (h Health) And(other Health) Health {
	worse := h
	if other.Failing() && (!h.Failing() || other.FailingSince.Before(h.FailingSince)) {
		worse = other
	}
	worse.Stored = h.Stored || other.Stored
	worse.Restoring = h.Restoring || other.Restoring
	worse.Unavailable = (h.Unavailable || other.Unavailable) && h.isSettled() && other.isSettled()
	worse.Synced = h.Synced && other.Synced
	worse.Refused = joinSentences(h.Refused, other.Refused)
	return worse
}

// isSettled reports whether the watch has a list, or cannot expect one.
func (h Health) isSettled() bool { return h.Synced || h.Unavailable }

// Update is what a subscriber is told.
type Update[T any] struct {
	Changes []Change[T]
	Health  Health
}

// Feed is a live copy of some objects. Plugins, server blocks and reloads that
// ask for the same objects share one.
type Feed[T Object[T]] struct {
	mu          sync.Mutex
	watchers    []*watcher[T]
	subscribers map[*func(Update[T])]struct{}
	// ofServer is what the heartbeat says.
	ofServer Health
}

// NewFeed lists and watches the selected objects until ctx ends.
func NewFeed[T Object[T]](ctx context.Context, client *Client, resource *Resource[T], selection Selection) *Feed[T] {
	namespaces := selection.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{allNamespaces}
	}
	feed := &Feed[T]{subscribers: map[*func(Update[T])]struct{}{}}
	for _, namespace := range namespaces {
		feed.watchers = append(feed.watchers, &watcher[T]{
			feed: feed, client: client, resource: resource, namespace: namespace, labels: selection.Labels,
			holdings: newHoldings(resource, selection.Zones, client.room),
		})
	}
	client.heartbeat.follow(ctx, feed.setServerHealth)
	for _, w := range feed.watchers {
		go w.run(ctx)
	}
	return feed
}

// Subscribe calls deliver with all that is known now, and then with each change,
// until ctx ends. deliver runs under the feed's lock and must not block.
func (f *Feed[T]) Subscribe(ctx context.Context, deliver func(Update[T])) {
	f.mu.Lock()
	defer f.mu.Unlock()

	var known []Change[T]
	for _, w := range f.watchers {
		for key, object := range w.objects {
			known = append(known, Change[T]{key, object})
		}
	}
	deliver(Update[T]{known, f.health()})

	f.subscribers[&deliver] = struct{}{}
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.subscribers, &deliver)
	})
}

func (f *Feed[T]) health() Health {
	health := Health{Synced: true}
	for _, w := range f.watchers {
		health = health.And(w.health)
	}
	// The first lists are judged by their own pace, so that a slow server can still be read.
	if !health.Synced {
		return health
	}
	return health.And(f.ofServer)
}

func (f *Feed[T]) setServerHealth(health Health) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ofServer = health
	f.publish()
}

func (f *Feed[T]) publish(changes ...Change[T]) {
	update := Update[T]{changes, f.health()}
	for deliver := range f.subscribers {
		(*deliver)(update)
	}
}
