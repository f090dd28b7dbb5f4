// Package report has the JSON that says where traffic goes and why. It also has the transition, and the
// history that is made of them. The status server and the command line both use it.
package report

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Version is that of the JSON. Within a version, fields are only ever added.
const Version = 1

// Report is one server's view.
type Report struct {
	Version  int       `json:"version"`
	Cluster  string    `json:"cluster"`
	Time     time.Time `json:"time"`
	Ready    bool      `json:"ready"`
	Clusters []Cluster `json:"clusters"`
	// Voters is absent while no policy needs any.
	Voters []result.Voter `json:"voters,omitempty"`
	// Findings has all that is wrong, and Problems the same as sentences.
	Findings []Finding `json:"findings"`
	Problems []string  `json:"problems"`
	// Hosts has those that need attention first.
	Hosts []Host `json:"hosts"`
	// Transitions has the newest first.
	Transitions []Transition `json:"transitions"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Check   string `json:"check"`
	Cluster string `json:"cluster,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
	// Command, if there is one, carries the fix out.
	Command string `json:"command,omitempty"`
}

func (f Finding) String() string {
	if f.Cluster == "" {
		return f.Problem
	}
	return "cluster " + f.Cluster + ": " + f.Problem
}

// Cluster is how a cluster is seen.
type Cluster struct {
	Name string `json:"name"`
	// Origin is how the cluster came to be watched: local, file or secret.
	Origin       string    `json:"source,omitempty"`
	InSight      bool      `json:"inSight"`
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	TokenExpiry  time.Time `json:"tokenExpiry,omitzero"`
	// TokenIssued is set if the token says what lifetime it was granted.
	TokenIssued time.Time `json:"tokenIssued,omitzero"`
	// TokenExpiresSoon is set if a peer's token is overdue for renewal.
	TokenExpiresSoon bool `json:"tokenExpiresSoon,omitempty"`
	// Stored is set while the server goes by what it stored of the cluster before it started.
	Stored bool `json:"stored,omitempty"`
	// Witness is set if it has a name server, and no Kuadrant.
	Witness bool `json:"witness,omitempty"`
	// Reads has the kinds of rule that the cluster lets the server read.
	Reads []object.RuleKind `json:"reads,omitempty"`
}

// Host is the decision on one root host.
type Host struct {
	Name   string   `json:"name"`
	Scope  string   `json:"scope"`
	Active []string `json:"active"`
	Groups []Group  `json:"groups"`
	// Withheld has the addresses that steering keeps out of answers.
	Withheld         []string  `json:"withheld"`
	OperatorCaughtUp bool      `json:"operatorCaughtUp"`
	LaggingSince     time.Time `json:"laggingSince,omitzero"`
	// LastResort has the addresses or the name that steering answers in place of the gateways, while it does.
	LastResort []string `json:"lastResort,omitempty"`
	// NoWorkingAddress is set while no group that serves has an address that passes for this host.
	NoWorkingAddress bool `json:"noWorkingAddress,omitempty"`
	// Unchecked says why a failure of its application would go unnoticed, if it would.
	Unchecked string `json:"unchecked,omitempty"`
	// Policy is the NAMESPACE/NAME of the host's FailoverPolicy, if it has one.
	Policy string `json:"policy,omitempty"`
	// Priority has the tiers of groups, best first.
	Priority []object.Tier `json:"priority,omitempty"`
	// Latch is set while one is in force.
	Latch *Latch `json:"latch,omitempty"`
	// Wait is set while the host waits for a person.
	Wait *Wait `json:"wait,omitempty"`
	// Failback is set while the host is served, and a healthy group waits for a promotion.
	Failback *Wait `json:"failback,omitempty"`
	// Evidence is there only for a host that was asked for by name.
	Evidence []Evidence `json:"evidence,omitempty"`
	// Losses is absent from an outline, and where failover is automatic.
	Losses *Losses `json:"losses,omitempty"`
	// WorstCase is absent if it is not known how the host is served.
	WorstCase *WorstCase `json:"worstCase,omitempty"`
	// Inputs is absent from an outline.
	Inputs *Inputs `json:"inputs,omitempty"`
}

// Latch is where a host's traffic stays until a promotion.
type Latch struct {
	Serving []string `json:"serving"`
	Out     []string `json:"out,omitempty"`
	Why     string   `json:"why,omitempty"`
	By      string   `json:"by,omitempty"`
}

// WorstCase is the longest that clients can keep getting a failed address.
type WorstCase struct {
	Seconds float64 `json:"seconds,omitempty"`
	// Unbounded says why some failure may never be noticed. Seconds is then absent.
	Unbounded string `json:"unbounded,omitempty"`
	// These are the parts of Seconds. Where that is absent, they are those of the failures that the probes notice, if any.
	VerdictSeconds float64 `json:"verdictSeconds,omitempty"`
	FallSeconds    float64 `json:"fallSeconds,omitempty"`
	CachedSeconds  float64 `json:"cachedSeconds,omitempty"`
	// NeedsPerson names a failure that Seconds does not hold for, because it waits for a person.
	NeedsPerson string `json:"needsPerson,omitempty"`
	// FlooredSeconds is Seconds behind a cache that keeps every answer for at least 5 s.
	FlooredSeconds float64 `json:"flooredSeconds,omitempty"`
	// ConnectOnly is set if nothing checks the application, but a dead gateway would be found.
	ConnectOnly bool `json:"connectOnly,omitempty"`
	// WithinSeconds is the objective, if there is one, and Missed says why it is not met.
	WithinSeconds float64 `json:"withinSeconds,omitempty"`
	Missed        string  `json:"missed,omitempty"`
}

// Address is an IP address or a gateway's host name.
type Address struct {
	Value string `json:"value"`
	// Weight and Region are those of the nearest branches that lead to the address, if there are any.
	Weight string `json:"weight,omitempty"`
	Region string `json:"region,omitempty"`
	// Withheld is set while steering keeps the address out of answers.
	Withheld bool `json:"withheld,omitempty"`
	// Spare is set if the address is not withheld, but has weight 0 and so is not answered while another is.
	Spare bool `json:"spare,omitempty"`
	// Out is set if the address has failed, and has not returned.
	Out bool `json:"out,omitempty"`
}

// The states that the command line gives a group when it has no name server's view, and the objects show no cause.
const (
	// Unlisted is a group that the TXT leaves out.
	Unlisted decide.State = "unlisted"
	// Unknown is any group of a host for which no TXT was had.
	Unknown decide.State = "unknown"
)

// Group is the decision on one group.
type Group struct {
	Name   string       `json:"name"`
	State  decide.State `json:"state"`
	Reason string       `json:"reason"`
	Since  time.Time    `json:"since,omitzero"`
	// Latched is set while the group waits for a promotion, whatever its state.
	Latched bool `json:"latched,omitempty"`
	// Clusters are those in which the group has the host. There is usually one.
	Clusters []string `json:"clusters,omitempty"`
	// DrainIgnored is set while the group is drained, and serves because no other can.
	DrainIgnored bool `json:"drainIgnored,omitempty"`
	// Impaired is set while the group is active, though one of its addresses for this host has failed.
	Impaired bool `json:"impaired,omitempty"`
	// FailedAt is when the last of its failed addresses for this host began to fail.
	FailedAt time.Time `json:"failedAt,omitzero"`
	// TroubleSince is set if the group has had other troubles right before its present one, as a latched group has.
	TroubleSince time.Time `json:"troubleSince,omitzero"`
	// Returns says when a group that is held out may have traffic again. It comes with Evidence.
	Returns   string    `json:"returns,omitempty"`
	Addresses []Address `json:"addresses,omitempty"`
}

// Group returns the host's group of that name, or nil.
func (h Host) Group(name string) *Group {
	for i := range h.Groups {
		if h.Groups[i].Name == name {
			return &h.Groups[i]
		}
	}
	return nil
}

// Urgency orders the hosts that have the same Harm.
type Urgency int

// The degrees of urgency, least first.
const (
	AllWell Urgency = iota
	OperatorLags
	GroupIsOut
	NoneHealthy
)

// Urgency returns the worst thing that is true of the host.
func (h Host) Urgency() Urgency {
	urgency := AllWell
	if !h.OperatorCaughtUp {
		urgency = OperatorLags
	}
	for _, group := range h.Groups {
		switch group.State {
		case decide.LastResort:
			return NoneHealthy
		case decide.Unhealthy, decide.OutOfSight, decide.Drained, decide.Latched:
			urgency = GroupIsOut
		case decide.Active, decide.Standby:
		}
	}
	return urgency
}
