package verdicts

import (
	"time"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/write"
)

const (
	// shortestPause folds a burst of changes into one write. bytesPerSecond lengthens it after a large one.
	shortestPause  = 100 * time.Millisecond
	bytesPerSecond = 400 << 10
)

// Schedule says when the Lease is written next. The zero value has nothing to write.
type Schedule struct {
	hasNews bool
	// renewAt is zero before the first write.
	renewAt, pauseEnds time.Time
}

// NoteNews has the Lease written as soon as the last write allows.
func (s *Schedule) NoteNews() { s.hasNews = true }

// Due returns when to write, which may be in the past. isDue is false if there is nothing to write yet.
func (s *Schedule) Due() (at time.Time, isDue bool) {
	if s.hasNews || s.renewAt.Before(s.pauseEnds) {
		return s.pauseEnds, true
	}
	return s.renewAt, !s.renewAt.IsZero()
}

// Begin notes that a write starts, with all the news so far.
func (s *Schedule) Begin(verdicts object.StoredVerdicts, now time.Time) {
	s.hasNews = false
	s.renewAt = now.Add(time.Duration(verdicts.RenewSeconds * float64(time.Second)))
}

// End notes that a write of so many bytes has ended.
func (s *Schedule) End(outcome write.Outcome, size int, now time.Time) {
	pause := max(shortestPause, time.Duration(size)*time.Second/bytesPerSecond)
	if outcome != write.Done {
		pause, s.hasNews = outcome.RetryAfter(), true
	}
	s.pauseEnds = now.Add(pause)
}
