package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FailoverPolicy says how some hosts fail over between groups of clusters. It governs only the
// DNSRecords of its own namespace. Put the same one into every cluster.
//
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Prune=false,Delete=false"
// +kubebuilder:resource:path=failoverpolicies,shortName=fop,categories=activegroups
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Failback",type=string,JSONPath=`.spec.failback`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matched`
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.status.serving`
// +kubebuilder:printcolumn:name="Latched",type=string,JSONPath=`.status.conditions[?(@.type=="Latched")].status`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FailoverPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the rules. A field that is left out keeps the Corefile's setting, and an annotation
	// on a DNSRecord overrides a field.
	Spec FailoverPolicySpec `json:"spec"`
	// Status is what this cluster's name servers make of the policy.
	// +optional
	Status FailoverPolicyStatus `json:"status,omitzero"`
}

// FailoverPolicySpec is the rules of a FailoverPolicy.
type FailoverPolicySpec struct {
	// Hosts are the root hosts to govern. A pattern such as *.example.com matches that wildcard host
	// and every host below example.com. Among policies, an exact host beats a pattern, a longer
	// pattern beats a shorter one, and then the older policy wins.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule=`self.matches(r'^(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?$')`,message="must be a host name such as shop.example.com, or a pattern such as *.example.com"
	Hosts []string `json:"hosts"`

	// Together makes a group serve all of the hosts or none of them. If no group is healthy for
	// every host, the traffic stays where it is.
	// +optional
	Together bool `json:"together,omitempty"`

	// Priority is tiers of groups, best first, such as [[east], [west, north]]. The best tier that has
	// a healthy group serves. Groups that are not listed share a last tier.
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:XValidation:rule="self.all(tier, tier.all(group, self.exists_one(other, group in other)))",message="a group may be in only one tier"
	// +optional
	Priority []Tier `json:"priority,omitempty"`

	// Failback says whether traffic returns to an earlier tier by itself. With Manual, earlier tiers
	// stay out until `kubectl activegroups promote`, even if the tier that serves fails.
	// The default is Automatic.
	// +optional
	Failback Failback `json:"failback,omitempty"`

	// Failover says what it takes for traffic to move to a later tier. Automatic: a name server finds that the
	// serving tier has failed. Quorum: the serving cluster reports that itself, or a majority of the clusters that
	// run a name server finds it. Manual: a person promotes or drains a group.
	// The default is Quorum with manual failback, and otherwise Automatic.
	// +optional
	Failover Failover `json:"failover,omitempty"`

	// HealthCheck takes the place of the operator's probes for the policy's hosts.
	// +optional
	HealthCheck *HealthCheck `json:"healthCheck,omitempty"`

	// Within is the longest that a client may keep getting a failed address, from 5s to 24h.
	// The pace of the checks and the TTLs follow from it.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('5s') && duration(self) <= duration('24h')`,message="must be a duration from 5s to 24h, such as 10s"
	// +optional
	Within Duration `json:"within,omitempty"`

	// Require says how many of a host's addresses in a cluster must be up: all, more than half, or any one.
	// +kubebuilder:validation:Enum=all;most;any
	// +optional
	Require Require `json:"require,omitempty"`

	// Fall is how long an address must stay failed before it leaves, from 0s to 24h.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) <= duration('24h')`,message="must be a duration from 0s to 24h, such as 5s"
	// +optional
	Fall Duration `json:"fall,omitempty"`

	// Rise is how long an address that has failed must pass before it returns, from 0s to 24h.
	// It replaces the run of passes, which lengthens with each relapse.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) <= duration('24h')`,message="must be a duration from 0s to 24h, such as 5s"
	// +optional
	Rise Duration `json:"rise,omitempty"`

	// LastResort is what to answer when no group may serve: IP addresses, or one host name.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.all(entry, isIP(entry)) || (self.size() == 1 && self[0].matches(r'^([\w-]{1,63}\.)+[A-Za-z][\w-]{0,62}\.?$'))`,message="must be IP addresses, or one host name"
	// +optional
	LastResort []string `json:"lastResort,omitempty"`
}

// Tier is the groups that share a priority.
//
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=64
// +kubebuilder:validation:items:MaxLength=63
// +kubebuilder:validation:items:XValidation:rule=`self.matches(r'^[^;&,=\x22\x27\pC\pZ]+$')`,message="must be one group name, with no space, quote, comma, semicolon, & or ="
type Tier []string

// Duration is a time such as 10s, or empty if it is not set.
type Duration string

// Value returns zero for a duration that is not set, or not valid.
func (d Duration) Value() time.Duration {
	if d == "" {
		return 0
	}
	value, _ := time.ParseDuration(string(d))
	return value
}

// Require says how many of a site's addresses must be up.
type Require string

// The values of Require.
const (
	RequireAll  Require = "all"
	RequireMost Require = "most"
	RequireAny  Require = "any"
)

// Failback says whether traffic returns to an earlier tier by itself.
//
// +kubebuilder:validation:Enum=Automatic;Manual
type Failback string

// The values of Failback.
const (
	FailbackAutomatic Failback = "Automatic"
	FailbackManual    Failback = "Manual"
)

// Failover says what it takes for traffic to move to a later tier.
//
// +kubebuilder:validation:Enum=Automatic;Quorum;Manual
type Failover string

// The values of Failover.
const (
	FailoverAutomatic Failover = "Automatic"
	FailoverQuorum    Failover = "Quorum"
	FailoverManual    Failover = "Manual"
)

// FailoverPolicyStatus is what a cluster's name servers make of a FailoverPolicy.
type FailoverPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Matched is how many hosts the policy matches.
	// +optional
	Matched int32 `json:"matched"`
	// Hosts has the first 50 of those hosts, by name.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Hosts []HostStatus `json:"hosts,omitempty"`
	// Serving says in one line which groups serve the hosts.
	// +optional
	Serving string `json:"serving,omitempty"`
	// Conditions have the types Ready, MatchesNothing, UnknownGroup, Overridden,
	// DiffersBetweenClusters, Latched and NotObeyed.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// HostStatus says which groups serve one host, and why.
type HostStatus struct {
	// Name is the root host.
	Name string `json:"name"`
	// Serving has the groups that serve it.
	// +optional
	Serving []string `json:"serving,omitempty"`
	// Reason says why those groups serve.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Waiting has the groups that stay out until `kubectl activegroups promote`.
	// +optional
	Waiting []string `json:"waiting,omitempty"`
}
