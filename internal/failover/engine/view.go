package engine

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
)

// View is the engine's state at one moment.
type View struct {
	// Clusters are sorted by name.
	Clusters []ClusterView
	// Scopes are in no order.
	Scopes   []ScopeView
	Problems []model.Problem
	// LaggingSince has the root hosts whose operators have yet to read the active set.
	LaggingSince map[string]time.Time
}

// Origin is how a cluster came to be watched.
type Origin string

// The origins.
const (
	Local      Origin = "local"
	FromFile   Origin = "file"
	FromSecret Origin = "secret"
)

// ClusterView is how one cluster is seen.
type ClusterView struct {
	Name    string
	Origin  Origin
	InSight bool
	// Failure says why the cluster is not answering, if it is not.
	Failure string
	// TokenExpiry is zero if the credentials do not say.
	TokenExpiry time.Time
	API         kube.API
}

// ScopeView is the decision on one scope.
type ScopeView struct {
	Name     string
	Decision *decide.Decision
}

// View copies only pointers under the lock, so that it does not hold up a failover.
func (e *Engine) View() View {
	view := View{Clusters: e.Clusters(), LaggingSince: e.nudger.LaggingSince()}

	e.mu.Lock()
	defer e.mu.Unlock()
	for name, decision := range e.model.Decisions() {
		view.Scopes = append(view.Scopes, ScopeView{name, decision})
	}
	view.Problems = e.model.Problems()
	return view
}

// Clusters returns the clusters, sorted by name.
func (e *Engine) Clusters() []ClusterView {
	e.mu.Lock()
	defer e.mu.Unlock()
	var clusters []ClusterView
	for _, c := range e.clusters {
		clusters = append(clusters, e.viewCluster(c))
	}
	slices.SortFunc(clusters, func(a, b ClusterView) int { return cmp.Compare(a.Name, b.Name) })
	return clusters
}

func (e *Engine) viewCluster(c *cluster) ClusterView {
	health := c.health()
	view := ClusterView{Name: c.name, Origin: FromFile, InSight: health.Synced && c.sight != model.Lost, Failure: health.Reason, API: c.client}
	view.TokenExpiry, _ = c.client.TokenExpiry()
	switch {
	case c.name == e.config.Cluster:
		view.Origin = Local
	case c.secret:
		view.Origin = FromSecret
	}
	return view
}
