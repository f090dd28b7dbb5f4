package check

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// These tests run on synctest's clock, against a gateway in memory.

type behaviour int

const (
	healthy behaviour = iota
	returning503
	returning429
	hanging
	refusing
	dropping
	// outOfFiles and outOfPorts are the server's own troubles.
	outOfFiles
	outOfPorts
)

type fakeGateway struct {
	mu        sync.Mutex
	behaviour behaviour
	delay     time.Duration
	requests  int
	open      int
	mostOpen  int
}

func (g *fakeGateway) set(b behaviour) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.behaviour = b
}

func (g *fakeGateway) counts() (requests, mostOpen int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.requests, g.mostOpen
}

func (g *fakeGateway) dial(ctx context.Context, _ string) (net.Conn, error) {
	g.mu.Lock()
	b := g.behaviour
	g.mu.Unlock()
	switch b {
	case refusing:
		return nil, errors.New("connection refused")
	case outOfFiles:
		return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", syscall.EMFILE)}
	case outOfPorts:
		return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.EADDRNOTAVAIL)}
	case dropping:
		<-ctx.Done()
		return nil, ctx.Err()
	default:
		client, server := net.Pipe()
		go g.answer(server, b)
		return client, nil
	}
}

func (g *fakeGateway) answer(conn net.Conn, b behaviour) {
	defer conn.Close()
	if _, err := http.ReadRequest(bufio.NewReaderSize(conn, 256)); err != nil {
		return
	}
	g.addOpen(1)
	defer g.addOpen(-1)
	if b != hanging {
		_ = conn.SetReadDeadline(time.Now().Add(g.delay))
	}
	_, _ = io.Copy(io.Discard, conn)
	status := map[behaviour]int{healthy: 200, returning503: 503, returning429: 429}[b]
	fmt.Fprintf(conn, "HTTP/1.1 %d x\r\nContent-Length: 0\r\n\r\n", status)
}

func (g *fakeGateway) addOpen(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests += max(n, 0)
	g.open += n
	g.mostOpen = max(g.mostOpen, g.open)
}

// testChecker keeps the attempts that its checker reports.
type testChecker struct {
	*Checker
	attempts map[object.ProbeRequest][]health.Attempt
	cpu      float64
	// busy, if set, says how many goroutines seem to wait for a core.
	busy atomic.Pointer[func() int]
}

func newTestChecker(t *testing.T) (*testChecker, *fakeGateway) {
	g := new(fakeGateway)
	c := &testChecker{attempts: map[object.ProbeRequest][]health.Attempt{}, cpu: 1}
	capacity := Capacity{Memory: 32 << 20, OpenFiles: 1 << 20, CPU: func() float64 { return c.cpu }}
	c.Checker = newChecker(t.Context(), network{dial: g.dial}, c.waiting, capacity, func(bool) {})
	c.Listen(t.Context(), func(attempt health.Attempt) {
		c.attempts[attempt.Request] = append(c.attempts[attempt.Request], attempt)
	})
	return c, g
}

func (c *testChecker) waiting() int {
	if busy := c.busy.Load(); busy != nil {
		return (*busy)()
	}
	return 0
}

// takeAttempts returns a request's attempts that have ended since the last call.
func (c *testChecker) takeAttempts(request object.ProbeRequest) []health.Attempt {
	// The checker holds this while it reports.
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.attempts, request)
	return c.attempts[request]
}

// take is takeAttempts, but returns only how they have ended.
func (c *testChecker) take(request object.ProbeRequest) (outcomes []health.Outcome) {
	for _, attempt := range c.takeAttempts(request) {
		outcomes = append(outcomes, attempt.Outcome)
	}
	return outcomes
}

func count(outcomes []health.Outcome, wanted health.Outcome) (n int) {
	for _, outcome := range outcomes {
		if outcome == wanted {
			n++
		}
	}
	return n
}

func within(d time.Duration) health.CheckPlan {
	return health.CheckPlan{Pace: policy.Policy{Within: d}.Objective().Pace}
}

func startHosts(c *testChecker, address string, n int, plan health.CheckPlan) []object.ProbeRequest {
	requests := make([]object.ProbeRequest, n)
	for i := range requests {
		requests[i] = object.ProbeRequest{Address: address, Port: 80, Hostname: fmt.Sprintf("h%d.example.com.", i), Path: "/"}
		c.Start(requests[i], plan)
	}
	return requests
}

func after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// countWithVerdict counts the requests that have failed often enough for one.
func countWithVerdict(c *testChecker, plan health.CheckPlan, requests []object.ProbeRequest) (n int) {
	for _, request := range requests {
		if count(c.take(request), health.Failed) >= plan.Failures {
			n++
		}
	}
	return n
}

// fast has a short interval and a long reply limit, so that many requests hang at once.
var fast = health.CheckPlan{Pace: policy.Pace{Interval: time.Second, Failures: 3, ConnectLimit: time.Second, ReplyLimit: 10 * time.Second}}

func TestEveryFailureIsFoundInThePlannedTimeWheneverItBegins(t *testing.T) {
	outcomes := map[behaviour]health.Outcome{
		returning503: health.Failed, hanging: health.Failed, returning429: health.TurnedAway,
		refusing: health.NoConnection, dropping: health.NoConnection, outOfFiles: health.TurnedAway, outOfPorts: health.TurnedAway,
	}
	for _, plan := range []health.CheckPlan{within(5 * time.Second), within(30 * time.Second), within(2 * time.Minute), fast} {
		for b, want := range outcomes {
			for phase := time.Millisecond; phase < plan.Interval; phase += plan.Interval / 4 {
				synctest.Test(t, func(t *testing.T) {
					c, g := newTestChecker(t)
					request := startHosts(c, "192.0.2.1", 1, plan)[0]
					after(phase)
					require.Equal(t, []health.Outcome{health.Passed}, c.take(request))

					g.set(b)
					after(plan.Detection() - policy.Margin)
					ended := c.take(request)
					require.GreaterOrEqual(t, len(ended), plan.Failures, "%+v, behaviour %d", plan, b)
					assert.Len(t, ended, count(ended, want))
					g.set(healthy)
					after(plan.Interval)
					assert.Contains(t, c.take(request), health.Passed)
				})
			}
		}
	}
}

func TestAFaultShorterThanTheIntervalFailsOneAttemptAtMost(t *testing.T) {
	plan := within(5 * time.Second)
	for _, b := range []behaviour{returning503, hanging, refusing, dropping} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			request := startHosts(c, "192.0.2.1", 1, plan)[0]
			for range 20 {
				g.set(b)
				after(plan.Interval * 8 / 10)
				g.set(healthy)
				after(3*time.Second + 70*time.Millisecond)
				ended := c.take(request)
				assert.LessOrEqual(t, len(ended)-count(ended, health.Passed), 1, "behaviour %d", b)
			}
		})
	}
}

func TestASlowReplyPassesUpToTheLimit(t *testing.T) {
	for delay, want := range map[time.Duration]health.Outcome{2500 * time.Millisecond: health.Passed, 9 * time.Second: health.Passed, 11 * time.Second: health.Failed} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			g.delay = delay
			request := startHosts(c, "192.0.2.1", 1, fast)[0]
			after(time.Minute)
			assert.Equal(t, []health.Outcome{want}, slices.Compact(c.take(request)), delay)
		})
	}
}

func TestAPatientRequestFailsAtTheReplyLimitAndPassesLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		plan := within(5 * time.Second)
		plan.Patient = true
		g.delay = 4 * time.Second
		started := time.Now()
		request := startHosts(c, "192.0.2.1", 1, plan)[0]
		after(plan.ReplyLimit - 1)
		assert.Empty(t, c.take(request))
		after(1)
		assert.Equal(t, []health.Attempt{{Request: request, Started: started, Outcome: health.Failed, Failure: "got no reply in 1s"}}, c.takeAttempts(request))

		after(g.delay - plan.ReplyLimit - 1)
		assert.Equal(t, []health.Outcome{health.Failed}, slices.Compact(c.take(request)))
		after(1)
		assert.Equal(t, []health.Attempt{{Request: request, Started: started, Outcome: health.PassedLate}}, c.takeAttempts(request))

		after(3 * (g.delay + plan.Interval))
		assert.Equal(t, 3, count(c.take(request), health.PassedLate), "one at a time is waited for")
	})
}

func TestAPatientRequestThatDoesNotPassLateIsReportedOnce(t *testing.T) {
	for _, tc := range []struct {
		behaviour behaviour
		delay     time.Duration
		want      health.Outcome
	}{{hanging, 0, health.Failed}, {returning503, 4 * time.Second, health.Failed}, {healthy, 0, health.Passed}} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			plan := within(5 * time.Second)
			plan.Patient = true
			g.behaviour, g.delay = tc.behaviour, tc.delay
			request := startHosts(c, "192.0.2.1", 1, plan)[0]
			after(time.Minute)
			c.Stop(request, plan)
			after(plan.PatientLimit())

			made, _ := g.counts()
			assert.Equal(t, slices.Repeat([]health.Outcome{tc.want}, made), c.take(request))
			assert.Zero(t, c.inFlight)
		})
	}
}

// Otherwise a gateway that drops packets would look like an application that hangs.
func TestAPatientRequestThatCannotConnectSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		plan := within(5 * time.Second)
		plan.Patient = true
		g.set(dropping)
		request := startHosts(c, "192.0.2.1", 1, plan)[0]
		after(time.Minute)
		assert.Equal(t, []health.Outcome{health.NoConnection}, slices.Compact(c.take(request)))
	})
}

func TestACheckIsHurriedOnlyWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newTestChecker(t)
		hurried := fast
		hurried.Hurried = true
		request := startHosts(c, "192.0.2.1", 1, hurried)[0]
		attemptsInFourSeconds := func() int {
			after(2 * time.Second)
			c.take(request)
			after(4 * time.Second)
			return len(c.take(request))
		}
		assert.Equal(t, 16, attemptsInFourSeconds())

		// These fit at their usual pace, and would not if they were hurried.
		others := startHosts(c, "192.0.2.2", 50, hurried)
		assert.Equal(t, 4, attemptsInFourSeconds())
		assert.InDelta(t, 1, c.Speed(nil).Home.Worst(), 0, "no check is held up")

		for _, other := range others {
			c.Stop(other, hurried)
		}
		assert.Equal(t, 16, attemptsInFourSeconds())
	})
}

func TestAConnectOnlyCheckMakesNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		g.set(hanging)
		plan := within(5 * time.Second)
		request := object.ProbeRequest{Address: "192.0.2.1", Port: 80, ConnectOnly: true}
		c.Start(request, plan)
		after(time.Minute)
		assert.Equal(t, []health.Outcome{health.Passed}, slices.Compact(c.take(request)))
		requests, _ := g.counts()
		assert.Zero(t, requests)
		g.set(dropping)
		after(plan.Detection())
		assert.GreaterOrEqual(t, count(c.take(request), health.NoConnection), plan.Failures)

		c.Stop(request, plan)
		after(plan.ConnectLimit)
		c.take(request)
		after(time.Minute)
		assert.Empty(t, c.take(request))
		assert.Zero(t, c.targets.Len()+len(c.pools[toConnect].turns)+len(c.pools[toConnect].teams))
	})
}

func TestAQuickerPlanTakesOverAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		slow := within(time.Hour)
		slow.Spare = true
		request := startHosts(c, "192.0.2.1", 1, slow)[0]
		after(time.Minute)
		g.set(refusing)
		c.Start(request, fast)
		c.Stop(request, slow)
		after(2 * time.Second)
		assert.Equal(t, []health.Outcome{health.Passed, health.NoConnection, health.NoConnection, health.NoConnection}, c.take(request))
	})
}

func TestAGatewaysConnectsKeepTheirPaceHoweverManyHostsItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		g.set(dropping)
		connect := startHosts(c, "192.0.2.1", 2000, fast)[0].Connect()
		c.Start(connect, fast)
		after(4 * time.Second)
		assert.GreaterOrEqual(t, count(c.take(connect), health.NoConnection), fast.Failures)
	})
}

func TestFiveHundredHostsThatHangAtOnceAreFoundInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		plan, spare := within(10*time.Second), within(10*time.Second)
		spare.Spare, spare.Elsewhere = true, true
		// A peer's hosts hang too, and must not take the time or the room.
		startHosts(c, "192.0.2.2", 500, spare)
		requests := startHosts(c, "192.0.2.1", 500, plan)
		after(3 * time.Second)
		assert.InDelta(t, 1, c.Speed(nil).Home.Worst(), 0)

		g.set(hanging)
		// The rate limit may start an attempt a little late, which PublishTime has room for.
		after(plan.Detection() - policy.Margin + policy.PublishTime/5)
		assert.Equal(t, len(requests), countWithVerdict(c, plan, requests))
	})
}

func TestPastTheBudgetOnlyTheLargestTeamIsSpacedOutAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		greedy, modest := fast, fast
		greedy.Team, modest.Team = "greedy", "modest"
		many, few := startHosts(c, "192.0.2.1", 400, greedy), startHosts(c, "192.0.2.2", 30, modest)
		after(10 * time.Second)
		speed := c.Speed(nil).Home
		require.Greater(t, speed.Of("greedy"), 4.0)
		require.InDelta(t, 1, speed.Of("modest"), 0)

		g.set(hanging)
		after(modest.Detection() - policy.Margin)
		assert.Equal(t, len(few), countWithVerdict(c, modest, few))
		after(time.Duration((speed.Of("greedy") - 1) * float64(greedy.Failures) * float64(greedy.Interval)))
		assert.Equal(t, len(many), countWithVerdict(c, greedy, many), "the stated worst case holds")
		_, mostOpen := g.counts()
		assert.LessOrEqual(t, mostOpen, c.capacity.inFlight()*11/10)
	})
}

func TestTheBudgetBoundsTheRequestsInASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		quick := health.CheckPlan{Pace: policy.Pace{Interval: 100 * time.Millisecond, Failures: 2, ReplyLimit: 100 * time.Millisecond}}
		startHosts(c, "192.0.2.1", 1000, quick)
		after(2 * time.Second)
		before, _ := g.counts()
		after(2 * time.Second)
		made, _ := g.counts()
		assert.InEpsilon(t, 2*sizes[atHome].rate, made-before, 0.05)
	})
}

func TestATakeoverIsAsQuickAsWasForecastAndHoldsUpNothingAtHome(t *testing.T) {
	for _, hosts := range []int{400, 2000} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			plan := within(10 * time.Second)
			own := startHosts(c, "192.0.2.1", 100, plan)
			after(5 * time.Second)
			plan.Elsewhere = true
			load := c.Speed([]health.Loads{{{CheckPlan: plan}: hosts}}).Takeover.Of("")

			g.set(hanging)
			theirs := startHosts(c, "192.0.2.2", hosts, plan)
			began := time.Now()
			after(plan.Detection() - policy.Margin)
			assert.Equal(t, len(own), countWithVerdict(c, plan, own))
			after(time.Until(began.Add(time.Duration((load+max(load, 1))*float64(plan.Interval)) + plan.ReplyLimit + tick)))
			assert.Equal(t, hosts, countWithVerdict(c, plan, theirs))
		})
	}
}

func TestATeamsTakeoverIsAsQuickAsWasForecastBesideAGreedyOneAndManySmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newTestChecker(t)
		plan := within(10 * time.Second)
		plan.Elsewhere = true
		loads := health.Loads{}
		start := func(team string, hosts int) []object.ProbeRequest {
			plan.Team = team
			loads[health.Load{CheckPlan: plan}] = hosts
			return startHosts(c, fmt.Sprint("192.0.2.", len(loads)), hosts, plan)
		}
		start("greedy", 2000)
		for i := range 18 {
			start(fmt.Sprint("small-", i), 1)
		}
		shop := start("shop", 400)

		after(time.Duration(c.Speed([]health.Loads{loads}).Takeover.Of("shop") * float64(plan.Interval)))
		assert.NotEmpty(t, c.take(shop[len(shop)-1]))
	})
}

func TestTheConnectsToASharedGatewayCountForEveryTeam(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newTestChecker(t)
		plan := fast
		plan.Team = health.SharedTeam
		for port := range 2000 {
			c.Start(object.ProbeRequest{Address: "192.0.2.1", Port: port, ConnectOnly: true}, plan)
		}
		speed := c.Speed(nil).Home
		assert.Greater(t, speed.Of("shop"), 2.0)
		assert.Empty(t, speed.Slowest)
	})
}

func TestAServerThatIsShortOfCPUSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		startHosts(c, "192.0.2.1", 750, within(10*time.Second))
		after(5 * time.Second)
		assert.False(t, c.Speed(nil).ShortOfCPU)

		c.cpu = 0.1
		assert.True(t, c.Speed(nil).ShortOfCPU, "before any check is late")
		assert.Greater(t, c.Speed(nil).Home.Worst(), 1.7, "the objective is missed")

		c.cpu = 1
		for range 10 {
			c.busy.Store(new(func() int { return mostRunnable }))
			after(tick)
			before, _ := g.counts()
			after(3 * time.Second)
			made, _ := g.counts()
			assert.Equal(t, before, made, "no attempt adds to a backlog")
			c.busy.Store(nil)
			after(100 * time.Millisecond)
		}
		assert.True(t, c.Speed(nil).ShortOfCPU)
	})
}

func TestATimeoutCountsUnlessStallsCanHaveCausedIt(t *testing.T) {
	for _, tc := range []struct {
		within time.Duration
		want   health.Outcome
	}{{5 * time.Second, health.TurnedAway}, {30 * time.Second, health.Failed}} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			request := startHosts(c, "192.0.2.1", 1, within(tc.within))[0]
			after(time.Second)
			g.set(hanging)
			c.take(request)
			for range 200 {
				// The process loses most of each tick, which is much of a reply limit of 1 s, and little of one of 7.5 s.
				c.stalls.mu.Lock()
				c.stalls.stalls = append(c.stalls.stalls, stall{ended: time.Now(), length: stallTick * 9 / 10})
				c.stalls.mu.Unlock()
				after(stallTick)
			}
			assert.Equal(t, []health.Outcome{tc.want}, slices.Compact(c.take(request)))
			after(5 * time.Second)
			assert.Contains(t, c.take(request), health.Failed)
		})
	}
}

func TestAnAttemptLosesNothingToAStallBeforeIt(t *testing.T) {
	now := time.Now()
	m := stallMeter{stalls: []stall{{ended: now.Add(time.Millisecond), length: 3 * time.Second}}}
	assert.Equal(t, time.Millisecond, m.lostSince(now))
}

func TestALookupWithNoSocketBlamesNoGateway(t *testing.T) {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
		return (&fakeGateway{behaviour: outOfFiles}).dial(ctx, address)
	}}
	n := network{lookUp: func(ctx context.Context, name string) ([]netip.Addr, error) {
		return resolver.LookupNetIP(ctx, "ip", name)
	}}
	ended := n.attempt(t.Context(), &object.ProbeRequest{Address: "lb.example.com.", Port: 80}, limitsFromNow(time.Minute, time.Minute))
	assert.Equal(t, health.TurnedAway, ended.Outcome, ended.failure)
}
