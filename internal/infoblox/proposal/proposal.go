// Package proposal defines what the Infoblox writer stores in Kubernetes: the plan that it proposes for approval,
// and the Lease that tells who the writer is. The writer and the command line both use it.
package proposal

import (
	"time"

	"example.com/coredns-activegroups/internal/kube"
)

// Version is that of a stored Proposal. Within a version, fields are only ever added.
const Version = 1

// ConfigMapPath returns the URL path of the ConfigMap that has the Lease's name.
func ConfigMapPath(lease kube.Key) string {
	return "/api/v1/namespaces/" + lease.Namespace + "/configmaps/" + lease.Name
}

// ConfigMap is the ConfigMap in which the writer proposes and people approve. With
// one field set, it is the merge patch for that field.
type ConfigMap struct {
	Data struct {
		// Plan is a Proposal as JSON.
		Plan string `json:"plan,omitempty"`
		// Approved is a Proposal's ID.
		Approved string `json:"approved,omitempty"`
	} `json:"data"`
}

// Proposal is a plan that awaits approval.
type Proposal struct {
	Version int `json:"version"`
	// ID is random, so an approval never fits a later plan with the same changes.
	// It is empty if there is nothing to do.
	ID           string    `json:"id"`
	Installation string    `json:"installation"`
	Made         time.Time `json:"made"`
	Changes      []Change  `json:"changes"`
	// Holder is the writer's name in the Lease. Another's proposal is out of date.
	Holder string `json:"holder"`
	// Failures has the first few things that the writer cannot do. Changes may lack what they hide.
	Failures []string `json:"failures,omitempty"`
	// Previous is the last plan that was approved.
	Previous Outcome `json:"previous,omitzero"`
}

// Outcome is what became of an approved plan.
type Outcome struct {
	ID     string `json:"id"`
	Result Result `json:"result"`
}

// Result is one of the ends of an approved plan.
type Result string

// The results.
const (
	Applied Result = "applied"
	// Stale means that the decision or the grid had changed, and nothing was written.
	Stale  Result = "stale"
	Failed Result = "failed"
)
