package dtc

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
)

// maxDebounces is how many debounce periods a scope may wait. Without a limit,
// a scope whose decision keeps changing would never be mirrored.
const maxDebounces = 10

// debouncedDecision is a scope's decision, which is not mirrored before settlesAt.
type debouncedDecision struct {
	*decide.Decision
	// changingSince is when the present run of changes began.
	changingSince time.Time
	settlesAt     time.Time
}

func (d *debouncedDecision) isSettled() bool { return !time.Now().Before(d.settlesAt) }

func (d *debouncedDecision) restartDebounce(debounce time.Duration) {
	now := time.Now()
	if d.isSettled() {
		d.changingSince = now
	}
	d.settlesAt = deadline.Earliest(now.Add(debounce), d.changingSince.Add(maxDebounces*debounce))
}

// sameStates reports whether two decisions ask the same of the grid.
func sameStates(a, b *decide.Decision) bool {
	if a == nil || b == nil {
		return false
	}
	return slices.EqualFunc(a.Groups, b.Groups, func(a, b decide.Group) bool {
		return a.Name == b.Name && a.State == b.State && a.InSight == b.InSight && a.Latched == b.Latched
	})
}
