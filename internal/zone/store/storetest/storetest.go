// Package storetest runs zone stores on a cluster in memory and on real
// decisions. It is for tests under testing/synctest.
package storetest

import (
	"context"
	"testing/synctest"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
)

// Origin is the zone that a Server's stores have unless they are given another.
const Origin = "k.example.com."

// The gateways of the clusters a and b.
const (
	AddressA = "192.0.2.1"
	AddressB = "192.0.2.2"
)

// Server is what the stores of one name server follow.
type Server struct {
	// Cluster is the local one. It has not synced until its Recover is called.
	Cluster *objecttest.Cluster

	serial  *zone.Serial
	model   modeltest.Server
	results *result.Feed
}

// NewServer returns a server that has no records and has made no decision.
func NewServer() *Server {
	return &Server{
		Cluster: objecttest.NewCluster(),
		serial:  zone.NewSerial(),
		model:   modeltest.NewServer(),
		results: result.NewFeed(),
	}
}

// Start starts a store, and waits until it has taken all that there is.
func (s *Server) Start(ctx context.Context, config store.Config) *store.Store {
	if config.Zone.Origin == "" {
		config.Zone.Origin = Origin
	}
	if config.BlockZones == nil {
		config.BlockZones = []string{config.Zone.Origin}
	}
	connect := func(context.Context, kube.Credentials) object.Connection { return s.Cluster }
	started := store.Start(ctx, config, store.Inputs{Connect: connect, Serial: s.serial, Results: s.results})
	synctest.Wait()
	return started
}

// SetRecord stores a record that is labelled for a zone, under the name of its host. It does not wait.
func (s *Server) SetRecord(origin, host string, endpoints ...object.Endpoint) {
	record := &object.Record{Key: kube.Key{Name: host}, RootHost: host, Zone: origin}
	object.SetEndpoints(record, endpoints)
	s.Cluster.Records.Set(record.Key, record)
}

// A returns an endpoint with addresses.
func A(name string, addresses ...string) object.Endpoint {
	return object.Endpoint{Name: name, Type: "A", TTL: 60, Targets: addresses}
}

// Decide gives hosts a passing site in the cluster a, and one with that verdict
// in b. It publishes the decision, and waits until the stores have taken it.
func (s *Server) Decide(inB object.Verdict, hosts ...string) {
	for _, host := range hosts {
		s.setSite("a", host, AddressA, object.Passing)
		s.setSite("b", host, AddressB, inB)
	}
	update := s.model.Update()
	s.results.Publish(update.Result, update.Changed)
	synctest.Wait()
}

// Remove takes a host out of both clusters, publishes the decision, and waits like Decide.
func (s *Server) Remove(host string) {
	for cluster, address := range map[string]string{"a": AddressA, "b": AddressB} {
		s.model.SetRecord(cluster, objecttest.Record(cluster, host).Key, nil)
		s.model.SetProbe(cluster, objecttest.Probe(host, address, object.Passing).Key, nil)
	}
	s.Decide(object.Passing)
	time.Sleep(policy.StandingTime)
	s.Decide(object.Passing)
}

// Govern gives a host a FailoverPolicy with an objective.
func (s *Server) Govern(host string, within v1alpha1.Duration) {
	s.model.Govern(host, object.PolicySpec{Hosts: object.Hosts{host}, Within: within})
	s.Decide(object.Passing)
}

func (s *Server) setSite(cluster, host, address string, verdict object.Verdict) {
	record := objecttest.Record(cluster, host, address)
	probe := objecttest.Probe(host, address, verdict)
	s.model.SetRecord(cluster, record.Key, record)
	s.model.SetProbe(cluster, probe.Key, probe)
}
