package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
)

const (
	lookInterval = 500 * time.Millisecond
	// cacheRounding is how much longer than its TTL the resolver keeps an answer, as Unbound may.
	cacheRounding = time.Second
	// longestReturn is how long after the last repair the traffic has to be back. The slowest probe is part of it,
	// and so is the memory of a failure that no check can end.
	longestReturn = 15 * time.Minute
)

// Promise names what the product promises, or that a script expects.
type Promise string

// The promises.
const (
	InTime       Promise = "in time"
	OnlyForCause Promise = "only for cause"
	Once         Promise = "once"
	BestAddress  Promise = "always an address, and the best"
	OneAnswer    Promise = "one answer"
	LatchedOut   Promise = "a latched-out group is never answered"
	OnePrimary   Promise = "one primary"
	TrueHistory  Promise = "a true history"
	Expected     Promise = "expected"
)

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	At      time.Duration
	Text    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("at %.1fs, %s: %s", v.At.Seconds(), v.Promise, v.Text)
}

// targetSet has a bit for each of world.targets.
type targetSet uint64

func (s targetSet) with(t *target) targetSet { return s | 1<<t.index }
func (s targetSet) has(t *target) bool       { return s&(1<<t.index) != 0 }

// answer is what a query for a host gets.
type answer struct {
	targets targetSet
	ttl     time.Duration
}

// referee watches the answers. It knows the truth, and nothing of how the product decides.
type referee struct {
	*world
	// seats is by replica.
	seats []seat
	// changedAt is when a fault last began or ended, a person acted, or a server began to answer.
	changedAt time.Duration
	// lastEventAt is when the script has no more to say.
	lastEventAt time.Duration
	// misled is by host. It is set from when a server has false evidence that nobody could see through, until all is well again.
	misled []bool
	// probeFalseAt is by target.
	probeFalseAt []time.Duration
	// disagreeSince is by host, and zero while the servers agree.
	disagreeSince []time.Duration
	// movedOnTo is by host: see checkLatches.
	movedOnTo []int
	// outageEnds is by host, and has the latest that any server has recorded.
	outageEnds []outageEnd
	primaries  primaries

	done      bool
	violation *Violation
}

// seat is what a resolver has got from one replica, through all its restarts.
type seat struct {
	// answers is by host. They stand while the replica is down, to be compared with the first after that.
	answers   []answer
	answering bool
	// stopped is by host, and set while the reply is SERVFAIL.
	stopped []bool
	// cachedUntil and leaves are by target.
	cachedUntil []time.Duration
	leaves      []int
}

func (f *referee) start(w *world) {
	f.world = w
	for range w.replicas {
		f.seats = append(f.seats, seat{
			answers: make([]answer, len(w.hosts)), stopped: make([]bool, len(w.hosts)),
			cachedUntil: make([]time.Duration, len(w.targets)), leaves: make([]int, len(w.targets)),
		})
	}
	f.primaries = newPrimaries(w)
	f.misled = make([]bool, len(w.hosts))
	f.disagreeSince = make([]time.Duration, len(w.hosts))
	f.movedOnTo = make([]int, len(w.hosts))
	f.outageEnds = make([]outageEnd, len(w.hosts))
	f.probeFalseAt = make([]time.Duration, len(w.targets))
	for _, event := range w.script.Events {
		f.lastEventAt = max(f.lastEventAt, event.At+event.For)
	}
	f.look()
}

func (f *referee) fail(promise Promise, format string, args ...any) {
	if f.violation == nil {
		f.violation = &Violation{Promise: promise, At: f.now, Text: fmt.Sprintf(format, args...)}
		f.done = true
	}
}

func (f *referee) noteChange() {
	f.changedAt = f.now
	f.noteFalseEvidence()
	f.noteCauses()
}

func (f *referee) quietFor() time.Duration { return f.now - f.changedAt }

func (f *referee) noteAnswer(r *replica, h *host, given answer) {
	s := &f.seats[r.index]
	old := s.answers[h.index]
	if r.isYetToJoin() || (s.answering && old == given && !s.stopped[h.index]) {
		return
	}
	f.noteReply(s, h)
	s.answers[h.index], s.stopped[h.index] = given, false
	f.checkTier(r, h)
	f.tell("%s answers %s with %s for %s", r.name, h.label, f.describe(given.targets), given.ttl)

	if given.targets == 0 {
		f.fail(BestAddress, "%s answers %s with no address", r.name, h.label)
	}
	for _, t := range h.targets {
		if old.targets.has(t) && !given.targets.has(t) {
			f.checkLeave(r, t)
		}
	}
	f.checkExpectations(false)
}

func (f *referee) noteServFail(r *replica, h *host) {
	s := &f.seats[r.index]
	if s.answering && s.stopped[h.index] {
		return
	}
	f.noteReply(s, h)
	s.stopped[h.index] = true
	f.tell("%s answers %s with SERVFAIL", r.name, h.label)
	f.checkServFail(r, h)
	f.checkExpectations(false)
}

// noteReply ends the time of a server's last reply.
func (f *referee) noteReply(s *seat, h *host) {
	if s.answering {
		f.fillCache(s, h)
	} else {
		s.answering, f.changedAt = true, f.now
	}
}

func (f *referee) noteStop(r *replica) {
	s := &f.seats[r.index]
	if s.answering {
		for _, h := range f.hosts {
			f.fillCache(s, h)
		}
	}
	s.answering = false
}

// fillCache is the unluckiest resolver: it asked at the last moment at which an answer was given.
func (f *referee) fillCache(s *seat, h *host) {
	given := s.answers[h.index]
	for _, t := range h.targets {
		if given.targets.has(t) && !s.stopped[h.index] {
			s.cachedUntil[t.index] = max(s.cachedUntil[t.index], f.now+given.ttl+cacheRounding)
		}
	}
}

func (f *referee) answerOf(r *replica, h *host) targetSet {
	if f.seats[r.index].stopped[h.index] {
		return 0
	}
	return f.seats[r.index].answers[h.index].targets
}

// inDelegation reports whether resolvers get replies from a server.
func (r *replica) inDelegation() bool { return r.isReady() && !r.cluster.isWitness && !r.isYetToJoin() }

func (f *referee) hasClients(t *target) bool {
	return slices.ContainsFunc(f.replicas, func(r *replica) bool { return r.isReady() && f.answerOf(r, t.host).has(t) })
}

func (f *referee) describe(set targetSet) string {
	var names []string
	for _, t := range f.targets {
		if set.has(t) {
			names = append(names, t.String())
		}
	}
	return "[" + strings.Join(names, " ") + "]"
}

// look holds the promises that are about states, and not about changes.
func (f *referee) look() {
	f.after(lookInterval, f.look)
	f.noteFalseEvidence()
	f.noteCauses()
	f.checkExpectations(true)
	for _, h := range f.hosts {
		for _, r := range f.replicas {
			if r.inDelegation() {
				f.checkTier(r, h)
				f.checkServFail(r, h)
				f.checkInTime(r, h)
				f.checkBestAddress(r, h)
			}
		}
		f.checkOneAnswer(h)
		f.checkLatches(h)
	}
	f.checkEnd()
}

// checkExpectations goes by every answer within an expectation's time. One for a single moment goes by the next look.
func (f *referee) checkExpectations(looking bool) {
	for i := range f.script.Events {
		event := &f.script.Events[i]
		isDue := f.now >= event.At && (f.now <= event.At+event.For || (looking && f.now < event.At+lookInterval))
		if !event.isExpectation() || !isDue {
			continue
		}
		for _, h := range f.hosts {
			if event.Kind == ServFail {
				f.expectServFail(h, event)
			} else if event.Target == h.label || event.Target == all {
				f.expect(h, event.Words)
			}
		}
	}
}

func (f *referee) expect(h *host, places []string) {
	var want targetSet
	for _, t := range h.targets {
		if slices.Contains(places, t.cluster.name) || slices.Contains(places, t.String()) {
			want = want.with(t)
		}
	}
	for _, r := range f.replicas {
		mayStop := slices.ContainsFunc(f.script.Events, func(event Event) bool { return event.Kind == ServFail && r.isNamedBy(&event) })
		s := &f.seats[r.index]
		if got := f.answerOf(r, h); s.answering && got != want && (got != 0 || (s.stopped[h.index] && !mayStop)) {
			f.fail(Expected, "%s answers %s with %s, not %s", r.name, h.label, f.describe(got), f.describe(want))
		}
	}
}

func (f *referee) expectServFail(h *host, event *Event) {
	for _, r := range f.replicas {
		if r.isNamedBy(event) && r.inDelegation() && f.answerOf(r, h) != 0 {
			f.fail(Expected, "%s answers %s with %s, not SERVFAIL", r.name, h.label, f.describe(f.answerOf(r, h)))
		}
	}
}

// checkEnd ends the history once it has settled. If all is repaired, the traffic has to be back where it belongs.
func (f *referee) checkEnd() {
	if f.now <= f.lastEventAt || f.quietFor() < f.objective+5*time.Second {
		return
	}
	// A firewall in front of the checks is no reason for traffic to stay away.
	if slices.ContainsFunc(f.faults, func(fault *Event) bool { return fault.Kind != Firewall }) {
		f.done = f.done || f.quietFor() > 3*f.objective+30*time.Second
		return
	}
	for _, h := range f.hosts {
		for _, r := range f.replicas {
			got, want := f.answerOf(r, h), f.whenAllIsWell(h)
			// A latch may leave some of its tier out, and the latch of a minority may be stored late.
			if r.cluster.isWitness || got == want || (f.script.Manual && got != 0 && got == f.answerOf(f.replicas[0], h)) {
				continue
			}
			if f.quietFor() > longestReturn {
				f.fail(BestAddress, "all is repaired, but %s answers %s with %s, not %s", r.name, h.label, f.describe(got), f.describe(want))
			}
			return
		}
	}
	f.done = true
}

func (f *referee) tierOf(t *target) int {
	return policy.TierOf(f.config.Policy.Priority, t.cluster.name)
}

// whenAllIsWell returns the addresses of the first tier.
func (f *referee) whenAllIsWell(h *host) targetSet {
	var set targetSet
	for _, t := range h.targets {
		if f.tierOf(t) == 0 {
			set = set.with(t)
		}
	}
	return set
}
