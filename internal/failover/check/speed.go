package check

import (
	"maps"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// The CPU that a plain request takes, and that a host's failure does, in seconds of the core in docs/performance.md.
const requestCPU, failureCPU = 0.0002, 0.001

// coresFor returns how many it takes to make some checks, and how many more to act on them in time if they all fail.
func coresFor(loads health.Loads) (passing, failing float64) {
	for load, n := range loads {
		if !load.Spare && !load.ConnectOnly {
			perSecond := float64(n) / load.Interval.Seconds()
			passing += perSecond * weightOf(load) * requestCPU
			failing += perSecond * failureCPU / float64(load.Failures)
		}
	}
	return passing, failing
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

// slowdown leaves out the little that any busy machine has.
func (l *lateness) slowdown() float64 {
	if l.count < 100 || l.sum/l.count < 0.15 {
		return 1
	}
	return 1 + l.sum/l.count
}

// Speed says how fast checks are. peers has, for each of some ways in which peers can go silent, the checks that would then be made there.
func (c *Checker) Speed(peers []health.Loads) object.Spacings {
	share := c.capacity.CPU()
	c.mu.Lock()
	defer c.mu.Unlock()

	home := maps.Clone(c.loads)
	maps.DeleteFunc(home, func(load health.Load, _ int) bool { return load.Elsewhere })
	// A team's load on the CPU is not told apart: the budget has bounded it, and a process that is short of it is late for all.
	ownPassing, ownFailing := coresFor(home)
	ownBudget := max(1, c.pools[atHome].demand)
	ownNeed := max(c.lateness.slowdown(), (ownPassing+ownFailing)/ownBudget/share)
	own := map[string]float64{}
	c.pools[atHome].addLoadsTo(own)
	c.pools[toConnect].addLoadsTo(own)

	var takeoverNeed float64
	takeover := map[string]float64{}
	for _, loads := range peers {
		p := newPool(elsewhere, c.capacity.inFlight())
		for load, n := range loads {
			p.add(load, n)
		}
		p.addLoadsTo(takeover)
		if passing, failing := coresFor(loads); passing > 0 {
			takeoverNeed = max(takeoverNeed, (ownPassing/ownBudget+(passing+failing)/max(1, p.demand))/share)
		}
	}
	return object.Spacings{
		Home:       slowedBy(ownNeed, own),
		Takeover:   slowedBy(takeoverNeed, takeover),
		ShortOfCPU: max(ownNeed, takeoverNeed) > 1,
	}
}

// slowedBy returns the spacings of teams that take some part of their share of a pool, in a process that needs some part of its CPU.
func slowedBy(need float64, teams map[string]float64) object.TeamSpacings {
	for team, load := range teams {
		teams[team] = load * max(1, need)
	}
	return object.NewTeamSpacings(teams, max(need, teams[health.SharedTeam]))
}
