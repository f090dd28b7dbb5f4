package model

import (
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

const echo = "echo.k.example.com."

// fakeChecker gives a verdict by address to the requests that are started.
type fakeChecker struct {
	started  map[api.ProbeRequest]int
	verdicts map[string]api.Verdict
}

func (c *fakeChecker) Start(r api.ProbeRequest) { c.started[r]++ }

func (c *fakeChecker) Stop(r api.ProbeRequest) {
	if c.started[r]--; c.started[r] == 0 {
		delete(c.started, r)
	}
}

func (c *fakeChecker) Result(r api.ProbeRequest) (api.Verdict, string) {
	if c.started[r] == 0 {
		return api.Unknown, ""
	}
	return c.verdicts[r.Address], ""
}

// server is a model with a fake checker and a fake clock.
type server struct {
	*Model
	checker  *fakeChecker
	now      time.Time
	reported []string
}

// newServer runs in the first of clusters, and has all in sight.
func newServer(config Config, clusters ...string) *server {
	s := &server{checker: &fakeChecker{map[api.ProbeRequest]int{}, map[string]api.Verdict{}}, now: time.Unix(1e9, 0)}
	config.Local, config.Checker = clusters[0], s.checker
	config.Report = func(p Problem) { s.reported = append(s.reported, p.String()) }
	s.Model = New(config)
	for _, name := range clusters {
		s.AddCluster(name)
		s.SetSight(name, InSight, true)
	}
	return s
}

func record(cluster, host string, addresses ...string) *api.Record {
	return &api.Record{
		Key: kube.Key{Name: host}, UID: cluster + host, RootHost: host, Group: cluster, OwnerID: "id-" + cluster,
		HasHealthCheck: true, Delegated: true, Accepted: true,
		Endpoints: api.Pack(api.Endpoint{Name: host, Type: "A", Targets: addresses}),
	}
}

func probe(host, address string, verdict api.Verdict) *api.Probe {
	return &api.Probe{
		Key: kube.Key{Name: host + address}, UID: host + address, Owner: host,
		Request: api.ProbeRequest{Address: address, Hostname: host}, Verdict: verdict,
	}
}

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
	s.checker.verdicts[address] = verdict
	for request := range s.checker.started {
		if request.Address == address {
			s.CheckChanged(request)
		}
	}
}

func (s *server) activeSet(scope string) []string {
	s.Decide(s.now)
	if found := s.scopes[scope]; found != nil {
		return slices.Clone(found.decision.Active)
	}
	return nil
}

func (s *server) active(scope string) string { return strings.Join(s.activeSet(scope), " ") }
