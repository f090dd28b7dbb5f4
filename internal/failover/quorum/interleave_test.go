package quorum

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// The simulator's networks are quick or dead, and its servers wish for good reasons. Here any request
// can be held up for any time, wishes come and go by chance, and clocks have their own rates and times of day.

var interleavings = flag.Int("interleavings", 100, "how many random interleavings to run")

const scopeName = "db.k.example.com."

var groups = []string{"a", "b", "c"}

type fleet struct {
	*rand.Rand
	now     time.Duration
	ballots map[string]*object.Ballot
	writes  int
	servers []*server
	// inFlight has the requests and the replies that are on their way.
	inFlight []message
	// made has each latch that a server has followed, by its counter, and when that was first done.
	made map[int64]madeLatch
}

type madeLatch struct {
	tier int
	at   time.Duration
}

type message struct {
	from    *server
	to      string
	deliver func()
}

type server struct {
	*fleet
	*State
	cluster string
	epoch   time.Time
	rate    float64
	latch   *object.LatchSpec
	// wished is the tier that it wishes for.
	wished int
	// heldUntil is by cluster.
	heldUntil map[string]time.Duration
	answers   func() bool
}

func newFleet(seed uint64) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(seed, 0)), ballots: map[string]*object.Ballot{}, made: map[int64]madeLatch{}}
	voters := []string{"x", "y", "z", "v"}[:2+f.IntN(3)]
	slices.Sort(voters)
	for _, name := range voters {
		f.ballots[name] = &object.Ballot{
			ResourceVersion: "0", Cluster: name, Known: voters, Counted: voters, Latches: map[object.ID]*object.LatchSpec{}, Votes: map[object.ID]object.Vote{},
		}
	}
	for _, name := range append(slices.Clone(voters), voters[0]) {
		s := &server{fleet: f, State: New(name, true), cluster: name, heldUntil: map[string]time.Duration{}}
		s.epoch, s.rate = time.Unix(1e9+f.Int64N(1e8), 0), 0.98+0.04*f.Float64()
		s.latch = &object.LatchSpec{Counter: 1, Serving: groups[:1]}
		for _, peer := range voters {
			s.SetCluster(peer, true, false)
		}
		s.SetNeeded(true, false, s.time())
		f.servers = append(f.servers, s)
		s.step()
	}
	return f
}

func (s *server) time() time.Time { return s.epoch.Add(time.Duration(float64(s.now) * s.rate)) }

// step stands for the engine's, with a decision that only follows its latch.
func (s *server) step() {
	if agreed, _ := s.Outcome(object.ScopeID(scopeName), s.time()); agreed.Beats(s.latch) {
		s.latch, s.wished = agreed, agreed.Tier
	}
	vote := &decide.Vote{Obeys: s.latch}
	if s.wished != s.latch.Tier {
		vote.Wish = &object.LatchSpec{Counter: s.latch.NextCounter(), Tier: s.wished, Serving: groups[s.wished : s.wished+1]}
	}
	s.Follow(scopeName, &decide.Decision{Active: s.latch.Serving, Vote: vote}, s.time())
	standing, orders := s.Review(false, s.time())
	s.answers = func() bool { return !standing.Fence.Stops(scopeName, s.time()) }
	for _, name := range orders.Poll {
		s.send(name, func() {
			ballot := s.ballots[name]
			s.send(name, func() { s.Polled(name, ballot, "", s.time()); s.step() })
		})
	}
	if ballot := orders.Write; ballot != nil {
		s.send(s.cluster, func() {
			if ballot.ResourceVersion == s.ballots[s.cluster].ResourceVersion {
				s.writes++
				s.ballots[s.cluster] = new(*ballot)
				s.ballots[s.cluster].ResourceVersion = strconv.Itoa(s.writes)
			}
			s.send(s.cluster, func() { s.Written("", s.time()); s.step() })
		})
	}
}

func (s *server) send(to string, deliver func()) {
	s.inFlight = append(s.inFlight, message{s, to, deliver})
}

// act does one thing by chance.
func (f *fleet) act() {
	s := f.servers[f.IntN(len(f.servers))]
	switch n := f.IntN(100); {
	case n < 2:
		s.wished = []int{s.latch.Tier, s.latch.Tier, (s.latch.Tier + 1) % 3, f.IntN(3)}[f.IntN(4)]
		s.step()
	case n < 4:
		s.heldUntil[f.servers[f.IntN(len(f.servers))].cluster] = f.now + time.Duration(f.Int64N(int64(12*time.Second)))
	case n < 12:
		f.now += time.Duration(f.Int64N(int64(time.Second)))
	case n < 30:
		s.step()
	case len(f.inFlight) > 0:
		i := f.IntN(len(f.inFlight))
		if m := f.inFlight[i]; f.now >= m.from.heldUntil[m.to] {
			f.inFlight = slices.Delete(f.inFlight, i, i+1)
			m.deliver()
		}
	}
}

func (f *fleet) check() error {
	for _, s := range f.servers {
		made, isMade := f.made[s.latch.Counter]
		if !isMade {
			f.made[s.latch.Counter] = madeLatch{s.latch.Tier, f.now}
		} else if made.tier != s.latch.Tier {
			return fmt.Errorf("there are two latches with the counter %d", s.latch.Counter)
		}
		if next, isMade := f.made[s.latch.Counter+1]; isMade && s.answers() && f.now-next.at > policy.FenceTimeElsewhere {
			return fmt.Errorf("a server in %s answers by latch %d, %s after the next was made", s.cluster, s.latch.Counter, f.now-next.at)
		}
	}
	return nil
}

// calm ends all wishes and delays.
func (f *fleet) calm() {
	for range 200 {
		f.now += 200 * time.Millisecond
		for _, s := range f.servers {
			s.wished = s.latch.Tier
			s.step()
		}
		for range 4 {
			arrived := f.inFlight
			f.inFlight = nil
			for _, m := range arrived {
				m.deliver()
			}
		}
	}
}

func TestAnyInterleavingKeepsOnePrimary(t *testing.T) {
	moves := 0
	for seed := range uint64(*interleavings) {
		f := newFleet(seed)
		for range 4000 {
			f.act()
			if err := f.check(); err != nil {
				t.Fatalf("at %.1fs, one primary: with seed %d, %v", f.now.Seconds(), seed, err)
			}
		}
		moves += len(f.made) - 1

		f.calm()
		for _, s := range f.servers {
			if !s.answers() || len(f.ballots[s.cluster].Votes) > 0 || s.latch.Counter != f.servers[0].latch.Counter {
				t.Fatalf("at %.1fs, one answer: with seed %d, %s is left in doubt, or behind", f.now.Seconds(), seed, s.cluster)
			}
		}
	}
	require.Greater(t, moves, *interleavings, "too few latches were made to show anything")
}
