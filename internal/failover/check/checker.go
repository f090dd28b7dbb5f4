// Package check makes probes' requests directly, each at its own pace and all within one budget.
// It only reports how each attempt has ended. What that adds up to is for package health to say.
package check

import (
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
	network network
	counted func(passed bool)
	stalls  stallMeter
	// wake tells the scheduler that something may be due sooner.
	wake chan struct{}

	mu        sync.Mutex
	targets   map[object.ProbeRequest]*target
	gateways  map[string]*gateway
	schedule  schedule
	budget    budget
	listeners map[*func(health.Attempt)]struct{}
}

// New returns a checker that runs until ctx ends. counted is told of each attempt.
func New(ctx context.Context, counted func(passed bool)) *Checker {
	return newChecker(ctx, realNetwork, counted)
}

func newChecker(ctx context.Context, network network, counted func(passed bool)) *Checker {
	c := &Checker{
		network:   network,
		counted:   counted,
		wake:      make(chan struct{}, 1),
		targets:   map[object.ProbeRequest]*target{},
		gateways:  map[string]*gateway{},
		listeners: map[*func(health.Attempt)]struct{}{},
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
		if c.gateways[request.Gateway()] == nil {
			c.gateways[request.Gateway()] = new(gateway)
		}
		t = &target{request: request, gateway: c.gateways[request.Gateway()], position: notScheduled}
		t.gateway.targets++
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
		t.gateway.targets--
	}
	if t.gateway.targets == 0 {
		delete(c.gateways, request.Gateway())
	}
}

// Spacing returns how many times longer than planned the checks that are acted on may take. It is 1 within the budget.
func (c *Checker) Spacing() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.budget.worstSpacing()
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

	next := t.mostPressingPlan()
	if next == t.plan {
		return
	}
	if t.position != notScheduled {
		c.budget.add(t, -1)
		c.schedule.remove(t)
	}
	t.plan = next
	if len(t.users) > 0 {
		c.budget.add(t, 1)
		// A new target is due at once, and an old one an interval after its last attempt.
		c.schedule.add(t, laterOf(t.lastStart.Add(c.budget.plannedInterval(t)), time.Now()))
		c.wakeScheduler()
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
