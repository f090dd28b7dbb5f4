// Package lifecycle ties a plugin's background work to CoreDNS's start, reload
// and shutdown.
package lifecycle

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coredns/caddy"
)

// reloadPatience is how long a reload may wait for new watches to sync.
const reloadPatience = 30 * time.Second

// Work is what a plugin runs in the background.
type Work interface {
	// Synced is closed once queries can be answered.
	Synced() <-chan struct{}
	// Waiting says what keeps Synced open.
	Waiting() string
}

// Run calls start when the server starts. Its context ends when a reload has
// replaced this configuration, when the reload that brought it fails, or at the
// very end of a shutdown: failover goes on through lameduck.
//
// A reload waits for the work to sync while the old servers answer. patience
// adds to the time it is given.
func Run(c *caddy.Controller, patience time.Duration, start func(context.Context) []Work) {
	ctx, stop := context.WithCancel(context.Background())
	var coldStart, reloading atomic.Bool

	c.OnFirstStartup(func() error { coldStart.Store(true); return nil })
	c.OnStartup(func() error {
		work := start(ctx)
		if coldStart.Load() {
			return nil
		}
		stopIfReloadFails(stop)
		return await(work, reloadPatience+patience)
	})
	c.OnRestart(func() error { reloading.Store(true); return nil })
	c.OnRestartFailed(func() error { reloading.Store(false); return nil })
	c.OnShutdown(func() error {
		if reloading.Load() {
			stop()
		}
		return nil
	})
	c.OnFinalShutdown(func() error { stop(); return nil })
}

// stopIfReloadFails hooks into the instance being replaced, because caddy tells
// only that one about a failure. The last instance is the one now starting.
func stopIfReloadFails(stop context.CancelFunc) {
	instances := caddy.Instances()
	for _, old := range instances[:max(len(instances)-1, 0)] {
		old.OnRestartFailed = append(old.OnRestartFailed, func() error { stop(); return nil })
	}
}

func await(work []Work, patience time.Duration) error {
	deadline := time.After(patience)
	for _, w := range work {
		select {
		case <-w.Synced():
		case <-deadline:
			return fmt.Errorf("the new configuration cannot answer after %s: %s", patience, w.Waiting())
		}
	}
	return nil
}

// Gate is a condition that comes true once and stays so.
type Gate struct {
	open   atomic.Bool
	opened chan struct{}
}

// NewGate returns a shut gate.
func NewGate() *Gate { return &Gate{opened: make(chan struct{})} }

// Open opens the gate.
func (g *Gate) Open() {
	if !g.open.Swap(true) {
		close(g.opened)
	}
}

// IsOpen takes no lock, so queries may ask.
func (g *Gate) IsOpen() bool { return g.open.Load() }

// Opened is closed when the gate opens.
func (g *Gate) Opened() <-chan struct{} { return g.opened }
