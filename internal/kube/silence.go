package kube

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// watchLength is how long one watch lasts. Its orderly end is the proof that
	// the link, the server and our permissions all still work.
	watchLength = time.Second
	// lateAfter is how overdue an answer may be before the feed is reported as failing.
	lateAfter = time.Second
	// A request is abandoned when its answer is this overdue. A list gets longer,
	// because a busy server works on each page before it sends anything.
	watchTimeout = 2 * time.Second
	listTimeout  = 10 * time.Second
)

var errSilent = errors.New("the API server does not answer")

// silenceLimits says how long a request may go without receiving data.
type silenceLimits struct {
	// expected is how long a working server may send nothing.
	expected time.Duration
	// timeout is how much longer than expected we wait before abandoning the request.
	timeout time.Duration
}

// readReply makes a request and passes the reply's body to read. If data stops
// coming, it first reports the feed as failing, and later abandons the request.
func (w *watcher[T]) readReply(
	ctx context.Context, conn *connection, r Request, limits silenceLimits, read func(io.Reader) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	reportLate := func() {
		// The failure is dated from now, not from the last data. If this process
		// was stopped meanwhile, that time must not count against the cluster.
		silentFor := limits.expected + lateAfter
		w.fail(time.Now().Add(watchLength-silentFor), errSilent.Error(), true)
	}
	abandon := func() { cancel(errSilent) }
	timer := startSilenceTimer(limits, reportLate, abandon)
	defer timer.stop()

	body, err := conn.open(ctx, r)
	if err == nil {
		defer body.Close()
		err = read(timerResettingReader{body: body, timer: timer})
	}
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		conn.closeIdle()
		return errSilent
	}
	return err
}

// silenceTimer measures how long a request has received no data.
type silenceTimer struct {
	limits silenceLimits

	mu      sync.Mutex
	stopped bool
	late    *time.Timer
	abandon *time.Timer
}

func startSilenceTimer(limits silenceLimits, reportLate, abandon func()) *silenceTimer {
	t := &silenceTimer{limits: limits}
	t.abandon = time.AfterFunc(limits.expected+limits.timeout, abandon)
	t.late = time.AfterFunc(limits.expected+lateAfter, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.stopped {
			reportLate()
		}
	})
	return t
}

func (t *silenceTimer) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.late.Reset(t.limits.expected + lateAfter)
	t.abandon.Reset(t.limits.expected + t.limits.timeout)
}

func (t *silenceTimer) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.late.Stop()
	t.abandon.Stop()
}

// timerResettingReader resets a silenceTimer whenever data arrives.
type timerResettingReader struct {
	body  io.Reader
	timer *silenceTimer
}

func (r timerResettingReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if n > 0 {
		r.timer.reset()
	}
	return n, err
}
