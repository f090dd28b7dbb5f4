package dtc

import (
	"maps"
	"slices"
	"sync"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
)

// Subjects on the board besides scopes, whose names end with a dot.
const (
	wholeGrid    = "grid"
	mailboxEntry = "approvals"
)

// board is what the mirror shows of itself. It logs each item once, when it appears.
type board struct {
	mode Mode

	mu      sync.Mutex
	entries map[string]entry
}

type entry struct {
	pending []proposal.Change
	notes   []string
	failure string
}

func newBoard(mode Mode) *board { return &board{mode: mode, entries: map[string]entry{}} }

func (b *board) update(subject string, change func(*entry)) {
	b.mu.Lock()
	old := b.entries[subject]
	next := old
	change(&next)
	b.entries[subject] = next
	b.mu.Unlock()

	if !sameChanges(old.pending, next.pending) {
		for _, c := range next.pending {
			log.Infof("Not applied (mode %s): %s: %s server %q, now %s: %s", b.mode, c.Scope, c.Action, c.Server, c.Before, c.Why)
		}
	}
	for _, note := range next.notes {
		if !slices.Contains(old.notes, note) {
			log.Info("Note: ", note)
		}
	}
	if next.failure != "" && next.failure != old.failure {
		log.Warning("Failure: ", next.failure)
	}
}

func (b *board) post(subject string, next entry) { b.update(subject, func(e *entry) { *e = next }) }

func (b *board) fail(subject, text string) { b.update(subject, func(e *entry) { e.failure = text }) }

func (b *board) setPending(subject string, changes []proposal.Change) {
	b.update(subject, func(e *entry) { e.pending = changes })
}

func (b *board) keepOnly(subjects []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := map[string]entry{}
	for _, subject := range subjects {
		kept[subject] = b.entries[subject]
	}
	b.entries = kept
}

// read returns everything on the board, by subject.
func (b *board) read() Status {
	b.mu.Lock()
	defer b.mu.Unlock()

	all := Status{Mode: string(b.mode), Pending: []proposal.Change{}, Notes: []string{}, Failures: []string{}}
	for _, subject := range slices.Sorted(maps.Keys(b.entries)) {
		e := b.entries[subject]
		all.Pending, all.Notes = append(all.Pending, e.pending...), append(all.Notes, e.notes...)
		if e.failure != "" {
			all.Failures = append(all.Failures, e.failure)
		}
	}
	return all
}
