package health

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// CheckPlan says how a direct check is to be run.
type CheckPlan struct {
	policy.Pace
	// Team is the namespace whose share of the budget the check takes.
	Team string
	// Elsewhere marks a check in another cluster, and Spare one of those that is not acted on at present.
	Elsewhere, Spare bool
	// Hurried asks for the pace's HurriedInterval, as far as the budget allows.
	Hurried bool
	// Patient asks that one request at a time is waited for past the reply limit, up to the pace's PatientLimit.
	Patient bool
}

// SharedTeam is no namespace. It has the connects to the gateways that several use.
const SharedTeam = "*"

// Load is all that the cost of a check depends on.
type Load struct {
	CheckPlan
	TLS, ConnectOnly bool
}

// LoadOf returns that of a request. A gRPC call costs about as much as TLS does.
func LoadOf(request object.ProbeRequest, plan CheckPlan) Load {
	return Load{CheckPlan: plan, TLS: (request.HTTPS || request.GRPC) && !request.ConnectOnly, ConnectOnly: request.ConnectOnly}
}

// Loads counts checks by their load.
type Loads map[Load]int

// Attempt is one request, or one connect, that has ended.
type Attempt struct {
	Request object.ProbeRequest
	Started time.Time
	Outcome Outcome
	// Refused is set for a NoConnection that was answered with a reset.
	Refused bool
	// Failure completes the sentence "direct check of 192.0.2.1 ...".
	Failure string
}

// Outcome is how an attempt ended.
type Outcome uint8

// The outcomes, in order of how much a failure says about the application.
const (
	Passed Outcome = iota + 1
	// TurnedAway may be meant only for us, as a 403 may, or be our own doing.
	TurnedAway
	NoConnection
	// Broken is a connection that was reset, or failed in TLS.
	Broken
	// Failed is any other reply that the operator counts as a failure, or none within the reply limit.
	Failed
	// PassedLate follows the Failed of a patient request that has passed after all.
	PassedLate
)
