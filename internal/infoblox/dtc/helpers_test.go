package dtc

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/test/grid"
)

const (
	testScope = "example.com."
	east      = "east.example.com"
	west      = "west.example.com"
	north     = "north.example.com"
)

func owned(group string) grid.Server { return grid.Owned("prod", "example.com", group) }

func inSight(name string, state decide.State) decide.Group {
	return decide.Group{Name: name, State: state, Reason: "for the test", InSight: true}
}

func outOfSight(name string, state decide.State) decide.Group {
	return decide.Group{Name: name, State: state, Reason: "for the test"}
}

// testMirror is a mirror that a test drives step by step.
type testMirror struct {
	*mirror
	t *testing.T
}

func testConfig(t *testing.T, g *grid.Grid, mode Mode) Config {
	t.Helper()
	base, err := wapi.ParseURL(g.URL)
	require.NoError(t, err)
	return Config{
		Grid: *base, Installation: "prod", Credentials: g.Credentials,
		Mode: mode, Resync: time.Hour, Rate: 1e6, MinEnabled: 1,
	}
}

func newWriter(t *testing.T, g *grid.Grid, mode Mode) testMirror {
	t.Helper()
	never := func(string) bool { return false }
	m := newMirror(t.Context(), testConfig(t, g, mode), never, never)
	t.Cleanup(m.grid.Close)
	return testMirror{m, t}
}

func (w testMirror) decide(groups ...decide.Group) {
	w.queue.setDecision(testScope, &decide.Decision{Groups: groups})
}

// reconcile looks at the scope once, as it would when the scope's task is due.
func (w testMirror) reconcile(groups ...decide.Group) {
	if len(groups) > 0 {
		w.decide(groups...)
	}
	w.syncScope(w.t.Context(), task{scope: testScope, due: time.Now()})
}

func (w testMirror) failures() string { return strings.Join(w.status.read().Failures, "\n") }

func (w testMirror) notes() string { return strings.Join(w.status.read().Notes, "\n") }

// working lets the mirror run by itself until the test ends.
func working(t *testing.T, w testMirror) {
	var running sync.WaitGroup
	running.Go(func() { w.work(t.Context()) })
	t.Cleanup(running.Wait)
}
