package write

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/view/metrics"
)

const (
	statusRate   = 25
	statusJitter = 500 * time.Millisecond
	// statusRecheck is when a status is read once more. A replica that was behind may have written over it, and then stopped.
	statusRecheck = time.Minute
)

// wantedStatus is the status S that an object O should have.
type wantedStatus[O comparable, S any] struct {
	// object is compared by identity. One that was deleted and made again has the same spec, but no status.
	object     O
	generation int64
	status     S
	// checked is set once the stored status has been this one.
	checked atomic.Bool
}

func wantStatus[O comparable, S any](object O, generation int64, status S) *wantedStatus[O, S] {
	return &wantedStatus[O, S]{object: object, generation: generation, status: status}
}

// statusWriter writes the statuses of one kind.
type statusWriter[O comparable, S any] struct {
	local kube.API
	kind  statusKind[S]
	queue *Queue[kube.Key]

	mu     sync.Mutex
	wanted map[kube.Key]*wantedStatus[O, S]
}

func newStatusWriter[O comparable, S any](ctx context.Context, local kube.API, kind statusKind[S]) *statusWriter[O, S] {
	w := &statusWriter[O, S]{local: local, kind: kind}
	w.queue = NewQueue(ctx, Lane[kube.Key]{
		Rate:     statusRate,
		Workers:  2,
		Jitter:   statusJitter,
		Needed:   func(key kube.Key) bool { return w.wantedFor(key) != nil },
		Write:    w.write,
		Counters: metrics.StatusWrites,
		Warn:     w.warn,
	})
	return w
}

// replaceWanted takes the statuses of all objects, and queues those that have changed.
func (w *statusWriter[O, S]) replaceWanted(all map[kube.Key]*wantedStatus[O, S]) {
	w.mu.Lock()
	defer w.mu.Unlock()

	for key, next := range all {
		old := w.wanted[key]
		if old != nil && old.object == next.object && reflect.DeepEqual(old.status, next.status) {
			all[key] = old
			continue
		}
		w.queue.Add(key)
	}
	w.wanted = all
}

func (w *statusWriter[O, S]) wantedFor(key kube.Key) *wantedStatus[O, S] {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wanted[key]
}

func (w *statusWriter[O, S]) write(ctx context.Context, key kube.Key) (Turn, error) {
	current := w.wantedFor(key)
	if current == nil {
		return Turn{}, nil
	}
	written, err := w.kind.store(ctx, w.local, key, current.generation, current.status)
	if kube.HasCode(err, http.StatusNotFound) {
		// The object has just been deleted.
		return Turn{}, nil
	}
	if err != nil {
		return Turn{}, err
	}
	if wasChecked := current.checked.Swap(true); wasChecked {
		return Turn{Written: written}, nil
	}
	return Turn{Written: written, Again: statusRecheck}, nil
}

func (w *statusWriter[O, S]) warn(key kube.Key, outcome Outcome, err error) {
	if outcome == Refused {
		log.Warningf("May not write the status of %s %s, and carries on without; apply the shipped roles: %v", w.kind.name, key.Name, err)
		return
	}
	log.Warningf("Cannot write the status of %s %s, and will keep trying: %v", w.kind.name, key.Name, err)
}
