// Package historystore is the consumer that remembers transitions, and stores them in the local cluster.
//
// Replicas need no leader. Each reads the stored history, adds what no other has
// added, and writes it back only if nobody has written in between.
package historystore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/publish/history"
	"example.com/coredns-activegroups/internal/view/report"
)

// maxCauseLength bounds one text from a cluster, in characters.
const maxCauseLength = 1000

var log = logging.New("activegroups")

// Config says where the history is kept besides memory.
type Config struct {
	// Local is nil for a server that writes nothing to its cluster.
	Local     kube.API
	Namespace string
	// StateDirectory is empty if no file is kept. LocalCluster names the file.
	StateDirectory, LocalCluster string
}

// Store is one server's history.
type Store struct {
	config Config
	// news wakes the goroutine that writes.
	news chan struct{}

	mu sync.Mutex
	contents
}

// contents is all that a reload hands on.
type contents struct {
	// stored is what the cluster had when it was last read, and progress is how much of that this server has seen.
	stored   history.Entries
	progress history.Progress
	// sending has the transitions that a write has begun to store, and unsent those since.
	sending, unsent history.Entries
	// firstDecision is when the process had decided for the first time.
	firstDecision time.Time
}

// Follow returns a history that follows results until ctx ends. It starts with
// what predecessor, which may be nil, holds when the first result is ready.
func Follow(ctx context.Context, results *result.Feed, config Config, predecessor *Store) *Store {
	s := &Store{config: config, news: make(chan struct{}, 1)}
	started := false
	// unsentProgress keeps each host's transitions in order as they are folded.
	var unsentProgress history.Progress
	results.Follow(ctx, func(update result.Update) {
		if !started {
			started = true
			s.start(predecessor)
			predecessor = nil
			go s.keepStored(ctx)
		}
		s.add(transitionsIn(update), &unsentProgress)
	})
	return s
}

func (s *Store) start(predecessor *Store) {
	var first contents
	if predecessor != nil {
		first = predecessor.snapshot()
	}
	if first.firstDecision.IsZero() {
		first = s.readFile()
		first.firstDecision = time.Now()
	}
	first.sending = slices.Concat(first.sending, first.unsent)
	first.unsent = nil

	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents = first
}

func transitionsIn(update result.Update) history.Entries {
	var transitions history.Entries
	for _, change := range update.Changed.Scopes {
		if !change.IsTransition() {
			continue
		}
		t := report.DescribeChange(update.Result, change)
		t.Time = t.Time.UTC()
		t.Why = fmt.Sprintf("%.*s", maxCauseLength, t.Why)
		for i, group := range t.Groups {
			t.Groups[i].Cause = fmt.Sprintf("%.*s", maxCauseLength, group.Cause)
		}
		transitions = append(transitions, t)
	}
	return transitions
}

func (s *Store) add(transitions history.Entries, unsentProgress *history.Progress) {
	if len(transitions) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unsent) == 0 {
		clear(unsentProgress.Reached)
	}
	// A merge reads all entries for each transition, so they are trimmed as it goes.
	for batch := range slices.Chunk(transitions, history.MaxEntries) {
		merged, _ := s.unsent.Merge(batch, unsentProgress)
		s.unsent = merged.Trimmed()
	}
	select {
	case s.news <- struct{}{}:
	default:
	}
}

// snapshot returns contents that the caller may advance.
func (s *Store) snapshot() contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.contents
	c.progress.Reached = maps.Clone(c.progress.Reached)
	return c
}

func (c contents) all() history.Entries {
	merged, _ := c.stored.Merge(slices.Concat(c.sending, c.unsent), &c.progress)
	return merged.Trimmed()
}

// NewestFirst returns the transitions, stored or not.
func (s *Store) NewestFirst() []report.Transition { return s.snapshot().all().NewestFirst() }

// Read returns the transitions, newest first, and a report.Describer's RestoreSince that goes by them.
func (s *Store) Read() (transitions []report.Transition, restoreSince func(*report.Host)) {
	c := s.snapshot()
	entries := c.all()
	return entries.NewestFirst(), func(host *report.Host) { entries.RestoreSince(host, c.firstDecision) }
}
