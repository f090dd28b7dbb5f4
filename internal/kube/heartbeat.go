package kube

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// HeartbeatInterval is the longest that a client goes without proof that its API server can reach etcd.
const HeartbeatInterval = 2 * time.Second

// livez asks the API server for its own liveness checks, which is cheap, and exempt from its priority and fairness
// limits. An etcd from --etcd-servers-overrides is left out: it holds Events, as a rule, and no custom resource.
var livez = Request{
	Path:  "/livez",
	Query: url.Values{"exclude": {"etcd-override-0", "etcd-override-1", "etcd-override-2", "etcd-override-3"}},
}

var errNotLive = errors.New("the API server fails its own liveness check")

// heartbeat finds out whether a client's API server works, which an open watch cannot show. It has two signs.
// Pings show that the link is up. /livez shows that there is an API server behind any proxy, and that
// it has etcd: one that has lost etcd keeps its watches open, without errors and without changes.
type heartbeat struct {
	client *Client
	pace   pace
	// hurried receives when the next request is not to wait for its time.
	hurried chan struct{}

	mu sync.Mutex
	// ofLivez and ofPings are failing while that sign is missing.
	ofLivez, ofPings Health
	// err is why the last request failed. It is nil while a request is merely late.
	err       error
	lastWrite time.Time
	followers map[*func(Health)]struct{}
}

// follow calls deliver with the health now, and then with each change, until ctx ends.
func (h *heartbeat) follow(ctx context.Context, deliver func(Health)) {
	h.mu.Lock()
	defer h.mu.Unlock()

	deliver(h.health())
	h.followers[&deliver] = struct{}{}
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.followers, &deliver)
	})
}

// health counts as synced, so that it can be joined to a watch's.
func (h *heartbeat) health() Health {
	health := h.ofLivez.And(h.ofPings)
	health.Synced = true
	return health
}

// report notes that one of the signs has been missing since a time or, given no error, that it is there.
func (h *heartbeat) report(sign *Health, since time.Time, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()

	before := h.health()
	switch {
	case err == nil:
		*sign = Health{}
	case sign.Failing():
		sign.Reason = Describe(err)
	default:
		*sign = Health{FailingSince: since, Reason: Describe(err)}
	}
	if after := h.health(); after != before {
		for deliver := range h.followers {
			(*deliver)(after)
		}
	}
}

// failure returns why the last request for /livez failed, or nil.
func (h *heartbeat) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// noteWrite puts off the next request, because a write that has worked proves as much.
func (h *heartbeat) noteWrite() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastWrite = time.Now()
}

// hurry is for a watch's first failure. If the whole server is down, the heartbeat then soon holds all watches back.
func (h *heartbeat) hurry() {
	select {
	case h.hurried <- struct{}{}:
	default:
	}
}

func (h *heartbeat) pollLivez(ctx context.Context) {
	var retries backoff
	wasUnauthorized := false
	next := time.Now().Add(HeartbeatInterval)
	for h.awaitTurn(ctx, next) {
		next = time.Now().Add(HeartbeatInterval)
		reply := h.askLivez(ctx)
		if ctx.Err() != nil {
			return
		}
		err := failureIn(reply)
		hasRecovered := h.settle(err)
		// A token that has expired leaves open watches running. New ones get the refusal, and report it.
		isUnauthorized := HasCode(reply, http.StatusUnauthorized)
		if hasRecovered || (isUnauthorized && !wasUnauthorized) {
			h.client.restart.send()
		}
		wasUnauthorized = isUnauthorized

		if err == nil {
			retries.reset()
		} else {
			next = time.Now().Add(retries.next(min(HeartbeatInterval, h.client.longestBackoff())))
		}
	}
}

// awaitTurn waits until a time, and longer while writes make a request needless or the server asks for a pause.
func (h *heartbeat) awaitTurn(ctx context.Context, at time.Time) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-h.hurried:
			return h.client.throttle.wait(ctx)
		case <-time.After(time.Until(at)):
		}
		h.mu.Lock()
		at = h.lastWrite.Add(HeartbeatInterval)
		isNeeded := h.err != nil || !time.Now().Before(at)
		h.mu.Unlock()
		if isNeeded {
			return h.client.throttle.wait(ctx)
		}
	}
}

// askLivez reports the sign as missing as soon as the reply is late, and gives up on it a little later.
func (h *heartbeat) askLivez(ctx context.Context) error {
	conn, err := h.client.current()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h.pace.start(0, func(since time.Time, why error) {
		h.report(&h.ofLivez, since, why)
		time.AfterFunc(watchTimeout, func() { cancel(why) })
	})
	defer h.pace.stop()

	_, err = conn.do(ctx, livez)
	h.client.throttle.note(livez, err)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Whether the request found an idle connection, or had to dial, makes no difference to the cause.
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return errSilent
	}
	return err
}

// failureIn returns nil for a reply that shows a working server. A refusal does: it may be too busy for us,
// or be behind a proxy that does not pass /livez on.
func failureIn(reply error) error {
	refusal, isRefusal := errors.AsType[*StatusError](reply)
	switch {
	case !isRefusal:
		return reply
	case refusal.Code < http.StatusInternalServerError:
		return nil
	case refusal.Code == http.StatusInternalServerError:
		return errNotLive
	}
	return reply
}

// settle takes in the outcome of a request, and reports whether it ends a run of failed ones.
func (h *heartbeat) settle(err error) (hasRecovered bool) {
	h.mu.Lock()
	hasRecovered = h.err != nil && err == nil
	h.err = err
	h.mu.Unlock()

	h.report(&h.ofLivez, time.Now(), err)
	return hasRecovered
}

// followPings reports the sign as missing while the answer to a ping is late.
func (h *heartbeat) followPings(ctx context.Context) {
	const lookAgainAfter = 200 * time.Millisecond
	for wait := pingInterval; pause(ctx, wait); {
		var silence time.Duration
		if conn, err := h.client.current(); err == nil {
			silence = conn.link.silence()
		}
		wait = pingInterval + lateAfter - silence
		if wait > 0 {
			h.report(&h.ofPings, time.Time{}, nil)
			continue
		}
		h.report(&h.ofPings, lateSince(), errSilent)
		wait = lookAgainAfter
	}
}
