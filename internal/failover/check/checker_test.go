package check

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube/api"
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

func newTestChecker(t *testing.T) (*Checker, *fakeGateway) {
	g := new(fakeGateway)
	return newChecker(t.Context(), network{dial: g.dial}, func(bool) {}), g
}

func within(d time.Duration) health.CheckPlan {
	return health.CheckPlan{Pace: policy.Policy{Within: d}.Objective().Pace}
}

func startHosts(c *Checker, address string, n int, plan health.CheckPlan) []api.ProbeRequest {
	requests := make([]api.ProbeRequest, n)
	for i := range requests {
		requests[i] = api.ProbeRequest{Address: address, Port: 80, Hostname: fmt.Sprintf("h%d.example.com.", i), Path: "/"}
		c.Start(requests[i], plan)
	}
	return requests
}

func after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func countWith(c *Checker, verdict api.Verdict, requests []api.ProbeRequest) (n int) {
	for _, request := range requests {
		if c.Result(request).Verdict == verdict {
			n++
		}
	}
	return n
}

func TestEveryFailureIsFoundInThePlannedTimeWheneverItBegins(t *testing.T) {
	faults := map[behaviour]health.Fault{
		returning503: health.ServerError, hanging: health.ServerError, returning429: health.RateLimited,
		refusing: health.NoConnection, dropping: health.NoConnection,
	}
	probesPace := policy.Policy{Verify: policy.CrossCheck}.PaceFor(30*time.Second, 2, false)
	for _, plan := range []health.CheckPlan{within(5 * time.Second), within(30 * time.Second), {Pace: probesPace}, {Pace: policy.FastPace}} {
		for b, fault := range faults {
			for phase := time.Millisecond; phase < plan.Interval; phase += plan.Interval / 4 {
				synctest.Test(t, func(t *testing.T) {
					c, g := newTestChecker(t)
					request := startHosts(c, "192.0.2.1", 1, plan)[0]
					after(phase)
					require.Equal(t, health.Check{Verdict: api.Passing, HasPassed: true, HasConnected: true, Connects: true}, c.Result(request))

					g.set(b)
					after(plan.Detection(1))
					require.Equal(t, api.Failing, c.Result(request).Verdict, "%+v, behaviour %d", plan, b)
					assert.Equal(t, fault, c.Result(request).Fault)
					g.set(healthy)
					after(plan.ReplyLimit + plan.Interval)
					assert.Equal(t, api.Passing, c.Result(request).Verdict)
				})
			}
		}
	}
}

func TestAFaultShorterThanTheIntervalIsNoVerdict(t *testing.T) {
	plan := within(5 * time.Second)
	for _, b := range []behaviour{returning503, hanging, refusing, dropping} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			// The later hosts are out of step with the gateway's connects.
			requests := startHosts(c, "192.0.2.1", 1, plan)
			after(plan.Interval / 3)
			requests = append(requests, startHosts(c, "192.0.2.1", 5, plan)...)
			c.Listen(t.Context(), func(request api.ProbeRequest) {
				assert.NotEqual(t, api.Failing, c.targets[request].result.Verdict, "behaviour %d", b)
			})
			for range 20 {
				after(3*time.Second + 70*time.Millisecond)
				g.set(b)
				after(plan.Interval * 8 / 10)
				g.set(healthy)
			}
			assert.Equal(t, len(requests), countWith(c, api.Passing, requests))
		})
	}
}

func TestASlowReplyPassesUpToTheLimit(t *testing.T) {
	for delay, want := range map[time.Duration]api.Verdict{2500 * time.Millisecond: api.Passing, 9 * time.Second: api.Passing, 11 * time.Second: api.Failing} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			g.delay = delay
			request := startHosts(c, "192.0.2.1", 1, health.CheckPlan{Pace: policy.FastPace})[0]
			after(time.Minute)
			assert.Equal(t, want, c.Result(request).Verdict, delay)
		})
	}
}

func TestAVerdictIsOnlyAsStrongAsItsWeakestAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		request := startHosts(c, "192.0.2.1", 1, health.CheckPlan{Pace: policy.FastPace})[0]
		after(time.Millisecond)
		next := func(b behaviour) health.Check {
			g.set(b)
			after(time.Second)
			return c.Result(request)
		}
		assert.False(t, next(returning429).Counting, "being rate-limited is no sign of a failure")
		assert.True(t, next(returning503).Counting)
		assert.Equal(t, health.RateLimited, next(returning503).Fault)
		assert.Equal(t, health.ServerError, next(returning503).Fault)
		assert.False(t, c.Result(request).Lasting)
		after(5 * time.Second)
		assert.True(t, c.Result(request).Lasting)

		assert.Equal(t, health.ServerError, next(returning429).Fault, "one weaker attempt does not undo the verdict")
		next(returning429)
		assert.Equal(t, health.RateLimited, next(returning429).Fault)
	})
}

func TestAConnectOnlyCheckMakesNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		g.set(hanging)
		plan := within(5 * time.Second)
		request := api.ProbeRequest{Address: "192.0.2.1", Port: 80, ConnectOnly: true}
		c.Start(request, plan)
		after(time.Minute)
		assert.Equal(t, api.Passing, c.Result(request).Verdict)
		requests, _ := g.counts()
		assert.Zero(t, requests)
		g.set(dropping)
		after(plan.Detection(1))
		assert.Equal(t, api.Failing, c.Result(request).Verdict)

		c.Stop(request, plan)
		assert.Zero(t, c.Result(request))
		assert.Zero(t, len(c.targets)+len(c.gateways)+len(c.schedule.connects))
	})
}

func TestAQuickerPlanKeepsTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		slow := health.CheckPlan{Pace: policy.Policy{Verify: policy.CrossCheck}.PaceFor(time.Hour, 2, false), Spare: true}
		request := startHosts(c, "192.0.2.1", 1, slow)[0]
		after(time.Minute)
		g.set(refusing)
		c.Start(request, health.CheckPlan{Pace: policy.FastPace})
		c.Stop(request, slow)
		after(2 * time.Second)
		assert.Equal(t, api.Failing, c.Result(request).Verdict)
		assert.True(t, c.Result(request).HasPassed)
	})
}

func TestADeadGatewayIsFoundForAllItsHostsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		g.set(dropping)
		requests := startHosts(c, "192.0.2.1", 2000, health.CheckPlan{Pace: policy.FastPace})
		after(4 * time.Second)
		assert.Equal(t, len(requests), countWith(c, api.Failing, requests))
	})
}

func TestFiveHundredHostsThatHangAtOnceAreFoundInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		plan, spare := within(10*time.Second), within(10*time.Second)
		spare.Spare = true
		// A peer's hosts hang too, and must not take the time or the room.
		startHosts(c, "192.0.2.2", 500, spare)
		requests := startHosts(c, "192.0.2.1", 500, plan)
		after(3 * time.Second)
		assert.InDelta(t, 1, c.Spacing(), 0)

		g.set(hanging)
		// The rate limit may start an attempt a little late, which PublishTime has room for.
		after(plan.Detection(1) + policy.PublishTime/5)
		assert.Equal(t, len(requests), countWith(c, api.Failing, requests))
	})
}

func TestPastTheBudgetChecksAreSpacedOutAndSaySo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		plan := health.CheckPlan{Pace: policy.FastPace}
		g.set(hanging)
		requests := startHosts(c, "192.0.2.1", 600, plan)
		const seconds = 9
		after(seconds * time.Second)
		made, mostOpen := g.counts()
		assert.LessOrEqual(t, made, MaxRate*seconds)
		assert.LessOrEqual(t, mostOpen, maxGatewayInFlight)

		require.Greater(t, c.Spacing(), 1.0)
		after(plan.Detection(c.Spacing()) - seconds*time.Second)
		assert.Equal(t, len(requests), countWith(c, api.Failing, requests), "the stated worst case holds")
	})
}

func TestATimeoutDuringAStallCountsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		request := startHosts(c, "192.0.2.1", 1, within(5*time.Second))[0]
		after(time.Second)
		g.set(hanging)
		for range 100 {
			// The process loses half of each tick.
			c.stalls.mu.Lock()
			c.stalls.stalled += stallTick / 2
			c.stalls.mu.Unlock()
			after(stallTick)
		}
		assert.Equal(t, api.Unknown, c.Result(request).Verdict, "it neither fails nor vouches for the application")
		after(5 * time.Second)
		assert.Equal(t, api.Failing, c.Result(request).Verdict)
	})
}
