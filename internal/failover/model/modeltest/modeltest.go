// Package modeltest makes real results from a few words, for unit tests of their consumers.
package modeltest

import (
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/quorum"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

// Server decides for the local cluster a and its peer b. Both are in sight.
type Server struct{ *model.Model }

// NewServer returns a server whose clusters are empty. It goes by the probes, and has
// `rise 0s`, so that a test need not wait for a site to return.
func NewServer() Server { return NewServerWith(policy.Policy{Verify: policy.VerifyOff, HasRise: true}) }

// NewServerWith is NewServer with the rules of a Corefile.
func NewServerWith(rules policy.Policy) Server {
	m := model.New(model.Config{LocalCluster: "a", Policy: rules, Ballots: quorum.New("", false)})
	for _, name := range []string{"a", "b"} {
		m.AddCluster(name)
		m.SetSight(name, model.InSight, true)
	}
	return Server{m}
}

// SetSite gives a cluster a record and a probe for a host, at an address named
// like the cluster. Each of changes is applied to the record.
func (s Server) SetSite(cluster, host string, verdict object.Verdict, changes ...func(*object.Record)) {
	record := objecttest.Record(cluster, host, cluster)
	for _, change := range changes {
		change(record)
	}
	probe := objecttest.Probe(host, cluster, verdict)
	s.SetRecord(cluster, record.Key, record)
	s.SetProbe(cluster, probe.Key, probe)
}

// Govern gives both clusters a FailoverPolicy, in the namespace of SetSite's records.
// Nobody votes here, so its `failover` is Automatic unless it says otherwise.
func (s Server) Govern(name string, spec object.PolicySpec) {
	if spec.IsManual() && spec.Failover == "" {
		spec.Failover = v1alpha1.FailoverAutomatic
	}
	obj := &object.Policy{Key: kube.Key{Name: name}, Spec: spec}
	s.SetPolicy("a", obj.Key, obj)
	s.SetPolicy("b", obj.Key, obj)
}

// Update decides, and returns what a consumer would be given.
func (s Server) Update() result.Update {
	decisions, changes := s.Decide(time.Now())
	clusters := []result.Cluster{
		{Name: "a", Origin: result.Local, InSight: true, Client: objecttest.NewCluster()},
		{Name: "b", Origin: result.FromFile, InSight: true, Client: objecttest.NewCluster()},
	}
	return result.Update{Result: &result.Result{Decisions: decisions, LocalCluster: "a", Clusters: clusters, Ready: true}, Changed: changes}
}
