package status

import (
	"context"
	"slices"
	"sync"

	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

const historyLength = 200

// History is the consumer that remembers the latest changes of active sets.
type History struct {
	mu sync.Mutex
	// transitions has the oldest first.
	transitions []report.Transition
}

// FollowHistory returns a history that follows results until ctx ends. It starts
// with what predecessor, which may be nil, holds when the first result is ready.
func FollowHistory(ctx context.Context, results *result.Feed, predecessor *History) *History {
	h := new(History)
	results.Follow(ctx, func(update result.Update) {
		if predecessor != nil {
			h.add(predecessor.oldestFirst())
			predecessor = nil
		}
		h.add(transitionsIn(update.Changed))
	})
	return h
}

func transitionsIn(changes result.Changes) []report.Transition {
	var transitions []report.Transition
	for _, change := range changes.Scopes {
		// A scope's first set is no transition.
		if change.Before == nil || !change.Moved() {
			continue
		}
		transition := report.Transition{
			Time:   change.Time,
			Scope:  dnsutil.Display(change.Name),
			Before: change.Before.Active,
			After:  []string{},
			Why:    change.Why(),
		}
		if change.After != nil {
			transition.After = change.After.Active
		}
		transitions = append(transitions, transition)
	}
	return transitions
}

func (h *History) add(transitions []report.Transition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.transitions = append(h.transitions, transitions...)
	if excess := len(h.transitions) - historyLength; excess > 0 {
		h.transitions = slices.Clone(h.transitions[excess:])
	}
}

func (h *History) oldestFirst() []report.Transition {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]report.Transition{}, h.transitions...)
}

// NewestFirst returns a copy of the transitions.
func (h *History) NewestFirst() []report.Transition {
	transitions := h.oldestFirst()
	slices.Reverse(transitions)
	return transitions
}
