package history

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/internal/view/report"
)

// progressLifetime is well past the time for which an entry can be taken for another server's.
const progressLifetime = time.Hour

// send reads the stored history, and stores what is new to it.
func (s *Store) send(ctx context.Context) (write.Turn, error) {
	hasUnsent := s.beginSending()
	if s.config.Local == nil {
		return write.Turn{}, nil
	}
	err := s.exchange(ctx)
	if hasUnsent && err == nil {
		s.toFile.Add(whole{})
	}
	// With nothing to send, nothing is at stake yet.
	return write.Turn{Quiet: !hasUnsent}, err
}

// beginSending sets aside what the next write will cover, and reports whether there is anything.
func (s *Store) beginSending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Merging into nothing folds a mass failure that came in several parts.
	folded, _ := report.History{}.Merge(slices.Concat(s.sending, s.unsent), new(report.MergeProgress))
	s.sending = folded.Trimmed()
	s.unsent = nil
	return len(s.sending) > 0
}

// exchange reads the cluster's history, and adds those of the transitions that are being sent which it lacks.
func (s *Store) exchange(ctx context.Context) error {
	configMap, err := report.GetHistoryConfigMap(ctx, s.config.Local, s.config.Namespace)
	if err != nil {
		return err
	}
	own := s.snapshot()
	stored, err := configMap.Entries()
	if errors.Is(err, report.ErrNewerHistory) {
		return err
	}
	if err != nil {
		log.Warningf("The ConfigMap %s is replaced at the next transition: %v", report.HistoryConfigMapName, err)
	}
	if len(stored) == 0 {
		// Someone may have emptied it, and this server still has what it held.
		stored = own.stored
	}
	s.setStored(stored)

	merged, changed := stored.Merge(own.sending, &own.progress)
	merged, hasNewGap := merged.WithGap(own.gapEnded)
	if changed || hasNewGap {
		merged, err = configMap.Replace(ctx, s.config.Local, s.config.Namespace, merged)
		if err != nil {
			return err
		}
	}
	s.finishSending(merged, own.progress)
	return nil
}

func (s *Store) setStored(stored report.History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = stored
}

func (s *Store) finishSending(stored report.History, progress report.MergeProgress) {
	maps.DeleteFunc(progress.Reached, func(_ string, at time.Time) bool { return time.Since(at) > progressLifetime })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = stored
	s.progress = progress
	s.sending = nil
}
