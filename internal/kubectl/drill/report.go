package drill

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
)

// allowedPastTTL is for a resolver that counts whole seconds, and for an answer that a name server gave after our last query.
const allowedPastTTL = policy.CacheRounding + 2*askInterval

// Report is a failover as it was watched. Its times are in seconds from Start.
type Report struct {
	// Start is when the Drain was written, or the first failed request was made. It is absent if neither was.
	Start time.Time `json:"start,omitzero"`
	// Left has the addresses that clients had to leave.
	Left []string `json:"left"`
	// Seconds is until every client had left them. It is absent unless all have.
	Seconds       float64 `json:"seconds,omitempty"`
	WithinSeconds float64 `json:"withinSeconds"`
	// QuorumSeconds is what the voters may take on top of the objective.
	QuorumSeconds float64 `json:"quorumSeconds,omitempty"`
	// ExpirySeconds is when the name servers' last answer with such an address ran out, by its TTL.
	ExpirySeconds float64         `json:"expirySeconds,omitempty"`
	Sources       []SourceReport  `json:"sources"`
	Addresses     []AddressReport `json:"addresses"`
	// Problems is empty if the drill has passed.
	Problems []string `json:"problems"`
}

// SourceReport is what one name server or resolver did.
type SourceReport struct {
	Source
	// HasLeft is set if it gave only other addresses from Seconds on.
	HasLeft bool    `json:"hasLeft"`
	Seconds float64 `json:"seconds"`
	// Untested is set for a resolver that had none of the addresses to leave, as half will with two equal weights.
	Untested bool `json:"untested,omitempty"`
	// PastTTLSeconds is how long a resolver gave an old address after its TTL had run out, beyond what rounding explains.
	// For one that is untested, it is how much longer its own TTLs are.
	PastTTLSeconds float64 `json:"pastTTLSeconds,omitempty"`
	Queries        int     `json:"queries"`
	// Unanswered counts the queries that got no address, and Failure is set if the last was one.
	Unanswered int    `json:"unanswered"`
	Failure    string `json:"failure,omitempty"`
}

// AddressReport is how the requests to one address ended.
type AddressReport struct {
	Address  string `json:"address"`
	Requests int    `json:"requests"`
	Failed   int    `json:"failed"`
	// Failure is how the last of those failed.
	Failure string `json:"failure,omitempty"`
	// TurnedAway is a reply such as 403, which counts as neither a pass nor a failure.
	TurnedAway string `json:"turnedAway,omitempty"`
}

// Report sums up how clients have left some addresses since start. If none had to, start is zero.
func (l *Log) Report(start time.Time, left []string, within, quorumWait time.Duration) Report {
	r := Report{Start: start.UTC(), Left: append([]string{}, left...), WithinSeconds: within.Seconds(), QuorumSeconds: quorumWait.Seconds(), Problems: []string{}}
	for _, a := range l.addresses {
		r.Addresses = append(r.Addresses, AddressReport{Address: a.Address, Requests: a.requests, Failed: a.failed, Failure: a.failure, TurnedAway: a.turnedAway})
	}
	slices.SortFunc(r.Addresses, func(a, b AddressReport) int { return cmp.Compare(a.Address, b.Address) })
	since := func(at time.Time) float64 { return inTenths(max(at.Sub(start), 0)) }
	_, expires := l.LastGiven(left)
	// A resolver that is not watched may have asked at the last moment.
	end, allHaveLeft := expires, l.NameServersHaveLeft(left)
	for _, s := range l.sources {
		source := SourceReport{Source: s.Source, Queries: s.queries, Unanswered: s.unanswered, Failure: s.failure}
		if last := s.last(left); !start.IsZero() {
			if source.HasLeft = s.hasLeft(left); source.HasLeft {
				source.Seconds, end = since(last.next), deadline.Latest(end, last.next)
			}
			if s.IsResolver && !expires.IsZero() && last.at.Sub(expires) > allowedPastTTL {
				source.PastTTLSeconds = inTenths(last.at.Sub(expires))
			}
			if source.Untested = s.IsResolver && source.HasLeft && last.at.Before(start); source.Untested {
				source.PastTTLSeconds = inTenths(max(s.longestTTL-l.longestTTL(), 0))
			}
			allHaveLeft = allHaveLeft && (source.HasLeft || !s.IsResolver)
			r.noteProblemOf(source)
		}
		r.Sources = append(r.Sources, source)
	}
	if start.IsZero() {
		return r
	}
	if l.NameServersHaveLeft(left) {
		r.ExpirySeconds = since(expires)
	} else if len(r.Problems) == 0 {
		r.Problems = append(r.Problems, "no name server gave another address")
	}
	if allHaveLeft {
		r.Seconds = max(since(end), 0.1)
	}
	if r.Seconds > r.WithinSeconds+r.QuorumSeconds {
		r.Problems = append(r.Problems, fmt.Sprintf("it took %.1f s, and the objective is %g s", r.Seconds, r.WithinSeconds))
	}
	return r
}

// noteProblemOf lets a name server be silent, because it may have failed together with its cluster.
func (r *Report) noteProblemOf(s SourceReport) {
	switch {
	case s.PastTTLSeconds > 0 && s.HasLeft:
		r.Problems = append(r.Problems, fmt.Sprintf("%s outlasts the TTL by %.1f s", s.Source, s.PastTTLSeconds))
	case s.PastTTLSeconds > 0:
		r.Problems = append(r.Problems, fmt.Sprintf("%s outlasts the TTL by at least %.1f s, and had not left at the end", s.Source, s.PastTTLSeconds))
	case s.HasLeft, !s.IsResolver && s.Failure != "":
	case s.Failure != "":
		r.Problems = append(r.Problems, fmt.Sprintf("%s gives no address: %s", s.Source, s.Failure))
	default:
		r.Problems = append(r.Problems, fmt.Sprintf("%s had not left at the end", s.Source))
	}
}

func inTenths(d time.Duration) float64 { return math.Round(10*d.Seconds()) / 10 }
