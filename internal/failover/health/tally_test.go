package health

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube/api"
)

// counter feeds a tally one attempt each second, with `within 10s`: two failures make a verdict, and a run takes 6.2 s.
type counter struct {
	Tally
	rules policy.Policy
	now   time.Time
}

func newCounter() *counter {
	return &counter{rules: policy.Policy{Within: 10 * time.Second}, now: time.Unix(1e9, 0)}
}

var outcomeOf = map[rune]Outcome{'.': Passed, 'x': Failed, 'c': NoConnection, 't': Broken, '4': TurnedAway, 's': PassedLate}

// after returns the opinion after some attempts, which are written as in outcomeOf.
func (c *counter) after(attempts string) api.Opinion {
	for _, letter := range attempts {
		c.now = c.now.Add(time.Second)
		c.Record(Attempt{Started: c.now, Outcome: outcomeOf[letter], Failure: string(letter)}, false, c.rules, c.now)
	}
	return c.Finding().Opinion
}

func TestWhatAttemptsAddUpTo(t *testing.T) {
	for attempts, want := range map[string]api.Opinion{
		"":                  api.NoOpinion,
		".":                 api.Passes,
		"x":                 api.NoOpinion,
		"xx":                api.Fails,
		".x":                api.Passes,
		".x.x.x":            api.Fails,
		".x....x....x....x": api.Passes,
		".cc":               api.CannotConnect,
		".xc":               api.CannotConnect,
		".ccxx":             api.Fails,
		"cccc":              api.NoOpinion,
		"tttt":              api.NoOpinion,
		".tt":               api.Fails,
		".4":                api.Passes,
		".44":               api.NoOpinion,
		".xx4x4":            api.Fails,
		".xx44":             api.NoOpinion,
		".xx44.":            api.Recovers,
		".xx.":              api.Recovers,
		".cc.":              api.Reconnects,
		".xx.......":        api.Recovers,
		".xx........":       api.Passes,
		".xx......x":        api.Fails,
		".xx.x.x":           api.Impaired,
		".xx.x.x...":        api.Impaired,
		".xx.x.x....":       api.Recovers,
		".xxs":              api.Impaired,
	} {
		assert.Equal(t, want, newCounter().after(attempts), "after %q", attempts)
	}
}

func TestEachRelapseDoublesTheRunUntilItIsForgotten(t *testing.T) {
	c := newCounter()
	passesToReturn := func() (n int) {
		c.after("xx")
		for c.after(".") != api.Passes {
			n++
		}
		return n
	}
	var runs []int
	for range 7 {
		runs = append(runs, passesToReturn())
	}
	assert.Equal(t, []int{7, 13, 25, 50, 100, 180, 180}, runs)
	c.after(strings.Repeat(".", int(policy.RelapseTime.Seconds())))
	assert.Equal(t, 7, passesToReturn())

	c.rules.HasRise = true
	assert.Zero(t, passesToReturn(), "`rise 0s` replaces the run")
}

func TestAnAttemptThatEndsLateUndoesNoNewerOne(t *testing.T) {
	c := newCounter()
	c.after(".x")
	old := c.now.Add(time.Millisecond)
	c.after(".")
	for range 3 {
		c.Record(Attempt{Started: old, Outcome: Failed}, true, c.rules, c.now)
	}
	assert.Equal(t, api.Passes, c.Finding().Opinion)

	old = c.now.Add(time.Millisecond)
	c.after("xx")
	c.Record(Attempt{Started: old, Outcome: Passed}, true, c.rules, c.now)
	assert.Equal(t, api.Fails, c.Finding().Opinion)
}

func TestARunNeedsPassesAsWellAsTime(t *testing.T) {
	c := newCounter()
	c.after("xx.")
	c.now = c.now.Add(time.Hour)
	c.Advance(c.now)
	assert.Equal(t, api.Recovers, c.Finding().Opinion)
	c.after(strings.Repeat(".", fewestPasses))
	assert.Equal(t, api.Passes, c.Finding().Opinion)
}

func TestACheckThatHasNeverPassedEndsAHangByBeingTurnedAwayAgain(t *testing.T) {
	c := newCounter()
	c.after("ttxxtt")
	assert.True(t, c.Finding().Waits)

	c = newCounter()
	c.after(".xx44")
	assert.False(t, c.Finding().Waits, "one that used to pass needs a pass")
}

func TestTheRunWaitsForTheProbe(t *testing.T) {
	c := newCounter()
	follow := func(verdict api.Verdict) {
		c.FollowProbe(&api.Probe{Verdict: verdict, Interval: 30 * time.Second}, true, true, c.rules, c.now)
	}
	c.after(".")
	follow(api.Failing)
	assert.Equal(t, api.Recovers, c.after(strings.Repeat(".", 60)))
	assert.False(t, c.Finding().Outdates, "our checks have not seen what the probe has")

	c.after("xx.")
	assert.True(t, c.Finding().Outdates)
	c.after(strings.Repeat(".", 40))
	assert.False(t, c.Finding().Outdates, "the probe has had time to agree")

	follow(api.Passing)
	assert.Equal(t, api.Recovers, c.after("......"))
	assert.Equal(t, api.Passes, c.after("."))
}
