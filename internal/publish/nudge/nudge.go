// Package nudge makes the DNS Operator read the active groups again. The
// operator does not watch the TXT, but any change to a record has every primary
// reconcile it at once. A nudge is such a change: a new value for an annotation.
package nudge

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const (
	// Rate is the most nudges per second, after a burst of as many.
	Rate = 50
	// Replicas all want the same nudge at the same moment. Each waits a random
	// time of up to maxJitter, and drops its nudge if it sees that another has written.
	maxJitter           = 250 * time.Millisecond
	firstRetry          = time.Second
	maxWaitAfterFailure = 5 * time.Second
	workers             = 4
)

// Config is what a Nudger needs.
type Config struct {
	// Annotate sets a record's nudge annotation.
	Annotate func(ctx context.Context, record kube.Key, value string) error
	// Written is told the result of each write.
	Written func(record kube.Key, err error)
	// TTL is the TXT's. Retries go on for twice as long, to get past any cache.
	TTL time.Duration
}

// Record is a local source record and the set that it should have.
type Record struct {
	*object.Record
	Active []string
}

// Nudger nudges the records whose operators have yet to read the active set.
type Nudger struct {
	config Config
	limit  flowcontrol.RateLimiter
	queue  workqueue.TypedDelayingInterface[*attempt]

	// mu guards lagging and the records in it.
	mu sync.Mutex
	// lagging has the lagging records by root host.
	lagging map[string][]*laggingRecord
}

// laggingRecord is one record that lags one active set. A new set gets a new laggingRecord.
type laggingRecord struct {
	key    kube.Key
	active []string
	// annotation is the last value of the nudge annotation that was seen or written.
	annotation string

	nudges     int
	firstNudge time.Time
	failures   int
	// planned is the only attempt that may still be made, or nil. A workqueue cannot
	// remove or postpone an item, so other attempts stay in it and are skipped.
	planned *attempt
	// ended is set once the record has caught up, is gone or needs another set.
	ended bool
}

// New returns a Nudger that runs until ctx ends.
func New(ctx context.Context, config Config) *Nudger {
	n := &Nudger{
		config:  config,
		limit:   flowcontrol.NewTokenBucketRateLimiter(Rate, Rate),
		queue:   newQueue(),
		lagging: map[string][]*laggingRecord{},
	}
	context.AfterFunc(ctx, n.queue.ShutDown)
	for range workers {
		go n.work(ctx)
	}
	return n
}

// Update gives the present state of a host's local source records.
func (n *Nudger) Update(host string, records []Record) {
	n.mu.Lock()
	defer n.mu.Unlock()

	var current []*laggingRecord
	for _, record := range records {
		if record.Lags(record.Active) {
			current = append(current, n.track(host, record))
		}
	}
	for _, old := range n.lagging[host] {
		if !slices.Contains(current, old) {
			old.ended = true
			old.planned = nil
		}
	}
	if len(current) == 0 {
		delete(n.lagging, host)
		return
	}
	n.lagging[host] = current
}

// track returns what is known of a record that lags. If the lag is new, it plans the first nudge.
func (n *Nudger) track(host string, record Record) *laggingRecord {
	for _, known := range n.lagging[host] {
		if known.key == record.Key && slices.Equal(known.active, record.Active) {
			n.observeAnnotation(known, record.Nudge)
			return known
		}
	}
	added := &laggingRecord{key: record.Key, active: record.Active, annotation: record.Nudge}
	n.planAttempt(added, 0)
	return added
}

// observeAnnotation counts a nudge that the watch shows, whichever replica wrote it.
func (n *Nudger) observeAnnotation(record *laggingRecord, annotation string) {
	if annotation == record.annotation {
		return
	}
	record.annotation = annotation
	if isNudgeFor(annotation, record.active) {
		n.countNudge(record)
	}
}

// countNudge counts a nudge and plans the next. Retries have to end, because a
// primary that has been removed leaves an entry in the record that lags for ever.
func (n *Nudger) countNudge(record *laggingRecord) {
	record.nudges++
	if record.nudges == 1 {
		record.firstNudge = time.Now()
	}
	if time.Since(record.firstNudge) > 2*n.config.TTL+firstRetry {
		record.planned = nil
		return
	}
	doublings := min(record.nudges-1, 30)
	n.planAttempt(record, firstRetry<<doublings)
}

// planAttempt replaces the record's planned attempt.
func (n *Nudger) planAttempt(record *laggingRecord, wait time.Duration) {
	if record.ended {
		return
	}
	record.planned = &attempt{record: record, isRetry: record.nudges > 0}
	n.queue.AddAfter(record.planned, wait+rand.N(maxJitter))
}

func (n *Nudger) work(ctx context.Context) {
	for ctx.Err() == nil {
		due, shutDown := n.queue.Get()
		if shutDown {
			return
		}
		n.try(ctx, due)
		n.queue.Done(due)
	}
}

func (n *Nudger) try(ctx context.Context, due *attempt) {
	// Attempts that are skipped must not use up the rate.
	if _, planned := n.valueToWrite(due); !planned {
		return
	}
	if n.limit.Wait(ctx) != nil {
		return
	}
	// Another replica may have written during the wait.
	value, planned := n.valueToWrite(due)
	if !planned {
		return
	}
	err := n.config.Annotate(ctx, due.record.key, value)
	if ctx.Err() != nil {
		return
	}
	n.config.Written(due.record.key, err)
	n.afterWrite(due.record, value, err)
}

// valueToWrite returns an attempt's annotation, and whether the attempt is still planned.
func (n *Nudger) valueToWrite(due *attempt) (value string, planned bool) {
	n.mu.Lock()
	defer n.mu.Unlock()

	record := due.record
	if record.planned != due {
		return "", false
	}
	return nextAnnotation(record.annotation, record.active), true
}

func (n *Nudger) afterWrite(record *laggingRecord, value string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()

	switch {
	case record.annotation == value:
		// The watch showed the write before the reply came, so it has been counted.
	case err == nil:
		record.annotation = value
		n.countNudge(record)
	case kube.HasCode(err, http.StatusForbidden):
		// A missing permission is unlikely to appear soon. Counting the attempt lets the retries end.
		n.countNudge(record)
	default:
		record.failures++
		n.planAttempt(record, min(time.Duration(record.failures)*firstRetry, maxWaitAfterFailure))
	}
}
