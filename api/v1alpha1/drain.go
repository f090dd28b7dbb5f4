package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Drain keeps traffic away from a group of clusters, at once or for a planned time. Drains add up.
// Put the same one into every cluster.
//
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Prune=false,Delete=false"
// +kubebuilder:resource:path=drains,scope=Cluster,shortName=drn,categories=activegroups
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.group`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matched`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.spec.from`,priority=1
// +kubebuilder:printcolumn:name="Until",type=string,JSONPath=`.spec.until`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.by`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Drain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which group to drain, for which hosts, and when.
	Spec DrainSpec `json:"spec"`
	// Status is what this cluster's name servers make of the drain.
	// +optional
	Status DrainStatus `json:"status,omitzero"`
}

// DrainSpec says which group to drain, for which hosts, and when.
//
// +kubebuilder:validation:XValidation:rule="!has(self.from) || !has(self.until) || self.until > self.from",message="until must be after from"
type DrainSpec struct {
	// Group is the group to keep traffic away from, as its DNS Operator names it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[^;&,=\x22\x27\pC\pZ]+$')`,message="must be one group name, with no space, quote, comma, semicolon, & or ="
	Group string `json:"group"`

	// Hosts are the root hosts to drain. A pattern such as *.example.com matches that wildcard host and
	// every host below example.com. Leave it out to drain all hosts, also those that are made later.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule=`self.matches(r'^(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?$')`,message="must be a host name such as shop.example.com, or a pattern such as *.example.com"
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// Except has the hosts and patterns to leave alone.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule=`self.matches(r'^(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?$')`,message="must be a host name such as shop.example.com, or a pattern such as *.example.com"
	// +optional
	Except []string `json:"except,omitempty"`

	// From is when the drain starts, such as 2027-01-09T22:00:00Z. The default is at once.
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// Until is when the drain ends. By default it lasts until it is deleted.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// Reason says why. It is shown wherever the group is shown as drained.
	// +kubebuilder:validation:MaxLength=250
	// +optional
	Reason string `json:"reason,omitempty"`

	// By says who drained the group. `kubectl activegroups drain` fills it in.
	// +kubebuilder:validation:MaxLength=250
	// +optional
	By string `json:"by,omitempty"`
}

// DrainPhase says where the present is between a Drain's from and until.
//
// +kubebuilder:validation:Enum=Pending;Active;Ended
type DrainPhase string

// The values of DrainPhase.
const (
	DrainPending DrainPhase = "Pending"
	DrainActive  DrainPhase = "Active"
	DrainEnded   DrainPhase = "Ended"
)

// DrainStatus is what a cluster's name servers make of a Drain.
type DrainStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Pending before from, Ended from until on, and Active in between.
	// +optional
	Phase DrainPhase `json:"phase,omitempty"`
	// Matched is how many hosts the drain matches.
	// +optional
	Matched int32 `json:"matched"`
	// Hosts has the first 50 of those hosts, by name.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Hosts []HostStatus `json:"hosts,omitempty"`
	// Conditions have the types Ready, MatchesNothing, UnknownGroup, NotObeyed and DiffersBetweenClusters.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
