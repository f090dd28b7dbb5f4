package write

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/view/metrics"
)

var (
	errFailed   = errors.New("connection refused")
	errRefused  = &kube.StatusError{Code: http.StatusForbidden}
	errConflict = &kube.StatusError{Code: http.StatusConflict}
)

// pass lets time go by, and waits for all that it sets off.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// turns records when a queue writes. Every write returns err, but for those of negative objects, which work.
type turns struct {
	*Queue[int]
	mu    sync.Mutex
	times []time.Time
}

func startTurns(t *testing.T, urgent bool, err error) *turns {
	r := new(turns)
	r.Queue = NewQueue(t.Context(), Lane[int]{
		Rate:    100,
		Workers: 2,
		Urgent:  urgent,
		Warn:    func(int, Outcome, error) {},
		Write: func(_ context.Context, key int) (Turn, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.times = append(r.times, time.Now())
			if key < 0 {
				return Turn{Written: true}, nil
			}
			return Turn{}, err
		},
	})
	return r
}

// during returns the times of the writes in the next d.
func (r *turns) during(d time.Duration) []time.Time {
	pass(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	times := r.times
	r.times = nil
	return times
}

func TestOnlyWritesThatCanWaitBackOff(t *testing.T) {
	for name, test := range map[string]struct {
		urgent      bool
		err         error
		first, last time.Duration
	}{
		"a conflict":        {false, errConflict, retryAfterConflict, retryAfterConflict},
		"a failure":         {false, errFailed, retryAfterFailure, longestRetry},
		"a refusal":         {false, errRefused, retryAfterRefusal, longestRetry},
		"an urgent failure": {true, errFailed, retryAfterFailure, retryAfterFailure},
		"an urgent refusal": {true, errRefused, retryAfterRefusal, retryAfterRefusal},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := startTurns(t, test.urgent, test.err)
			r.Add(1)
			times := r.during(20 * time.Minute)
			require.Greater(t, len(times), 2, name)
			assert.Equal(t, test.first, times[1].Sub(times[0]), name)
			slices.Reverse(times)
			assert.Equal(t, test.last, times[0].Sub(times[1]), name)
		})
	}
}

func TestManyFailingObjectsMakeFewRequestsAndHoldUpNoNewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startTurns(t, true, errFailed)
		for key := range 1000 {
			r.Add(key)
		}
		r.during(time.Minute)
		assert.InDelta(t, 4*60, len(r.during(time.Minute)), 2, "each worker pauses after a retry that fails")

		for key := range 50 {
			r.Add(-1 - key)
		}
		assert.GreaterOrEqual(t, len(r.during(retryAfterFailure)), 50)
	})
}

func TestARunOfErrorsIsWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tally Tally
		assert.False(t, tally.Note(Conflict, false))
		assert.True(t, tally.Note(Failed, false))
		assert.True(t, tally.Note(Refused, false), "it has another remedy")
		pass(time.Hour)
		assert.False(t, tally.Note(Failed, false), "nothing has worked since")
		pass(time.Second)
		assert.False(t, tally.Note(Done, true))
		assert.False(t, tally.Note(Failed, false), "one object fails among others that work")
		pass(time.Second)
		tally.Note(Done, true)
		pass(runGap)
		assert.True(t, tally.Note(Failed, false))
	})
}

type count struct {
	prometheus.Counter
	n int
}

func (c *count) Inc() { c.n++ }

func TestConflictsAndNeedlessWritesAreNotCounted(t *testing.T) {
	var written, forbidden, failed count
	tally := Tally{Counters: &metrics.Writes{Written: &written, Forbidden: &forbidden, Failed: &failed}}
	tally.Note(Done, true)
	for _, outcome := range []Outcome{Done, Conflict, Refused, Refused, Failed, Failed, Failed} {
		tally.Note(outcome, false)
	}
	assert.Equal(t, []int{1, 2, 3}, []int{written.n, forbidden.n, failed.n})
}
