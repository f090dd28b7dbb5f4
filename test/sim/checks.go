package sim

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/object"
)

// scheduledCheck stands in for package check, with a budget that is never short.
type scheduledCheck struct {
	request object.ProbeRequest
	plan    health.CheckPlan
	users   int
	// due is when the next attempt is planned, or zero.
	due         time.Duration
	lastStart   time.Time
	isWaitedFor bool
}

func (c *scheduledCheck) interval() time.Duration {
	if c.plan.Hurried {
		return c.plan.HurriedInterval()
	}
	return c.plan.Interval
}

func (p *program) carryOut(order model.CheckOrder) {
	c := p.checks[order.Request]
	if order.Stop {
		if c.users--; c.users == 0 {
			delete(p.checks, order.Request)
		}
		return
	}
	if c == nil {
		c = &scheduledCheck{request: order.Request, lastStart: epoch.Add(-time.Hour)}
		p.checks[order.Request] = c
	}
	c.users++
	c.plan, c.due = order.Plan, 0
	p.planAttempt(c)
}

func (p *program) planAttempt(c *scheduledCheck) {
	p.planOnce(&c.due, c.lastStart.Add(c.interval()), func() {
		if c.users > 0 {
			c.lastStart = p.time()
			p.attempt(c)
			p.planAttempt(c)
		}
	})
}

var outcomes = [...]health.Outcome{
	passes: health.Passed, refused: health.NoConnection, dropped: health.NoConnection, hangs: health.Failed, slow: health.Failed,
	returns503: health.Failed, returns404: health.Failed, returns403: health.TurnedAway, failsInTLS: health.Broken,
}

func (p *program) attempt(c *scheduledCheck) {
	ended := p.dial(c.request)
	report := func(after time.Duration, outcome health.Outcome) {
		attempt := health.Attempt{Request: c.request, Started: c.lastStart, Outcome: outcome, Refused: ended == refused}
		if outcome != health.Passed {
			attempt.Failure = "failed"
		}
		p.after(after, func() { p.step(engine.Attempted(attempt)) })
	}
	switch ended {
	case dropped:
		report(c.plan.ConnectLimit, outcomes[ended])
	case hangs, slow:
		report(c.plan.ReplyLimit, outcomes[ended])
	default:
		report(p.between(time.Millisecond, 10*time.Millisecond), outcomes[ended])
	}

	if !c.plan.Patient || c.isWaitedFor || (ended != hangs && ended != slow) {
		return
	}
	took := c.plan.PatientLimit()
	if ended == slow {
		took = c.plan.ReplyLimit * 11 / 10
		report(took, health.PassedLate)
	}
	c.isWaitedFor = true
	p.after(took, func() { c.isWaitedFor = false })
}
