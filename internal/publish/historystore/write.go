package historystore

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/publish/history"
)

const (
	// gatherTime is the least wait before a write, so that one covers many hosts.
	// As much again is added at random, so that one replica is first and the others find nothing to add.
	gatherTime = time.Second
	// firstRetry doubles after each failure, up to lastRetry.
	firstRetry = 2 * time.Second
	lastRetry  = time.Minute
	// progressLifetime is well past the time for which an entry can be taken for another server's.
	progressLifetime = time.Hour
)

// keepStored reads the stored history, and then writes after each transition, until ctx ends.
func (s *Store) keepStored(ctx context.Context) {
	warnOfCluster := warnOnce("Cannot store the history in the ConfigMap " + s.config.Namespace + "/" +
		history.ConfigMapName + ", which deploy/base/rbac makes and lets this server get and patch. " +
		"It is kept in memory, and with `state` in its directory: %v")
	warnOfFile := warnOnce("Cannot write the history to the `state` directory: %v")
	pause := firstRetry
	hasNews := false
	for {
		// The file comes first, because an API that hangs must not hold it up.
		hasUnsent := s.beginSending()
		if hasNews {
			warnOfFile(s.writeFile())
		}
		err := s.exchange(ctx)
		if ctx.Err() != nil {
			return
		}
		if hasUnsent && !kube.HasCode(err, http.StatusConflict) {
			warnOfCluster(err)
		}
		if hasUnsent && err == nil && s.config.Local != nil {
			warnOfFile(s.writeFile())
		}

		var retry <-chan time.Time
		switch {
		case err == nil:
			pause = firstRetry
		case kube.HasCode(err, http.StatusConflict):
			retry = time.After(0)
		default:
			retry = time.After(pause)
			pause = min(2*pause, lastRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.news:
			hasNews = true
		case <-retry:
			hasNews = false
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(gatherTime + rand.N(gatherTime)):
		}
	}
}

// warnOnce returns a function that logs the first error of each run of errors.
func warnOnce(format string) func(error) {
	failing := false
	return func(err error) {
		if err != nil && !failing {
			log.Warningf(format, err)
		}
		failing = err != nil
	}
}

// beginSending sets aside what the next write will cover, and reports whether there is anything.
func (s *Store) beginSending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Merging into nothing folds a mass failure that came in several parts.
	folded, _ := history.Entries{}.Merge(slices.Concat(s.sending, s.unsent), new(history.Progress))
	s.sending = folded.Trimmed()
	s.unsent = nil
	return len(s.sending) > 0
}

// exchange reads the cluster's history, and adds those of the transitions that are being sent which it lacks.
func (s *Store) exchange(ctx context.Context) error {
	if s.config.Local == nil {
		return nil
	}
	configMap, err := history.GetConfigMap(ctx, s.config.Local, s.config.Namespace)
	if err != nil {
		return err
	}
	own := s.snapshot()
	stored, err := configMap.Entries()
	if errors.Is(err, history.ErrNewerFormat) {
		return err
	}
	if err != nil {
		log.Warningf("The ConfigMap %s is replaced at the next transition: %v", history.ConfigMapName, err)
	}
	if len(stored) == 0 {
		// Someone may have emptied it, and this server still has what it held.
		stored = own.stored
	}
	s.setStored(stored)

	merged, changed := stored.Merge(own.sending, &own.progress)
	if changed {
		merged, err = configMap.Replace(ctx, s.config.Local, s.config.Namespace, merged)
		if err != nil {
			return err
		}
	}
	s.finishSending(merged, own.progress)
	return nil
}

func (s *Store) setStored(stored history.Entries) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = stored
}

func (s *Store) finishSending(stored history.Entries, progress history.Progress) {
	maps.DeleteFunc(progress.Reached, func(_ string, at time.Time) bool { return time.Since(at) > progressLifetime })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = stored
	s.progress = progress
	s.sending = nil
}
