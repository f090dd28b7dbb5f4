package check

import (
	"context"
	"runtime/metrics"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
)

const (
	// tick starts the attempts of a busy server in batches, which saves most of its wake-ups.
	tick = 10 * time.Millisecond
	// No attempt starts while mostRunnable goroutines wait for a core. Otherwise a process that is short of
	// CPU would pile up requests, and each query and each decision would wait behind them all.
	mostRunnable = 16
	busyPause    = time.Millisecond
)

// run starts each attempt when it is due, as far as the process keeps up.
func (c *Checker) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		nextDue := c.startBatch(ctx)
		timer.Stop()
		if !nextDue.IsZero() {
			timer.Reset(time.Until(nextDue))
		}
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-timer.C:
		}
	}
}

// startBatch returns when to start the next, or zero.
func (c *Checker) startBatch(ctx context.Context) time.Time {
	for range mostRunnable - c.runnable() {
		if started, nextDue := c.startDueAttempt(ctx); !started {
			return nextDue
		}
	}
	return time.Now().Add(busyPause)
}

func runnableGoroutines() int {
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return int(min(sample[0].Value.Uint64(), mostRunnable)) //nolint:gosec // min keeps it in range
}

// startDueAttempt starts one attempt. If none is due it returns when to look again, or zero.
func (c *Checker) startDueAttempt(ctx context.Context) (started bool, nextDue time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()

	now := time.Now()
	order := [...]purpose{toConnect, atHome, elsewhere, spare}
	// The pools that are acted on take turns too, unless a takeover would then use the room in flight that home needs.
	if c.inFlight < c.capacity.inFlight() {
		slices.SortFunc(order[:len(order)-1], func(a, b purpose) int { return c.pools[a].nextTurn().Compare(c.pools[b].nextTurn()) })
	}
	for _, p := range order {
		t := c.pools[p].next()
		switch {
		case t == nil:
		case p != toConnect && c.inFlight >= c.capacity.inFlight()*5/4:
			// Several pools hang at once.
			nextDue = deadline.Earliest(nextDue, now.Add(tick))
		case t.due.After(now.Add(c.headStart())):
			nextDue = deadline.Earliest(nextDue, t.due)
		default:
			c.pools[p].serve(t, now)
			c.startAttempt(ctx, t, now)
			return true, time.Time{}
		}
	}
	return false, nextDue
}

// headStart returns how long before its time an attempt may start.
func (c *Checker) headStart() time.Duration {
	if c.targets.Len() < int(time.Second/tick) {
		return 0
	}
	return tick
}

func (c *Checker) announce(attempt health.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ended := range c.listeners {
		(*ended)(attempt)
	}
}
