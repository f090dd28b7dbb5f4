package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coredns/caddy"

	"example.com/coredns-activegroups/internal/wording"
)

// reloadTimeout is how long a reload may wait for new watches to sync.
const reloadTimeout = 30 * time.Second

// Work is what a plugin runs in the background.
type Work interface {
	// Synced is closed once queries can be answered.
	Synced() <-chan struct{}
	// Waiting says what keeps Synced open.
	Waiting() string
}

// StartFunc starts a plugin's work in one server block. The work ends with ctx.
type StartFunc func(ctx context.Context) ([]Work, error)

// Starts runs the plugins' work, and knows which of it a new process still waits for.
type Starts struct {
	// BeforeExit, if set, is called in a shutdown after lameduck and before any plugin's work
	// ends, so it can still use that work. It is called again for each further plugin and server block.
	BeforeExit func()

	firstStarts Pool[*caddy.Controller, *firstStart]
}

// firstStart is one plugin's work in one server block, when the process starts.
type firstStart struct {
	plugin string
	// work is nil until the plugin has started.
	work atomic.Pointer[[]Work]
}

// Run calls start when the server starts. Its context ends when a reload has
// replaced this configuration, when the reload that brought it fails, or at the
// very end of a shutdown, so that failover goes on through lameduck.
//
// A reload waits for the work to sync while the old servers answer. extraTime
// adds to the time that it is given.
func (s *Starts) Run(c *caddy.Controller, plugin string, extraTime time.Duration, start StartFunc) {
	ctx, stop := context.WithCancel(context.Background())

	// caddy calls OnFirstStartup for a new process, but not for a reload.
	var first *firstStart
	c.OnFirstStartup(func() error {
		first = s.firstStarts.Acquire(ctx, c, func(context.Context) *firstStart { return &firstStart{plugin: plugin} })
		return nil
	})
	c.OnStartup(func() error {
		if first == nil {
			return startInReload(ctx, stop, start, reloadTimeout+extraTime)
		}
		work, err := start(ctx)
		first.work.Store(&work)
		return err
	})
	stopWhenReplaced(c, stop)
	c.OnFinalShutdown(func() error {
		if s.BeforeExit != nil {
			s.BeforeExit()
		}
		stop()
		return nil
	})
}

// stopWhenReplaced stops the work at the OnShutdown of a reload. On SIGTERM caddy
// calls OnShutdown before lameduck, when the work has to go on.
func stopWhenReplaced(c *caddy.Controller, stop context.CancelFunc) {
	var reloading atomic.Bool
	c.OnRestart(func() error {
		reloading.Store(true)
		return nil
	})
	c.OnRestartFailed(func() error {
		reloading.Store(false)
		return nil
	})
	c.OnShutdown(func() error {
		if reloading.Load() {
			stop()
		}
		return nil
	})
}

// startInReload starts the work and waits for it to sync. It cleans up if the reload fails, here or in a later plugin.
func startInReload(ctx context.Context, stop context.CancelFunc, start StartFunc, timeout time.Duration) error {
	instances := caddy.Instances()
	starting := instances[len(instances)-1]
	// caddy tells only the instance being replaced that a reload has failed.
	for _, old := range instances[:len(instances)-1] {
		old.OnRestartFailed = append(old.OnRestartFailed, func() error {
			stop()
			return nil
		})
	}

	work, err := start(ctx)
	if err == nil {
		err = awaitSync(work, timeout)
	}
	if err == nil {
		return nil
	}
	// The new health, ready and prometheus plugins have opened their ports, which the old ones are about to open again.
	for _, closePorts := range starting.OnRestart {
		err = errors.Join(err, closePorts())
	}
	return err
}

func awaitSync(work []Work, timeout time.Duration) error {
	timedOut := time.After(timeout)
	for _, w := range work {
		select {
		case <-w.Synced():
		case <-timedOut:
			// caddy logs this error itself, and it can quote an API server.
			return fmt.Errorf("the new configuration cannot answer after %s: %s", timeout, wording.Escape(w.Waiting()))
		}
	}
	return nil
}

// Ready reports whether a plugin can answer in every server block. CoreDNS's ready
// plugin asks only the last block. A reload is never unready, because the old
// servers answer until it has synced.
func (s *Starts) Ready(plugin string) bool {
	for _, first := range s.firstStarts.Values() {
		if first.plugin == plugin && !first.hasSynced() {
			return false
		}
	}
	return true
}

func (f *firstStart) hasSynced() bool {
	work := f.work.Load()
	return work != nil && !slices.ContainsFunc(*work, isWaiting)
}

func isWaiting(w Work) bool {
	select {
	case <-w.Synced():
		return false
	default:
		return true
	}
}
