package result

import (
	"context"
	"sync"
	"sync/atomic"
)

// longBacklog is how many changes may wait for a consumer before repeats are
// merged. It holds several failovers of 10,000 hosts.
const longBacklog = 1 << 16

// Update is what a consumer is given.
type Update struct {
	// Result is the newest one.
	*Result
	// Changed leads to it from the result of the consumer's last update.
	Changed Changes
}

// Feed passes results from the decision to its consumers. Publishing never waits for one.
type Feed struct {
	latest atomic.Pointer[Result]
	ready  chan struct{}

	mu        sync.Mutex
	consumers map[*subscription]struct{}
}

// subscription has the changes that one consumer has yet to take. Feed.mu guards it.
type subscription struct {
	wake    chan struct{}
	backlog Changes
	// shortenAt is the size at which the backlog's repeats are merged.
	shortenAt  int
	wantsFence bool
}

// NewFeed returns a feed whose latest result is not ready and holds nothing.
func NewFeed() *Feed {
	f := &Feed{ready: make(chan struct{}), consumers: map[*subscription]struct{}{}}
	nothing, _ := NewBuilder().Build()
	f.latest.Store(&Result{Decisions: nothing})
	return f
}

// Latest returns the newest result. It takes no lock, so queries may call it.
func (f *Feed) Latest() *Result { return f.latest.Load() }

// Ready is closed once a result is ready.
func (f *Feed) Ready() <-chan struct{} { return f.ready }

// Publish makes a result the latest, and wakes the consumers if it is ready.
// Once one result has been ready, all later ones must be.
func (f *Feed) Publish(result *Result, changes Changes) {
	f.mu.Lock()
	defer f.mu.Unlock()

	previous := f.latest.Swap(result)
	if result.Ready && !previous.Ready {
		close(f.ready)
	}
	for c := range f.consumers {
		c.add(changes)
		if result.Ready && (c.wantsFence || !changes.OnlyFence) {
			c.wakeUp()
		}
	}
}

// Follow calls take on a goroutine of its own until ctx ends: first with
// everything, once a result is ready, and then after each later result. take
// may be slow. Its next update then covers all that it missed.
//
// After a reload, the first update may have the old server's decisions as Before.
func (f *Feed) Follow(ctx context.Context, take func(Update)) { f.follow(ctx, take, false) }

// FollowWithFence is Follow, and also calls take for the results that only move the fence on. Several come each second.
func (f *Feed) FollowWithFence(ctx context.Context, take func(Update)) { f.follow(ctx, take, true) }

func (f *Feed) follow(ctx context.Context, take func(Update), wantsFence bool) {
	c := &subscription{wake: make(chan struct{}, 1), shortenAt: longBacklog, wantsFence: wantsFence}
	f.mu.Lock()
	f.consumers[c] = struct{}{}
	first := f.Latest()
	f.mu.Unlock()

	go func() {
		defer f.remove(c)
		if first.Ready {
			take(Update{Result: first, Changed: everythingIn(first.Decisions)})
		}
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-c.wake:
				take(f.takeBacklog(c))
			}
		}
	}()
}

func (f *Feed) takeBacklog(c *subscription) Update {
	f.mu.Lock()
	defer f.mu.Unlock()

	update := Update{Result: f.Latest(), Changed: c.backlog}
	c.backlog = Changes{}
	c.shortenAt = longBacklog
	return update
}

func (f *Feed) remove(c *subscription) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.consumers, c)
}

func (c *subscription) add(changes Changes) {
	c.backlog.add(changes)
	if c.backlog.size() > c.shortenAt {
		c.backlog.shorten()
		// Doubling keeps the cost linear where there are few repeats.
		c.shortenAt = max(longBacklog, 2*c.backlog.size())
	}
}

func (c *subscription) wakeUp() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
