// Package check makes probes' requests directly, each at its own pace and all within one budget.
// It only reports how each attempt has ended. What that adds up to is for package health to say.
package check

import (
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"
	"unique"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// Checker runs the checks that are asked for, each once however often it is asked.
type Checker struct {
	network  network
	capacity Capacity
	counted  func(passed bool)
	// runnable counts the goroutines that wait for a core, up to mostRunnable.
	runnable func() int
	stalls   stallMeter
	// wake tells the scheduler that something may be due sooner.
	wake chan struct{}

	mu      sync.Mutex
	targets map[object.ProbeRequest]*target
	// loads counts the targets of each kind.
	loads  health.Loads
	queues [purposes]queue
	pools  [purposes]*pool
	// inFlight is in plain requests.
	inFlight  int
	lateness  lateness
	listeners map[*func(health.Attempt)]struct{}
}

// New returns a checker that runs until ctx ends. counted is told of each attempt.
func New(ctx context.Context, capacity Capacity, counted func(passed bool)) *Checker {
	return newChecker(ctx, realNetwork, runnableGoroutines, capacity, counted)
}

func newChecker(ctx context.Context, network network, runnable func() int, capacity Capacity, counted func(passed bool)) *Checker {
	c := &Checker{
		network:   network,
		capacity:  capacity,
		runnable:  runnable,
		counted:   counted,
		wake:      make(chan struct{}, 1),
		targets:   map[object.ProbeRequest]*target{},
		loads:     health.Loads{},
		listeners: map[*func(health.Attempt)]struct{}{},
	}
	for p := range purposes {
		c.pools[p] = newPool(p, capacity.inFlight())
	}
	go c.stalls.run(ctx)
	go c.run(ctx)
	return c
}

// Listen calls ended, which must not block, for each attempt until ctx ends.
func (c *Checker) Listen(ctx context.Context, ended func(health.Attempt)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&ended] = struct{}{}
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &ended)
	})
}

// Start has a request made, until Stop is called with the same plan as often.
// Where several plans ask for one request, the most pressing sets the pace.
func (c *Checker) Start(request object.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()

	t := c.targets[request]
	if t == nil {
		t = &target{request: request, position: notScheduled}
		c.targets[request] = t
	}
	c.changeUsers(t, plan, 1)
}

// Stop undoes one Start.
func (c *Checker) Stop(request object.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()

	t := c.targets[request]
	c.changeUsers(t, plan, -1)
	if len(t.users) == 0 {
		delete(c.targets, request)
	}
}

// changeUsers adds or removes one user of a target, and keeps the target's place in the schedule and the budget right.
func (c *Checker) changeUsers(t *target, plan health.CheckPlan, n int) {
	shared := unique.Make(plan)
	i := slices.IndexFunc(t.users, func(u user) bool { return u.plan == shared })
	if i < 0 {
		i = len(t.users)
		t.users = append(t.users, user{plan: shared})
	}
	t.users[i].count += n
	if t.users[i].count == 0 {
		t.users = slices.Delete(t.users, i, i+1)
	}

	next := unique.Make(health.LoadOf(t.request, t.mostPressingPlan()))
	if next == t.load {
		return
	}
	old, wasScheduled := t.load, t.position != notScheduled
	if wasScheduled {
		heap.Remove(&c.queues[purposeOf(old.Value())], t.position)
	}
	t.load = next
	if len(t.users) > 0 {
		c.schedule(t)
	}
	// The new load has been counted first, so that a team with one check keeps its place.
	if wasScheduled {
		c.count(old.Value(), -1)
	}
}

// schedule makes a target due an interval after its last attempt or, if that has passed, at its team's next turn.
func (c *Checker) schedule(t *target) {
	load, now := t.load.Value(), time.Now()
	c.count(load, 1)
	p := purposeOf(load)
	if t.due = t.lastStart.Add(c.pools[p].plannedInterval(load)); !t.due.After(now) {
		t.due = c.pools[p].takeTurn(load, now)
	}
	heap.Push(&c.queues[p], t)
	if t.position == 0 {
		c.wakeScheduler()
	}
}

func (c *Checker) count(load health.Load, n int) {
	c.pools[purposeOf(load)].add(load, n)
	if c.loads[load] += n; c.loads[load] == 0 {
		delete(c.loads, load)
	}
}

func (c *Checker) wakeScheduler() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func laterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
