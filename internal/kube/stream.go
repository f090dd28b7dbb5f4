package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const retryInterval = 400 * time.Millisecond

// stream lists and watches one namespace, or all of them, for a feed.
type stream[T Object[T]] struct {
	feed      *Feed[T]
	client    *Client
	resource  *Resource[T]
	namespace string
	labels    string

	// Guarded by feed.mu.
	objects map[Key]T
	health  Health
	// onlySlow marks a failure that is over as soon as data comes.
	onlySlow bool

	// Used by run alone.
	server      string
	version     string
	quietRounds int
	// slowLists counts the lists that were abandoned since one ended.
	slowLists int
}

func (s *stream[T]) run(ctx context.Context) {
	interrupted := false
	for ctx.Err() == nil {
		err := s.round(ctx, interrupted)
		interrupted = err != nil
		if err == nil || ctx.Err() != nil {
			continue
		}
		if HasCode(err, http.StatusGone) {
			s.version = ""
		}
		if HasCode(err, http.StatusNotFound) {
			err = fmt.Errorf("%w: is the CRD of %s installed?", err, s.resource.Plural)
		}
		s.fail(time.Now(), describe(err), false)
		pause(ctx, retryInterval)
	}
}

// round makes one list or one short watch.
func (s *stream[T]) round(ctx context.Context, interrupted bool) error {
	session, err := s.client.current()
	if err != nil {
		return err
	}
	if server := session.server.String(); server != s.server {
		s.server, s.version = server, ""
	}
	if interrupted {
		if err := s.checkHistory(ctx, session); err != nil {
			return err
		}
	}
	if s.version == "" {
		return s.list(ctx, session)
	}
	err = s.watch(ctx, session)
	if HasCode(err, http.StatusGone) {
		// Routine: the server has forgotten the version to resume from.
		pause(ctx, retryInterval/4)
		return s.list(ctx, session)
	}
	return err
}

// describe leaves out our own port, which would make each failure look new.
func describe(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Source != nil {
		return op.Err.Error()
	}
	return err.Error()
}

func (s *stream[T]) fail(since time.Time, reason string, onlySlow bool) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()

	health := s.health
	s.onlySlow = onlySlow && (s.onlySlow || !health.Failing())
	if !health.Failing() {
		health.FailingSince = since
	}
	health.Reason = reason
	if health != s.health {
		s.health = health
		s.feed.publish()
	}
}

// answered ends a failure. After an error only an answer that leaves us caught
// up does so: until then the copy is stale.
func (s *stream[T]) answered(caughtUp bool) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()

	if s.health.Failing() && (caughtUp || s.onlySlow) {
		s.health = Health{Synced: s.health.Synced}
		s.feed.publish()
	}
}

func (s *stream[T]) store(key Key, object T) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()

	var deleted T
	old, known := s.objects[key]
	switch {
	case object == deleted:
		delete(s.objects, key)
	case known && old.Equal(object):
		return
	default:
		s.objects[key] = object
	}
	s.feed.publish(Change[T]{key, object})
}

// reuse returns the copy that is already held, if object equals it.
func (s *stream[T]) reuse(key Key, object T) T {
	// Only this goroutine writes objects, so it may read them without the lock.
	if old, known := s.objects[key]; known && old.Equal(object) {
		return old
	}
	return object
}

func (s *stream[T]) replaceAll(objects map[Key]T) {
	var changes []Change[T]
	for key, object := range objects {
		if s.objects[key] != object {
			changes = append(changes, Change[T]{key, object})
		}
	}
	for key := range s.objects {
		if _, kept := objects[key]; !kept {
			changes = append(changes, Change[T]{Key: key})
		}
	}

	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	s.objects, s.health = objects, Health{Synced: true}
	s.feed.publish(changes...)
}
