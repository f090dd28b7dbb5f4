// Package policystatus is the consumer that writes the status of the local cluster's FailoverPolicies and Drains.
//
// No watch passes a stored status on, so writing one causes no decision. A replica reads an object
// when its own idea of the status changes, and once more a little later, and writes only what is
// different. It never answers another replica's write, so two that disagree cannot go on writing.
package policystatus

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/assess"
)

var log = logging.New("activegroups")

const (
	// shortestPause folds a burst of changes into one assessment.
	shortestPause = 250 * time.Millisecond
	// pausePerWork lengthens the pause after a long assessment, so that statuses take a twentieth of a core at most.
	pausePerWork = 19
)

type follower struct {
	policies *writer[*object.Policy, v1alpha1.FailoverPolicyStatus]
	drains   *writer[*object.Drain, v1alpha1.DrainStatus]
}

// Follow writes statuses until ctx ends.
func Follow(ctx context.Context, results *result.Feed, local kube.API) {
	f := follower{
		policies: newWriter[*object.Policy](ctx, local, kind[v1alpha1.FailoverPolicyStatus]{
			name:       v1alpha1.FailoverPolicyKind,
			collection: object.Policies.Collection,
			conditions: func(status *v1alpha1.FailoverPolicyStatus) *[]metav1.Condition { return &status.Conditions },
		}),
		drains: newWriter[*object.Drain](ctx, local, kind[v1alpha1.DrainStatus]{
			name:       v1alpha1.DrainKind,
			collection: object.Drains.Collection,
			conditions: func(status *v1alpha1.DrainStatus) *[]metav1.Condition { return &status.Conditions },
		}),
	}
	var clusters []result.Cluster
	results.Follow(ctx, func(update result.Update) {
		changed := update.Changed
		sameClusters := slices.EqualFunc(clusters, update.Clusters, seenAlike)
		if !changed.Rules && len(changed.Hosts) == 0 && len(changed.Scopes) == 0 && sameClusters {
			return
		}
		clusters = update.Clusters
		began := time.Now()
		f.assess(update.Result, began)
		select {
		case <-ctx.Done():
		case <-time.After(max(shortestPause, pausePerWork*time.Since(began))):
		}
	})
}

func seenAlike(a, b result.Cluster) bool {
	return a.Name == b.Name && a.InSight == b.InSight && slices.Equal(a.Reads, b.Reads)
}

// assess leaves out the copies that are out of sight. So each is read again when its API returns, perhaps from a backup.
func (f follower) assess(latest *result.Result, now time.Time) {
	// Most servers have no policy or Drain, and need not read every host.
	assessor := sync.OnceValue(func() *assess.Assessor { return assess.New(latest) })

	policies := map[kube.Key]*wanted[*object.Policy, v1alpha1.FailoverPolicyStatus]{}
	for p := range latest.Policies() {
		for _, own := range p.Copies {
			if own.Cluster == latest.LocalCluster && own.InSight {
				policies[own.Object.Key] = want(own.Object, own.Object.Generation, assessor().Policy(p, own.Object))
			}
		}
	}
	f.policies.replaceWanted(policies)

	drains := map[kube.Key]*wanted[*object.Drain, v1alpha1.DrainStatus]{}
	for _, own := range latest.Drains {
		if own.Cluster == latest.LocalCluster && own.InSight {
			drains[kube.Key{Name: own.Object.Name}] = want(own.Object, own.Object.Generation, assessor().Drain(own.Object, now))
		}
	}
	f.drains.replaceWanted(drains)
}
