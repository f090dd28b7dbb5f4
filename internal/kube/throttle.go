package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// throttledPause is for a 429 that names no time.
	throttledPause = time.Second
	// longestRetryAfter keeps one wrong header from blinding a server for good.
	longestRetryAfter = 5 * time.Minute
)

var errPaused = errors.New("the API server has asked for a pause")

// throttle holds back requests for as long as the server has asked. A refused watch holds back all of a client's
// requests: an API server's limits are for an account and not for one watch, so it would refuse the others too.
type throttle struct {
	mu    sync.Mutex
	until time.Time
	cause error
}

// throttleOf returns the throttle that a single request's refusal starts. It holds back only that kind of
// object, because a limit may be on one kind, as on Events, and the renewal of a Lease must not wait for that.
func (c *Client) throttleOf(kind string) *throttle {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kindThrottles[kind] == nil {
		c.kindThrottles[kind] = new(throttle)
	}
	return c.kindThrottles[kind]
}

// parseRetryAfter reads the header's seconds or its date (RFC 9110, 10.2.3). It returns 0 if there is neither.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(date), 0), longestRetryAfter)
	}
	return 0
}

// IsBusy reports whether a request failed because the API server wants fewer. Its watches may be running all the same.
func IsBusy(err error) bool { return isThrottled(err) || errors.Is(err, errPaused) }

// isThrottled is true for a 429, unless that is only how a server that is stopping sends us away.
func isThrottled(err error) bool {
	refusal, isRefusal := errors.AsType[*StatusError](err)
	return isRefusal && refusal.Code == http.StatusTooManyRequests && !refusal.isShuttingDown
}

// isCacheFilling is true for the 429 of a server whose cache of one kind is not ready. It serves the other kinds.
func isCacheFilling(err error) bool {
	return isThrottled(err) && strings.Contains(err.Error(), "storage is (re)initializing")
}

// note starts the pause that the outcome of a request asks for, if any.
func (t *throttle) note(r Request, err error) {
	refusal, isRefusal := errors.AsType[*StatusError](err)
	// A server that is stopping asks for 5 s. That would put its cluster out of sight, though a new connection reaches another.
	if !isRefusal || refusal.isShuttingDown {
		return
	}
	length := refusal.retryAfter
	// A write can get a 429 from a limit on its own kind, as Events do. If that names no time, its writer's own retries do.
	if length == 0 && isThrottled(err) && !r.isWrite() {
		length = throttledPause
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(length); until.After(t.until) {
		t.until = until
		t.cause = err
	}
}

// remaining returns how long the pause goes on, and the refusal that asked for it. Both are zero if there is none.
func (t *throttle) remaining() (time.Duration, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := time.Until(t.until); left > 0 {
		return left, t.cause
	}
	return 0, nil
}

// wait returns when there is no pause, and reports whether ctx is still live. Waiters wake at
// different times, so that the first to be refused again holds back the rest.
func (t *throttle) wait(ctx context.Context) bool {
	for {
		left, cause := t.remaining()
		if cause == nil {
			return ctx.Err() == nil
		}
		if !pause(ctx, left+rand.N(throttledPause)) {
			return false
		}
	}
}

// notePause starts the pause that a refusal asks for: of this watcher alone, or of the whole client.
func (w *watcher[T]) notePause(err error) {
	if isCacheFilling(err) {
		w.ownThrottle.note(Request{}, err)
	} else {
		w.client.throttle.note(Request{}, err)
	}
}

// awaitPause returns when the watcher may make a request, and reports whether ctx is still live.
// If it has to wait, it first tells onPause why.
func (w *watcher[T]) awaitPause(ctx context.Context, onPause func(cause error)) bool {
	if left, cause := w.ownThrottle.remaining(); cause != nil {
		onPause(cause)
		pause(ctx, left)
	}
	if _, cause := w.client.throttle.remaining(); cause != nil {
		onPause(cause)
	}
	return w.client.throttle.wait(ctx)
}
