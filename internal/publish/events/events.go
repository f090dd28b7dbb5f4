// Package events reports transitions as Kubernetes Events, once however many replicas see them.
//
// Each record has a few Events for each active set, which transitions to that set use in turn. Replicas
// need no leader: they agree on whose turn it is, and the API server lets only one of them write each version.
package events

import (
	"context"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/kube"
)

const (
	// requestsPerSecond allows 20 changes a second where records have no Events yet.
	requestsPerSecond = 60
	// maxBacklog holds a failover of 10,000 hosts.
	maxBacklog = 1 << 14
)

// Change is one transition of a record's scope.
type Change struct {
	Record        kube.Key
	UID           string
	Before, After []string
	Why           string
	// States says which groups went from which state to which. Unlike Why, it is the same in every replica.
	States string
	// Remark follows Why in the message.
	Remark string
	// Warning is set when a group has left or failed.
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
	api = pacedAPI{api: api, limit: flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestsPerSecond)}
	for {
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

// pacedAPI makes each request wait for its turn.
type pacedAPI struct {
	api   kube.API
	limit flowcontrol.RateLimiter
}

func (p pacedAPI) Do(ctx context.Context, request kube.Request) ([]byte, error) {
	if err := p.limit.Wait(ctx); err != nil {
		return nil, err
	}
	return p.api.Do(ctx, request)
}

// Record never blocks. Like all Events these are best-effort: past the backlog they are dropped.
func (r *Recorder) Record(change *Change) {
	select {
	case r.changes <- change:
	default:
	}
}
