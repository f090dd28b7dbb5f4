// Package events reports changes of an active set as Kubernetes Events, once
// however many replicas see them.
//
// Each record has one Event for each set that it has changed to, whose count says
// how often. Replicas need no leader: they agree on the Event's name, and the API
// server lets only one of them write each version.
package events

import (
	"context"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/kube"
)

const (
	changesPerSecond = 20
	// maxBacklog holds a failover of 10,000 hosts.
	maxBacklog = 1 << 14
)

// Change is one change of a record's active set.
type Change struct {
	Record        kube.Key
	UID           string
	Before, After []string
	Why           string
	// Warning is set when a group has left.
	Warning bool
	Seen    time.Time
}

// Recorder writes Events in the background.
type Recorder struct{ changes chan *Change }

// NewRecorder returns a recorder that runs until ctx ends. done is told the result of each change.
func NewRecorder(ctx context.Context, api kube.API, done func(error)) *Recorder {
	r := &Recorder{changes: make(chan *Change, maxBacklog)}
	go r.run(ctx, api, done)
	return r
}

func (r *Recorder) run(ctx context.Context, api kube.API, done func(error)) {
	limit := flowcontrol.NewTokenBucketRateLimiter(changesPerSecond, changesPerSecond)
	for limit.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
			return
		case change := <-r.changes:
			err := writeEvent(ctx, api, change)
			if ctx.Err() != nil {
				return
			}
			done(err)
		}
	}
}

// Record never blocks. Like all Events these are best-effort: past the backlog they are dropped.
func (r *Recorder) Record(change *Change) {
	select {
	case r.changes <- change:
	default:
	}
}
