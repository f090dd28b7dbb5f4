package check

import (
	"context"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
)

// flight is one attempt that has been started.
type flight struct {
	checker *Checker
	target  *target
	started time.Time
	limit   time.Duration
	// weight is its part of Checker.inFlight.
	weight int
	// overdue is set for a patient request. It reports the failure at the limit, while the reply is still waited for.
	overdue *time.Timer
}

// startAttempt is called with c.mu held.
func (c *Checker) startAttempt(ctx context.Context, t *target, now time.Time) {
	load := t.load.Value()
	f := &flight{checker: c, target: t, started: now, limit: limitOf(load), weight: int(weightOf(load))}
	// The budget has no room set aside for the longer wait.
	isPatient := load.Patient && !t.isWaitedFor && c.inFlight < c.capacity.inFlight()/2
	t.lastStart, t.isWaitedFor = now, t.isWaitedFor || isPatient
	c.inFlight += f.weight

	go func() {
		limits := limitsFromNow(f.limit, f.limit)
		if isPatient {
			// A failure to connect has to be known before the reply counts as overdue.
			limits = limitsFromNow(f.limit*9/10, load.PatientLimit())
			f.overdue = time.AfterFunc(f.limit, func() { f.report(noReply(f.limit)) })
		}
		end := c.network.begin(ctx, &t.request, limits)
		// Connecting has grown this goroutine's stack to four times what a new one needs to wait with.
		go func() { f.land(ctx, end()) }()
	}()
}

func (f *flight) land(ctx context.Context, ended outcome) {
	c := f.checker
	isLate := f.overdue != nil && !f.overdue.Stop()
	if ctx.Err() != nil {
		return
	}
	c.counted(ended.passed() && !isLate)
	switch {
	case !isLate:
		f.report(ended)
	case ended.passed():
		f.report(outcome{Outcome: health.PassedLate})
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	f.target.isWaitedFor = f.target.isWaitedFor && f.overdue == nil
	c.inFlight -= f.weight
}

func (f *flight) report(ended outcome) {
	// A process that was not running for much of the time cannot blame the gateway for being late.
	if ended.timedOut && f.checker.stalls.lostSince(f.started) > f.limit/4 {
		ended = outcome{Outcome: health.TurnedAway, failure: "timed out while this server was stalled"}
	}
	f.checker.announce(health.Attempt{Request: f.target.request, Started: f.started, Outcome: ended.Outcome, Refused: ended.refused, Failure: ended.failure})
}
