package check

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
)

// Each purpose has a pool of its own, so that taking over a peer's checks spaces out none at home. The pools
// share only the cap on all that is in flight, and the CPU.
// Within a pool, the teams that ask for most are spaced out, and no other is.

// purpose is why a check is made.
type purpose int

const (
	atHome purpose = iota
	// elsewhere is for a cluster whose own name servers cannot be waited for.
	elsewhere
	// spare is not acted on at present.
	spare
	// toConnect is apart, so that a dead gateway is found in time however many hosts it has.
	toConnect
	purposes
)

func purposeOf(load health.Load) purpose {
	switch {
	case load.ConnectOnly:
		return toConnect
	case load.Spare:
		return spare
	case load.Elsewhere:
		return elsewhere
	}
	return atHome
}

// sizes has each pool's plain requests a second, and its part of Capacity.inFlight.
var sizes = [purposes]struct{ rate, inFlight float64 }{
	atHome: {2700, 1}, elsewhere: {2700, 1}, spare: {400, 0.125}, toConnect: {225, 0.25},
}

const (
	// tlsWeight is how many times the CPU of a plain request one with TLS takes, and the memory while it hangs.
	tlsWeight = 3
	// bytesInFlight is what a plain request holds while it hangs, and memoryShare how much of all memory one pool's may.
	bytesInFlight, memoryShare = 6 << 10, 5
	// mostInFlight stays under the ports that Linux has for connections to one gateway.
	mostInFlight = 22_000
)

// Capacity is what the machine allows.
type Capacity struct {
	// Memory is in bytes.
	Memory    int64
	OpenFiles int
	// CPU returns how much of a core the process would get.
	CPU func() float64
}

// inFlight returns how many plain requests one pool may have hanging. Together the pools may have a quarter more.
func (c Capacity) inFlight() int {
	return int(min(c.Memory/memoryShare/bytesInFlight, int64(c.OpenFiles)*3/4, mostInFlight))
}

func weightOf(load health.Load) float64 {
	if load.TLS {
		return tlsWeight
	}
	return 1
}

func limitOf(load health.Load) time.Duration {
	if load.ConnectOnly {
		return load.ConnectLimit
	}
	return load.ReplyLimit
}

// pool is the teams that share one part of the budget.
type pool struct {
	rate, inFlight float64
	teams          map[string]*team
	// turns has the teams that have a target.
	turns        queue[*team]
	ofSmallTeams lateness
	// demand is that of all teams, and hurried what their hurried checks would add to it.
	demand, hurried float64
	// level is the most that a team can get, and churn the demand that has come and gone since it was worked out.
	level, churn float64
}

// team is one namespace's checks in a pool.
type team struct {
	ticket
	targets queue[*target]
	// servedAt is when its last attempt was started.
	servedAt time.Time
	lateness lateness

	checks int
	work   work
	// demand is the part of the pool that they would take at their planned pace, if they all hung.
	demand float64
	// nextStart is when one that is new, or overdue, may start.
	nextStart time.Time
}

func newPool(p purpose, inFlight int) *pool {
	return &pool{rate: sizes[p].rate, inFlight: sizes[p].inFlight * float64(inFlight), teams: map[string]*team{}, level: 1}
}

// cost returns for how many seconds one attempt takes the whole pool.
func (p *pool) cost(load health.Load) float64 {
	return weightOf(load) * max(1/p.rate, limitOf(load).Seconds()/p.inFlight)
}

// add counts n checks or, with a negative n, takes them out again.
func (p *pool) add(load health.Load, n int) {
	t := p.teams[load.Team]
	if t == nil {
		t = new(team)
		p.teams[load.Team] = t
	}
	demand := float64(n) * p.cost(load) / load.Interval.Seconds()
	t.checks, t.demand, p.demand, p.churn = t.checks+n, t.demand+demand, p.demand+demand, p.churn+math.Abs(demand)
	t.work.add(load, n)
	if load.Hurried {
		p.hurried += demand * (load.Interval.Seconds()/load.HurriedInterval().Seconds() - 1)
	}
	if t.checks == 0 {
		delete(p.teams, load.Team)
	}
}

// claim is an amount that is asked for, and the price of each unit.
type claim struct{ amount, price float64 }

// fairLevel returns the most that any claim gets of some funds: what is left when all that ask for less have had that, in equal amounts.
func fairLevel(claims []claim, funds float64) float64 {
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.amount, b.amount) })
	var prices float64
	for _, c := range claims {
		prices += c.price
	}
	level := math.Inf(1)
	for _, c := range claims {
		if level = funds / prices; c.amount > level {
			break
		}
		funds, prices = funds-c.amount*c.price, prices-c.price
	}
	return level
}

// fairShare returns the most of the pool that a team gets.
func (p *pool) fairShare() float64 {
	if p.churn > 0 {
		claims := make([]claim, 0, len(p.teams))
		for _, t := range p.teams {
			claims = append(claims, claim{amount: t.demand, price: 1})
		}
		p.level, p.churn = min(fairLevel(claims, 1), 1), 0
	}
	return p.level
}

// rounds returns how many planned intervals one round of a team's checks takes of its share.
func (p *pool) rounds(t *team) float64 { return t.demand / p.fairShare() }

// plannedInterval hurries a check only while that holds up no other.
func (p *pool) plannedInterval(load health.Load) time.Duration {
	if load.Hurried && p.demand+p.hurried <= 1 {
		return load.HurriedInterval()
	}
	return load.Interval
}

// interval is plannedInterval, spaced out for a team that asks for more than its share.
func (p *pool) interval(load health.Load) time.Duration {
	if p.demand <= 1 {
		return p.plannedInterval(load)
	}
	return time.Duration(float64(load.Interval) * max(1, p.rounds(p.teams[load.Team])))
}

// nextSlot returns when a check that is due now may start. So a team's checks that come all at once start one after another.
func (p *pool) nextSlot(load health.Load, now time.Time) time.Time {
	t := p.teams[load.Team]
	start := deadline.Latest(t.nextStart, now)
	// The teams are not sorted anew for each of thousands of checks.
	const leastChurn = 0.01
	if p.churn > leastChurn {
		p.fairShare()
	}
	t.nextStart = start.Add(time.Duration(p.cost(load) / p.level * float64(time.Second)))
	return start
}
