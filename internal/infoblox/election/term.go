package election

import (
	"context"
	"time"
)

// term is one unbroken time as the writer. It ends by itself unless it is
// extended, so a renewal that hangs cannot prolong it. A nil term has ended.
type term struct {
	cancel context.CancelFunc
	expiry *time.Timer
	done   chan struct{}
}

func startTerm(ctx context.Context, until time.Time, write func(context.Context)) *term {
	ctx, cancel := context.WithCancel(ctx)
	t := &term{cancel: cancel, expiry: time.AfterFunc(time.Until(until), cancel), done: make(chan struct{})}
	go func() {
		defer close(t.done)
		write(ctx)
	}()
	return t
}

// extend reports whether the term was still running.
func (t *term) extend(until time.Time) bool {
	if t == nil || !t.expiry.Stop() {
		t.end()
		return false
	}
	t.expiry.Reset(time.Until(until))
	return true
}

// end returns when the writer has stopped.
func (t *term) end() {
	if t != nil {
		t.expiry.Stop()
		t.cancel()
		<-t.done
	}
}
