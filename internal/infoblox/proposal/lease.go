package proposal

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
)

// ClaimAnnotation is "true" on a Lease while its holder writes to the grid, or waits for its turn to.
const ClaimAnnotation = "activegroups/writing"

// DefaultLease names the Lease, and the ConfigMap, that deploy/ ships.
var DefaultLease = kube.Key{Namespace: "kuadrant-coredns", Name: "activegroups-dtc"}

// LeasePath returns a Lease's URL path.
func LeasePath(key kube.Key) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + key.Namespace + "/leases/" + key.Name
}

// Lease has the fields of a Kubernetes Lease that tell which replica is the writer.
type Lease struct {
	Metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Holder  string           `json:"holderIdentity"`
		Seconds int              `json:"leaseDurationSeconds"`
		Renewed metav1.MicroTime `json:"renewTime"`
	} `json:"spec"`
}

// Claims reports whether the holder says that it writes or waits to. It does not check that the holder is alive.
func (l Lease) Claims() bool {
	return l.Spec.Holder != "" && l.Metadata.Annotations[ClaimAnnotation] == "true"
}
