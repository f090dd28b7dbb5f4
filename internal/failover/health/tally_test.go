package health

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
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
func (c *counter) after(attempts string) object.Opinion {
	for _, letter := range attempts {
		c.now = c.now.Add(time.Second)
		c.Record(Attempt{Started: c.now, Outcome: outcomeOf[letter], Failure: string(letter)}, false, c.rules, c.now)
	}
	return c.Finding().Opinion
}

func TestWhatAttemptsAddUpTo(t *testing.T) {
	for attempts, want := range map[string]object.Opinion{
		"":                  object.NoOpinion,
		".":                 object.Passes,
		"x":                 object.NoOpinion,
		"xx":                object.Fails,
		".x":                object.Passes,
		".x.x.x":            object.Fails,
		".x....x....x....x": object.Passes,
		".cc":               object.CannotConnect,
		".xc":               object.CannotConnect,
		".ccxx":             object.Fails,
		"cccc":              object.NoOpinion,
		"tttt":              object.NoOpinion,
		".tt":               object.Fails,
		".4":                object.Passes,
		".44":               object.NoOpinion,
		".xx4x4":            object.Fails,
		".xx44":             object.NoOpinion,
		".xx44.":            object.Recovers,
		".xx.":              object.Recovers,
		".cc.":              object.Reconnects,
		".xx.......":        object.Recovers,
		".xx........":       object.Passes,
		".xx......x":        object.Fails,
		".xx.x.x":           object.Impaired,
		".xx.x.x...":        object.Impaired,
		".xx.x.x....":       object.Recovers,
		".xxs":              object.Impaired,
	} {
		assert.Equal(t, want, newCounter().after(attempts), "after %q", attempts)
	}
}

func TestEachRelapseDoublesTheRunUntilItIsForgotten(t *testing.T) {
	c := newCounter()
	passesToReturn := func() (n int) {
		c.after("xx")
		for c.after(".") != object.Passes {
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
	assert.Equal(t, object.Passes, c.Finding().Opinion)

	old = c.now.Add(time.Millisecond)
	c.after("xx")
	c.Record(Attempt{Started: old, Outcome: Passed}, true, c.rules, c.now)
	assert.Equal(t, object.Fails, c.Finding().Opinion)
}

func TestARunNeedsPassesAsWellAsTime(t *testing.T) {
	c := newCounter()
	c.after("xx.")
	c.now = c.now.Add(time.Hour)
	c.Advance(c.now)
	assert.Equal(t, object.Recovers, c.Finding().Opinion)
	c.after(strings.Repeat(".", fewestPasses))
	assert.Equal(t, object.Passes, c.Finding().Opinion)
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
	follow := func(verdict object.Verdict) {
		c.FollowProbe(&object.Probe{Verdict: verdict, Interval: 30 * time.Second}, true, true, c.rules, c.now)
	}
	c.after(".")
	follow(object.Failing)
	assert.Equal(t, object.Recovers, c.after(strings.Repeat(".", 60)))
	assert.False(t, c.Finding().Outdates, "our checks have not seen what the probe has")

	c.after("xx.")
	assert.True(t, c.Finding().Outdates)
	c.after(strings.Repeat(".", 40))
	assert.False(t, c.Finding().Outdates, "the probe has had time to agree")

	follow(object.Passing)
	assert.Equal(t, object.Recovers, c.after("......"))
	assert.Equal(t, object.Passes, c.after("."))
}

func TestOnlyTalliesThatHaveNeverFailedShareASnapshot(t *testing.T) {
	snapshotAfter := func(attempts string) *Tally {
		c := newCounter()
		c.after(attempts)
		return c.Snapshot()
	}
	assert.Same(t, snapshotAfter("."), snapshotAfter("....."))
	for _, attempts := range []string{"", "4", ".x", ".xx", ".xx..", ".xx.............."} {
		c := newCounter()
		c.after(attempts)
		assert.NotSame(t, snapshotAfter("."), c.Snapshot(), attempts)
		assert.Equal(t, c.Finding(), c.Snapshot().Finding(), attempts)
	}
}

// A reload carries on from the snapshots.
func TestASnapshotCountsOnAsItsTallyWould(t *testing.T) {
	for _, before := range []string{".", "..........", ".x.", ".xx.."} {
		original := newCounter()
		original.after(before)
		resumed := &counter{Tally: *original.Snapshot(), rules: original.rules, now: original.now}
		for _, attempt := range "xx.........." {
			assert.Equal(t, original.after(string(attempt)), resumed.after(string(attempt)), before)
		}
	}
}
