package kube

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// heartbeat is how long one watch lasts. Its orderly end is the proof that
	// the link, the server and our permissions all still work.
	heartbeat = time.Second
	// lateAfter is how overdue an answer may be before it counts as missed.
	lateAfter = time.Second
	// A request is abandoned when it is this overdue. A list gets longer,
	// because a busy server works on each page before it sends anything.
	watchPatience = 2 * time.Second
	listPatience  = 10 * time.Second
)

var errSilent = errors.New("the API server does not answer")

// watchdog reports, and then abandons, a request on which nothing arrives.
type watchdog struct {
	mu          sync.Mutex
	lastHeard   time.Time
	done        bool
	late, abort *time.Timer
	lateIn      time.Duration
	abortIn     time.Duration
}

// guarded runs a request that may be quiet for so long, and hands its body to read.
func (s *stream[T]) guarded(ctx context.Context, session *session, r Request, quiet, patience time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	dog := &watchdog{lastHeard: time.Now(), lateIn: quiet + lateAfter, abortIn: quiet + patience}
	dog.abort = time.AfterFunc(dog.abortIn, func() { cancel(errSilent) })
	dog.late = time.AfterFunc(dog.lateIn, func() {
		dog.mu.Lock()
		defer dog.mu.Unlock()
		if !dog.done {
			s.fail(dog.lastHeard.Add(heartbeat), errSilent.Error(), true)
		}
	})
	defer dog.stop()

	body, err := session.open(ctx, r)
	if err == nil {
		defer body.Close()
		err = read(listeningReader{body, dog})
	}
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		session.transport.CloseIdleConnections()
		return errSilent
	}
	return err
}

func (d *watchdog) heard() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastHeard = time.Now()
	d.late.Reset(d.lateIn)
	d.abort.Reset(d.abortIn)
}

func (d *watchdog) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.done = true
	d.late.Stop()
	d.abort.Stop()
}

type listeningReader struct {
	body io.Reader
	dog  *watchdog
}

func (r listeningReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if n > 0 {
		r.dog.heard()
	}
	return n, err
}
