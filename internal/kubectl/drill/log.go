package drill

import (
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
)

// failuresInARow keeps one lost packet from counting as a failed site.
const failuresInARow = 2

// Log is what a watch has seen. It keeps the latest of each thing, so it does not grow with time.
type Log struct {
	sources   []*sourceLog
	addresses []*addressLog
}

func newLog(sources []Source) *Log {
	log := new(Log)
	for _, source := range sources {
		log.sources = append(log.sources, &sourceLog{Source: source, given: map[string]sighting{}})
	}
	return log
}

// sourceLog is what one source has given.
type sourceLog struct {
	Source
	given map[string]sighting
	// answered is when it last gave any address, and failure what it has done instead since, if anything.
	answered time.Time
	failure  string
	// lastAsked is when the latest query that has ended was sent.
	lastAsked           time.Time
	queries, unanswered int
	// longestTTL is that of any of its answers.
	longestTTL time.Duration
}

// sighting is the last time that a source gave an address.
type sighting struct {
	at time.Time
	// expires is when the last of its answers with the address runs out.
	expires time.Time
	// next is when the source first gave some answer without it after that, or zero.
	next time.Time
}

func (s *sourceLog) note(reply Reply, asked, now time.Time) {
	s.queries++
	if !asked.Before(s.lastAsked) {
		s.lastAsked, s.failure = asked, reply.Failure
	}
	if len(reply.Addresses) == 0 {
		s.unanswered++
		return
	}
	s.answered, s.longestTTL = now, max(s.longestTTL, reply.TTL)
	for address, seen := range s.given {
		if seen.next.IsZero() {
			seen.next = now
			s.given[address] = seen
		}
	}
	for _, address := range reply.Addresses {
		if old, isKnown := s.given[address]; isKnown || len(s.given) < mostAddresses {
			s.given[address] = sighting{at: now, expires: deadline.Latest(old.expires, now.Add(reply.TTL))}
		}
	}
}

// last returns the last sighting of any of some addresses. It is the zero value if there is none.
func (s *sourceLog) last(addresses []string) sighting {
	var last sighting
	for _, address := range addresses {
		seen := s.given[address]
		expires := deadline.Latest(last.expires, seen.expires)
		if seen.at.After(last.at) {
			last = seen
		}
		last.expires = expires
	}
	return last
}

// addressLog is how the requests to one address have ended.
type addressLog struct {
	Address          string
	requests, failed int
	// lastPass is when the latest request that got a reply was started. streak has the starts of those that have failed since.
	lastPass time.Time
	streak   []time.Time
	// lastFailure is when the latest request that failed was started.
	lastFailure time.Time
	// failure is how the last one to fail did, and turnedAway how the last one that was turned away was.
	failure, turnedAway string
}

func (a *addressLog) note(attempt health.Attempt) {
	a.requests++
	if attempt.Outcome == health.TurnedAway {
		a.turnedAway = attempt.Failure
	}
	if attempt.Outcome <= health.TurnedAway {
		a.lastPass = deadline.Latest(a.lastPass, attempt.Started)
		a.streak = slices.DeleteFunc(a.streak, func(started time.Time) bool { return started.Before(a.lastPass) })
		return
	}
	a.failed++
	a.failure, a.lastFailure = attempt.Failure, deadline.Latest(a.lastFailure, attempt.Started)
	if attempt.Started.After(a.lastPass) {
		a.streak = append(a.streak, attempt.Started)
		slices.SortFunc(a.streak, time.Time.Compare)
		a.streak = a.streak[:min(len(a.streak), failuresInARow)]
	}
}

func (a *addressLog) isFailing() bool { return len(a.streak) >= failuresInARow }

func (l *Log) address(address string) *addressLog {
	if i := slices.IndexFunc(l.addresses, func(a *addressLog) bool { return a.Address == address }); i >= 0 {
		return l.addresses[i]
	}
	return nil
}

// HasBaseline reports whether each source has been asked, and each address has passed or is failing.
func (l *Log) HasBaseline() bool {
	isUnasked := func(s *sourceLog) bool { return s.answered.IsZero() && s.queries < failuresInARow }
	isUntried := func(a *addressLog) bool { return a.lastPass.IsZero() && !a.isFailing() }
	return !slices.ContainsFunc(l.sources, isUnasked) && !slices.ContainsFunc(l.addresses, isUntried)
}

// Silent says which sources have never given an address, and why.
func (l *Log) Silent() []string {
	var silent []string
	for _, s := range l.sources {
		if s.answered.IsZero() {
			silent = append(silent, fmt.Sprintf("%s gives no address: %s", s.Source, s.failure))
		}
	}
	return silent
}

// Failure is an address whose requests fail.
type Failure struct {
	Address, How string
	// Since is when the first of those requests was started.
	Since time.Time
}

func (f Failure) String() string { return "the request to " + f.Address + " " + f.How }

// Failing returns those of the wanted addresses whose requests fail now, the first to fail first.
func (l *Log) Failing(wanted func(address string) bool) []Failure {
	var failures []Failure
	for _, a := range l.addresses {
		if a.isFailing() && wanted(a.Address) {
			failures = append(failures, Failure{Address: a.Address, How: a.failure, Since: a.streak[0]})
		}
	}
	slices.SortFunc(failures, func(a, b Failure) int { return a.Since.Compare(b.Since) })
	return failures
}

// lastFailure takes addresses that have had requests.
func (l *Log) lastFailure(addresses []string) (last time.Time) {
	for _, address := range addresses {
		last = deadline.Latest(last, l.address(address).lastFailure)
	}
	return last
}

// LastGiven returns when a name server last gave any of some addresses, and when its last such answer runs out.
func (l *Log) LastGiven(addresses []string) (at, expires time.Time) {
	for _, s := range l.sources {
		if !s.IsResolver {
			last := s.last(addresses)
			at, expires = deadline.Latest(at, last.at), deadline.Latest(expires, last.expires)
		}
	}
	return at, expires
}

// longestTTL returns that of the name servers' answers.
func (l *Log) longestTTL() (longest time.Duration) {
	for _, s := range l.sources {
		if !s.IsResolver {
			longest = max(longest, s.longestTTL)
		}
	}
	return longest
}

// quietTime is how long a source must give only other addresses to count as having left some. A
// weighted host gets one address at a time, and a resolver's address may stand for several caches.
const quietTime = 3 * time.Second

// hasLeft reports whether a source gives other addresses than some, and has for a while.
func (s *sourceLog) hasLeft(addresses []string) bool {
	return s.answered.Sub(s.last(addresses).at) >= quietTime
}

// NameServersHaveLeft reports whether all that still answer have left some addresses, and one does answer.
func (l *Log) NameServersHaveLeft(addresses []string) bool {
	anyHasLeft := false
	for _, s := range l.sources {
		switch {
		case s.IsResolver:
		case s.hasLeft(addresses):
			anyHasLeft = true
		case s.failure == "":
			return false
		}
	}
	return anyHasLeft
}

// AllHaveLeft reports whether the resolvers have too, and no cache that keeps to TTLs can have the addresses any more.
func (l *Log) AllHaveLeft(addresses []string, now time.Time) bool {
	_, expires := l.LastGiven(addresses)
	isBehind := func(s *sourceLog) bool { return s.IsResolver && !s.hasLeft(addresses) }
	return l.NameServersHaveLeft(addresses) && now.After(expires.Add(allowedPastTTL)) && !slices.ContainsFunc(l.sources, isBehind)
}
