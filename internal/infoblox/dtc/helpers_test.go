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

func seen(name string, state decide.State) decide.Group {
	return decide.Group{Name: name, State: state, Reason: "for the test", InSight: true}
}

func unseen(name string, state decide.State) decide.Group {
	return decide.Group{Name: name, State: state, Reason: "for the test"}
}

// driven is a mirror that a test drives step by step.
type driven struct {
	*mirror
	t *testing.T
}

func newWriter(t *testing.T, g *grid.Grid, mode Mode) driven {
	t.Helper()
	base, err := wapi.ParseURL(g.URL)
	require.NoError(t, err)
	m := newMirror(Config{
		Grid: *base, Installation: "prod", Credentials: g.Credentials, Mode: mode, Resync: time.Hour, Rate: 1e6, MinEnabled: 1,
	}, func(string) bool { return false })
	t.Cleanup(m.grid.Close)
	return driven{m, t}
}

func (w driven) decide(groups ...decide.Group) {
	w.agenda.decided(testScope, &decide.Decision{Groups: groups}, time.Now())
}

// reconcile looks at the scope once, as it would when the scope's task is due.
func (w driven) reconcile(groups ...decide.Group) {
	if len(groups) > 0 {
		w.decide(groups...)
	}
	w.handle(w.t.Context(), task{scope: testScope, due: time.Now()})
}

func (w driven) failures() string { return strings.Join(w.board.read().Failures, "\n") }

func (w driven) notes() string { return strings.Join(w.board.read().Notes, "\n") }

// working lets the mirror run by itself until the test ends.
func working(t *testing.T, w driven) {
	var running sync.WaitGroup
	running.Go(func() { w.work(t.Context()) })
	t.Cleanup(running.Wait)
}
