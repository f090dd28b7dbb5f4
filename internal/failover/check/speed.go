package check

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// The CPU that a plain request takes, and that a host's failure does, in seconds of the core in docs/performance.md.
const requestCPU, failureCPU = 0.0002, 0.001

// work is what some checks ask of the CPU at their planned pace.
type work struct {
	perSecond float64
	// passing is the cores that it takes to make them, and failing how many more to act on them in time if they all fail.
	passing, failing float64
}

func (w *work) add(load health.Load, n int) {
	perSecond := float64(n) / load.Interval.Seconds()
	w.perSecond += perSecond
	w.passing += perSecond * weightOf(load) * requestCPU
	if !load.ConnectOnly {
		w.failing += perSecond * failureCPU / float64(load.Failures)
	}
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

func (l *lateness) hasEnough() bool { return l.count >= 100 }

// slowdown returns 0 for the little that any busy machine has.
func (l *lateness) slowdown() float64 {
	if !l.hasEnough() || l.sum/l.count < 0.15 {
		return 0
	}
	return 1 + l.sum/l.count
}

// Speed says how fast checks are. peers has, for each of some ways in which peers can go silent, the checks that would then be made there.
func (c *Checker) Speed(peers []health.Loads) object.Spacings {
	share := c.capacity.CPU()
	c.mu.Lock()
	defer c.mu.Unlock()

	home, takeover := newForecast(share), newForecast(share)
	home.add([]*pool{c.pools[atHome], c.pools[toConnect]}, c.pools[elsewhere])
	mostInCluster := c.pools[atHome].checks()
	for _, loads := range peers {
		p := newPool(elsewhere, c.capacity.inFlight())
		for load, n := range loads {
			p.add(load, n)
		}
		takeover.add([]*pool{p}, c.pools[atHome], c.pools[toConnect])
		mostInCluster = max(mostInCluster, p.checks())
	}
	// Half of a failure's work is to shorten the TTL, which is done while the next attempt is waited for.
	acting := time.Duration(float64(mostInCluster) * failureCPU / 2 / share * float64(time.Second))
	return object.Spacings{
		Home:     object.NewTeamSpacings(home.spacings, max(1, home.spacings[health.SharedTeam])),
		Takeover: object.NewTeamSpacings(takeover.spacings, 0),
		// The time that a verdict is given to spread has room for what is cut off.
		ActingSeconds: acting.Truncate(policy.PublishTime / 2).Seconds(),
		ShortOfCPU:    home.isShortOfCPU || takeover.isShortOfCPU,
	}
}

// forecast is each team's worst spacing in some failures, on some share of a core.
type forecast struct {
	share        float64
	spacings     map[string]float64
	isShortOfCPU bool
}

func newForecast(share float64) *forecast {
	return &forecast{share: share, spacings: map[string]float64{}}
}

// add takes the failure of all the checks in some pools, while those in others go on passing.
func (f *forecast) add(failing []*pool, passing ...*pool) {
	var claims []claim
	for _, p := range slices.Concat(failing, passing) {
		for _, t := range p.teams {
			cores := t.work.passing
			if slices.Contains(failing, p) {
				cores += t.work.failing
			}
			claims = append(claims, claim{amount: p.attemptsPerSecond(t), price: cores / t.work.perSecond})
		}
	}
	level := fairLevel(claims, f.share)
	for _, p := range failing {
		for name, t := range p.teams {
			slowdown, rounds := max(p.attemptsPerSecond(t)/level, p.latenessOf(t).slowdown()), p.rounds(t)
			f.spacings[name] = max(f.spacings[name], rounds, max(rounds, 1)*slowdown)
			f.isShortOfCPU = f.isShortOfCPU || slowdown > 1
		}
	}
}

func (p *pool) checks() (n int) {
	for _, t := range p.teams {
		n += t.checks
	}
	return n
}

// latenessOf judges the teams that make few attempts together, and a busy one by itself.
func (p *pool) latenessOf(t *team) *lateness {
	if t.lateness.hasEnough() {
		return &t.lateness
	}
	return &p.ofSmallTeams
}

// attemptsPerSecond returns how many the budget allows a team.
func (p *pool) attemptsPerSecond(t *team) float64 { return t.work.perSecond / max(1, p.rounds(t)) }
