// Package deadline combines points in time of which the zero value means "never".
package deadline

import "time"

// Earliest returns the earliest of the deadlines that are set, or zero if none is.
func Earliest(deadlines ...time.Time) time.Time {
	var earliest time.Time
	for _, deadline := range deadlines {
		if deadline.IsZero() {
			continue
		}
		if earliest.IsZero() || deadline.Before(earliest) {
			earliest = deadline
		}
	}
	return earliest
}

// Latest returns the later of two times. One that is not set is earlier than any other.
func Latest(one, other time.Time) time.Time {
	if other.After(one) {
		return other
	}
	return one
}
