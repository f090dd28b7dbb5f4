package kube

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"
)

// A watch that hears nothing cannot advance its version, and would in the end
// have to list again. Servers send a bookmark 2 s before a watch ends, so now
// and then a quiet one lasts long enough to get it.
const (
	bookmarkEvery = 30
	bookmarkWatch = 3 * time.Second
)

func (s *stream[T]) request(query url.Values) Request {
	if s.labels != "" {
		query.Set("labelSelector", s.labels)
	}
	return Request{Path: s.resource.Path(Key{Namespace: s.namespace}), Query: query}
}

// watch follows changes for one heartbeat.
func (s *stream[T]) watch(ctx context.Context, session *session) error {
	length := heartbeat
	if s.quietRounds++; s.quietRounds%bookmarkEvery == 0 {
		length = bookmarkWatch
	}
	request := s.request(url.Values{
		"watch":               {"true"},
		"allowWatchBookmarks": {"true"},
		"resourceVersion":     {s.version},
		"timeoutSeconds":      {strconv.Itoa(int(length.Seconds()))},
	})

	began, from := time.Now(), s.version
	err := s.guarded(ctx, session, request, length, watchPatience, func(body io.Reader) error {
		return s.readEvents(session, newValues(body))
	})
	switch {
	case err != nil:
		return err
	case s.client.notLive.Load():
		return errors.New("the API server fails its own liveness check")
	case s.version == from && time.Since(began) < heartbeat/2:
		return errors.New("the watch was closed early")
	}
	s.answered(true)
	return nil
}

func (s *stream[T]) readEvents(session *session, events values) error {
	for {
		wire := s.resource.NewWire()
		event := struct {
			Type   string  `json:"type"`
			Object Wire[T] `json:"object"`
		}{Object: wire}
		if err := events.decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}

		header := wire.header()
		switch event.Type {
		case "ADDED", "MODIFIED":
			s.store(header.Key(), wire.Slim())
		case "DELETED":
			var deleted T
			s.store(header.Key(), deleted)
		case "BOOKMARK":
		case "ERROR":
			return session.statusError(header.Code, header.Message)
		default:
			return errors.New("the reply is not a watch")
		}
		s.version, s.quietRounds = header.Metadata.ResourceVersion, 0
		s.answered(false)
	}
}
