package report

import "slices"

const (
	// MaxHistoryEntries is the length of a full history.
	MaxHistoryEntries = 500
	// maxTextBytes bounds the names and causes in a history.
	maxTextBytes = 4 << 20
	// hostTimesBytes is what one host's times count for in that.
	hostTimesBytes = 20
	// fairShare is how many entries of one kind some hosts may have before they count as flapping.
	fairShare = 10
)

// Trimmed returns the history within its bounds. What takes more than its share goes first, so that neither a
// flapping host nor a mass failure pushes out all that came before it.
func (h History) Trimmed() History {
	for len(h) > MaxHistoryEntries {
		h = h.withoutARepeat()
	}
	for h.textBytes() > maxTextBytes {
		h = h.withoutALargeEntry()
	}
	return h
}

// series is the entries of one kind for the same hosts. The scope and the number stand for the hosts' names.
type series struct {
	kind  TransitionKind
	scope string
	hosts int
}

func seriesOf(entry Transition) series {
	return series{kind: entry.Kind, scope: entry.Scope, hosts: len(entry.Hosts)}
}

// withoutARepeat drops the second entry of the longest series, because the first says when the flapping began.
// If nothing flaps, it drops the oldest entry.
func (h History) withoutARepeat() History {
	positions := map[series][]int{}
	var longest []int
	for i, entry := range h {
		key := seriesOf(entry)
		positions[key] = append(positions[key], i)
		if len(positions[key]) > len(longest) {
			longest = positions[key]
		}
	}
	if len(longest) <= fairShare {
		return h[1:]
	}
	dropped, next := longest[1], longest[2]
	shorter := slices.Clone(h)
	shorter[next].Omitted += 1 + h[dropped].Omitted
	return slices.Delete(shorter, dropped, dropped+1)
}

// withoutALargeEntry drops the oldest entry that is not smaller than the average.
func (h History) withoutALargeEntry() History {
	average := h.textBytes() / len(h)
	i := slices.IndexFunc(h, func(entry Transition) bool { return textBytes(entry) >= average })
	return slices.Concat(h[:i], h[i+1:])
}

func (h History) textBytes() int {
	total := 0
	for _, entry := range h {
		total += textBytes(entry)
	}
	return total
}

func textBytes(entry Transition) int {
	total := len(entry.Why) + len(entry.By) + namesBytes(entry.Hosts) + namesBytes(entry.Before) + namesBytes(entry.After)
	for _, group := range entry.Groups {
		total += len(group.Name) + len(group.Cause)
	}
	for _, cause := range entry.OtherCauses {
		total += len(cause.Why) + namesBytes(cause.Groups) + namesBytes(cause.Hosts)
	}
	return total + len(entry.HostTimes)*hostTimesBytes
}

func namesBytes(names []string) int {
	total := 0
	for _, name := range names {
		total += len(name) + len(`"",`)
	}
	return total
}
