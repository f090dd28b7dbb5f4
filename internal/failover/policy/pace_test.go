package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/object"
)

// The manual has these rows.
func TestWhatFollowsFromWithin(t *testing.T) {
	const ms = time.Millisecond
	for _, want := range []Objective{
		{5 * time.Second, Pace{550 * ms, 2, 1000 * ms, 1000 * ms}, 1},
		{10 * time.Second, Pace{1550 * ms, 2, 2000 * ms, 2000 * ms}, 3},
		{30 * time.Second, Pace{3850 * ms, 3, 3000 * ms, 7500 * ms}, 9},
		{60 * time.Second, Pace{10000 * ms, 3, 3000 * ms, 10000 * ms}, 18},
	} {
		assert.Equal(t, want, Policy{Within: want.Within}.Objective())
	}
}

func TestEveryHostHasAnObjective(t *testing.T) {
	byDefault := Policy{}.Objective()
	assert.Equal(t, Policy{Within: 30 * time.Second}.Objective(), byDefault)

	withFall := Policy{Fall: time.Minute}.Objective()
	assert.Equal(t, 90*time.Second, withFall.Within, "`fall` is added to an objective that is not written")
	assert.Equal(t, byDefault.Pace, withFall.Pace)

	tooLittleLeft := Policy{Within: 10 * time.Second, Fall: time.Minute}.Objective()
	assert.Equal(t, Policy{Within: object.ShortestWithin}.Objective().Pace, tooLittleLeft.Pace)
}

func TestThePartsOfEveryObjectiveAddUpToNoMore(t *testing.T) {
	for within := object.ShortestWithin; within <= object.LongestWithin; within += max(10*time.Millisecond, within/1000) {
		for _, fall := range []time.Duration{0, within - object.ShortestWithin} {
			rules := Policy{Within: within, Fall: fall}
			o := rules.Objective()
			cached := time.Duration(o.MaxTTL)*time.Second + CacheRounding
			require.LessOrEqual(t, o.Detection()+PublishTime+fall+cached, within)
			require.LessOrEqual(t, o.VerdictLifetime(), o.Detection())
			require.GreaterOrEqual(t, o.Failures, 2, "one failed request moves nothing")
			require.GreaterOrEqual(t, o.ReplyLimit, time.Second)
			require.Positive(t, o.MaxTTL)
			require.LessOrEqual(t, o.HurriedInterval(), o.Interval)
			require.Greater(t, o.PatientLimit(), o.ReplyLimit)
			require.Greater(t, rules.LongestWait(), o.Detection()+fall, "a move waits until the verdict on its place is in")
		}
	}
}

func TestEachRelapseDoublesTheRunUpToALimit(t *testing.T) {
	fast := Policy{Within: 5 * time.Second}
	for relapses, seconds := range []time.Duration{4, 8, 16, 32, 64, 128, 180, 180} {
		assert.Equal(t, seconds*time.Second, fast.Run(relapses))
	}
	assert.Equal(t, LongestRun, fast.Run(1000), "the doubling does not overflow")
	assert.Equal(t, 15400*time.Millisecond, Policy{}.Run(0))

	slow := Policy{Within: time.Hour}
	require.Greater(t, slow.Run(0), LongestRun)
	assert.Equal(t, slow.Run(0), slow.Run(3), "a relapse never shortens it")
}

func TestAWrittenRiseReplacesTheRun(t *testing.T) {
	for _, rise := range []time.Duration{0, time.Second, time.Hour} {
		for _, rules := range []Policy{{Rise: rise, HasRise: true}, Policy{}.With(&object.PolicySpec{Rise: v1alpha1.Duration(rise.String())})} {
			assert.Equal(t, rise, rules.Run(0))
			assert.Equal(t, rise, rules.Run(5))
		}
	}
	assert.Equal(t, Policy{}.Run(0), Policy{}.With(new(object.PolicySpec)).Run(0))
}

func TestUnlistedGroupsShareALastTier(t *testing.T) {
	tiers := []object.Tier{{"a", "b"}, {"c"}}
	assert.Equal(t, 0, TierOf(tiers, "b"))
	assert.Equal(t, 2, TierOf(tiers, "unlisted"))
}
