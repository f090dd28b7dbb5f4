package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	// checkInterval leaves a check 2 s of the 30 in which a stalled watch or a lost permission is noticed.
	checkInterval = 28 * time.Second
	// renewAfter comes long before the server would end the watch, when it might be refusing new ones.
	renewAfter = longWatchLength / 2
)

var errStalled = errors.New("a watch has stalled")

// keepChecking checks a long watch until that has to end, and returns why.
func (w *watcher[T]) keepChecking(ctx context.Context, restart <-chan struct{}, relist <-chan time.Time) error {
	began := time.Now()
	// A random start spreads the checks of all watches over the interval.
	due := time.NewTimer(rand.N(checkInterval))
	defer due.Stop()
	for time.Since(began) < renewAfter {
		select {
		case <-ctx.Done():
			return nil
		case <-restart:
			return w.renewWhenAllowed(ctx)
		case <-relist:
			return w.renewWhenAllowed(ctx)
		case <-w.holdings.newLevel():
			return w.renewWhenAllowed(ctx)
		case <-due.C:
		}
		due.Reset(checkInterval)
		if err := w.checkWhenAllowed(ctx); err != nil {
			return err
		}
	}
	return errRenew
}

// renewWhenAllowed returns errRenew. During a pause it first waits for a check to get
// through, so that a watch which runs is not given up for one that would be refused.
func (w *watcher[T]) renewWhenAllowed(ctx context.Context) error {
	if _, cause := w.client.throttle.remaining(); cause != nil {
		if err := w.checkWhenAllowed(ctx); err != nil {
			return err
		}
	}
	return errRenew
}

// checkWhenAllowed outlasts any 429s. They are no failure, because the long watch runs on.
func (w *watcher[T]) checkWhenAllowed(ctx context.Context) error {
	for w.awaitPause(ctx, func(error) {}) {
		// The credentials may have been replaced meanwhile, and only the old ones be over a limit.
		conn, err := w.client.current()
		if err != nil || conn.server.String() != w.server {
			return errRenew
		}
		err = w.check(ctx, conn)
		if err == nil {
			w.answered(true)
		}
		if !isThrottled(err) {
			return err
		}
		// A 429 inside the stream has started no pause yet.
		w.notePause(err)
		w.answered(true)
	}
	return ctx.Err()
}

// check makes a short watch beside the long one. That finds a permission that has gone, which the
// server looks at only when a watch begins. It also finds changes that the long watch has not brought.
func (w *watcher[T]) check(ctx context.Context, conn *connection) error {
	newest := ""
	if err := w.shortWatch(ctx, conn, func(event event[T]) { newest = event.version() }); err != nil {
		return err
	}
	return w.awaitVersion(ctx, newest)
}

// awaitVersion waits for the long watch to reach a version. While it is more than a moment
// behind, it has to bring objects at a useful rate.
func (w *watcher[T]) awaitVersion(ctx context.Context, version string) error {
	began := time.Now()
	for isBefore(w.position.version(), version) {
		before := w.position.movesSoFar()
		if !pause(ctx, lateAfter) {
			return ctx.Err()
		}
		if !isBefore(w.position.version(), version) {
			break
		}
		isCatchingUp := w.position.movesSoFar()-before >= usefulObjectsPerSecond
		if !isCatchingUp || time.Since(began) > longestDelivery {
			return errStalled
		}
	}
	return nil
}
