package write

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// eventRequestRate counts requests, because an Event takes from 2 to 17 of them.
	eventRequestRate = 60
	// maxEventBacklog holds a failover of 10,000 hosts. A server with less memory has an Event waiting for
	// each memoryPerEvent at most, which is more than the hosts that it has room for.
	maxEventBacklog, memoryPerEvent = 1 << 14, 32 << 10
	// eventPatience is how long after its transition an Event is still retried.
	eventPatience = 5 * time.Minute
)

// occurrence is a transition of one record's scope.
type occurrence struct {
	*report.Transition
	record kube.Key
	uid    string
}

type eventWriter struct {
	local kube.API
	queue *Queue[kube.Key]

	mu sync.Mutex
	// backlog has each record's occurrences, oldest first, and room is for how many more.
	backlog map[kube.Key][]*occurrence
	room    int64
}

// Events returns the consumer that reports each transition as a Kubernetes Event on the scope's local
// source records, until ctx ends. Like all Events these are best-effort: past the backlog they are dropped.
// memory is the server's limit, in bytes.
//
// Each record has a few Events for each active set, which transitions to that set use in turn. Replicas
// agree on whose turn it is, and the API server lets only one of them write each version.
func Events(ctx context.Context, local kube.API, memory int64) report.Consumer {
	w := &eventWriter{
		local:   pacedAPI{api: local, limit: flowcontrol.NewTokenBucketRateLimiter(eventRequestRate, eventRequestRate)},
		backlog: map[kube.Key][]*occurrence{},
		room:    min(maxEventBacklog, memory/memoryPerEvent),
	}
	w.queue = NewQueue(ctx, Lane[kube.Key]{
		Rate:    eventRequestRate,
		Workers: 1,
		Needed:  func(record kube.Key) bool { return w.oldest(record) != nil },
		Write:   w.write,
		Warn: func(_ kube.Key, _ Outcome, err error) {
			log.Warningf("Cannot write Events, and carries on without: %v", err)
		},
	})
	return w.take
}

func (w *eventWriter) take(latest *result.Result, changes []report.Change) {
	for _, change := range changes {
		scope := latest.Scope(change.Name)
		if change.Transition == nil || change.After == nil || scope == nil {
			continue
		}
		for _, name := range scope.Hosts {
			for site, source := range latest.Host(name).Sources() {
				if site.Cluster == latest.LocalCluster && cmp.Or(source.ZoneDomain, site.Scope) == scope.Name {
					w.add(&occurrence{Transition: change.Transition, record: source.Key, uid: source.UID})
				}
			}
		}
	}
}

func (w *eventWriter) add(o *occurrence) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room > 0 {
		w.room--
		w.backlog[o.record] = append(w.backlog[o.record], o)
		w.queue.Add(o.record)
	}
}

func (w *eventWriter) oldest(record kube.Key) *occurrence {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiting := w.backlog[record]; len(waiting) > 0 {
		return waiting[0]
	}
	return nil
}

func (w *eventWriter) dropOldest(record kube.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.room++
	if rest := w.backlog[record][1:]; len(rest) > 0 {
		w.backlog[record] = rest
		w.queue.Add(record)
	} else {
		delete(w.backlog, record)
	}
}

func (w *eventWriter) write(ctx context.Context, record kube.Key) (Turn, error) {
	o := w.oldest(record)
	err := storeEvent(ctx, w.local, o)
	if err == nil || time.Since(o.Time) > eventPatience {
		w.dropOldest(record)
	}
	return Turn{}, err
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
