package model

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// This file is the fleet that latchsimulation_test.go runs. Its servers share latches, but publish no verdicts.

// simulatedHosts are decided independently, though they share clusters and servers.
var simulatedHosts = []string{echo, "shop.k.example.com.", "db.k.example.com."}

// simCluster is the truth about one cluster in a simulated history.
type simCluster struct {
	name   string
	sites  map[string]*simSite
	server *simServer
}

// simSite is the truth about one host in one cluster.
type simSite struct {
	host, address string
	verdict       object.Verdict
	// drain and priority are the annotations on its record.
	drain    []string
	priority []object.Tier
	// operatorSet is what its operator last read.
	operatorSet []string
}

// simServer is a server, and what it has been told of each cluster.
type simServer struct {
	*server
	sight map[*simCluster]Sight
	// told is each site as the server last saw it in sight.
	told map[*simSite]simSite
}

type simulation struct {
	*testing.T
	seed     uint64
	random   *rand.Rand
	rules    policy.Policy
	clusters []*simCluster
	now      time.Time
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	seconds := func() time.Duration { return time.Duration(random.IntN(3)*random.IntN(4)) * time.Second }
	sim := &simulation{T: t, seed: seed, random: random, now: time.Unix(1e9, 0), rules: policy.Policy{
		Verify: []policy.Verify{policy.VerifyOff, policy.VerifyLost, policy.VerifyAlways}[random.IntN(3)],
		// A slow pace keeps the attempts few.
		Within:  time.Minute,
		Require: object.RequireAll, Fall: seconds(), Rise: seconds(), HasRise: random.IntN(2) == 0,
	}}
	hosts := simulatedHosts[:1+random.IntN(len(simulatedHosts))]
	for i := range 2 + random.IntN(4) {
		c := &simCluster{name: string(rune('a' + i)), sites: map[string]*simSite{}}
		for _, host := range hosts {
			c.sites[host] = &simSite{host: host, address: c.name + "." + host, verdict: object.Passing}
		}
		sim.clusters = append(sim.clusters, c)
		if random.IntN(4) == 0 {
			sim.rules.Priority = append(sim.rules.Priority, object.Tier{c.name})
		}
		if random.IntN(12) == 0 {
			sim.rules.Drain = append(sim.rules.Drain, c.name)
		}
	}
	for _, c := range sim.clusters {
		sim.startServer(c, false)
	}
	for _, c := range sim.clusters {
		c.server.decide()
	}
	return sim
}

func (sim *simulation) hosts() []string { return simulatedHosts[:len(sim.clusters[0].sites)] }

// startServer restarts a cluster's server or, with reload, replaces its model.
func (sim *simulation) startServer(home *simCluster, reload bool) {
	names := []string{home.name}
	for _, c := range sim.clusters {
		if c != home {
			names = append(names, c.name)
		}
	}
	old := home.server
	s := &simServer{newServer(sim.rules, names...), map[*simCluster]Sight{}, map[*simSite]simSite{}}
	home.server = s
	s.now = sim.now
	for _, c := range sim.clusters {
		s.sight[c] = InSight
		s.learn(c)
	}
	if reload {
		s.Observe(s.now)
		s.Inherit(old.latest)
	}
}

var behaviourOf = map[object.Verdict]checktest.Behaviour{object.Passing: checktest.Passes, object.Failing: checktest.Hangs}

// learn gives the server what it can find out about a cluster now. Like a watch, it passes on only what changed.
func (s *simServer) learn(c *simCluster) {
	s.SetSight(c.name, s.sight[c], true)
	for _, site := range c.sites {
		s.checker.Set(site.address, behaviourOf[site.verdict])
		if s.sight[c] != InSight || reflect.DeepEqual(s.told[site], *site) {
			continue
		}
		s.told[site] = *site
		r := record(c.name, site.host, site.address)
		r.Drain, r.Priority, r.ActiveGroups = site.drain, site.priority, site.operatorSet
		s.put(c.name, r, probe(site.host, site.address, site.verdict))
	}
}

func (sim *simulation) fault() {
	pick := func() *simCluster { return sim.clusters[sim.random.IntN(len(sim.clusters))] }
	c := pick()
	site := c.sites[sim.hosts()[sim.random.IntN(len(c.sites))]]
	switch n := sim.random.IntN(14); {
	case n < 4:
		site.verdict = object.Passing + object.Failing - site.verdict
	case n < 5:
		// A gateway fails or recovers, with all its hosts.
		verdict := object.Passing + object.Failing - site.verdict
		for _, site := range c.sites {
			site.verdict = verdict
		}
	case n < 8:
		pick().server.sight[c] = []Sight{InSight, InSight, InGrace, OutOfSight}[sim.random.IntN(4)]
	case n < 10:
		site.drain = [][]string{nil, {pick().name}}[sim.random.IntN(2)]
	case n < 11:
		site.priority = [][]object.Tier{nil, {{pick().name}}}[sim.random.IntN(2)]
	case n < 12:
		sim.startServer(c, sim.random.IntN(2) == 0)
	default:
		site.operatorSet = c.server.activeSet(site.host)
	}
}

func (sim *simulation) require(holds bool, host, otherwise string) {
	if !holds {
		sim.Fatalf("seed %d: %s: %s", sim.seed, host, otherwise)
	}
}
