package check

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// The CPU that a plain request takes, and that a host's failure does, in seconds of the core in docs/performance.md.
const requestCPU, failureCPU = 0.0002, 0.001

// work is what some requests ask of the CPU at their planned pace.
type work struct {
	perSecond float64
	// passing is the cores that it takes to make them, and failing how many more to act on them in time if they all fail.
	passing, failing float64
}

func (w *work) add(load health.Load, n int) {
	perSecond := float64(n) / load.Interval.Seconds()
	w.perSecond += perSecond
	w.passing += perSecond * weightOf(load) * requestCPU
	w.failing += perSecond * failureCPU / float64(load.Failures)
}

// lateness is the mean part of their interval by which the attempts of the last half minute or so have started late.
type lateness struct {
	sum, count float64
	halvedAt   time.Time
}

func (l *lateness) add(late float64, now time.Time) {
	if now.Sub(l.halvedAt) > 15*time.Second {
		l.sum, l.count, l.halvedAt = l.sum/2, l.count/2, now
	}
	// One long stall is no lasting shortage.
	l.sum, l.count = l.sum+min(late, 3), l.count+1
}

// slowdown returns 0 for the little that any busy machine has.
func (l *lateness) slowdown() float64 {
	if l.count < 100 || l.sum/l.count < 0.15 {
		return 0
	}
	return 1 + l.sum/l.count
}

// Speed says how fast checks are. peers has, for each of some ways in which peers can go silent, the checks that would then be made there.
func (c *Checker) Speed(peers []health.Loads) object.Spacings {
	share := c.capacity.CPU()
	c.mu.Lock()
	defer c.mu.Unlock()

	home, takeover := forecast{spacings: map[string]float64{}}, forecast{spacings: map[string]float64{}}
	home.add(c.pools[atHome], share)
	for name, t := range c.pools[toConnect].teams {
		home.raise(name, c.pools[toConnect].rounds(t))
	}
	for _, loads := range peers {
		p := newPool(elsewhere, c.capacity.inFlight())
		for load, n := range loads {
			p.add(load, n)
		}
		takeover.add(p, share, c.pools[atHome])
	}
	return object.Spacings{
		Home:       object.NewTeamSpacings(home.spacings, max(1, home.spacings[health.SharedTeam])),
		Takeover:   object.NewTeamSpacings(takeover.spacings, 0),
		ShortOfCPU: home.isShortOfCPU || takeover.isShortOfCPU,
	}
}

// forecast is each team's worst spacing in some failures.
type forecast struct {
	spacings     map[string]float64
	isShortOfCPU bool
}

func (f *forecast) raise(team string, spacing float64) {
	f.spacings[team] = max(f.spacings[team], spacing)
}

// add takes the failure of all the checks in one pool, while those in others go on passing, on some share of a core.
func (f *forecast) add(failing *pool, share float64, passing ...*pool) {
	var claims []claim
	var checks int
	for _, t := range failing.teams {
		claims = append(claims, claim{amount: failing.attemptsPerSecond(t), price: (t.work.passing + t.work.failing) / t.work.perSecond})
		checks += t.checks
	}
	for _, p := range passing {
		for _, t := range p.teams {
			claims = append(claims, claim{amount: p.attemptsPerSecond(t), price: t.work.passing / t.work.perSecond})
		}
	}
	level := fairLevel(claims, share)
	for name, t := range failing.teams {
		slowdown := max(failing.attemptsPerSecond(t)/level, t.lateness.slowdown())
		// Teams take turns only at starting attempts. Failures that come together are acted on together.
		acting := t.work.failing * float64(checks) / float64(t.checks) / share
		rounds := failing.rounds(t)
		f.raise(name, max(rounds, max(rounds, 1)*slowdown, acting))
		f.isShortOfCPU = f.isShortOfCPU || max(slowdown, acting) > 1
	}
}

// attemptsPerSecond returns how many the budget allows a team.
func (p *pool) attemptsPerSecond(t *team) float64 { return t.work.perSecond / max(1, p.rounds(t)) }
