package check

import (
	"context"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// allowAttempts leaves the checker a core on which it can start only so many attempts in a second.
func (c *testChecker) allowAttempts(perSecond int) {
	// One attempt starts after each pause, if any does.
	looks, looksPerAttempt := 0, int(time.Second/busyPause)/perSecond
	c.busy.Store(new(func() int {
		if looks++; looks%looksPerAttempt == 0 {
			return mostRunnable - 1
		}
		return mostRunnable
	}))
	c.cpu = float64(perSecond) * requestCPU
}

func TestOnAShortCoreOnlyTheTeamThatAsksForMostFallsBehind(t *testing.T) {
	for _, isTakeover := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, g := newTestChecker(t)
			greedy, modest := within(5*time.Second), within(10*time.Second)
			greedy.Team, modest.Team, modest.Elsewhere = "greedy", "modest", isTakeover
			c.allowAttempts(50)
			many := startHosts(c, "192.0.2.1", 113, greedy)
			after(20 * time.Second)
			few := startHosts(c, "192.0.2.2", 10, modest)
			after(5 * time.Second)

			g.set(hanging)
			after(modest.Detection() - policy.Margin + policy.PublishTime)
			assert.Equal(t, len(few), countWithVerdict(c, modest, few))
			assert.Less(t, countWithVerdict(c, greedy, many), len(many))
		})
	}
}

func TestOnAShortCoreOneTeamsConnectsHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := newTestChecker(t)
		greedy, modest := within(5*time.Second), within(10*time.Second)
		greedy.Team, modest.Team = "greedy", "modest"
		c.allowAttempts(100)
		for port := range 113 {
			c.Start(object.ProbeRequest{Address: "192.0.2.1", Port: port, ConnectOnly: true}, greedy)
		}
		few := startHosts(c, "192.0.2.2", 10, modest)
		after(10 * time.Second)
		assert.Greater(t, c.Speed(nil).Home.Of("greedy"), 2.0)

		g.set(hanging)
		after(modest.Detection() - policy.Margin + policy.PublishTime)
		assert.Equal(t, len(few), countWithVerdict(c, modest, few))
	})
}

func TestTheForecastSlowsOthersOnlyByTheFailuresThatAreActedOnTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newTestChecker(t)
		c.cpu = 0.1
		greedy, modest := within(5*time.Second), within(10*time.Second)
		greedy.Team, modest.Team = "greedy", "modest"
		startHosts(c, "192.0.2.2", 10, modest)
		assert.Zero(t, c.Speed(nil).ActingSeconds)

		startHosts(c, "192.0.2.1", 200, greedy)
		speed := c.Speed(nil)
		assert.Greater(t, speed.Home.Of("greedy"), 2.0)
		assert.InDelta(t, 1, speed.Home.Of("modest"), 0)
		assert.InDelta(t, 1, speed.ActingSeconds, 0)
		assert.InDelta(t, 2, c.Speed([]health.Loads{{{CheckPlan: modest}: 410}}).ActingSeconds, 0, "a peer's gateway can die too")
	})
}

func TestManySmallTeamsThatAreLateSaySo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newTestChecker(t)
		plan := within(10 * time.Second)
		for i := range 40 {
			plan.Team = fmt.Sprint("team-", i)
			startHosts(c, fmt.Sprint("192.0.2.", i), 5, plan)
		}
		c.allowAttempts(50)
		// The kernel knows of no shortage.
		c.cpu = 1
		after(time.Minute)
		assert.InDelta(t, 200/plan.Interval.Seconds()/50, c.Speed(nil).Home.Of("team-7"), 0.1)
	})
}

func TestATakeoverForManyTeamsLeavesHomeItsRoomInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, peer := newTestChecker(t)
		home := new(fakeGateway)
		c.network.dial = func(ctx context.Context, address string) (net.Conn, error) {
			if address == "192.0.2.100:80" {
				return home.dial(ctx, address)
			}
			return peer.dial(ctx, address)
		}
		peer.set(hanging)
		plan := within(10 * time.Second)
		own := startHosts(c, "192.0.2.100", 800, plan)
		plan.Elsewhere = true
		for i := range 10 {
			plan.Team = fmt.Sprint("team-", i)
			startHosts(c, fmt.Sprint("192.0.2.", i), 80, plan)
		}
		after(10 * time.Second)

		home.set(hanging)
		after(plan.Detection() - policy.Margin + policy.PublishTime)
		assert.Equal(t, len(own), countWithVerdict(c, plan, own))
	})
}
