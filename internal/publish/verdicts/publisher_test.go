package verdicts

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/write"
)

func TestRenewalsAreInTimeAndCheapWithEveryObjective(t *testing.T) {
	// watchChecks is the requests a second that check a server's seven watches on its own cluster.
	const watchChecks = 7.0 / 28
	for within := object.ShortestWithin; within < 2*time.Minute; within += 100 * time.Millisecond {
		pace := policy.Policy{Within: within}.Objective().Pace
		lifetime, interval := pace.VerdictLifetime(), renewalInterval(pace)
		require.Greater(t, lifetime-interval, time.Second, within)

		heartbeatsBetween := interval / kube.HeartbeatInterval
		require.Less(t, float64(1+heartbeatsBetween)/interval.Seconds()+watchChecks, 1.0, within)
	}
}

func TestWhenTheLeaseIsWrittenNext(t *testing.T) {
	const took, renewal = 20 * time.Millisecond, 2 * time.Second
	for name, tc := range map[string]struct {
		outcome write.Outcome
		size    int
		news    bool
		want    time.Duration
	}{
		"a renewal counts from the start of the last write": {want: renewal},
		"news during a write waits for a short pause":       {news: true, want: took + shortestPause},
		"and for longer after a large write":                {news: true, size: bytesPerSecond / 2, want: took + time.Second/2},
		"a renewal waits for the pause too":                 {size: 3 * bytesPerSecond, want: took + 3*time.Second},
		"a failed write is tried again soon":                {outcome: write.Failed, want: took + write.Failed.RetryAfter()},
		"a refused one seldom, whatever the news":           {outcome: write.Refused, news: true, want: took + write.Refused.RetryAfter()},
	} {
		var s Schedule
		s.NoteNews()
		s.Begin(object.StoredVerdicts{RenewSeconds: renewal.Seconds()}, epoch)
		if tc.news {
			s.NoteNews()
		}
		s.End(tc.outcome, tc.size, epoch.Add(took))
		at, isDue := s.Due()
		assert.True(t, isDue, name)
		assert.Equal(t, tc.want, at.Sub(epoch), name)
	}
}

func TestNothingIsWrittenBeforeTheFirstNews(t *testing.T) {
	var s Schedule
	_, isDue := s.Due()
	assert.False(t, isDue)
	s.NoteNews()
	at, isDue := s.Due()
	assert.True(t, isDue)
	assert.False(t, at.After(epoch))
}
