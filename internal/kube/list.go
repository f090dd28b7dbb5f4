package kube

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const pageSize = 500

// maxSlowLists bounds how often pages are halved, and the patience for one doubled.
const maxSlowLists = 3

var errNotAList = errors.New("the reply is not a list")

type listMeta struct {
	ResourceVersion string `json:"resourceVersion"`
	Continue        string `json:"continue"`
}

// list reads everything afresh.
func (s *stream[T]) list(ctx context.Context, session *session) error {
	objects := make(map[Key]T, len(s.objects))
	query := url.Values{"limit": {strconv.Itoa(pageSize >> s.slowLists)}}
	for {
		meta, err := s.page(ctx, session, query, listPatience<<s.slowLists, func(wire Wire[T]) {
			key := wire.header().Key()
			objects[key] = s.reuse(key, wire.Slim())
		})
		// Asking an overloaded server for the same again would never end.
		if errors.Is(err, errSilent) {
			s.slowLists = min(s.slowLists+1, maxSlowLists)
		}
		if err != nil {
			return err
		}
		if meta.Continue == "" {
			s.version, s.slowLists = meta.ResourceVersion, 0
			s.replaceAll(objects)
			return nil
		}
		query.Set("continue", meta.Continue)
		s.answered(false)
	}
}

// checkHistory forgets the version to resume from if the server is behind it,
// as after a restore from backup: such a watch would be accepted and stay quiet.
// Being small, it is also the quickest way to learn that a link is back.
func (s *stream[T]) checkHistory(ctx context.Context, session *session) error {
	meta, err := s.page(ctx, session, url.Values{"limit": {"1"}}, watchPatience, func(Wire[T]) {})
	if err != nil {
		return err
	}
	theirs, _ := strconv.ParseUint(meta.ResourceVersion, 10, 64)
	if ours, err := strconv.ParseUint(s.version, 10, 64); err != nil || theirs < ours {
		s.version = ""
	}
	return nil
}

func (s *stream[T]) page(ctx context.Context, session *session, query url.Values, patience time.Duration, each func(Wire[T])) (meta listMeta, err error) {
	err = s.guarded(ctx, session, s.request(query), heartbeat, patience, func(body io.Reader) error {
		if meta, err = s.resource.readList(newValues(body), each); err != nil {
			return err
		}
		// Reading to the end lets the connection be used again.
		_, err = io.Copy(io.Discard, body)
		return err
	})
	return meta, err
}

// readList decodes one item at a time, so that a page is never whole in memory.
func (r *Resource[T]) readList(list values, each func(Wire[T])) (meta listMeta, err error) {
	if err := expect(list, '{'); err != nil {
		return meta, err
	}
	for list.PeekKind() != '}' {
		field, err := list.ReadToken()
		if err != nil {
			return meta, err
		}
		switch field.String() {
		case "items":
			err = r.readItems(list, each)
		case "metadata":
			err = list.decode(&meta)
		default:
			err = list.SkipValue()
		}
		if err != nil {
			return meta, err
		}
	}
	if meta.ResourceVersion == "" {
		return meta, errNotAList
	}
	return meta, expect(list, '}')
}

func (r *Resource[T]) readItems(list values, each func(Wire[T])) error {
	if err := expect(list, '['); err != nil {
		return err
	}
	for list.PeekKind() != ']' {
		wire := r.NewWire()
		if err := list.decode(wire); err != nil {
			return err
		}
		each(wire)
	}
	return expect(list, ']')
}

func expect(list values, want jsontext.Kind) error {
	token, err := list.ReadToken()
	if err == nil && token.Kind() != want {
		return errNotAList
	}
	return err
}
