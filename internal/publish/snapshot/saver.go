package snapshot

import (
	"context"
	"maps"
	"os"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
)

const (
	// saveInterval keeps the file within 10 s, even when one turn is left out.
	saveInterval = 4 * time.Second
	// pausePerWork lengthens that after a long write, up to longestInterval. A mass failure changes every
	// piece of the file, just when the server has more pressing work.
	pausePerWork, longestInterval = 30, time.Minute
	// rewriteInterval is how long a file may go with only being touched.
	rewriteInterval = time.Hour
)

// saver keeps the file current, on a goroutine of its own.
type saver struct {
	keeper *Keeper
	// lastSeen is the watches at the last turn.
	lastSeen map[watchID]mark
	// saved is what the file holds, or nil before the first write.
	saved   *snapshot
	failing bool
}

// snapshot is what one version of the file is written from.
type snapshot struct {
	taken   time.Time
	marks   map[watchID]mark
	decided *summary
}

func (s *saver) run(ctx context.Context) {
	var took time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(saveInterval, pausePerWork*took), longestInterval)):
		}
		began := time.Now()
		if current := s.takeSnapshot(); current != nil {
			s.report(s.save(current))
			s.keeper.dropUnneeded(current.marks)
		}
		took = time.Since(began)
	}
}

// takeSnapshot returns nil while writing could replace the file with a poorer one.
func (s *saver) takeSnapshot() *snapshot {
	now := time.Now()
	watches, results := s.keeper.running()
	marks := map[watchID]mark{}
	undecided := false
	for _, w := range watches {
		m := w.mark()
		undecided = undecided || m.undecided
		best, known := marks[w.identity()]
		if m.complete && (!known || m.isFresherThan(best)) {
			marks[w.identity()] = m
		}
	}
	// A shutdown ends the watches one by one. By the next turn it has ended the saver too.
	mayBeStopping := lacksAnyOf(marks, s.lastSeen)
	s.lastSeen = marks
	if len(results) == 0 || undecided || mayBeStopping {
		return nil
	}
	return &snapshot{taken: now, marks: marks, decided: summarize(results)}
}

func (m mark) isFresherThan(other mark) bool {
	if other.confirmed.IsZero() {
		return false
	}
	return m.confirmed.IsZero() || m.confirmed.After(other.confirmed)
}

func lacksAnyOf(marks, others map[watchID]mark) bool {
	for id := range others {
		if _, has := marks[id]; !has {
			return true
		}
	}
	return false
}

// save writes the file or, if that would change only its date, touches it.
func (s *saver) save(current *snapshot) error {
	place := s.keeper.place
	touched := s.isSaved(current) && os.Chtimes(place.path(), current.taken, current.taken) == nil
	if !touched {
		if err := writeFile(place, current); err != nil {
			return err
		}
		current.decided.dropResults()
		s.saved = current
	}

	confirmed := current.taken
	for id, m := range current.marks {
		if id.datesFileOf(place.LocalCluster) {
			confirmed = deadline.Earliest(confirmed, m.confirmed)
		}
	}
	s.keeper.setConfirmed(confirmed)
	return nil
}

func (s *saver) isSaved(current *snapshot) bool {
	if s.saved == nil || current.taken.Sub(s.saved.taken) >= rewriteInterval {
		return false
	}
	return maps.Equal(s.saved.marks, current.marks) && s.saved.decided.equal(current.decided)
}

// report logs when saving stops working, and when it works again.
func (s *saver) report(err error) {
	switch {
	case err != nil && !s.failing:
		log.Warningf("Cannot store the state in %s, and will keep trying: %v", s.keeper.place.path(), err)
	case err == nil && s.failing:
		log.Infof("The state is stored in %s again", s.keeper.place.path())
	}
	s.failing = err != nil
}
