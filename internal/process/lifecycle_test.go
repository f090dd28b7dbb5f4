package process

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coredns/caddy"
	"github.com/coredns/caddy/caddyfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests run caddy's real start, reload and shutdown, with a type of server that opens no socket.

const serverType = "lifecycle-test"

// work is the test plugin's work in one configuration.
type work struct {
	synced chan struct{}
	ended  <-chan struct{}
}

func (w *work) Synced() <-chan struct{} { return w.synced }
func (w *work) Waiting() string         { return "it is slow" }

func (w *work) running() bool {
	synctest.Wait()
	select {
	case <-w.ended:
		return false
	default:
		return true
	}
}

// process is what the test plugin's setup finds. The tests do not run in parallel.
var process struct {
	starts  *Starts
	started chan *work
}

type noServers struct{}

func (noServers) InspectServerBlocks(_ string, blocks []caddyfile.ServerBlock) ([]caddyfile.ServerBlock, error) {
	return blocks, nil
}

func (noServers) MakeServers() ([]caddy.Server, error) { return nil, nil }

func init() {
	caddy.Quiet = true
	caddy.RegisterServerType(serverType, caddy.ServerType{
		Directives: func() []string { return []string{"worker", "broken"} },
		NewContext: func(*caddy.Instance) caddy.Context { return noServers{} },
	})
	caddy.RegisterPlugin("worker", caddy.Plugin{ServerType: serverType, Action: func(c *caddy.Controller) error {
		process.starts.Run(c, "worker", time.Second, func(ctx context.Context) ([]Work, error) {
			w := &work{synced: make(chan struct{}), ended: ctx.Done()}
			process.started <- w
			return []Work{w}, nil
		})
		return nil
	}})
	caddy.RegisterPlugin("broken", caddy.Plugin{ServerType: serverType, Action: func(c *caddy.Controller) error {
		c.OnStartup(func() error { return errors.New("a later plugin fails") })
		return nil
	}})
}

func corefile(text string) caddy.Input {
	return caddy.CaddyfileInput{Contents: []byte(text), Filepath: "Testfile", ServerTypeName: serverType}
}

const oneBlock = "a {\nworker\n}\n"

func startProcess(t *testing.T, text string) *caddy.Instance {
	t.Helper()
	process.starts, process.started = new(Starts), make(chan *work, 10)
	instance, err := caddy.Start(corefile(text))
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, running := range caddy.Instances() {
			assert.Empty(t, running.ShutdownCallbacks())
		}
		assert.NoError(t, caddy.Stop())
	})
	return instance
}

func reloadInBackground(old *caddy.Instance, text string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := old.Restart(corefile(text))
		ended <- err
	}()
	return ended
}

func TestANewProcessIsReadyWhenEveryBlockHasSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startProcess(t, oneBlock+"b {\nworker\n}")
		first, last := <-process.started, <-process.started
		close(last.synced)
		assert.False(t, process.starts.Ready("worker"))
		assert.True(t, process.starts.Ready("another plugin"))
		close(first.synced)
		assert.True(t, process.starts.Ready("worker"))
	})
}

func TestAReloadStopsTheOldWorkOnlyWhenTheNewHasSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		instance := startProcess(t, oneBlock)
		old := <-process.started
		close(old.synced)

		ended := reloadInBackground(instance, oneBlock)
		next := <-process.started
		time.Sleep(reloadTimeout)
		assert.True(t, old.running())
		assert.True(t, process.starts.Ready("worker"))

		close(next.synced)
		require.NoError(t, <-ended)
		assert.False(t, old.running())
		assert.True(t, next.running())
	})
}

func TestAFailedReloadStopsOnlyTheNewWork(t *testing.T) {
	for wantError, syncs := range map[string]bool{"cannot answer after 31s: it is slow": false, "a later plugin fails": true} {
		synctest.Test(t, func(t *testing.T) {
			instance := startProcess(t, oneBlock)
			old := <-process.started
			ended := reloadInBackground(instance, "a {\nworker\nbroken\n}")
			next := <-process.started
			if syncs {
				close(next.synced)
			}
			require.ErrorContains(t, <-ended, wantError)
			assert.True(t, old.running())
			assert.False(t, next.running())
		})
	}
}

func TestWorkGoesOnThroughLameduck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		instance := startProcess(t, oneBlock)
		w := <-process.started
		for _, onShutdown := range instance.OnShutdown {
			require.NoError(t, onShutdown())
		}
		assert.True(t, w.running())
		for _, onFinalShutdown := range instance.OnFinalShutdown {
			require.NoError(t, onFinalShutdown())
		}
		assert.False(t, w.running())
	})
}

func TestBeforeExitComesAfterLameduckWhileAllWorkRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		instance := startProcess(t, oneBlock+"b {\nworker\n}")
		first, last := <-process.started, <-process.started
		var allRunning []bool
		process.starts.BeforeExit = func() { allRunning = append(allRunning, first.running() && last.running()) }
		for _, onShutdown := range instance.OnShutdown {
			require.NoError(t, onShutdown())
		}
		assert.Empty(t, allRunning)
		for _, onFinalShutdown := range instance.OnFinalShutdown {
			require.NoError(t, onFinalShutdown())
		}
		require.NotEmpty(t, allRunning)
		assert.True(t, allRunning[0])
	})
}
