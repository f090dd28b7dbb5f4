package report

import (
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/object"
)

// Folding keeps a history short. It loses nothing: each host keeps its own time, cause and timing.

const (
	// foldGap and foldSpan bound a folded entry: the time between two of its hosts, and from its first to its last.
	foldGap  = 10 * time.Second
	foldSpan = 5 * time.Minute
	// maxOtherCauses bounds the work of finding a host's cause. Hosts with further causes start a new entry.
	maxOtherCauses = 64
)

// Of returns the transition as it was for one of its hosts.
func (t Transition) Of(host string) Transition { return t.Only([]string{host}) }

// causeOf returns a host's entry in OtherCauses, or nil.
func (t Transition) causeOf(host string) *Cause {
	for i := range t.OtherCauses {
		if _, found := slices.BinarySearch(t.OtherCauses[i].Hosts, host); found {
			return &t.OtherCauses[i]
		}
	}
	return nil
}

// timesOf takes the index of a host.
func (t Transition) timesOf(i int) HostTimes {
	if len(t.HostTimes) == 0 {
		return HostTimes{spans: t.Timing.spans()}
	}
	return t.HostTimes[i]
}

// timeOf returns when one of the hosts changed.
func (t Transition) timeOf(host string) time.Time {
	i, _ := slices.BinarySearch(t.Hosts, host)
	return t.Time.Add(t.timesOf(i).After.duration())
}

// hasOnlySpan reports whether the hosts are known only to have changed between Time and Until, as stored entries may have it.
func (t Transition) hasOnlySpan() bool { return len(t.HostTimes) == 0 && t.Until.After(t.Time) }

// Only returns the transition as it was for some of its hosts, which are sorted. There has to be at least one.
func (t Transition) Only(hosts []string) Transition {
	times := make([]HostTimes, len(hosts))
	first := 0
	for i, host := range hosts {
		position, _ := slices.BinarySearch(t.Hosts, host)
		if times[i] = t.timesOf(position); times[i].After < times[first].After {
			first = i
		}
	}
	part := t.withCause(t.causeOf(hosts[first]))
	part.Time = t.Time.Add(times[first].After.duration())
	part.Hosts, part.HostTimes, part.OtherCauses, part.Timing = nil, nil, nil, nil
	if !strings.HasSuffix("."+hosts[first], "."+t.Scope) {
		part.Scope = object.BaseName(hosts[first])
	}
	if !t.hasOnlySpan() {
		part.Until = time.Time{}
	}
	for i, host := range hosts {
		part.addHost(host, t.Time.Add(times[i].After.duration()), times[i].spans, t.ownCause(host))
	}
	return part
}

// withCause returns a copy whose own cause is another, unless that is nil.
func (t Transition) withCause(cause *Cause) Transition {
	if cause == nil {
		return t
	}
	t.Why, t.Groups = cause.Why, slices.Clone(t.Groups)
	for i := range t.Groups {
		// A stored entry may have only the whole sentence.
		t.Groups[i].Cause = cause.Why
		if len(cause.Groups) == len(t.Groups) {
			t.Groups[i].Cause = cause.Groups[i]
		}
	}
	return t
}

// ownCause returns a host's cause, whether or not it is the transition's. Its Hosts are not to be used.
func (t Transition) ownCause(host string) Cause {
	if cause := t.causeOf(host); cause != nil {
		return *cause
	}
	cause := Cause{Why: t.Why, Groups: make([]string, len(t.Groups))}
	for i, group := range t.Groups {
		cause.Groups[i] = group.Cause
	}
	return cause
}

func canFold(entry, t *Transition) bool {
	sameStates := func(x, y GroupChange) bool { return x.From == y.From && x.To == y.To }
	isNear := isWithin(foldGap, entry, t) && t.End().Sub(entry.Time) <= foldSpan && !entry.hasOnlySpan() && !t.hasOnlySpan()
	isAlike := entry.By == t.By && isSameEvent(entry, t) && slices.EqualFunc(entry.Groups, t.Groups, sameStates)
	return isNear && isAlike && entry.hasRoomForCausesOf(t)
}

func (t *Transition) hasRoomForCausesOf(other *Transition) bool {
	count := len(t.OtherCauses)
	for _, cause := range append([]Cause{{Why: other.Why}}, other.OtherCauses...) {
		if cause.Why != t.Why && t.indexOfCause(cause.Why) < 0 {
			count++
		}
	}
	return count <= maxOtherCauses
}

func (t *Transition) indexOfCause(why string) int {
	return slices.IndexFunc(t.OtherCauses, func(other Cause) bool { return other.Why == why })
}

// fold adds another transition's hosts, which it does not have yet.
func (t *Transition) fold(other Transition) {
	for i, host := range other.Hosts {
		times := other.timesOf(i)
		t.addHost(host, other.Time.Add(times.After.duration()), times.spans, other.ownCause(host))
	}
}

func (t *Transition) addHost(host string, at time.Time, took spans, cause Cause) {
	times := HostTimes{After: millisecondsOf(at.Sub(t.Time)), spans: took}
	if len(t.Hosts) == 0 {
		t.Timing = took.around(at)
	}
	i, _ := slices.BinarySearch(t.Hosts, host)
	if len(t.HostTimes) > 0 {
		t.HostTimes = slices.Insert(t.HostTimes, i, times)
	}
	t.Hosts = slices.Insert(t.Hosts, i, host)
	t.setTimes(i, times)

	if cause.Why == t.Why {
		return
	}
	if t.indexOfCause(cause.Why) < 0 {
		t.OtherCauses = append(t.OtherCauses, Cause{Why: cause.Why, Groups: cause.Groups})
	}
	other := &t.OtherCauses[t.indexOfCause(cause.Why)]
	i, _ = slices.BinarySearch(other.Hosts, host)
	other.Hosts = slices.Insert(other.Hosts, i, host)
}

// setTimes takes the index of a host, and keeps Until and Timing right.
func (t *Transition) setTimes(i int, times HostTimes) {
	if len(t.HostTimes) == 0 && times != t.timesOf(i) && (len(t.Hosts) > 1 || times.After != 0) {
		t.HostTimes = slices.Repeat([]HostTimes{t.timesOf(i)}, len(t.Hosts))
	}
	if len(t.HostTimes) > 0 {
		t.HostTimes[i] = times
	}
	at := t.Time.Add(times.After.duration())
	if times.After > 0 {
		t.Until = deadline.Latest(t.Until, at)
	}
	if times.total() > t.Timing.spans().total() {
		t.Timing = times.around(at)
	}
}

// lengthen takes in how long another server found that a host's failover took.
func (t *Transition) lengthen(host string, took spans) {
	if i, _ := slices.BinarySearch(t.Hosts, host); took != (spans{}) && !t.hasOnlySpan() {
		times := t.timesOf(i)
		times.spans = times.longer(took)
		t.setTimes(i, times)
	}
}
