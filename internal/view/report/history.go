package report

import (
	"iter"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
)

// MergeTolerance is how far apart two servers' times for one transition may be, by their clocks and their delays.
const MergeTolerance = 30 * time.Second

// History is past transitions, oldest first: those of several servers become one, which is kept small.
// Nothing changes one in place, so it may be shared.
type History []Transition

// MergeProgress says how far one server's transitions have been merged into a history. It is what tells a host's
// second failure from another server's report of its first, when both are within MergeTolerance.
type MergeProgress struct {
	// Start is when the server began to watch. It cannot be reporting an entry from before that.
	Start time.Time
	// Reached has, by host, the time of the entry that holds its last transition.
	Reached map[string]time.Time
}

func (p *MergeProgress) of(host string) time.Time {
	if reached, found := p.Reached[host]; found {
		return reached
	}
	return p.Start
}

// Merge returns the history with one server's transitions, which come oldest first, and whether any was new to it.
// It advances progress.
func (h History) Merge(transitions History, progress *MergeProgress) (merged History, changed bool) {
	if len(transitions) == 0 {
		return h, false
	}
	if progress.Reached == nil {
		progress.Reached = map[string]time.Time{}
	}
	merged = h.clone()
	for _, t := range transitions {
		unknown := merged.takeKnownHosts(t, progress)
		if len(unknown) == 0 {
			continue
		}
		changed = true
		merged = merged.add(t.Only(unknown), progress)
	}
	return merged, changed
}

// clone copies all that a merge changes.
func (h History) clone() History {
	cloned := slices.Clone(h)
	for i := range cloned {
		entry := &cloned[i]
		entry.Hosts = slices.Clone(entry.Hosts)
		entry.HostTimes = slices.Clone(entry.HostTimes)
		entry.OtherCauses = slices.Clone(entry.OtherCauses)
		for j := range entry.OtherCauses {
			entry.OtherCauses[j].Hosts = slices.Clone(entry.OtherCauses[j].Hosts)
		}
	}
	return cloned
}

// takeKnownHosts adds a transition's timing to the entries that have it already. It returns the hosts for which none does.
func (h History) takeKnownHosts(t Transition, progress *MergeProgress) []string {
	var candidates []*Transition
	for i := range h {
		if isWithin(MergeTolerance, &h[i], &t) && isSameEvent(&h[i], &t) {
			candidates = append(candidates, &h[i])
		}
	}
	var unknown []string
	for position, host := range t.Hosts {
		i := slices.IndexFunc(candidates, func(entry *Transition) bool {
			return entry.Time.After(progress.of(host)) && entry.HasHost(host)
		})
		if i < 0 {
			unknown = append(unknown, host)
		} else {
			progress.Reached[host] = candidates[i].Time
			candidates[i].lengthen(host, t.timesOf(position).spans)
		}
	}
	return unknown
}

func isWithin(gap time.Duration, a, b *Transition) bool {
	return a.Time.Sub(b.End()) <= gap && b.Time.Sub(a.End()) <= gap
}

// isSameEvent leaves out causes and exact states, in which servers differ: one has a probe's word, and one a check's.
func isSameEvent(a, b *Transition) bool {
	sameName := func(x, y GroupChange) bool { return x.Name == y.Name }
	sameSets := slices.Equal(a.Before, b.Before) && slices.Equal(a.After, b.After)
	return a.Kind == b.Kind && sameSets && slices.EqualFunc(a.Groups, b.Groups, sameName)
}

// add stores a transition. Each host's entries stay in the order in which its server saw them.
func (h History) add(t Transition, progress *MergeProgress) History {
	var previous time.Time
	for _, host := range t.Hosts {
		previous = deadline.Latest(previous, progress.Reached[host])
	}
	reach := func(entry Transition) {
		for _, host := range t.Hosts {
			progress.Reached[host] = entry.Time
		}
	}
	for i := len(h) - 1; i >= 0 && h[i].Time.After(previous); i-- {
		if canFold(&h[i], &t) && !slices.ContainsFunc(t.Hosts, h[i].HasHost) {
			h[i].fold(t)
			reach(h[i])
			return h
		}
	}

	if !t.Time.After(previous) {
		// The host's last entry has the time of a clock that is ahead of this server's.
		t = t.later(previous.Sub(t.Time) + time.Millisecond)
	}
	reach(t)
	position := len(h)
	for position > 0 && h[position-1].Time.After(t.Time) {
		position--
	}
	return slices.Insert(h, position, t)
}

// later returns a copy with all its times moved on.
func (t Transition) later(by time.Duration) Transition {
	t.Time = t.Time.Add(by)
	if !t.Until.IsZero() {
		t.Until = t.Until.Add(by)
	}
	if t.Timing != nil {
		t.Timing = t.Timing.spans().around(t.Timing.Decision.Add(by))
	}
	return t
}

// NewestFirst returns a copy in the opposite order. It is never nil.
func (h History) NewestFirst() []Transition {
	reversed := append([]Transition{}, h...)
	slices.Reverse(reversed)
	return reversed
}

// RestoreSince gives a host's groups the times that only the history has. A group that has been in its
// state since a server's first decision has been in it since its last entry, if that led to the state.
func (h History) RestoreSince(host *Host, firstDecision time.Time) {
	for i := range host.Groups {
		group := &host.Groups[i]
		state, isLast := group.State, true
		for at, change := range h.changesOf(host.Name, group.Name) {
			if change.To != state {
				break
			}
			if isLast && !group.Since.After(firstDecision) && at.Before(group.Since) {
				group.Since = at
				if !group.FailedAt.After(firstDecision) {
					group.FailedAt = time.Time{}
				}
			}
			if !isLast {
				group.TroubleSince = at
			}
			if !isTrouble(change.To) || !isTrouble(change.From) {
				break
			}
			state, isLast = change.From, false
		}
	}
}

func isTrouble(state decide.State) bool { return isFailure(state) || state == decide.Latched }

// changesOf yields a group's changes for a host, with their times, newest first and back to the last gap.
func (h History) changesOf(host, group string) iter.Seq2[time.Time, GroupChange] {
	return func(yield func(time.Time, GroupChange) bool) {
		for i := range slices.Backward(h) {
			entry := &h[i]
			if entry.Kind == KindGap {
				return
			}
			j := slices.IndexFunc(entry.Groups, func(change GroupChange) bool { return change.Name == group })
			if j >= 0 && entry.HasHost(host) && !yield(entry.timeOf(host), entry.Groups[j]) {
				return
			}
		}
	}
}
