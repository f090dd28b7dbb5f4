package write

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/findings"
)

type statusWriters struct {
	policies *statusWriter[*object.Policy, v1alpha1.FailoverPolicyStatus]
	drains   *statusWriter[*object.Drain, v1alpha1.DrainStatus]
}

// Statuses returns the function that takes each survey, and writes the status
// of the local cluster's FailoverPolicies and Drains, until ctx ends.
//
// No watch passes a stored status on, so writing one causes no decision. A replica reads an object
// when its own idea of the status changes, and once more a little later, and writes only what is
// different. It never answers another replica's write, so two that disagree cannot go on writing.
func Statuses(ctx context.Context, local kube.API) func(*result.Result, *findings.Survey) {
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
	return w.want
}

// want leaves out the copies that are out of sight. So each is read again when its API returns, perhaps from a backup.
func (w statusWriters) want(latest *result.Result, survey *findings.Survey) {
	policies := map[kube.Key]*wantedStatus[*object.Policy, v1alpha1.FailoverPolicyStatus]{}
	for p := range latest.Policies() {
		for _, own := range p.Copies {
			if own.Cluster == latest.LocalCluster && own.InSight {
				policies[own.Object.Key] = wantStatus(own.Object, own.Object.Generation, survey.PolicyStatus(p, own.Object))
			}
		}
	}
	w.policies.replaceWanted(policies)

	drains := map[kube.Key]*wantedStatus[*object.Drain, v1alpha1.DrainStatus]{}
	for _, own := range latest.Drains {
		if own.Cluster == latest.LocalCluster && own.InSight {
			drains[kube.Key{Name: own.Object.Name}] = wantStatus(own.Object, own.Object.Generation, survey.DrainStatus(own.Object))
		}
	}
	w.drains.replaceWanted(drains)
}
