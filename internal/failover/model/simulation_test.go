package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube/api"
)

// simCluster is one cluster's truth in a simulated history.
type simCluster struct {
	name    string
	verdict api.Verdict
	since   time.Time
	drain   string
	// published is what its operator last read.
	published []string
	server    *simServer
}

// simServer is a server, and what it has been told of each cluster.
type simServer struct {
	*server
	sight map[*simCluster]Sight
	// heldSince is since when the server has seen each cluster's present verdict without a break.
	heldSince map[*simCluster]time.Time
}

type simulation struct {
	*testing.T
	seed     uint64
	random   *rand.Rand
	config   Config
	clusters []*simCluster
	now      time.Time
}

func TestRandomHistories(t *testing.T) {
	const histories, batch = 3000, 500
	for first := uint64(0); first < histories; first += batch {
		t.Run(fmt.Sprint("from seed ", first), func(t *testing.T) {
			t.Parallel()
			for seed := first; seed < first+batch; seed++ {
				sim := newSimulation(t, seed)
				for range 30 {
					sim.fault()
					sim.advance(time.Duration(sim.random.IntN(4000)) * time.Millisecond)
				}
				sim.settleAndCompare()
			}
		})
	}
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	seconds := func() time.Duration { return time.Duration(random.IntN(3)*random.IntN(4)) * time.Second }
	sim := &simulation{T: t, seed: seed, random: random, now: time.Unix(1e9, 0), config: Config{
		Verify: []Verify{VerifyOff, VerifyLost, VerifyAlways}[random.IntN(3)],
		Policy: decide.Policy{Require: decide.RequireAll, Fall: seconds(), Rise: seconds()},
	}}
	for i := range 2 + random.IntN(4) {
		c := &simCluster{name: string(rune('a' + i)), verdict: api.Passing, since: sim.now}
		sim.clusters = append(sim.clusters, c)
		if random.IntN(4) == 0 {
			sim.config.Policy.Priority = append(sim.config.Policy.Priority, decide.Tier{c.name})
		}
	}
	for _, c := range sim.clusters {
		sim.startServer(c, false)
	}
	sim.advance(0)
	return sim
}

// startServer restarts a cluster's server or, with reload, replaces its model.
func (sim *simulation) startServer(home *simCluster, reload bool) {
	names := []string{home.name}
	for _, c := range sim.clusters {
		if c != home {
			names = append(names, c.name)
		}
	}
	old := home.server
	s := &simServer{newServer(sim.config, names...), map[*simCluster]Sight{}, map[*simCluster]time.Time{}}
	home.server = s
	for _, c := range sim.clusters {
		s.sight[c], s.heldSince[c] = InSight, sim.now
		sim.tell(s, c)
	}
	if reload {
		s.Inherit(old.Model)
	}
}

// tell gives a server what it can learn of a cluster now.
func (sim *simulation) tell(s *simServer, c *simCluster) {
	s.SetSight(c.name, s.sight[c], true)
	s.check(c.name, c.verdict)
	if s.sight[c] == InSight {
		r := record(c.name, echo, c.name)
		r.Drain, r.ActiveGroups = c.drain, c.published
		s.put(c.name, r, probe(echo, c.name, c.verdict))
	}
}

func (sim *simulation) fault() {
	pick := func() *simCluster { return sim.clusters[sim.random.IntN(len(sim.clusters))] }
	c := pick()
	switch n := sim.random.IntN(12); {
	case n < 5:
		c.verdict, c.since = api.Passing+api.Failing-c.verdict, sim.now
	case n < 8:
		s := pick().server
		s.sight[c], s.heldSince[c] = []Sight{InSight, InSight, Fading, Lost}[sim.random.IntN(4)], sim.now
	case n < 9:
		c.drain = []string{"", "", pick().name}[sim.random.IntN(3)]
	case n < 10:
		sim.startServer(c, sim.random.IntN(2) == 0)
	default:
		c.published = c.server.activeSet(echo)
	}
}

// advance tells every server the news, and lets time pass as the engine would:
// the model runs again only when it has asked to.
func (sim *simulation) advance(d time.Duration) {
	end := sim.now.Add(d)
	for _, home := range sim.clusters {
		s := home.server
		for _, c := range sim.clusters {
			sim.tell(s, c)
		}
		for s.now = sim.now; !s.now.IsZero() && !s.now.After(end); s.now = s.NextDeadline() {
			s.Decide(s.now)
			sim.verify(s, s.now)
		}
		s.now = end
		sim.verify(s, end)
	}
	sim.now = end
}

func (sim *simulation) verify(s *simServer, now time.Time) {
	active := s.scopes[echo].decision.Active
	require.NotEmpty(sim, active, "seed %d", sim.seed)

	hasHeld := func(c *simCluster, verdict api.Verdict, d time.Duration) bool {
		// Within grace a server keeps the last state, and with no checks it cannot know a lost one.
		informed := s.sight[c] == InSight || s.sight[c] == Lost && sim.config.Verify != VerifyOff
		return informed && c.verdict == verdict && now.Sub(c.since) >= d && now.Sub(s.heldSince[c]) >= d
	}
	if !slices.ContainsFunc(sim.clusters, func(c *simCluster) bool { return hasHeld(c, api.Passing, sim.config.Policy.Rise) }) {
		return
	}
	for _, c := range sim.clusters {
		if hasHeld(c, api.Failing, sim.config.Policy.Fall) {
			require.NotContains(sim, active, c.name, "seed %d: unhealthy past fall, while another is healthy", sim.seed)
		}
	}
}

// settleAndCompare heals every link, and lets the operators read their servers.
func (sim *simulation) settleAndCompare() {
	for _, home := range sim.clusters {
		for _, c := range sim.clusters {
			home.server.sight[c], home.server.heldSince[c] = InSight, sim.now
		}
	}
	for range 3 {
		sim.advance(time.Minute)
		for _, c := range sim.clusters {
			c.published = c.server.activeSet(echo)
		}
	}
	sim.advance(0)
	want := sim.clusters[0].server.active(echo)
	// A server with no history must come to the same set.
	sim.startServer(sim.clusters[0], false)
	sim.advance(time.Minute)
	for _, c := range sim.clusters {
		require.Equal(sim, want, strings.Join(c.server.activeSet(echo), " "), "seed %d: %s", sim.seed, c.name)
	}
}
