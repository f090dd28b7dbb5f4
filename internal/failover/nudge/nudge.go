// Package nudge makes the DNS Operator read the active groups again. The
// operator does not watch the TXT, but any change to a record has every primary
// reconcile it at once.
package nudge

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

const (
	// Rate is the most nudges per second, after a burst of as many.
	Rate = 50
	// Replicas all want the same nudge at the same moment. Each waits a random
	// part of spread, and stands down if it sees that another has written.
	spread     = 250 * time.Millisecond
	firstRetry = time.Second
	maxFailed  = 5 * time.Second
	writers    = 4
)

// Config is what a Nudger needs.
type Config struct {
	// Annotate sets a record's nudge annotation.
	Annotate func(ctx context.Context, record kube.Key, value string) error
	// Written is told the result of each write.
	Written func(record kube.Key, err error)
	// TTL is the TXT's. Retries outlast twice that, to get past any cache.
	TTL time.Duration
}

// Nudger nudges the records that lag.
type Nudger struct {
	config Config
	limit  flowcontrol.RateLimiter
	wake   chan struct{}

	mu      sync.Mutex
	stopped bool
	// episodes has the lagging records by root host.
	episodes map[string][]*episode
	// First nudges go before retries, so that a mass failover reaches every record.
	firsts, retries []*episode
}

// episode lasts while one record lags one active set.
type episode struct {
	record     kube.Key
	active     []string
	began      time.Time
	annotation string

	nudges     int
	firstNudge time.Time
	failures   int
	timer      *time.Timer
	due, ended bool
}

// Record is a local source record and the set that it should have.
type Record struct {
	*api.Record
	Active []string
}

// New returns a Nudger that runs until ctx ends. With no Annotate it only keeps
// track of what lags.
func New(ctx context.Context, config Config) *Nudger {
	n := &Nudger{
		config:   config,
		limit:    flowcontrol.NewTokenBucketRateLimiter(Rate, Rate),
		wake:     make(chan struct{}, writers),
		episodes: map[string][]*episode{},
	}
	if config.Annotate != nil {
		for range writers {
			go n.write(ctx)
		}
	}
	context.AfterFunc(ctx, n.stop)
	return n
}

// Update gives the present state of a host's local source records.
func (n *Nudger) Update(host string, records []Record) {
	n.mu.Lock()
	defer n.mu.Unlock()

	var current []*episode
	for _, record := range records {
		if record.Lags(record.Active) {
			current = append(current, n.episodeOf(host, record))
		}
	}
	for _, e := range n.episodes[host] {
		if !slices.Contains(current, e) {
			e.end()
		}
	}
	if delete(n.episodes, host); len(current) > 0 {
		n.episodes[host] = current
	}
}

func (n *Nudger) episodeOf(host string, record Record) *episode {
	for _, e := range n.episodes[host] {
		if e.record != record.Key || !slices.Equal(e.active, record.Active) {
			continue
		}
		if e.annotation != record.Nudge {
			e.annotation = record.Nudge
			if set, _ := parse(record.Nudge); set == strings.Join(e.active, ",") {
				n.nudged(e)
			}
		}
		return e
	}
	e := &episode{record: record.Key, active: record.Active, annotation: record.Nudge, began: time.Now()}
	n.schedule(e, 0)
	return e
}

// LaggingSince returns, by root host, since when its operators have lagged.
func (n *Nudger) LaggingSince() map[string]time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()

	since := make(map[string]time.Time, len(n.episodes))
	for host, episodes := range n.episodes {
		since[host] = slices.MinFunc(episodes, func(a, b *episode) int { return a.began.Compare(b.began) }).began
	}
	return since
}

// nudged counts a nudge, ours or another replica's, and plans the next. A
// departed primary's entry never changes again, so the retries have to end.
func (n *Nudger) nudged(e *episode) {
	if e.nudges++; e.nudges == 1 {
		e.firstNudge = time.Now()
	}
	if time.Since(e.firstNudge) > 2*n.config.TTL+firstRetry {
		e.cancel()
		return
	}
	n.schedule(e, firstRetry<<min(e.nudges-1, 30))
}

func (n *Nudger) schedule(e *episode, wait time.Duration) {
	e.cancel()
	if n.stopped || e.ended || n.config.Annotate == nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wait+rand.N(spread), func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if e.timer != timer {
			return
		}
		e.due = true
		if e.nudges == 0 {
			n.firsts = append(n.firsts, e)
		} else {
			n.retries = append(n.retries, e)
		}
		select {
		case n.wake <- struct{}{}:
		default:
		}
	})
	e.timer = timer
}

func (e *episode) cancel() {
	if e.timer != nil {
		e.timer.Stop()
	}
	e.timer, e.due = nil, false
}

func (e *episode) end() {
	e.ended = true
	e.cancel()
}

func (n *Nudger) stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stopped = true
	for _, episodes := range n.episodes {
		for _, e := range episodes {
			e.end()
		}
	}
}

func (n *Nudger) write(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.wake:
		}
		// The wait comes first, so that what is taken is still due when it is written.
		for n.limit.Wait(ctx) == nil {
			e, value := n.take()
			if e == nil {
				break
			}
			err := n.config.Annotate(ctx, e.record, value)
			if ctx.Err() == nil {
				n.config.Written(e.record, err)
				n.written(e, value, err)
			}
		}
	}
}

// take picks at random, so that replicas with the same backlog do not race for
// the same record.
func (n *Nudger) take() (e *episode, value string) {
	n.mu.Lock()
	defer n.mu.Unlock()

	for _, queue := range []*[]*episode{&n.firsts, &n.retries} {
		for len(*queue) > 0 {
			i, last := rand.N(len(*queue)), len(*queue)-1
			e, (*queue)[i] = (*queue)[i], (*queue)[last]
			*queue = slices.Delete(*queue, last, last+1)
			if e.due {
				e.due = false
				// Replicas that race anyway write the same value, which changes nothing twice.
				_, count := parse(e.annotation)
				return e, fmt.Sprintf("%s#%d", strings.Join(e.active, ","), count+1)
			}
		}
	}
	return nil, ""
}

func (n *Nudger) written(e *episode, value string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()

	switch {
	case e.annotation == value:
		// The watch was quicker, and it has been counted.
	case err == nil:
		e.annotation = value
		n.nudged(e)
	case kube.HasCode(err, http.StatusForbidden):
		n.nudged(e)
	default:
		e.failures++
		n.schedule(e, min(time.Duration(e.failures)*firstRetry, maxFailed))
	}
}

// parse reads an annotation of the form "a,b#3".
func parse(annotation string) (set string, count uint64) {
	i := strings.LastIndexByte(annotation, '#')
	if i < 0 {
		return "", 0
	}
	count, _ = strconv.ParseUint(annotation[i+1:], 10, 32)
	return annotation[:i], count
}
