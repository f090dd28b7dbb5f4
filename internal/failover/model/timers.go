package model

import (
	"time"

	"example.com/coredns-activegroups/internal/deadline"
)

// NextDeadline returns when Decide must run though nothing has changed, or zero.
func (m *Model) NextDeadline() time.Time {
	if m.isolation.alone {
		return time.Time{}
	}
	next := deadline.Earliest(m.drains.changesAt, m.policies.nextEnd())
	if first, h := m.timers.first(); h != nil {
		next = deadline.Earliest(next, m.epoch.Add(first))
	}
	return next
}

func (m *Model) markHostsWithDueTimers(now time.Time) {
	for {
		first, h := m.timers.first()
		if h == nil || m.epoch.Add(first).After(now) {
			return
		}
		m.timers.remove(first, h)
		h.timer = 0
		m.toObserve.add(h)
	}
}

// setTimer has a host read again when time alone may change what it is answered with.
func (m *Model) setTimer(h *host, now time.Time) {
	var next time.Time
	consider := func(at time.Time) {
		if at.After(now) {
			next = deadline.Earliest(next, at)
		}
	}
	for _, c := range h.checks {
		consider(c.tally.Next())
		consider(c.memory.FallEnds)
		consider(c.memory.StaysOutUntil)
		consider(c.memory.WasOutUntil)
		if c.gateway != nil {
			consider(c.gateway.tally.Next())
		}
	}
	for _, s := range h.sites {
		consider(m.scopes[s.scope].decision.WaitEnds)
		if s.departure != nil {
			consider(s.departure.standsUntil)
		}
	}

	if h.timer != 0 {
		m.timers.remove(h.timer, h)
		h.timer = 0
	}
	if next.IsZero() {
		return
	}
	if m.epoch.IsZero() {
		m.epoch = now
	}
	h.timer = next.Sub(m.epoch)
	m.timers.add(h.timer, h)
}
