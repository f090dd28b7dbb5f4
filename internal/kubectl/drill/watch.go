// Package drill watches a failover as clients see it, and times it. It changes nothing itself.
package drill

import (
	"context"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
)

const (
	// askInterval is how often each name server and resolver is asked. It bounds how exact the times are.
	askInterval = 200 * time.Millisecond
	// requestInterval is how often each address gets a request.
	requestInterval = 500 * time.Millisecond
	// mostAddresses bounds the requests that a resolver with wrong answers can lead to.
	mostAddresses = 64
)

// Source is a name server or a resolver.
type Source struct {
	Server     string `json:"server"`
	IsResolver bool   `json:"resolver,omitempty"`
}

func (s Source) String() string {
	if s.IsResolver {
		return "resolver " + s.Server
	}
	return "name server " + s.Server
}

// Reply is what a source gives for the host.
type Reply struct {
	Addresses []string
	// TTL is the longest of any record on the way to them.
	TTL time.Duration
	// Failure says why there is no address, if there is none.
	Failure string
}

// Network is how a watch reaches the world. Both functions have limits of their own on how long they take.
type Network struct {
	Ask     func(context.Context, Source) Reply
	Request func(ctx context.Context, address string) health.Attempt
}

// Watch asks some sources for one host again and again, and makes requests to each address that any has given.
type Watch struct {
	network Network
	stop    context.CancelFunc
	running sync.WaitGroup

	mu  sync.Mutex
	log *Log
}

// Start watches until Stop is called, or ctx ends. Requests go to the addresses in ahead from the start.
func Start(ctx context.Context, network Network, sources []Source, ahead []string) *Watch {
	ctx, stop := context.WithCancel(ctx)
	w := &Watch{network: network, stop: stop, log: newLog(sources)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requestNew(ctx, ahead)
	for _, source := range w.log.sources {
		w.every(ctx, askInterval, func() { w.ask(ctx, source) })
	}
	return w
}

// every lets calls overlap, so that one which hangs leaves no gap in the times.
func (w *Watch) every(ctx context.Context, interval time.Duration, do func()) {
	w.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			w.running.Go(do)
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	})
}

func (w *Watch) ask(ctx context.Context, source *sourceLog) {
	asked := time.Now()
	reply := w.network.Ask(ctx, source.Source)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		source.note(reply, asked, time.Now())
		w.requestNew(ctx, reply.Addresses)
	}
}

func (w *Watch) requestNew(ctx context.Context, addresses []string) {
	for _, address := range addresses {
		if w.log.address(address) != nil || len(w.log.addresses) == mostAddresses {
			continue
		}
		requests := &addressLog{Address: address}
		w.log.addresses = append(w.log.addresses, requests)
		w.every(ctx, requestInterval, func() {
			attempt := w.network.Request(ctx, address)
			w.mu.Lock()
			defer w.mu.Unlock()
			if ctx.Err() == nil {
				requests.note(attempt)
			}
		})
	}
}

// Until returns true once a condition holds, and false if the deadline passes or ctx ends first.
func (w *Watch) Until(ctx context.Context, deadline time.Time, holds func(*Log) bool) bool {
	for {
		var done bool
		w.Read(func(log *Log) { done = holds(log) })
		if done || !time.Now().Before(deadline) {
			return done
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(askInterval/2, time.Until(deadline))):
		}
	}
}

// Read calls read with all that has been seen. It must not keep the log.
func (w *Watch) Read(read func(*Log)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	read(w.log)
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.stop()
	w.running.Wait()
}
