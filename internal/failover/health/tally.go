package health

import (
	"cmp"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

const (
	// failureWeight is how many passes make up for one failure. So failures add up once more than a fifth of the attempts fail.
	failureWeight = 4
	// mostRelapses is more than the longest run needs.
	mostRelapses = 8
	// fewestPasses lengthens a run in which checks are too far apart to show much, as they are past the budget.
	fewestPasses = 8
)

// Tally adds up what this server has seen of one check: its own attempts, and the turns of the probe.
// It has none of what other servers say, so its finding may be published.
type Tally struct {
	// failure is the wording of the verdict, or of why there is no opinion.
	failure string
	// lastPass and lastFailure are when the latest such attempts were started.
	lastPass, lastFailure time.Time
	// firstFailure is the same for the first of the failures that make up weight.
	firstFailure time.Time
	// resumedAt is when the attempts began to pass again. Failures from before then are old news.
	resumedAt time.Time
	// steadyAt ends Shaky, impairedUntil ends Impaired, and outdatesUntil ends Outdates.
	steadyAt, impairedUntil, outdatesUntil time.Time
	// runEnds is set during a run of passes, and returnedAt is when the last one ended.
	runEnds, returnedAt time.Time

	// weight is that of the failures which passes have not made up for.
	weight int
	// sinceNoConnection counts down the failed replies that it takes to blame the application, and not the path.
	sinceNoConnection int
	// passes and turnedAway count such attempts in a row.
	passes, turnedAway int
	relapses           int

	// latest is the outcome of the latest attempt that counted, or zero.
	latest Outcome
	// verdict is CannotConnect or Fails from when failures have added up until the run has ended.
	verdict object.Opinion
	// needsRun is set from any failure that counts, seen or remembered, until the run has ended.
	needsRun     bool
	hasBrokenRun bool
	// runIsTimed is set for a run that `rise` has replaced.
	runIsTimed bool
	// passing is set from a pass until a verdict, or until the attempts say nothing any more.
	passing bool
	// hasPassed is set if the check is known to have the route and the CA that it needs.
	hasPassed bool
	// wasTurnedAway is set if the check may have been turned away while the application worked.
	wasTurnedAway bool
	probe         probeState
}

type probeState struct {
	isFalse, isUnknown, counting bool
	// binds is set if no pass outweighs it: it can be seen, or our attempts only connect.
	binds    bool
	interval time.Duration
}

// Record counts an attempt. hasRoute says whether the gateway is known to be within our reach.
func (t *Tally) Record(attempt Attempt, hasRoute bool, rules policy.Policy, now time.Time) {
	outcome := attempt.Outcome
	lacksRoute := outcome == NoConnection && !hasRoute && !t.hasPassed
	lacksCA := outcome == Broken && !t.hasPassed
	switch {
	case attempt.Started.Before(t.resumedAt), attempt.Started.Before(t.lastPass) && outcome != Failed:
		// Attempts overlap, and the timeouts of a hang that has ended must not undo the passes since.
		// Those that come between passes do count, or else an application could hang for half its requests unnoticed.
	case outcome == PassedLate:
		t.impair(rules, now)
	case outcome == Passed && attempt.Started.Before(t.lastFailure):
		t.hasPassed = true
	case outcome == Passed:
		if t.isFailing() {
			t.resumedAt = attempt.Started
		}
		t.lastPass = attempt.Started
		t.pass(rules, now)
	case outcome == TurnedAway, lacksRoute, lacksCA:
		t.turnAway(attempt.Failure, rules, now)
	default:
		t.lastFailure, t.resumedAt = attempt.Started, t.lastPass
		t.fail(attempt, rules, now)
	}
	t.Advance(now)
}

func (t *Tally) isFailing() bool { return t.latest > TurnedAway }

func (t *Tally) pass(rules policy.Policy, now time.Time) {
	if t.isFailing() || (t.needsRun && !t.passing) {
		t.unsettle(rules, now)
	}
	if t.isFailing() {
		t.outdateProbe(now)
	}
	t.latest, t.passing, t.hasPassed, t.turnedAway = Passed, true, true, 0
	t.passes++
	if t.weight = max(t.weight-1, 0); t.weight == 0 {
		t.sinceNoConnection = 0
	}
	t.startRun(rules, now)
}

func (t *Tally) fail(attempt Attempt, rules policy.Policy, now time.Time) {
	failures := rules.Objective().Failures
	if t.latest == Passed && t.verdict != object.NoOpinion {
		// One broken run may be a second clean failure.
		if t.hasBrokenRun {
			t.impair(rules, now)
		}
		t.hasBrokenRun = true
	}
	if t.weight == 0 {
		t.firstFailure = attempt.Started
	}
	t.latest, t.passes, t.turnedAway = attempt.Outcome, 0, 0
	t.weight = min(t.weight+failureWeight, failures*failureWeight)
	t.sinceNoConnection = max(t.sinceNoConnection-1, 0)
	if attempt.Outcome == NoConnection {
		t.sinceNoConnection = failures
	}
	switch {
	case !t.needsRun && t.weight < failures*failureWeight:
	case t.sinceNoConnection > 0:
		t.setVerdict(object.CannotConnect, attempt.Failure, rules, now)
	default:
		t.setVerdict(object.Fails, attempt.Failure, rules, now)
	}
}

func (t *Tally) setVerdict(verdict object.Opinion, failure string, rules policy.Policy, now time.Time) {
	// The first wording stands, so that a failure is no news at each attempt.
	if verdict != t.verdict {
		t.failure = failure
	}
	if verdict != t.verdict || t.passing {
		t.unsettle(rules, now)
	}
	t.verdict, t.passing = verdict, false
	t.requireRun(now)
}

// turnAway gives up the opinion only after as many attempts as a verdict takes, so one 429 among 503s changes nothing.
func (t *Tally) turnAway(failure string, rules policy.Policy, now time.Time) {
	t.turnedAway++
	if t.latest > 0 && t.turnedAway < rules.Objective().Failures {
		return
	}
	// A check that has never passed cannot end a failure with a pass. It ends it by being turned away as it was before.
	if t.verdict != object.NoOpinion && !t.hasPassed && t.wasTurnedAway {
		t.startRun(rules, now)
	}
	t.wasTurnedAway = t.wasTurnedAway || !t.needsRun
	if t.latest != TurnedAway {
		t.Interrupt()
		t.latest, t.failure = TurnedAway, failure
	}
}

// Interrupt drops the opinion, because attempts have stopped or say nothing. A run that is owed stays so.
func (t *Tally) Interrupt() {
	t.latest, t.verdict, t.passing, t.failure = 0, object.NoOpinion, false, ""
	t.weight, t.sinceNoConnection, t.passes = 0, 0, 0
}

// FollowGateway gives a request its gateway's verdict, so that a dead gateway is found as fast with many hosts as with one.
func (t *Tally) FollowGateway(gateway object.Finding, rules policy.Policy, now time.Time) {
	switch {
	case gateway.Opinion == object.CannotConnect:
		t.latest, t.passes, t.sinceNoConnection = NoConnection, 0, rules.Objective().Failures
		t.setVerdict(object.CannotConnect, gateway.Failure, rules, now)
	case gateway.Opinion == object.Reconnects && t.passing && t.needsRun && t.verdict == object.NoOpinion:
		// The failure was recalled, and was the gateway's. Outside may have yet to connect again, which is no dead load balancer.
		t.verdict = object.CannotConnect
	}
}

// FollowProbe takes in the probe as it is now. A probe that cannot connect says nothing while connects is set.
func (t *Tally) FollowProbe(probe *object.Probe, inSight, connects bool, rules policy.Policy, now time.Time) {
	old := t.probe
	t.probe = probeState{
		isFalse:   probe.Verdict == object.Failing && (!probe.CannotConnect || !connects),
		isUnknown: probe.Verdict == object.Unknown,
		counting:  probe.Counting,
		binds:     inSight || probe.Request.ConnectOnly,
		interval:  probe.Interval,
	}
	if t.probe.isFalse != old.isFalse || t.probe.counting != old.counting {
		t.unsettle(rules, now)
	}
	switch {
	case t.probe.isFalse && (!old.isFalse || t.probe.binds):
		t.requireRun(now)
	case t.isFailing():
	case old.isFalse && (!t.probe.isFalse || t.passing), old.isUnknown && probe.Verdict == object.Passing:
		t.startRun(rules, now)
	}
	t.Advance(now)
}

// Recall takes over a failure that this server has not seen itself, so that one pass does not end it.
func (t *Tally) Recall(standing object.Standing, rules policy.Policy, now time.Time) {
	if standing == "" || t.verdict != object.NoOpinion {
		return
	}
	if t.passing && !t.needsRun {
		// The first pass after a failure is shaky, also if it came before the memory did.
		t.unsettle(rules, now)
	}
	t.needsRun = true
	if standing == object.Returning {
		t.outdateProbe(now)
	}
	if t.passing || standing == object.Returning {
		t.startRun(rules, now)
	}
	t.Advance(now)
}

// MayHaveBeenTurnedAway is for a server that starts during a failure, and so cannot know how its attempts ended before.
func (t *Tally) MayHaveBeenTurnedAway() { t.wasTurnedAway = true }

// ResumeLost carries on from a server that used to connect, and no longer could.
func (t *Tally) ResumeLost(rules policy.Policy, now time.Time) {
	t.hasPassed, t.verdict, t.needsRun = true, object.CannotConnect, true
	if t.passing {
		t.startRun(rules, now)
	} else {
		t.latest, t.failure = NoConnection, cmp.Or(t.failure, "could not connect")
	}
	t.Advance(now)
}

// Forget drops a recalled failure that has ended, if this server has nothing of its own to add.
func (t *Tally) Forget() {
	if t.latest <= TurnedAway && !t.passing && !t.probe.isFalse && t.runEnds.IsZero() {
		t.needsRun = false
	}
}

func (t *Tally) requireRun(now time.Time) {
	if !t.needsRun {
		t.relapses = min(t.relapses+1, mostRelapses)
		if t.returnedAt.IsZero() || now.Sub(t.returnedAt) > policy.RelapseTime {
			t.relapses = 0
		}
	}
	t.needsRun, t.runEnds = true, time.Time{}
}

func (t *Tally) startRun(rules policy.Policy, now time.Time) {
	if t.needsRun && t.runEnds.IsZero() && (!t.probe.isFalse || !t.probe.binds) {
		t.runEnds, t.runIsTimed = now.Add(rules.Run(t.relapses)), rules.HasRise
	}
}

func (t *Tally) unsettle(rules policy.Policy, now time.Time) {
	t.steadyAt = now.Add(rules.Objective().Settling())
}

func (t *Tally) impair(rules policy.Policy, now time.Time) {
	pace := rules.Objective().Pace
	if t.impairedUntil.IsZero() {
		t.unsettle(rules, now)
	}
	// By then the next patient request has ended.
	t.impairedUntil = now.Add(pace.PatientLimit() + pace.Settling())
}

// outdateProbe trusts our passes against a false probe until the operator must have made its next request.
func (t *Tally) outdateProbe(now time.Time) {
	if t.probe.isFalse || t.probe.counting {
		t.outdatesUntil = now.Add(t.probe.interval + 2*policy.OperatorConnectLimit)
	}
}

// Advance lets time pass.
func (t *Tally) Advance(now time.Time) {
	if isDue(t.runEnds, now) && t.passing && t.passes < fewestPasses && !t.runIsTimed {
		t.runEnds = now.Add(min(max(now.Sub(t.lastPass), time.Second), 5*time.Second))
	}
	if isDue(t.runEnds, now) {
		t.needsRun, t.verdict, t.weight, t.sinceNoConnection = false, object.NoOpinion, 0, 0
		t.returnedAt, t.impairedUntil, t.hasBrokenRun = now, time.Time{}, false
	}
	for _, timer := range [...]*time.Time{&t.runEnds, &t.steadyAt, &t.impairedUntil, &t.outdatesUntil} {
		if isDue(*timer, now) {
			*timer = time.Time{}
		}
	}
}

func isDue(timer, now time.Time) bool { return !timer.IsZero() && !now.Before(timer) }

// Next returns when Advance will change the finding, or zero.
func (t *Tally) Next() time.Time {
	return deadline.Earliest(t.runEnds, t.steadyAt, t.impairedUntil, t.outdatesUntil)
}

// Finding returns what the tally adds up to.
func (t *Tally) Finding() object.Finding {
	found := object.Finding{Failure: t.failure, Shaky: !t.steadyAt.IsZero() || t.isCounting()}
	// A few passes are no news from an application that fails in part.
	isImpaired := t.verdict == object.Fails && !t.impairedUntil.IsZero() && (!t.passing || (t.hasBrokenRun && t.passes < failureWeight))
	switch {
	case isImpaired:
		found.Opinion = object.Impaired
	case t.passing && !t.needsRun:
		found.Opinion = object.Passes
	case t.passing && t.verdict == object.CannotConnect:
		found.Opinion = object.Reconnects
	case t.passing:
		found.Opinion = object.Recovers
	default:
		found.Opinion = t.verdict
	}
	if found.Opinion > object.Impaired {
		found.Failure = ""
	}
	found.Waits = found.Opinion == object.NoOpinion && t.needsRun && (t.probe.isFalse || !t.runEnds.IsZero())
	found.Outdates = t.passing && t.probe.isFalse && (!t.probe.binds || !t.outdatesUntil.IsZero())
	return found
}

func (t *Tally) isCounting() bool { return t.isFailing() && t.verdict == object.NoOpinion }

// FirstFailure returns when the first of the attempts that have only just failed was started, or zero.
// A failure that has long been settled is no part of a new one.
func (t *Tally) FirstFailure() time.Time {
	if t.weight == 0 || !t.Finding().Shaky {
		return time.Time{}
	}
	return t.firstFailure
}

// Run returns how long the passes have to last after the present failure, and when they will have. That is zero until they begin.
func (t *Tally) Run(rules policy.Policy) (length time.Duration, ends time.Time) {
	return rules.Run(t.relapses), t.runEnds
}

var steadyTallies, _ = lru.New[Tally, *Tally](64) // only a size below 1 is an error

// Snapshot returns a copy that must not be changed. Thousands of checks have never failed. They differ only in their
// latest passes, which a reader has no use for, and so they share one copy.
func (t *Tally) Snapshot() *Tally {
	if t.needsRun || !t.lastFailure.IsZero() || !t.returnedAt.IsZero() || !t.Next().IsZero() {
		return new(*t)
	}
	steady := *t
	steady.lastPass, steady.passes = time.Time{}, 0
	shared, isKnown := steadyTallies.Get(steady)
	if !isKnown {
		shared = new(steady)
		steadyTallies.Add(steady, shared)
	}
	return shared
}

// HasPassed reports whether an attempt has ever passed.
func (t *Tally) HasPassed() bool { return t.hasPassed }

// PassesNow reports whether the latest attempt has passed.
func (t *Tally) PassesNow() bool { return t.latest == Passed }

// IsTurnedAway reports whether attempts are made, and say nothing.
func (t *Tally) IsTurnedAway() bool { return t.latest == TurnedAway }

// IsUndecided reports whether more attempts are needed before anything can be said.
func (t *Tally) IsUndecided() bool { return t.latest == 0 || (t.isCounting() && !t.passing) }

// IsInRun reports whether passes are being counted towards a return.
func (t *Tally) IsInRun() bool { return t.passing && !t.runEnds.IsZero() }

// HasVerdict reports whether this server's own attempts have found a failure that has not ended.
func (t *Tally) HasVerdict() bool { return t.verdict != object.NoOpinion }
