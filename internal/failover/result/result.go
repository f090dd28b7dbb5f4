// Package result is what the decision publishes, and the way that consumers get it.
//
// Nothing in a Result ever changes, so any goroutine may read one without a
// lock, for as long as it likes. Each Result shares with the one before it all
// that did not change.
package result

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// Result is one name server's view at one moment.
type Result struct {
	Decisions
	// LocalCluster is the name of the cluster that the server runs in.
	LocalCluster string
	// Clusters are sorted by name.
	Clusters []Cluster
	// Policy is the Corefile's.
	Policy policy.Policy
	// Publishes is set unless the Corefile or the API server keeps this server from publishing its verdicts.
	Publishes bool
	// OwnSpacings says how fast this server's checks are.
	OwnSpacings object.Spacings
	Quorum      Quorum
	// Ready is false until the first decision. Until then there are no hosts or scopes.
	Ready bool
	// FollowsGap is set if no name server ran in this cluster just before this one's first decision.
	FollowsGap bool
	// WaitingFor says which watch holds up the first decision, if one does.
	WaitingFor string
}

// Origin is how a cluster came to be watched.
type Origin string

// The origins.
const (
	Local      Origin = "local"
	FromFile   Origin = "file"
	FromSecret Origin = "secret"
)

// Cluster is how one cluster is seen.
type Cluster struct {
	Name    string
	Origin  Origin
	InSight bool
	// Failure says why the cluster is not answering, if it is not.
	Failure      string
	FailingSince time.Time
	// Stored is set while objects from before the start stand in for the cluster's own.
	Stored bool
	// IsWitness is set if it has a name server, and no Kuadrant.
	IsWitness bool
	// Reads has the kinds of rule that the cluster has listed, and has not refused since. It is sorted.
	Reads []object.RuleKind
	// CheckSpeeds has one for each name server there whose verdicts stand, this one included.
	CheckSpeeds []object.CheckSpeed
	// Priorities has the Corefile's priority of each other name server there that publishes it.
	Priorities [][]object.Tier
	// Verdicts has those that stand, of the other name servers there.
	Verdicts []*object.Verdicts
	// Client is for consumers that make requests of their own.
	Client object.Client
}

// IsWitness reports whether the server's own cluster is one. No client asks such a server.
func (r *Result) IsWitness() bool {
	local, _ := r.Cluster(r.LocalCluster)
	return local.IsWitness
}

// Cluster returns the cluster of that name, if it is watched.
func (r *Result) Cluster(name string) (cluster Cluster, found bool) {
	for _, c := range r.Clusters {
		if c.Name == name {
			return c, true
		}
	}
	return Cluster{}, false
}
