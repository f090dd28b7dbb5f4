// Package lifecycle ties a plugin's background work to CoreDNS's start, reload
// and shutdown.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coredns/caddy"

	"example.com/coredns-activegroups/internal/pluginutil/shared"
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
func Run(c *caddy.Controller, plugin string, patience time.Duration, start func(context.Context) ([]Work, error)) {
	ctx, stop := context.WithCancel(context.Background())
	var cold *coldStart
	var reloading atomic.Bool

	c.OnFirstStartup(func() error {
		cold = coldStarts.Acquire(ctx, c, func(context.Context) *coldStart { return &coldStart{plugin: plugin} })
		return nil
	})
	c.OnStartup(func() error {
		if cold == nil {
			return takeOver(stop, func() error {
				work, err := start(ctx)
				if err != nil {
					return err
				}
				return await(work, reloadPatience+patience)
			})
		}
		work, err := start(ctx)
		cold.work.Store(&work)
		return err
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

// takeOver runs a reload's start, and cleans up if the reload fails, now or later.
func takeOver(stop context.CancelFunc, start func() error) error {
	instances := caddy.Instances()
	starting := instances[len(instances)-1]
	// caddy tells only the instance being replaced that a reload has failed.
	for _, old := range instances[:len(instances)-1] {
		old.OnRestartFailed = append(old.OnRestartFailed, func() error { stop(); return nil })
	}
	err := start()
	if err != nil {
		// health, ready and prometheus have opened their ports, and the old ones are about to again.
		for _, release := range starting.OnRestart {
			err = errors.Join(err, release())
		}
	}
	return err
}

var coldStarts shared.Pool[*caddy.Controller, *coldStart]

// coldStart is one server block's work when the process starts.
type coldStart struct {
	plugin string
	work   atomic.Pointer[[]Work]
}

// Ready reports whether a plugin can answer in every server block; the ready
// plugin asks only the last. A reload is never unready, because the old servers
// answer until it has synced.
func Ready(plugin string) bool {
	for _, cold := range coldStarts.Values() {
		if work := cold.work.Load(); cold.plugin == plugin && (work == nil || slices.ContainsFunc(*work, isWaiting)) {
			return false
		}
	}
	return true
}

func isWaiting(w Work) bool {
	select {
	case <-w.Synced():
		return false
	default:
		return true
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
