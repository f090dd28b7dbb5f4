package check

import (
	"context"
	"slices"
	"sort"
	"time"

	"golang.org/x/time/rate"

	"example.com/coredns-activegroups/internal/failover/health"
)

const notScheduled = -1

// run starts each attempt when it is due, as fast as the budget allows.
func (c *Checker) run(ctx context.Context) {
	limiter := rate.NewLimiter(MaxRate, MaxRate/10)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		started, nextDue := c.startDueAttempt(ctx)
		if started {
			_ = limiter.Wait(ctx) // it fails only when ctx ends
			continue
		}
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

// startDueAttempt starts one attempt. If none is due it returns when one will be, or zero.
func (c *Checker) startDueAttempt(ctx context.Context) (started bool, nextDue time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()

	now := time.Now()
	for {
		t := firstDue(c.queuesWithRoom(), now)
		switch {
		case t == nil:
			return false, time.Time{}
		case t.due.After(now):
			return false, t.due
		case !t.isGatewayConnect() && t.gateway.inFlight >= maxGatewayInFlight:
			// The end of an attempt makes it due again, long before this.
			c.schedule.move(t, now.Add(time.Hour))
			t.gateway.addWaiting(t)
		default:
			interval := time.Duration(float64(c.budget.plannedInterval(t)) * c.budget.spacing(t))
			c.schedule.move(t, now.Add(interval))
			c.startAttempt(ctx, t, now)
			return true, time.Time{}
		}
	}
}

// queuesWithRoom returns the queues whose attempts may start now, the most pressing first.
func (c *Checker) queuesWithRoom() []queue {
	queues := []queue{c.schedule.connects}
	if c.budget.inFlight >= maxInFlight {
		return queues
	}
	queues = append(queues, c.schedule.actedOn)
	if c.budget.spareInFlight < maxSpareInFlight {
		queues = append(queues, c.schedule.spare)
	}
	return queues
}

// addWaiting keeps the targets in the order of their last attempts, so one that was woken in vain keeps its turn.
func (g *gateway) addWaiting(t *target) {
	i := sort.Search(len(g.waiting), func(i int) bool { return g.waiting[i].lastStart.After(t.lastStart) })
	g.waiting = slices.Insert(g.waiting, i, t)
}

// useFreedRoom puts the targets that have waited longest for a gateway ahead of all others.
func (c *Checker) useFreedRoom(g *gateway) {
	room := min(max(maxGatewayInFlight-g.inFlight, 0), len(g.waiting))
	for _, t := range g.waiting[:room] {
		if t.position != notScheduled {
			c.schedule.move(t, t.lastStart)
		}
	}
	g.waiting = g.waiting[room:]
	c.wakeScheduler()
}

func (c *Checker) startAttempt(ctx context.Context, t *target, started time.Time) {
	limit, spare := t.limit(), t.plan.Spare
	patience := limit
	if t.plan.Patient && !t.isWaitedFor {
		patience, t.isWaitedFor = t.plan.PatientLimit(), true
	}
	t.lastStart = started
	c.budget.addInFlight(t, spare, 1)
	stalledBefore := c.stalls.total()

	report := func(ended outcome) {
		// A process that was not running for much of the time cannot blame the gateway for being late.
		if ended.timedOut && c.stalls.total()-stalledBefore > limit/4 {
			ended = outcome{Outcome: health.TurnedAway, failure: "timed out while this server was stalled"}
		}
		c.announce(health.Attempt{Request: t.request, Started: started, Outcome: ended.Outcome, Refused: ended.refused, Failure: ended.failure})
	}
	go func() {
		var overdue *time.Timer
		network := c.network
		if patience > limit {
			// A failure to connect has to be known before the reply counts as overdue.
			network = network.withConnectLimit(limit * 9 / 10)
			overdue = time.AfterFunc(limit, func() { report(noReply(limit)) })
		}
		ended := network.attempt(ctx, t.request, patience)
		isLate := overdue != nil && !overdue.Stop()
		if ctx.Err() != nil {
			return
		}
		c.counted(ended.passed() && !isLate)
		switch {
		case !isLate:
			report(ended)
		case ended.passed():
			report(outcome{Outcome: health.PassedLate})
		}

		c.mu.Lock()
		defer c.mu.Unlock()
		t.isWaitedFor = t.isWaitedFor && overdue == nil
		c.budget.addInFlight(t, spare, -1)
		c.useFreedRoom(t.gateway)
	}()
}

func (c *Checker) announce(attempt health.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ended := range c.listeners {
		(*ended)(attempt)
	}
}
