// Package history logs transitions, remembers them, and stores them in the local cluster.
// The list itself and its stored format are report.History, which the command line reads too.
//
// Replicas need no leader. Each reads the stored history, adds what no other has
// added, and writes it back only if nobody has written in between.
package history

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// maxCauseLength bounds one text from a cluster, in characters.
	maxCauseLength = 1000
	// gatherTime is the least wait before a write, so that one covers many hosts.
	// As much again is added at random, so that one replica is first and the others find nothing to add.
	gatherTime = time.Second
)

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
	// The file has a lane of its own, because an API that hangs must not hold it up.
	toCluster, toFile *write.Queue[whole]

	// start, predecessor and unsentProgress belong to Take. unsentProgress keeps each host's transitions in order as they are folded.
	start          sync.Once
	predecessor    *Store
	unsentProgress report.MergeProgress

	mu sync.Mutex
	contents
}

// contents is all that a reload hands on.
type contents struct {
	// stored is what the cluster had when it was last read, and progress is how much of that this server has seen.
	stored   report.History
	progress report.MergeProgress
	// sending has the transitions that a write has begun to store, and unsent those since.
	sending, unsent report.History
	// firstDecision is when the process had decided for the first time.
	firstDecision time.Time
	// gapEnded is the same if no name server ran in the cluster just before, and otherwise zero.
	gapEnded time.Time
}

// whole is the one object of each lane.
type whole struct{}

// New returns a history that is stored until ctx ends. It starts with what
// predecessor, which may be nil, holds when Take is called for the first time.
func New(ctx context.Context, config Config, predecessor *Store) *Store {
	s := &Store{config: config, predecessor: predecessor}
	s.toCluster = newQueue(ctx, s.send, "Cannot store the history in the ConfigMap "+config.Namespace+"/"+
		report.HistoryConfigMapName+", which deploy/base/rbac makes and lets this server get and patch. "+
		"It is kept in memory, and with `state` in its directory")
	s.toFile = newQueue(ctx, s.writeFile, "Cannot write the history to the `state` directory")
	return s
}

func newQueue(ctx context.Context, store func(context.Context) (write.Turn, error), warning string) *write.Queue[whole] {
	return write.NewQueue(ctx, write.Lane[whole]{
		Rate:    2,
		Workers: 1,
		Write:   func(ctx context.Context, _ whole) (write.Turn, error) { return store(ctx) },
		Warn:    func(_ whole, _ write.Outcome, err error) { log.Warningf("%s: %v", warning, err) },
	})
}

func (s *Store) begin(followsGap bool) {
	var first contents
	if s.predecessor != nil {
		first, s.predecessor = s.predecessor.snapshot(), nil
	}
	if first.firstDecision.IsZero() {
		first = s.readFile()
		first.firstDecision = time.Now()
		if followsGap {
			first.gapEnded = first.firstDecision
		}
	}
	first.sending = slices.Concat(first.sending, first.unsent)
	first.unsent = nil

	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents = first
	s.toCluster.Add(whole{})
}

// Take is the report.Consumer that remembers transitions.
func (s *Store) Take(latest *result.Result, changes []report.Change) {
	s.start.Do(func() { s.begin(latest.FollowsGap) })
	var transitions report.History
	for _, change := range changes {
		if change.Transition != nil {
			transitions = append(transitions, storable(*change.Transition))
		}
	}
	if len(transitions) == 0 {
		return
	}
	s.add(transitions)
	wait := gatherTime + rand.N(gatherTime)
	s.toFile.AddAfter(whole{}, wait)
	s.toCluster.AddAfter(whole{}, wait)
}

func storable(t report.Transition) report.Transition {
	// A folded entry keeps its hosts' times in milliseconds.
	t.Time = t.Time.UTC().Truncate(time.Millisecond)
	t.Why = fmt.Sprintf("%.*s", maxCauseLength, t.Why)
	t.Groups = slices.Clone(t.Groups)
	for i, group := range t.Groups {
		t.Groups[i].Cause = fmt.Sprintf("%.*s", maxCauseLength, group.Cause)
	}
	return t
}

func (s *Store) add(transitions report.History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unsent) == 0 {
		clear(s.unsentProgress.Reached)
	}
	// A merge reads all entries for each transition, so they are trimmed as it goes.
	for batch := range slices.Chunk(transitions, report.MaxHistoryEntries) {
		merged, _ := s.unsent.Merge(batch, &s.unsentProgress)
		s.unsent = merged.Trimmed()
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

func (c contents) all() report.History {
	merged, _ := c.stored.Merge(slices.Concat(c.sending, c.unsent), &c.progress)
	merged, _ = merged.WithGap(c.gapEnded)
	return merged.Trimmed()
}

// Read returns the transitions, newest first, and a report.Describer's RestoreSince that goes by them.
func (s *Store) Read() (transitions []report.Transition, restoreSince func(*report.Host)) {
	c := s.snapshot()
	entries := c.all()
	return entries.NewestFirst(), func(host *report.Host) { entries.RestoreSince(host, c.firstDecision) }
}
