package write

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/assess"
)

const (
	// assessmentPause folds a burst of changes into one assessment.
	assessmentPause = 250 * time.Millisecond
	// pausePerWork lengthens the pause after a long assessment, so that statuses take a twentieth of a core at most.
	pausePerWork = 19
)

type statusWriters struct {
	policies *statusWriter[*object.Policy, v1alpha1.FailoverPolicyStatus]
	drains   *statusWriter[*object.Drain, v1alpha1.DrainStatus]
}

// Statuses writes the status of the local cluster's FailoverPolicies and Drains, until ctx ends.
//
// No watch passes a stored status on, so writing one causes no decision. A replica reads an object
// when its own idea of the status changes, and once more a little later, and writes only what is
// different. It never answers another replica's write, so two that disagree cannot go on writing.
func Statuses(ctx context.Context, results *result.Feed, local kube.API) {
	w := statusWriters{
		policies: newStatusWriter[*object.Policy](ctx, local, statusKind[v1alpha1.FailoverPolicyStatus]{
			name:       v1alpha1.FailoverPolicyKind,
			collection: object.Policies.Collection,
			conditions: func(status *v1alpha1.FailoverPolicyStatus) *[]metav1.Condition { return &status.Conditions },
		}),
		drains: newStatusWriter[*object.Drain](ctx, local, statusKind[v1alpha1.DrainStatus]{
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
		w.assess(update.Result, began)
		select {
		case <-ctx.Done():
		case <-time.After(max(assessmentPause, pausePerWork*time.Since(began))):
		}
	})
}

func seenAlike(a, b result.Cluster) bool {
	return a.Name == b.Name && a.InSight == b.InSight && slices.Equal(a.Reads, b.Reads)
}

// assess leaves out the copies that are out of sight. So each is read again when its API returns, perhaps from a backup.
func (w statusWriters) assess(latest *result.Result, now time.Time) {
	// Most servers have no policy or Drain, and need not read every host.
	assessor := sync.OnceValue(func() *assess.Assessor { return assess.New(latest) })

	policies := map[kube.Key]*wantedStatus[*object.Policy, v1alpha1.FailoverPolicyStatus]{}
	for p := range latest.Policies() {
		for _, own := range p.Copies {
			if own.Cluster == latest.LocalCluster && own.InSight {
				policies[own.Object.Key] = wantStatus(own.Object, own.Object.Generation, assessor().Policy(p, own.Object))
			}
		}
	}
	w.policies.replaceWanted(policies)

	drains := map[kube.Key]*wantedStatus[*object.Drain, v1alpha1.DrainStatus]{}
	for _, own := range latest.Drains {
		if own.Cluster == latest.LocalCluster && own.InSight {
			drains[kube.Key{Name: own.Object.Name}] = wantStatus(own.Object, own.Object.Generation, assessor().Drain(own.Object, now))
		}
	}
	w.drains.replaceWanted(drains)
}
