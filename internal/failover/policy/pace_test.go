package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The manual has these rows.
func TestWhatFollowsFromWithin(t *testing.T) {
	const ms = time.Millisecond
	for seconds, want := range map[time.Duration]Objective{
		5:  {Pace{750 * ms, 2, 1000 * ms, 1000 * ms}, 1},
		10: {Pace{1750 * ms, 2, 2000 * ms, 2000 * ms}, 3},
		30: {Pace{4000 * ms, 3, 3000 * ms, 7500 * ms}, 9},
		60: {Pace{10150 * ms, 3, 3000 * ms, 10000 * ms}, 18},
	} {
		assert.Equal(t, want, Policy{Within: seconds * time.Second}.Objective())
	}
	assert.Zero(t, Policy{}.Objective())
}

func TestThePartsOfEveryObjectiveAddUpToNoMore(t *testing.T) {
	for within := ShortestWithin; within < 10*time.Minute; within += 130 * time.Millisecond {
		for _, fall := range []time.Duration{0, within - ShortestWithin} {
			rules := Policy{Within: within, Fall: fall}
			o := rules.Objective()
			cached := time.Duration(o.MaxTTL)*time.Second + CacheRounding
			require.LessOrEqual(t, o.Detection(1)+PublishTime+fall+cached, within)
			require.LessOrEqual(t, rules.VerdictLifetime(), o.Detection(1))
			require.GreaterOrEqual(t, o.Failures, 2, "one failed request moves nothing")
			require.GreaterOrEqual(t, o.ReplyLimit, time.Second)
			require.Positive(t, o.MaxTTL)
		}
	}
}
