package policy

import (
	"fmt"
	"time"

	"example.com/coredns-activegroups/internal/object"
)

const (
	// DefaultWithin is the objective of a host that has no `within`, besides its `fall`.
	DefaultWithin = 30 * time.Second

	// OperatorConnectLimit is how long the operator's probes wait for a connection.
	OperatorConnectLimit = 3 * time.Second
	// LongestReplyLimit stands in for the operator's, which waits for ever.
	LongestReplyLimit = 10 * time.Second

	// FailingTTL caps the TTL of an address that may be about to fail, so that caches have emptied by the verdict.
	FailingTTL uint32 = 1
	// CacheRounding is how much longer than a TTL a resolver may keep an answer, because it counts whole seconds.
	CacheRounding = time.Second
	// PublishTime is allowed for a verdict to reach every name server.
	PublishTime = 500 * time.Millisecond
	// Margin is how long a verdict waits before it is acted on. Of two sites that fail together, one can have
	// its second failure just as the other has its first, and the news of that has to come first.
	Margin = 400 * time.Millisecond

	// LongestRun bounds the run of passes that relapses lead to.
	LongestRun = 3 * time.Minute
	// RelapseTime is how soon after a return a failure counts as a relapse.
	RelapseTime = 10 * time.Minute
	// LongestMemory is how long a failure is remembered that no check can confirm or end any more.
	LongestMemory = 10 * time.Minute
	// ShortestRenewal keeps an idle server under one request a second, and leaves a renewal over a second to arrive in.
	ShortestRenewal = 1450 * time.Millisecond

	// PollInterval is how often each voter's ballot is read.
	PollInterval = time.Second
	// FenceTime is how long a reading of a ballot can be relied on, from when it was asked for.
	// Each server counts on the others having the same, so it depends on no setting.
	FenceTime = 4 * time.Second
	// FenceTimeElsewhere is how long that can last by our clock, if another's runs 5% slower.
	FenceTimeElsewhere = FenceTime * 105 / 100

	// fewestFailures keeps one lost packet from moving traffic.
	fewestFailures = 2
	// passesInARun is enough that an application which fails half its requests has next to no chance of it.
	passesInARun            = 16
	shortestHurriedInterval = 250 * time.Millisecond
)

// Pace says how a direct check is run.
type Pace struct {
	// Interval is from the start of one attempt to the start of the next.
	Interval time.Duration
	// Failures is how many failed attempts make a verdict.
	Failures int
	// ConnectLimit is for a bare connect to the gateway, and ReplyLimit for a whole request.
	ConnectLimit, ReplyLimit time.Duration
}

// Detection returns the longest time from a failure until the verdict on it is acted on.
func (p Pace) Detection() time.Duration {
	return time.Duration(p.Failures)*p.Interval + p.ReplyLimit + Margin
}

// Confirmation returns the shortest fault that makes a verdict.
func (p Pace) Confirmation() time.Duration { return time.Duration(p.Failures-1) * p.Interval }

// Settling returns how long after one server has seen a shared fault end, all have seen it and said so.
func (p Pace) Settling() time.Duration { return p.Interval + 2*PublishTime }

// IsCheckedFromOutside reports whether other clusters' servers make a check all the time. With
// so short an interval, a Lease is not renewed often enough to show in time that home has gone.
func (p Pace) IsCheckedFromOutside() bool { return p.Interval < ShortestRenewal }

// HurriedInterval returns the interval during a run of passes.
func (p Pace) HurriedInterval() time.Duration { return max(p.Interval/4, shortestHurriedInterval) }

// PatientLimit returns how long a reply is waited for, to tell a slow application from one that hangs.
func (p Pace) PatientLimit() time.Duration { return max(2*p.ReplyLimit, LongestReplyLimit) }

// VerdictLifetime returns how long a published verdict stands unless it is renewed.
// A name server can die together with the application, and its last pass must not outlast the objective.
func (p Pace) VerdictLifetime() time.Duration { return min(p.Detection(), 30*time.Second) }

// Objective is a host's objective, and what follows from it.
type Objective struct {
	// Within is the longest that a client may keep getting a failed address.
	Within time.Duration
	Pace
	// MaxTTL caps the TTLs of the hosts' answers.
	MaxTTL uint32
}

// String completes the sentence "To fail over ...".
func (o Objective) String() string {
	return fmt.Sprintf("within %s: a check every %s, a failure after %s without a reply, out after %d failures, and TTLs of at most %d s",
		o.Within, o.Interval, o.ReplyLimit, o.Failures, o.MaxTTL)
}

// Objective divides `within` among the checks, `fall` and resolvers' caches.
func (p Policy) Objective() Objective {
	within := p.Within
	if within == 0 {
		within = DefaultWithin + p.Fall
	}
	// A `fall` that leaves too little is obeyed all the same, and the objective is reported as missed.
	available := max(within-p.Fall, object.ShortestWithin)
	ttl := (available * 3 / 10).Truncate(time.Second)
	detection := available - ttl - CacheRounding - PublishTime

	failures := fewestFailures
	if available >= 15*time.Second {
		failures++
	}
	replyLimit := min((detection * 2 / 5).Truncate(500*time.Millisecond), LongestReplyLimit)
	interval := ((detection - replyLimit - Margin) / time.Duration(failures)).Truncate(50 * time.Millisecond)
	return Objective{
		Within: within,
		Pace: Pace{
			Interval:     interval,
			Failures:     failures,
			ConnectLimit: min(replyLimit, OperatorConnectLimit),
			ReplyLimit:   replyLimit,
		},
		MaxTTL: uint32(ttl.Seconds()),
	}
}

// Run returns for how long an address that has failed must pass, before it counts as healthy again.
func (p Policy) Run(relapses int) time.Duration {
	if p.HasRise {
		return p.Rise
	}
	first := passesInARun * p.Objective().HurriedInterval()
	run := first
	for range relapses {
		run = min(2*run, max(first, LongestRun))
	}
	return run
}

// LongestWait returns how long a move waits for a place that has begun to fail too: until the verdict on that place must be in.
func (p Policy) LongestWait() time.Duration {
	pace := p.Objective().Pace
	return pace.Detection() + p.Fall + pace.Settling()
}

// FenceWait returns how long after a verdict a name server that was cut off by the same fault
// has stopped answering, and its answers have expired. The verdict itself has taken some of that time.
func (o Objective) FenceWait() time.Duration {
	expiry := FenceTimeElsewhere + time.Duration(o.MaxTTL)*time.Second + CacheRounding
	return max(expiry-o.Confirmation()-Margin, 0)
}
