package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LatchVersion is the format of a FailoverLatchSpec. Within a version, fields are only ever added.
const LatchVersion = 1

// FailoverLatch records where traffic has gone under a FailoverPolicy with `failback: Manual`. The name
// servers and `kubectl activegroups promote` write it, in the name servers' namespace. Keep it out of Git.
//
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Prune=false,Delete=false"
// +kubebuilder:resource:path=failoverlatches,shortName=fol,categories=activegroups
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.spec.serving`
// +kubebuilder:printcolumn:name="Out",type=string,JSONPath=`.spec.out`
// +kubebuilder:printcolumn:name="Counter",type=integer,JSONPath=`.spec.counter`
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy`
// +kubebuilder:printcolumn:name="Why",type=string,JSONPath=`.spec.why`,priority=1
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.by`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FailoverLatch struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which groups have the traffic, and which wait for a promotion.
	Spec FailoverLatchSpec `json:"spec"`
}

// FailoverLatchSpec says which groups have a scope's traffic, and which wait for a promotion.
type FailoverLatchSpec struct {
	// Version is that of this format. A name server ignores and reports a latch of a newer one.
	// +kubebuilder:validation:Minimum=1
	Version int32 `json:"version"`

	// Scope is the name whose active groups the latch is about. The object is named after it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Scope string `json:"scope"`

	// Counter orders the scope's latches in all clusters. The highest wins, and then the later tier.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000000
	Counter int64 `json:"counter"`

	// Serving has the groups that took the traffic. A latch with none has been lifted.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Serving []string `json:"serving,omitempty"`

	// Tier is the tier that those groups had at that time. The best tier is 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Tier int `json:"tier"`

	// Out has the groups that stay out until a promotion.
	// +kubebuilder:validation:MaxItems=2048
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Out []string `json:"out,omitempty"`

	// Forced keeps all other groups out, until one that was promoted while unhealthy has become healthy.
	// +optional
	Forced bool `json:"forced,omitempty"`

	// Unconfirmed marks a promotion that a majority may not be able to read. The name servers
	// that have it answer without a majority, until a majority has replaced it.
	// +optional
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// Addresses are those of the serving groups. They are answered if no cluster has a record of those groups.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	Addresses []string `json:"addresses,omitempty"`

	// Policy is the NAMESPACE/NAME of the FailoverPolicy that asked for the latch. Only that one can lift it.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	Policy string `json:"policy,omitempty"`

	// Why says what moved the traffic.
	// +kubebuilder:validation:MaxLength=250
	// +optional
	Why string `json:"why,omitempty"`

	// By says who promoted the group, if a person did.
	// +kubebuilder:validation:MaxLength=250
	// +optional
	By string `json:"by,omitempty"`
}
