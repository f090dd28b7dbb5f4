package policy

import "time"

// Pace says how a direct check is run.
type Pace struct {
	// Interval is from the start of one attempt to the start of the next.
	Interval time.Duration
	// Failures is how many attempts must fail in a row.
	Failures int
	// ConnectLimit is for a bare connect to the gateway, and ReplyLimit for a whole request.
	ConnectLimit, ReplyLimit time.Duration
}

const (
	// OperatorConnectLimit is how long the operator's probes wait for a connection.
	OperatorConnectLimit = 3 * time.Second
	// LongestReplyLimit stands in for the operator's, which waits for ever.
	LongestReplyLimit = 10 * time.Second
	// ShortestWithin is the shortest objective that can be met.
	ShortestWithin = 5 * time.Second
	// LongestWithin is more than anyone means, so a longer one is taken for a slip in the unit.
	LongestWithin = 24 * time.Hour

	// FailingTTL caps the TTL of an address that may be about to fail, so that caches have emptied by the verdict.
	FailingTTL uint32 = 1
	// CacheRounding is how much longer than a TTL a resolver may keep an answer, because it counts whole seconds.
	CacheRounding = time.Second
	// PublishTime is allowed for a verdict to reach every name server.
	PublishTime = 500 * time.Millisecond

	// fewestFailures keeps one lost packet from moving traffic.
	fewestFailures   = 2
	shortestInterval = 250 * time.Millisecond
)

// Detection returns the longest time from a failure to the verdict on it.
// spacing is 1, or more where attempts are spaced out to stay within a budget.
func (p Pace) Detection(spacing float64) time.Duration {
	return time.Duration(float64(p.Failures)*float64(p.Interval)*spacing) + p.ReplyLimit
}

// FastPace is for `verify lost` and `verify always`, and for a cluster whose API is failing.
var FastPace = Pace{Interval: time.Second, Failures: 3, ConnectLimit: time.Second, ReplyLimit: LongestReplyLimit}

// PaceFor returns the pace of the direct check for a probe with these settings. apiFailing is about the probe's cluster.
func (p Policy) PaceFor(interval time.Duration, failureThreshold int, apiFailing bool) Pace {
	if p.Within > 0 {
		return p.Objective().Pace
	}
	if p.Verify != CrossCheck || apiFailing {
		return FastPace
	}
	// This is the probe's own pace. The operator's verdict comes when failures exceed the threshold.
	return Pace{
		Interval:     max(interval, shortestInterval),
		Failures:     max(failureThreshold+1, fewestFailures),
		ConnectLimit: OperatorConnectLimit,
		ReplyLimit:   LongestReplyLimit,
	}
}

// Objective is what follows from `within`.
type Objective struct {
	Pace
	// MaxTTL caps the TTLs of the hosts' answers.
	MaxTTL uint32
}

// Objective divides `within` among the checks, `fall` and resolvers' caches. It is zero without `within`.
func (p Policy) Objective() Objective {
	if p.Within == 0 {
		return Objective{}
	}
	// A `fall` that leaves too little is obeyed all the same, and the objective is reported as missed.
	available := max(p.Within-p.Fall, ShortestWithin)
	ttl := (available * 3 / 10).Truncate(time.Second)
	detection := available - ttl - CacheRounding - PublishTime

	failures := fewestFailures
	if available >= 15*time.Second {
		failures++
	}
	replyLimit := min((detection * 2 / 5).Truncate(500*time.Millisecond), LongestReplyLimit)
	interval := ((detection - replyLimit) / time.Duration(failures)).Truncate(50 * time.Millisecond)
	return Objective{
		Pace: Pace{
			Interval:     interval,
			Failures:     failures,
			ConnectLimit: min(replyLimit, OperatorConnectLimit),
			ReplyLimit:   replyLimit,
		},
		MaxTTL: uint32(ttl.Seconds()),
	}
}

// VerdictLifetime returns how long a published verdict stands unless it is renewed.
func (p Policy) VerdictLifetime() time.Duration {
	const longest = 30 * time.Second
	if p.Within == 0 {
		return longest
	}
	// A name server can die together with the application. Its last verdict must not outlast the objective.
	return min(p.Objective().Detection(1), longest)
}
