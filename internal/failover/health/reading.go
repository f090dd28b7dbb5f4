package health

import (
	"cmp"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// Testimony is what the name servers say of one address, this one included. Each finding is the best of its kind: see Best.
type Testimony struct {
	Home, Outside, Gateway object.Finding
	// Own is this server's share.
	Own object.Finding
	// OwnFirstFailure is the earliest Tally.FirstFailure of this server's requests and connects.
	OwnFirstFailure time.Time
	// IsFirst is set if this server has not read the address before.
	IsFirst bool
	// InSight is false if the probe is only the last one that was seen.
	InSight bool
	// Homeless is set if the address's cluster has no name server that runs.
	Homeless bool
	// HomeIsLate is set if no server at home that passes has renewed its Lease in time.
	HomeIsLate bool
	// OutElsewhere is set if another server has taken the address out, and has not let it back yet.
	// InElsewhere is set if one that checks it has it in.
	OutElsewhere, InElsewhere bool
	// These are as in Evidence.
	Alternative, AllAreLost, GatewayWasLost, Silent bool
	// MajorityFindsFailure is set if most voters' own checks fail.
	MajorityFindsFailure bool
	// MajorityWatches is set if most voters are outside, and connect to the gateway or used to.
	MajorityWatches bool
	// GatewayLead is how much sooner than its own pace would, another host's has the connects reach a verdict.
	GatewayLead time.Duration
}

// Best joins two servers' findings. The better opinion counts, and is shaky if any server that holds it says so.
func Best(one, other object.Finding) object.Finding {
	if other.Opinion > one.Opinion {
		one, other = other, one
	}
	if other.Opinion == one.Opinion {
		one.Shaky = one.Shaky || other.Shaky
		one.Outdates = one.Outdates || other.Outdates
		one.Failure = max(one.Failure, other.Failure)
	}
	one.Waits = one.Waits || other.Waits
	one.Standing = ""
	return one
}

// Memory is all that is kept of an address from one reading to the next. It lasts as long as the address's probe.
type Memory struct {
	// FallEnds is set from the first verdict against an address that is in, until it leaves or is up again.
	FallEnds time.Time
	// StaysOutUntil is set when it leaves. Until then, a pass may be the last word of a server that has gone.
	StaysOutUntil time.Time
	// IsIn is set while the address counts as up.
	IsIn bool
	// WasOut is Evidence.WasOut.
	WasOut bool
	// WasOutUntil is set while nothing else keeps the address out, though its gateway connects. The checks
	// may be turned away for good, and by then the operator has had its say.
	WasOutUntil time.Time
	// Onset is nil while the address is up and steady.
	Onset *Onset
}

// Reading is the verdict on one probe's request.
type Reading struct {
	Probe *object.Probe
	// Row is the row of the rule that applies. Level differs from the row's while the address has not left yet.
	Row   *Row
	Level Level
	// Shaky is set if the address has begun to fail, or has only just stopped.
	Shaky bool
	Proof Proof
	// MajorityWatches is as in Testimony.
	MajorityWatches bool
	// Failure completes the sentence "probe 192.0.2.1 ..." or "direct check of 192.0.2.1 ...".
	Failure string
	// Direct is set if that is about direct checks, because the probe is old or does not say the same.
	Direct bool
	// TurnedAway says how the checks end, if no server has an opinion for that reason.
	TurnedAway string
	Memory     Memory
}

// Read applies the rule to an address, and then `fall`.
func Read(probe *object.Probe, said Testimony, memory Memory, rules policy.Policy, now time.Time) Reading {
	// A server that makes no checks could never see the end of what it remembers.
	memory.WasOut = memory.WasOut && !isDue(memory.WasOutUntil, now) && rules.Verify != policy.VerifyOff
	reading := Reading{Probe: probe}
	probe = said.probeFor(probe)
	evidence := said.evidence(probe, memory)
	row := evidence.Row()
	reading.Row, reading.Level = row, row.Level
	witness := said.witnessOf(row, probe)
	reading.Shaky = witness.Shaky || said.isInDoubt()
	reading.Direct = probe.OfPolicy || (row.Source != FromProbe && (!said.InSight || !agrees(probe, row.Level)))
	switch {
	case !row.Level.IsDown():
	case reading.Direct:
		reading.Failure = witness.Failure
	default:
		reading.Failure = probe.Failure
	}
	if max(said.Home.Opinion, said.Outside.Opinion) <= object.CannotConnect {
		reading.TurnedAway = cmp.Or(said.Home.Failure, said.Outside.Failure)
	}

	switch {
	case !memory.IsIn || row.Level == Up || row.Level == Unknown:
	case said.OutElsewhere:
		// A server that has restarted began to count later than the others, and one may have just missed a short failure.
	case row.Level == Returning:
		// It has not left, so it need not earn its way back.
		reading.Level, reading.Memory.FallEnds = Up, memory.FallEnds
	default:
		fallEnds := memory.FallEnds
		if fallEnds.IsZero() {
			fallEnds = now.Add(said.delayOf(row, probe, rules))
		}
		if now.Before(fallEnds) {
			reading.Level, reading.Shaky, reading.Memory.FallEnds = Up, true, fallEnds
		}
	}
	switch {
	case memory.IsIn && reading.Level.IsDown() && !rules.HasRise:
		reading.Memory.StaysOutUntil = now.Add(max(rules.Objective().Interval, policy.ShortestRenewal) + policy.PublishTime)
	case now.Before(memory.StaysOutUntil):
		reading.Level, reading.Memory.StaysOutUntil = min(reading.Level, Returning), memory.StaysOutUntil
	}
	reading.Proof, reading.MajorityWatches = said.proofOf(reading), said.MajorityWatches
	reading.Memory.IsIn = reading.Level == Up
	if reading.Memory.IsIn && !memory.IsIn {
		// A new failure right after a return is not the old one.
		memory.Onset = nil
	}
	reading.Memory.Onset = nextOnset(memory.Onset, reading, said, now)
	isByChecks := row.Source != FromProbe && row.Source != FromSight
	hasEnded := reading.Level == Up || (reading.Level == Returning && evidence.Waits)
	reading.Memory.WasOut = !hasEnded && (evidence.WasOut || (reading.Level.IsDown() && isByChecks))
	if row.Source == FromMemory && evidence.connects() {
		reading.Memory.WasOutUntil = deadline.Earliest(memory.WasOutUntil, now.Add(policy.LongestMemory))
	}
	return reading
}

func agrees(probe *object.Probe, level Level) bool {
	if !level.IsDown() {
		return probe.Verdict == object.Passing
	}
	return probe.Verdict == object.Failing && probe.CannotConnect == (level == Unreachable)
}

// RowFor returns the row of the rule that applies to an address.
func (t Testimony) RowFor(probe *object.Probe, memory Memory) *Row {
	return t.evidence(t.probeFor(probe), memory).Row()
}

// noProbe is true, because nothing speaks against the address.
var noProbe = &object.Probe{Verdict: object.Passing}

// probeFor returns the probe that the rule reads. While a policy's check is turned away, things stand as they would without it.
func (t Testimony) probeFor(probe *object.Probe) *object.Probe {
	saysNothing := isTurnedAway(t.Home) || (t.Homeless && isTurnedAway(t.Outside))
	if probe.OfPolicy && saysNothing && t.Outside.Opinion == object.NoOpinion {
		return cmp.Or(probe.Replaces, noProbe)
	}
	return probe
}

func (t Testimony) evidence(probe *object.Probe, memory Memory) Evidence {
	evidence := Evidence{
		Home: t.Home.Opinion, Outside: t.Outside.Opinion, Gateway: t.Gateway.Opinion,
		Alternative: t.Alternative, AllAreLost: t.AllAreLost, GatewayWasLost: t.GatewayWasLost, Silent: t.Silent,
		Waits: t.Home.Waits || t.Outside.Waits, WasOut: memory.WasOut && !t.InElsewhere,
	}
	isOutdated := t.Home.Outdates || (t.Home.Opinion < object.Recovers && t.Outside.Outdates)
	switch {
	case probe.Verdict == object.Passing:
		evidence.Probe = ProbeTrue
	case probe.Verdict == object.Failing && probe.CannotConnect:
		evidence.Probe = ProbeCannotConnect
	case probe.Verdict == object.Failing && !isOutdated:
		evidence.Probe = ProbeFails
	}
	return evidence
}

func isTurnedAway(f object.Finding) bool { return f.Opinion == object.NoOpinion && f.Failure != "" }

// witnessOf returns the finding that a row goes by.
func (t Testimony) witnessOf(row *Row, probe *object.Probe) object.Finding {
	switch row.Source {
	case FromHome:
		return t.Home
	case FromOutside:
		return Best(t.Outside, t.Home)
	case FromConnects:
		lost := Best(t.Outside, t.Gateway)
		if t.Home.Opinion >= object.Recovers && t.HomeIsLate {
			return object.Finding{Shaky: t.Home.Shaky || t.Gateway.Shaky, Failure: t.Gateway.Failure + ", and its cluster's name servers are late"}
		}
		if t.Home.Opinion >= object.Recovers {
			return object.Finding{Shaky: t.Home.Shaky || t.Gateway.Shaky, Failure: "works only from inside its cluster: from outside it " + t.Gateway.Failure}
		}
		return Best(lost, t.Home)
	case FromSight:
		return object.Finding{Failure: "could not connect, and its cluster is out of sight"}
	case FromMemory:
		return object.Finding{Failure: "has not passed since it failed"}
	default:
		return object.Finding{Shaky: probe.Counting || t.Own.Shaky || t.Home.Shaky || t.Outside.Shaky}
	}
}

// isInDoubt reports whether something has begun to fail that the row does not go by yet.
func (t Testimony) isInDoubt() bool {
	outsideFails := t.Outside.Shaky || (t.Outside.Opinion > object.NoOpinion && t.Outside.Opinion < object.Reconnects)
	// This server sees the probe begin to fail sooner than home can say so.
	probeStirs := t.Own.Opinion == object.NoOpinion && t.Own.Shaky
	return t.Gateway.Shaky || probeStirs || (t.HomeIsLate && outsideFails)
}

// delayOf returns how long a row must have applied before an address that is in leaves.
func (t Testimony) delayOf(row *Row, probe *object.Probe, rules policy.Policy) time.Duration {
	switch {
	case row.Source == FromConnects:
		return rules.Fall + policy.Margin + t.GatewayLead
	case row.Source != FromProbe:
		return rules.Fall + policy.Margin
	case rules.Spec().IsManual():
		// A latch cannot be taken back, and a quick probe can turn false before any other site has been checked.
		counted := probe.Interval * time.Duration(probe.FailureThreshold)
		return max(rules.Fall, rules.Objective().Interval+policy.PublishTime-counted)
	}
	return rules.Fall
}

// Standing returns where the reading puts the address, as a server that starts is to remember it.
func (r Reading) Standing() object.Standing {
	switch {
	case r.Level == Returning:
		return object.Returning
	case r.Level.IsDown() && r.Row.Source != FromSight:
		return object.Out
	}
	return ""
}

func (r Reading) mayFailSoon(inSight bool) bool { return r.Shaky || (r.Probe.Counting && inSight) }

// IsOut reports whether the address has failed, and has not returned.
func (r Reading) IsOut() bool { return r.Level != Up && r.Level != Unknown }

// IsUnchecked reports whether a policy's health check has no say on the address, because it is turned away or has never passed.
func (r Reading) IsUnchecked() bool {
	return r.Probe.OfPolicy && r.Row.Source == FromProbe && r.TurnedAway != ""
}
