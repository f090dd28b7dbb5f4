package history

import (
	"slices"

	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// MaxEntries is the length of a full history.
	MaxEntries = 500
	// maxTextBytes bounds the names and causes in a history.
	maxTextBytes = 4 << 20
	// fairShare is how many entries of one kind some hosts may have before they count as flapping.
	fairShare = 10
)

// Trimmed returns the history within its bounds. What takes more than its share goes first, so that neither a
// flapping host nor a mass failure pushes out all that came before it.
func (e Entries) Trimmed() Entries {
	for len(e) > MaxEntries {
		e = e.withoutARepeat()
	}
	for e.textBytes() > maxTextBytes {
		e = e.withoutALargeEntry()
	}
	return e
}

// series is the entries of one kind for the same hosts. The scope and the number stand for the hosts' names.
type series struct {
	kind  report.TransitionKind
	scope string
	hosts int
}

func seriesOf(entry report.Transition) series {
	return series{kind: entry.Kind, scope: entry.Scope, hosts: len(entry.Hosts)}
}

// withoutARepeat drops the second entry of the longest series, because the first says when the flapping began.
// If nothing flaps, it drops the oldest entry.
func (e Entries) withoutARepeat() Entries {
	positions := map[series][]int{}
	var longest []int
	for i, entry := range e {
		key := seriesOf(entry)
		positions[key] = append(positions[key], i)
		if len(positions[key]) > len(longest) {
			longest = positions[key]
		}
	}
	if len(longest) <= fairShare {
		return e[1:]
	}
	dropped, next := longest[1], longest[2]
	shorter := slices.Clone(e)
	shorter[next].Omitted += 1 + e[dropped].Omitted
	return slices.Delete(shorter, dropped, dropped+1)
}

// withoutALargeEntry drops the oldest entry that is not smaller than the average.
func (e Entries) withoutALargeEntry() Entries {
	average := e.textBytes() / len(e)
	i := slices.IndexFunc(e, func(entry report.Transition) bool { return textBytes(entry) >= average })
	return slices.Concat(e[:i], e[i+1:])
}

func (e Entries) textBytes() int {
	total := 0
	for _, entry := range e {
		total += textBytes(entry)
	}
	return total
}

func textBytes(entry report.Transition) int {
	total := len(entry.Why) + len(entry.By) + namesBytes(entry.Hosts) + namesBytes(entry.Before) + namesBytes(entry.After)
	for _, group := range entry.Groups {
		total += len(group.Name) + len(group.Cause)
	}
	for _, cause := range entry.OtherCauses {
		total += len(cause.Why) + namesBytes(cause.Hosts)
	}
	return total
}

func namesBytes(names []string) int {
	total := 0
	for _, name := range names {
		total += len(name) + len(`"",`)
	}
	return total
}
