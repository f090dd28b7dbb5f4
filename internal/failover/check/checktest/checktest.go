// Package checktest has a checker for unit tests. It sends nothing.
package checktest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// Behaviour is how the attempts at an address end. With the zero value they never do.
type Behaviour struct {
	Connect, Request health.Outcome
	Failure          string
}

// The behaviours. Each attempt ends as it starts, even one that stands for a hang.
var (
	Passes      = Behaviour{Connect: health.Passed, Request: health.Passed}
	Hangs       = Behaviour{Connect: health.Passed, Request: health.Failed, Failure: "got no reply"}
	TurnsAway   = Behaviour{Connect: health.Passed, Request: health.TurnedAway, Failure: "returned 429"}
	Unreachable = Behaviour{Connect: health.NoConnection, Request: health.NoConnection, Failure: "could not connect"}
)

// Checker makes each running check's attempts at its plan's pace. A test with a
// clock of its own takes them from Attempts, and one under synctest from Listen.
type Checker struct {
	wake chan struct{}

	mu         sync.Mutex
	targets    map[object.ProbeRequest]*target
	started    int
	behaviours map[string]Behaviour
	listeners  map[*func(health.Attempt)]struct{}
}

type target struct {
	request object.ProbeRequest
	plans   []health.CheckPlan
	// order keeps attempts that are due together in the same order on every run.
	order     int
	lastStart time.Time
}

func (t *target) due() (due time.Time) {
	for _, plan := range t.plans {
		interval := plan.Interval
		if plan.Hurried {
			interval = plan.HurriedInterval()
		}
		due = deadline.Earliest(due, t.lastStart.Add(interval))
	}
	return due
}

// New returns a checker whose attempts never end.
func New() *Checker {
	return &Checker{
		wake:       make(chan struct{}, 1),
		targets:    map[object.ProbeRequest]*target{},
		behaviours: map[string]Behaviour{},
		listeners:  map[*func(health.Attempt)]struct{}{},
	}
}

// Set says how an address behaves from its next attempt on.
func (c *Checker) Set(address string, behaviour Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behaviours[address] = behaviour
	c.wakeListener()
}

func (c *Checker) wakeListener() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Attempts makes those that are due.
func (c *Checker) Attempts(now time.Time) []health.Attempt {
	c.mu.Lock()
	defer c.mu.Unlock()
	var attempts []health.Attempt
	for _, t := range slices.SortedFunc(maps.Values(c.targets), func(a, b *target) int { return cmp.Compare(a.order, b.order) }) {
		behaviour := c.behaviours[t.request.Address]
		if behaviour == (Behaviour{}) || t.due().After(now) {
			continue
		}
		t.lastStart = now
		attempt := health.Attempt{Request: t.request, Started: now, Outcome: behaviour.Request}
		if t.request.ConnectOnly {
			attempt.Outcome = behaviour.Connect
		}
		if attempt.Outcome != health.Passed {
			attempt.Failure = behaviour.Failure
		}
		attempts = append(attempts, attempt)
	}
	return attempts
}

// Next returns when an attempt is due, which may be in the past, or zero.
func (c *Checker) Next() (next time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.targets {
		if c.behaviours[t.request.Address] != (Behaviour{}) {
			next = deadline.Earliest(next, t.due())
		}
	}
	return next
}

// Running counts the requests and connects that have been started and not stopped.
func (c *Checker) Running() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.targets)
}

// Plans returns how a request is being checked.
func (c *Checker) Plans(request object.ProbeRequest) []health.CheckPlan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.targets[request]; t != nil {
		return slices.Clone(t.plans)
	}
	return nil
}

// Speed implements engine.Checker.
func (c *Checker) Speed([]health.Loads) object.Spacings { return object.Spacings{} }

// Listen implements engine.Checker.
func (c *Checker) Listen(ctx context.Context, ended func(health.Attempt)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&ended] = struct{}{}
	go func() {
		c.run(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &ended)
		// During a reload there are two, and the other has to take over the timer.
		c.wakeListener()
	}()
}

func (c *Checker) run(ctx context.Context) {
	for {
		var due <-chan time.Time
		if next := c.Next(); !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-due:
			c.announce(c.Attempts(time.Now()))
		}
	}
}

func (c *Checker) announce(attempts []health.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, attempt := range attempts {
		for ended := range c.listeners {
			(*ended)(attempt)
		}
	}
}

// Start implements engine.Checker.
func (c *Checker) Start(request object.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.targets[request] == nil {
		c.started++
		c.targets[request] = &target{request: request, order: c.started}
	}
	c.targets[request].plans = append(c.targets[request].plans, plan)
	c.wakeListener()
}

// Stop implements engine.Checker. It panics unless Start was called with the same plan.
func (c *Checker) Stop(request object.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.targets[request]
	i := slices.Index(t.plans, plan)
	if t.plans = slices.Delete(t.plans, i, i+1); len(t.plans) == 0 {
		delete(c.targets, request)
	}
}
