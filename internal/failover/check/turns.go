package check

import (
	"time"

	"example.com/coredns-activegroups/internal/deadline"
)

// A process that is short of CPU cannot start every attempt when it is due. The teams then take turns,
// one attempt each, so that only those which ask for most fall behind.

// enqueue schedules a target whose load the pool has counted.
func (p *pool) enqueue(t *target) {
	owner := p.teamOf(t)
	if owner.targets.add(t); len(owner.targets) == 1 {
		p.turns.add(owner)
	}
	p.updateTurn(owner)
}

func (p *pool) dequeue(t *target) {
	owner := p.teamOf(t)
	if owner.targets.remove(t); len(owner.targets) == 0 {
		p.turns.remove(owner)
	} else {
		p.updateTurn(owner)
	}
}

func (p *pool) teamOf(t *target) *team { return p.teams[t.load.Value().Team] }

// updateTurn puts a team that has just been served behind all that were waiting by then.
func (p *pool) updateTurn(t *team) {
	p.turns.reschedule(t, deadline.Latest(t.targets[0].due, t.servedAt))
}

// nextTurn returns zero for a pool with no target.
func (p *pool) nextTurn() time.Time {
	if len(p.turns) == 0 {
		return time.Time{}
	}
	return p.turns[0].due
}

// next returns the target whose turn comes first, or nil. If that is not due, none is.
func (p *pool) next() *target {
	if len(p.turns) == 0 {
		return nil
	}
	return p.turns[0].targets[0]
}

// serve notes that a target's attempt starts, and schedules the next.
func (p *pool) serve(t *target, now time.Time) {
	owner, interval := p.teamOf(t), p.interval(t.load.Value())
	late := max(now.Sub(t.due), 0).Seconds() / interval.Seconds()
	if owner.lateness.add(late, now); !owner.lateness.hasEnough() {
		p.ofSmallTeams.add(late, now)
	}
	// The nanosecond keeps the order where a coarse clock has not moved.
	owner.servedAt = now.Add(time.Nanosecond)
	owner.targets.reschedule(t, deadline.Latest(t.due, now).Add(interval))
	p.updateTurn(owner)
}
