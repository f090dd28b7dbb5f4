package model

import (
	"context"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kube/kubetest"
)

const echo = "echo.k.example.com."

// server is a model with a fake checker and a fake clock.
type server struct {
	*Model
	checker  *checktest.Checker
	now      time.Time
	reported []string
	latest   result.Decisions
}

// newServer runs in the first of clusters, and has all in sight.
func newServer(rules policy.Policy, clusters ...string) *server {
	s := &server{checker: checktest.New(), now: time.Unix(1e9, 0)}
	s.Model = New(Config{LocalCluster: clusters[0], Policy: rules, Checker: s.checker})
	s.checker.Listen(context.Background(), s.CheckChanged)
	for _, name := range clusters {
		s.AddCluster(name)
		s.SetSight(name, InSight, true)
	}
	return s
}

var (
	record = kubetest.Record
	probe  = kubetest.Probe
)

func (s *server) put(cluster string, r *api.Record, probes ...*api.Probe) {
	if r != nil {
		s.SetRecord(cluster, r.Key, r)
	}
	for _, p := range probes {
		s.SetProbe(cluster, p.Key, p)
	}
}

// site gives a cluster a record and a probe for a host, at an address named like the cluster.
func (s *server) site(cluster, host string, verdict api.Verdict) {
	s.put(cluster, record(cluster, host, cluster), probe(host, cluster, verdict))
}

func (s *server) check(address string, verdict api.Verdict) {
	s.checker.Set(address, checktest.ResultFor(verdict))
}

func (s *server) decide() result.Changes {
	decisions, changes := s.Decide(s.now)
	s.latest = decisions
	for _, problem := range changes.NewProblems {
		s.reported = append(s.reported, problem.String())
	}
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
