package result

import (
	"maps"
	"time"
)

// Quorum is how a server stands with the voters. It is the zero value while no policy needs any.
type Quorum struct {
	// Voters are sorted by name.
	Voters []Voter
	Fence  Fence
}

// Voter is a cluster that runs a name server, or that may.
type Voter struct {
	Name string `json:"name"`
	// Failure says why its vote cannot be had now, if it cannot.
	Failure string `json:"failure,omitempty"`
	// Unwatched is set if it is no peer of this server's.
	Unwatched bool `json:"unwatched,omitempty"`
}

// Able counts the voters whose votes can be had now.
func (q Quorum) Able() (n int) {
	for _, voter := range q.Voters {
		if voter.Failure == "" {
			n++
		}
	}
	return n
}

// Fence says until when a server may answer for the scopes whose decisions are fenced. A query holds it
// against the clock, so that a process which was frozen gives no old answer before its next step.
type Fence struct {
	// Until is for every scope that is not in Doubted.
	Until time.Time
	// Doubted has the scopes of which a ballot has a vote, or a latch, that this server does not follow yet.
	Doubted map[string]time.Time
	// IsUp is false where no policy needs voters, or where there is nobody to outvote this server.
	IsUp bool
}

// Stops reports whether a fenced scope may not be answered.
func (f Fence) Stops(scope string, now time.Time) bool {
	return f.IsUp && !now.Before(f.StopsAt(scope))
}

// StopsAt returns from when that is so, while the fence is up.
func (f Fence) StopsAt(scope string) time.Time {
	if until, isDoubted := f.Doubted[scope]; isDoubted {
		return until
	}
	return f.Until
}

// Stopped sums up what a fence stops at one moment.
type Stopped struct {
	// All is set once Until has passed, and Doubted counts the scopes whose own times have.
	All     bool
	Doubted int
}

// Stopped returns what the fence stops.
func (f Fence) Stopped(now time.Time) Stopped {
	stopped := Stopped{All: f.IsUp && !now.Before(f.Until)}
	for scope := range f.Doubted {
		if f.Stops(scope, now) {
			stopped.Doubted++
		}
	}
	return stopped
}

// Equal reports whether two fences are the same.
func (f Fence) Equal(other Fence) bool {
	return f.IsUp == other.IsUp && f.Until.Equal(other.Until) && maps.EqualFunc(f.Doubted, other.Doubted, time.Time.Equal)
}

// Stops reports whether this server gives no address for a host.
func (r *Result) Stops(host *Host, now time.Time) bool {
	return host.IsFenced && r.Quorum.Fence.Stops(host.Scope(), now)
}
