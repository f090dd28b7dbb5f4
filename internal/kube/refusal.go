package kube

import (
	"net/http"
	"time"
)

const (
	// unavailableRetryInterval paces the requests for an optional kind that a cluster does not have, or forbids.
	unavailableRetryInterval = checkInterval
	// A refusal that is in doubt is retried quickly, and not reported, for about as long as an answer may be late.
	doubtRetryInterval = 100 * time.Millisecond
	mostQuickRetries   = 20
)

// refusalDoubt tells a real refusal of an optional kind from that of an API server which is starting. Until such
// a server has loaded its roles and CRDs it refuses everything. So a refusal is believed only if the server
// had answered another watch before, and has not failed this one in any other way since.
type refusalDoubt struct {
	// answersAtFailure is Client.answers at the last failure that was no refusal.
	answersAtFailure uint64
	quickRetries     int
}

// isRefusal reports whether the account lacks the permission, or the cluster lacks the kind.
func isRefusal(err error) bool {
	return HasCode(err, http.StatusForbidden) || HasCode(err, http.StatusNotFound)
}

// doubtRefusals is for when the server may have been replaced by one that is starting.
func (w *watcher[T]) doubtRefusals() {
	w.doubt = refusalDoubt{answersAtFailure: w.client.answers.Load()}
}

// handleFailure reports a failed request, and returns how long to wait before the next.
// answersBefore is what Client.answers was when the request was made.
func (w *watcher[T]) handleFailure(err error, answersBefore uint64) time.Duration {
	failure := Health{FailingSince: time.Now(), Reason: Describe(w.resource.explainNotFound(err)), NotInstalled: HasCode(err, http.StatusNotFound)}
	if !w.retries.isRunning() && failureIn(err) != nil && w.client.heartbeat.failure() == nil {
		w.client.heartbeat.hurry()
	}
	wait := w.retries.next(w.client.longestBackoff())
	switch {
	case !w.resource.Optional || !isRefusal(err):
		w.doubtRefusals()
	case answersBefore > w.doubt.answersAtFailure:
		failure.Unavailable = true
		wait = unavailableRetryInterval
		// A kind that is installed again has no history to resume from.
		w.position.forget()
	case w.doubt.quickRetries < mostQuickRetries:
		w.doubt.quickRetries++
		return doubtRetryInterval
	}
	w.fail(failure, false)
	return wait
}
