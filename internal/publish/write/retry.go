package write

import (
	"net/http"
	"time"

	"example.com/coredns-activegroups/internal/kube"
)

// The retry policy of every write. Waiting out a 429 is the client's job, which does it for each kind apart.
const (
	retryAfterConflict = 100 * time.Millisecond
	retryAfterFailure  = 500 * time.Millisecond
	retryAfterRefusal  = 5 * time.Second
	// longestRetry is where backing off ends.
	longestRetry = time.Minute
)

// Outcome is how a write has ended.
type Outcome uint8

// The outcomes.
const (
	// Done is a write that was accepted, or needless.
	Done Outcome = iota
	// Conflict is a write that came second to another, most likely a replica's with the same content.
	Conflict
	// Refused is a write that needs a person: a role, a CRD, a namespace or the history's ConfigMap is missing.
	Refused
	// Failed is any other, which may well work the next time.
	Failed
)

// OutcomeOf returns the outcome of a write that returned err. The caller deals with the 404 for an object that was just deleted.
func OutcomeOf(err error) Outcome {
	switch {
	case err == nil:
		return Done
	case kube.HasCode(err, http.StatusConflict):
		return Conflict
	case kube.HasCode(err, http.StatusForbidden), kube.HasCode(err, http.StatusNotFound):
		return Refused
	}
	return Failed
}

// RetryAfter returns the wait before a write is tried again, or zero if it is done.
func (o Outcome) RetryAfter() time.Duration {
	return [...]time.Duration{Conflict: retryAfterConflict, Refused: retryAfterRefusal, Failed: retryAfterFailure}[o]
}

// backOff doubles a wait for each earlier failure.
func backOff(wait time.Duration, failures int) time.Duration {
	const mostDoublings = 10 // more could overflow
	return min(wait<<min(failures, mostDoublings), longestRetry)
}
