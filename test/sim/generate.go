package sim

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
)

// generator draws one history.
type generator struct {
	*rand.Rand
	script Script
	// objective scales the times, so that faults overlap and outlast the objective about as often with each.
	objective time.Duration
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// Generate returns the history that a seed stands for.
func Generate(seed uint64) Script {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), script: Script{Seed: seed}}
	g.drawFleet()
	g.drawSettings()
	// By then every server has started, and has checked everything.
	at := 15 * time.Second
	for range 1 + g.IntN(5) {
		event := g.drawEvent()
		event.At = at
		if event.Kind == Firewall && g.oneIn(2) {
			event.For = 0
		}
		if event.Kind == Firewall && event.how() == "tls" {
			// A name server lacks a CA from its start. A check that used to pass in TLS and no longer does has found a real fault.
			event.At, event.For = 0, 0
		}
		g.script.Events = append(g.script.Events, event)
		at += g.drawTime(pick(g, 0, g.objective/4, g.objective, 2*g.objective))
	}
	if g.script.policySpec().IsVotedOn() {
		g.drawPartitions()
	}
	return g.script
}

func (g *generator) drawTime(most time.Duration) time.Duration {
	const unit = 100 * time.Millisecond
	return time.Duration(g.Int64N(int64(most/unit)+1)) * unit
}

func (g *generator) drawFleet() {
	s := &g.script
	for range pick(g, 2, 2, 2, 2, 3, 3, 3, 4, 5) {
		s.Replicas = append(s.Replicas, pick(g, 1, 1, 1, 2, 2, 3))
	}
	if g.oneIn(8) {
		s.Replicas[g.IntN(len(s.Replicas))] = 0
	}
	if g.oneIn(6) {
		s.Addresses = []int{pick(g, 2, 3, 4)}
	}
	s.Hosts = pick(g, []string{"echo"}, []string{"echo"}, []string{"echo"}, []string{"echo", "shop"})
}

func (g *generator) drawSettings() {
	s := &g.script
	s.ProbeInterval = pick(g, 500*time.Millisecond, 5*time.Second, 30*time.Second, 5*time.Minute)
	s.ProbeThreshold = pick(g, 1, 2, 5)
	g.objective = pick(g, 5*time.Second, 10*time.Second, 10*time.Second, defaultObjective, defaultObjective)
	if g.objective != defaultObjective {
		s.Corefile = append(s.Corefile, "within "+g.objective.String())
	}
	if g.oneIn(2) {
		tiers := []string{"a", "b"}
		if len(s.Replicas) > 2 && g.oneIn(3) {
			tiers = pick(g, []string{"a,c", "b"}, []string{"c", "a", "b"})
		}
		s.Corefile = append(s.Corefile, "priority "+strings.Join(tiers, " "))
		s.Manual = g.oneIn(2)
		g.drawQuorum()
	}
	s.Together = len(s.Hosts) > 1 && g.oneIn(3)
	if g.oneIn(4) {
		s.Corefile = append(s.Corefile, pick(g, "rise 30s", "require all", "require any", "verify always", "grace 2s"))
	}
	if g.objective > 5*time.Second && g.oneIn(10) {
		s.Corefile = append(s.Corefile, "fall 3s")
	}
}

func (g *generator) drawQuorum() {
	s := &g.script
	if !s.Manual {
		s.Failover = pick(g, "", "", "", "", "", "", v1alpha1.FailoverQuorum, v1alpha1.FailoverManual)
		return
	}
	s.Failover = pick(g, "", "", "", "", "", v1alpha1.FailoverAutomatic, v1alpha1.FailoverAutomatic, v1alpha1.FailoverManual)
	if len(s.Replicas) == 2 && !g.oneIn(3) {
		s.Replicas = append(s.Replicas, 1)
		s.Addresses = slices.Concat(slices.Concat(s.Addresses, []int{1, 1})[:2], []int{0})
	}
}

// drawPartitions adds the faults that a quorum is for.
func (g *generator) drawPartitions() {
	s := &g.script
	for range g.IntN(3) {
		event := Event{Kind: Cut, At: 15*time.Second + g.drawTime(3*g.objective), For: time.Second + g.drawTime(3*g.objective), Target: g.cluster()}
		switch g.IntN(6) {
		case 0:
			event.Kind, event.Target = Freeze, g.servers()
		case 1:
			event.Words = []string{"both", all}
		case 2:
			event.Target, event.Words = all, []string{"both", event.Target}
		default:
			event.Words = []string{"both", all}
			s.Events = append(s.Events, Event{Kind: Cut, At: event.At, For: event.For, Target: all, Words: []string{"both", event.Target}})
		}
		s.Events = append(s.Events, event)
	}
}

func (g *generator) cluster() string { return clusterName(g.IntN(len(g.script.Replicas))) }

// servers draws one replica, or all those of a cluster.
func (g *generator) servers() string {
	c := g.IntN(len(g.script.Replicas))
	if g.script.Replicas[c] == 0 || g.oneIn(3) {
		return clusterName(c)
	}
	return replicaName(c, g.IntN(g.script.Replicas[c]))
}

func (g *generator) drawEvent() Event {
	kind := pick(g, App, App, App, App, Gateway, Gateway, Balancer, Cluster, Cluster,
		Restart, Restart, Restart, Cut, Cut, API, Stall, Leases, Operator, Hairpin, Firewall, Drain, Promote, Record, Record, Prune, Secret)
	event := Event{Kind: kind, Target: g.cluster(), For: time.Second + g.drawTime(pick(g, g.objective, 3*g.objective))}
	if words := firstWords[kind]; words != nil {
		// The referee knows only one priority, so a change of it is for scenarios.
		words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "reordered" })
		event.Words = []string{pick(g, words...)}
	}
	switch kind {
	case App:
		if g.oneIn(5) {
			event.Target, event.Words[0] = all, pick(g, "503", "404", "hangs")
		}
		if len(g.script.Hosts) > 1 && g.oneIn(2) {
			event.Part = pick(g, g.script.Hosts...)
		}
		if g.oneIn(10) {
			event.For = blip
		}
	case Gateway, Balancer:
		if event.Target == "a" && len(g.script.Addresses) > 0 && !g.oneIn(3) {
			event.Part = strconv.Itoa(1 + g.IntN(g.script.Addresses[0]))
		}
	case Restart:
		event.Target, event.For = pick(g, g.servers(), g.servers(), all), time.Second+g.drawTime(g.objective/2)
	case Cut:
		event.Target, event.Words = g.servers(), append(event.Words, pick(g, g.cluster(), all))
	case Stall:
		// A watch that stalls for longer is noticed, and replaced.
		event.Target, event.Words, event.For = g.servers(), []string{g.cluster()}, min(event.For, 28*time.Second)
	case Record, Prune, Secret:
		// These are made again. An object that stays away has been deleted on purpose.
		event.For = min(pick(g, blip, event.For), 15*time.Second)
		if kind == Prune || (kind == Record && g.oneIn(3)) {
			event.Target = all
		}
	case Promote:
		event.For = 0
		if !g.script.Manual {
			return g.drawEvent()
		}
	}
	if (kind == Promote || kind == Drain) && g.script.isWitness(event.Target) {
		return g.drawEvent()
	}
	return event
}

// Shrink returns the simplest script that it can find which breaks the same promise.
func Shrink(script Script, broken Promise) Script {
	for shrunk := true; shrunk; {
		shrunk = false
		for _, simpler := range simplifications(script) {
			// Chance falls differently in a changed script, so a few seeds are tried.
			for range 3 {
				violation, isViolation := errors.AsType[*Violation](Run(simpler, nil))
				if shrunk = isViolation && violation.Promise == broken; shrunk {
					break
				}
				simpler.Seed++
			}
			if shrunk {
				script = simpler
				break
			}
		}
	}
	return script
}

// simplifications returns the scripts that are one step simpler.
func simplifications(script Script) []Script {
	var simpler []Script
	add := func(applies bool, change func(s *Script)) {
		if !applies {
			return
		}
		s := script
		s.Events, s.Corefile, s.Replicas = slices.Clone(s.Events), slices.Clone(s.Corefile), slices.Clone(s.Replicas)
		change(&s)
		if s.checkNames() == nil && (!s.Manual || slices.ContainsFunc(s.Corefile, isPriority)) {
			simpler = append(simpler, s)
		}
	}
	for i := range script.Events {
		add(true, func(s *Script) { s.Events = slices.Delete(s.Events, i, i+1) })
	}
	last := len(script.Replicas) - 1
	add(last > 1 && !strings.Contains(strings.Join(script.Corefile, " "), " "+clusterName(last)+" "), func(s *Script) { s.Replicas = s.Replicas[:last] })
	for i, replicas := range script.Replicas {
		add(replicas > 1, func(s *Script) { s.Replicas[i]-- })
	}
	add(len(script.Hosts) > 1, func(s *Script) { s.Hosts, s.Together = s.Hosts[:1], false })
	add(len(script.Addresses) > 0 && !slices.Contains(script.Addresses, 0), func(s *Script) { s.Addresses = nil })
	add(script.Failover != "", func(s *Script) { s.Failover = "" })
	add(script.Manual, func(s *Script) { s.Manual = false })
	for i := range script.Corefile {
		add(true, func(s *Script) { s.Corefile = slices.Delete(s.Corefile, i, i+1) })
	}
	return simpler
}

func isPriority(line string) bool { return strings.HasPrefix(line, "priority") }
