package result

import (
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// Policy is the FailoverPolicies that have one namespace and name, in all clusters.
type Policy struct {
	// Copy is the one in force: that of the first cluster in sight by name, or else the first that was last seen.
	Copy[*object.Policy]
	// Copies has each cluster's, sorted by cluster.
	Copies []Copy[*object.Policy]
	// IsLastGood is set if the one in force is none of those, because they are refused or have only just gone.
	IsLastGood bool
}

// IsGone reports whether no cluster has the policy any more.
func (p *Policy) IsGone() bool { return len(p.Copies) == 0 }

// Copy is an object as one cluster has it.
type Copy[T any] struct {
	Cluster string
	// InSight is false if the object is only the last one that was seen.
	InSight bool
	Object  T
}

// RulesFor returns the rules of a host: its FailoverPolicy's, and the Corefile's for the rest.
func (r *Result) RulesFor(host *Host) policy.Policy {
	if host.Policy == nil {
		return r.Policy
	}
	return r.Policy.With(&host.Policy.Spec)
}
