// Package check makes probes' requests directly, each at its own pace and all within one budget.
// It only reports how each attempt has ended. What that adds up to is for package health to say.
package check

import (
	"context"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/tidwall/btree"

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

	mu sync.Mutex
	// targets is ordered by request. A map would hold each request a second time.
	targets *btree.BTreeG[*target]
	pools   [purposes]*pool
	// inFlight is in plain requests.
	inFlight  int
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
		targets:   btree.NewBTreeGOptions(hasLowerRequest, btree.Options{NoLocks: true}),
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

	fresh := &target{request: request}
	t, isKnown := c.targets.Get(fresh)
	if !isKnown {
		t = fresh
		c.targets.Set(t)
	}
	c.changeUsers(t, plan, 1)
}

// Stop undoes one Start.
func (c *Checker) Stop(request object.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()

	t, _ := c.targets.Get(&target{request: request})
	c.changeUsers(t, plan, -1)
	if len(t.users) == 0 {
		c.targets.Delete(t)
	}
}

// changeUsers adds or removes one user of a target, and keeps the target's place in the schedule and the budget right.
func (c *Checker) changeUsers(t *target, plan health.CheckPlan, n int) {
	shared, wasScheduled := unique.Make(plan), len(t.users) > 0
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
	old := t.load
	if wasScheduled {
		c.poolOf(old.Value()).dequeue(t)
	}
	t.load = next
	if len(t.users) > 0 {
		c.schedule(t)
	}
	// The new load has been counted first, so that a team with one check keeps its place.
	if wasScheduled {
		c.poolOf(old.Value()).add(old.Value(), -1)
	}
}

// schedule makes a target due an interval after its last attempt or, if that has passed, at its team's next turn.
func (c *Checker) schedule(t *target) {
	load, now := t.load.Value(), time.Now()
	p := c.poolOf(load)
	p.add(load, 1)
	if t.due = t.lastStart.Add(p.plannedInterval(load)); !t.due.After(now) {
		t.due = p.nextSlot(load, now)
	}
	if p.enqueue(t); p.next() == t {
		c.wakeScheduler()
	}
}

func (c *Checker) poolOf(load health.Load) *pool { return c.pools[purposeOf(load)] }

func (c *Checker) wakeScheduler() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
