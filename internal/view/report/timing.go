package report

import (
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
)

// Timing is how long a failover took, as a name server saw it. It never changes once it is made.
type Timing struct {
	// FirstFailure is the first failed check. It is absent if a record has gone, or the server has started since.
	FirstFailure time.Time `json:"firstFailure,omitzero"`
	Decision     time.Time `json:"decision"`
	// CacheExpiry is when the last answer with a failed address ran out, in a resolver that keeps to TTLs.
	// It is absent if no zone follows the decision.
	CacheExpiry time.Time `json:"cacheExpiry,omitzero"`
	// Seconds is from FirstFailure to CacheExpiry, where both are known.
	Seconds float64 `json:"seconds,omitempty"`
	// WithinSeconds is the objective, unless the move has waited for a person. QuorumSeconds is what the voters may take on top of it.
	WithinSeconds float64 `json:"withinSeconds,omitempty"`
	QuorumSeconds float64 `json:"quorumSeconds,omitempty"`
}

// spans is a Timing without its time of day, which differs between servers. A span of zero is not known.
type spans struct {
	Detection Milliseconds `json:"detectionMs,omitempty"`
	Cached    Milliseconds `json:"cachedMs,omitempty"`
	Within    Milliseconds `json:"withinMs,omitempty"`
	Quorum    Milliseconds `json:"quorumMs,omitempty"`
}

// Milliseconds is a duration that takes little room, because a history has several for each of thousands of hosts.
type Milliseconds int32

func millisecondsOf(d time.Duration) Milliseconds {
	const most = 20 * 24 * time.Hour
	return Milliseconds(min(max(d, -most), most).Round(time.Millisecond).Milliseconds()) //nolint:gosec // it is within bounds
}

func (m Milliseconds) duration() time.Duration { return time.Duration(m) * time.Millisecond }

// spans returns the zero value for a nil Timing.
func (t *Timing) spans() spans {
	if t == nil {
		return spans{}
	}
	ofSeconds := func(seconds float64) Milliseconds {
		return millisecondsOf(time.Duration(seconds * float64(time.Second)))
	}
	s := spans{Within: ofSeconds(t.WithinSeconds), Quorum: ofSeconds(t.QuorumSeconds)}
	if !t.FirstFailure.IsZero() {
		s.Detection = max(millisecondsOf(t.Decision.Sub(t.FirstFailure)), 1)
	}
	if !t.CacheExpiry.IsZero() {
		s.Cached = max(millisecondsOf(t.CacheExpiry.Sub(t.Decision)), 1)
	}
	return s
}

// around returns the Timing of a decision, or nil for the zero value.
func (s spans) around(decision time.Time) *Timing {
	if s == (spans{}) {
		return nil
	}
	t := &Timing{Decision: decision.UTC(), WithinSeconds: s.Within.duration().Seconds(), QuorumSeconds: s.Quorum.duration().Seconds()}
	if s.Detection > 0 {
		t.FirstFailure = t.Decision.Add(-s.Detection.duration())
	}
	if s.Cached > 0 {
		t.CacheExpiry = t.Decision.Add(s.Cached.duration())
	}
	if s.Detection > 0 && s.Cached > 0 {
		t.Seconds = (s.Detection.duration() + s.Cached.duration()).Seconds()
	}
	return t
}

// longer joins what two servers saw of one failover. The one in the failed cluster makes the first check, and others only hear of it.
func (s spans) longer(other spans) spans {
	return spans{max(s.Detection, other.Detection), max(s.Cached, other.Cached), max(s.Within, other.Within), max(s.Quorum, other.Quorum)}
}

func (s spans) total() int64 { return int64(s.Detection) + int64(s.Cached) }

// IsOver reports whether the failover took longer than its objective.
func (t *Timing) IsOver() bool {
	return t.WithinSeconds > 0 && t.Seconds > t.WithinSeconds+t.QuorumSeconds
}

// Verdict holds Seconds against the objective.
func (t *Timing) Verdict() string {
	switch {
	case t.WithinSeconds == 0:
		return "with a person's part"
	case t.IsOver():
		return fmt.Sprintf("OVER the objective of %g s", t.WithinSeconds)
	case t.Seconds > t.WithinSeconds:
		return fmt.Sprintf("within %g s and the quorum's wait", t.WithinSeconds)
	}
	return fmt.Sprintf("within %g s", t.WithinSeconds)
}

// String gives the times from the first failed check on.
func (t *Timing) String() string {
	s := t.spans()
	detection, cached := s.Detection.duration().Seconds(), s.Cached.duration().Seconds()
	switch {
	case s.Detection == 0 && s.Cached == 0:
		return "the name server saw no first failed check"
	case s.Detection == 0:
		return fmt.Sprintf("the name server saw no first failed check; cached answers ran out %.1f s after the decision", cached)
	case s.Cached == 0:
		return fmt.Sprintf("decided %.1f s after the first failed check; the answers waited for the operator", detection)
	}
	return fmt.Sprintf("took %.1f s, %s: decided %.1f s after the first failed check, and cached for %.1f s more", t.Seconds, t.Verdict(), detection, cached)
}

// timingOf returns nil unless traffic has left a failed group: by a failover, or by a move that an outage has waited for.
func timingOf(latest *result.Result, change result.ScopeChange, kind TransitionKind, serving ServingFunc) *Timing {
	turns := turnsOf(change.Before, change.After)
	hadWaited := func(t turn) bool { return t.joined() && (t.From == decide.Standby || t.From == decide.Latched) }
	scope := latest.Scope(change.Name)
	isTimed := kind == KindFailover || (kind == KindOutageEnd && slices.ContainsFunc(turns, hadWaited) && slices.ContainsFunc(turns, turn.left))
	if !isTimed || scope == nil || len(scope.Hosts) == 0 {
		return nil
	}
	// A scope's hosts share a policy, and a zone. They nearly always share their TTLs too.
	host := latest.Host(scope.Hosts[0])
	timing := &Timing{Decision: change.Time}
	if rules := latest.RulesFor(host); !isPromotion(change) && !slices.ContainsFunc(turns, turn.wasDrained) {
		timing.WithinSeconds = rules.Objective().Within.Seconds()
		// Two voters never wait: they move only on the serving cluster's own word.
		if rules.Spec().IsVotedOn() && len(latest.Quorum.Voters) > 2 {
			timing.QuorumSeconds = rules.Objective().FenceWait().Seconds()
		}
	}
	var fullTTLUntil time.Time
	for _, t := range turns {
		if !t.left() {
			continue
		}
		fullTTLUntil = deadline.Latest(fullTTLUntil, t.after.Onset.FullTTLUntil(change.Time))
		if t.after.Onset != nil && !t.after.Onset.IsEarlier {
			timing.FirstFailure = deadline.Earliest(timing.FirstFailure, t.after.Onset.FirstFailure)
		}
	}
	var zone Serving
	if serving != nil {
		zone = serving(host.Name)
	}
	if zone.Steered {
		var ttl uint32
		for _, site := range host.Sites {
			ttl = max(ttl, lowestCap(addressTTL(site), zone.MaxTTL, host.MaxTTL))
		}
		// Two answers can be the last to expire: one with the full TTL from before the doubt, and one with the short TTL.
		lastExpiry := deadline.Latest(fullTTLUntil.Add(seconds(ttl)), change.Time.Add(seconds(min(ttl, policy.FailingTTL))))
		timing.CacheExpiry = lastExpiry.Add(policy.CacheRounding)
	}
	return timing.spans().around(change.Time)
}
