package report

import (
	"slices"
	"time"
)

const (
	// MergeTolerance is how far apart two servers' times for one transition may be, by their clocks and their delays.
	MergeTolerance = 30 * time.Second
	// foldGap and foldSpan bound a folded entry: the time between two of its hosts, and from its first to its last.
	foldGap  = 10 * time.Second
	foldSpan = 5 * time.Minute
	// maxOtherCauses bounds the wordings that a folded entry keeps.
	maxOtherCauses = 16
	unkeptCause    = "another cause: the name server's log has it"
)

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
		unknown := merged.hostsWithout(t, progress)
		if len(unknown) == 0 {
			continue
		}
		changed = true
		merged = merged.add(t, unknown, progress)
	}
	return merged, changed
}

// clone copies all that a merge changes.
func (h History) clone() History {
	cloned := slices.Clone(h)
	for i := range cloned {
		entry := &cloned[i]
		entry.Hosts = slices.Clone(entry.Hosts)
		entry.OtherCauses = slices.Clone(entry.OtherCauses)
		for j := range entry.OtherCauses {
			entry.OtherCauses[j].Hosts = slices.Clone(entry.OtherCauses[j].Hosts)
		}
	}
	return cloned
}

// hostsWithout returns those of a transition's hosts for which no server has reported it yet.
func (h History) hostsWithout(t Transition, progress *MergeProgress) []string {
	var candidates []*Transition
	for i := range h {
		if isWithin(MergeTolerance, &h[i], &t) && isSameEvent(&h[i], &t) {
			candidates = append(candidates, &h[i])
		}
	}
	var unknown []string
	for _, host := range t.Hosts {
		i := slices.IndexFunc(candidates, func(entry *Transition) bool {
			return entry.Time.After(progress.of(host)) && entry.HasHost(host)
		})
		if i < 0 {
			unknown = append(unknown, host)
		} else {
			progress.Reached[host] = candidates[i].Time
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

func canFold(entry, t *Transition) bool {
	sameStates := func(x, y GroupChange) bool { return x.From == y.From && x.To == y.To }
	isNear := isWithin(foldGap, entry, t) && t.End().Sub(entry.Time) <= foldSpan
	return isNear && entry.By == t.By && isSameEvent(entry, t) && slices.EqualFunc(entry.Groups, t.Groups, sameStates)
}

// add stores a transition for some of its hosts. Each host's entries stay in the order in which its server saw them.
func (h History) add(t Transition, hosts []string, progress *MergeProgress) History {
	var previous time.Time
	for _, host := range hosts {
		if progress.Reached[host].After(previous) {
			previous = progress.Reached[host]
		}
	}
	for i := len(h) - 1; i >= 0 && h[i].Time.After(previous); i-- {
		if canFold(&h[i], &t) && !slices.ContainsFunc(hosts, h[i].HasHost) {
			fold(&h[i], t, hosts, progress)
			return h
		}
	}

	entry := t
	entry.Hosts = nil
	entry.OtherCauses = nil
	if !entry.Time.After(previous) {
		// The host's last entry has the time of a clock that is ahead of this server's.
		entry.Time = previous.Add(time.Millisecond)
	}
	fold(&entry, t, hosts, progress)
	position := len(h)
	for position > 0 && h[position-1].Time.After(entry.Time) {
		position--
	}
	return slices.Insert(h, position, entry)
}

func fold(entry *Transition, t Transition, hosts []string, progress *MergeProgress) {
	if t.End().After(entry.End()) {
		entry.Until = t.End()
	}
	for _, host := range hosts {
		entry.Hosts = insertSorted(entry.Hosts, host)
		progress.Reached[host] = entry.Time
		if why := t.WhyFor(host); why != entry.Why {
			addOtherCause(entry, host, why)
		}
	}
}

func addOtherCause(entry *Transition, host, why string) {
	find := func(why string) int {
		return slices.IndexFunc(entry.OtherCauses, func(other Cause) bool { return other.Why == why })
	}
	if find(why) < 0 && len(entry.OtherCauses) >= maxOtherCauses {
		why = unkeptCause
	}
	if find(why) < 0 {
		entry.OtherCauses = append(entry.OtherCauses, Cause{Why: why})
	}
	cause := &entry.OtherCauses[find(why)]
	cause.Hosts = insertSorted(cause.Hosts, host)
}

func insertSorted(names []string, name string) []string {
	i, _ := slices.BinarySearch(names, name)
	return slices.Insert(names, i, name)
}

// NewestFirst returns a copy in the opposite order. It is never nil.
func (h History) NewestFirst() []Transition {
	reversed := append([]Transition{}, h...)
	slices.Reverse(reversed)
	return reversed
}

// RestoreSince corrects a host's groups that have been in their state since a server's first decision.
// If a group's last entry led to that state, it has been in it since that entry.
func (h History) RestoreSince(host *Host, firstDecision time.Time) {
	var restored []string
	for i := len(h) - 1; i >= 0 && len(restored) < len(host.Groups); i-- {
		entry := &h[i]
		if !entry.HasHost(host.Name) {
			continue
		}
		for _, change := range entry.Groups {
			group := host.Group(change.Name)
			if group == nil || slices.Contains(restored, change.Name) {
				continue
			}
			restored = append(restored, change.Name)
			isFromStart := !group.Since.After(firstDecision)
			if isFromStart && group.State == change.To && entry.Time.Before(group.Since) {
				group.Since = entry.Time
			}
		}
	}
}
