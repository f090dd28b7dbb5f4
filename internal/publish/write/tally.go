package write

import (
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/view/metrics"
)

// runGap is how long a run of errors must pause to have ended. So an object that
// always fails, among others that do not, is warned of only once.
const runGap = 2 * longestRetry

// Tally counts the writes of one kind, and tells which errors are worth a warning.
type Tally struct {
	// Counters may be nil.
	Counters *metrics.Writes

	mu sync.Mutex
	// last has when each outcome was last seen.
	last [Failed + 1]time.Time
}

// Note counts a write, and reports whether it starts a run of refusals or of failures.
func (t *Tally) Note(outcome Outcome, written bool) (startsRun bool) {
	t.count(outcome, written)

	t.mu.Lock()
	defer t.mu.Unlock()
	previous := t.last[outcome]
	t.last[outcome] = time.Now()
	if outcome == Done || outcome == Conflict {
		return false
	}
	return previous.IsZero() || (t.last[Done].After(previous) && time.Since(previous) > runGap)
}

func (t *Tally) count(outcome Outcome, written bool) {
	switch {
	case t.Counters == nil:
	case outcome == Refused:
		t.Counters.Forbidden.Inc()
	case outcome == Failed:
		t.Counters.Failed.Inc()
	case written:
		t.Counters.Written.Inc()
	}
}
