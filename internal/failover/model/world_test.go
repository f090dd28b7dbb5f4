package model

import (
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/quorum"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const echo = "echo.k.example.com."

// server is a model with a fake checker and a fake clock.
type server struct {
	*Model
	checker  *checktest.Checker
	now      time.Time
	reported []string
	problems []result.Problem
	latest   result.Decisions
}

// newServer runs in the first of clusters, and has all in sight.
func newServer(rules policy.Policy, clusters ...string) *server {
	s := &server{checker: checktest.New(), now: time.Unix(1e9, 0)}
	s.Model = New(Config{LocalCluster: clusters[0], Policy: rules, Ballots: quorum.New("", false)})
	for _, name := range clusters {
		s.AddCluster(name)
		s.SetSight(name, InSight, true)
	}
	return s
}

var (
	record = objecttest.Record
	probe  = objecttest.Probe
)

func (s *server) put(cluster string, r *object.Record, probes ...*object.Probe) {
	if r != nil {
		s.SetRecord(cluster, r.Key, r)
	}
	for _, p := range probes {
		s.SetProbe(cluster, p.Key, p)
	}
}

// site gives a cluster a record and a probe for a host, at an address named like the cluster.
func (s *server) site(cluster, host string, verdict object.Verdict) {
	s.put(cluster, record(cluster, host, cluster), probe(host, cluster, verdict))
}

// check changes how an address behaves, and lets that take its full effect.
func (s *server) check(address string, behaviour checktest.Behaviour) {
	s.checker.Set(address, behaviour)
	s.settle()
}

// settle waits for longer than any verdict or first run of passes takes.
func (s *server) settle() { s.wait(time.Minute) }

// wait lets time pass as the engine would: the model decides only when it has work.
func (s *server) wait(d time.Duration) {
	end := s.now.Add(d)
	s.decide()
	for {
		next := deadline.Earliest(s.NextDeadline(), s.checker.Next())
		if next.IsZero() || next.After(end) {
			s.now = end
			return
		}
		if next.After(s.now) {
			s.now = next
		}
		for _, attempt := range s.checker.Attempts(s.now) {
			s.Record(attempt, s.now)
		}
		if s.HasWork(s.now) {
			s.decide()
		}
	}
}

// repair makes a site's probe true, and waits until the site has returned.
func (s *server) repair(cluster, host string) {
	s.site(cluster, host, object.Passing)
	s.settle()
}

func (s *server) followOrders() {
	for _, order := range s.TakeCheckOrders() {
		if order.Stop {
			s.checker.Stop(order.Request, order.Plan)
		} else {
			s.checker.Start(order.Request, order.Plan)
		}
	}
}

func (s *server) decide() result.Changes {
	decisions, changes := s.Decide(s.now)
	for problem := range decisions.Problems() {
		if !slices.Contains(s.problems, problem) {
			s.reported = append(s.reported, problem.String())
		}
	}
	s.latest, s.problems = decisions, slices.Collect(decisions.Problems())
	s.followOrders()
	return changes
}

func (s *server) activeSet(scope string) []string {
	s.decide()
	if found := s.latest.Scope(scope); found != nil {
		return found.Decision.Active
	}
	return nil
}

func (s *server) active(scope string) string { return strings.Join(s.activeSet(scope), " ") }
