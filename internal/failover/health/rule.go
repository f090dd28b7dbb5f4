package health

import (
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/object"
)

// This file is the rule for one address. docs/health.md has the same table, and a test keeps the two alike.

// Level is how good an address or a site is, worst first.
type Level uint8

// The levels. Those below Unknown are down.
const (
	Unreachable Level = iota
	Failing
	// Impaired passes late, or for only some requests.
	Impaired
	// Unknown has no verdict yet.
	Unknown
	// Partial is a site with an address that passes, but too few for `require`.
	Partial
	// Returning passes, but has not earned its way back. It keeps the traffic that it has, and gains none from a healthy site.
	Returning
	Up
)

var levelNames = []string{"unreachable", "failing", "impaired", "unknown", "partial", "returning", "up"}

func (l Level) String() string { return levelNames[l] }

// MarshalText implements encoding.TextMarshaler.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Level) UnmarshalText(text []byte) error {
	for level := range Up + 1 {
		if level.String() == string(text) {
			*l = level
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a level of health", text)
}

// IsDown reports whether there is evidence of a failure.
func (l Level) IsDown() bool { return l < Unknown }

// ProbeSays is the operator's probe, as the rule reads it.
type ProbeSays uint8

// What a probe can say.
const (
	ProbeUnknown ProbeSays = iota
	ProbeTrue
	// ProbeFails is a false probe that got a reply, unless a check has passed since.
	ProbeFails
	ProbeCannotConnect
)

// Evidence is all that the rule reads. Each opinion is the best of several servers', so one pass outweighs any failure.
type Evidence struct {
	// Home is what the servers in the address's own cluster find with the probe's request, and Outside what all others do.
	Home, Outside object.Opinion
	// Gateway is what those others find with a bare connect.
	Gateway object.Opinion
	Probe   ProbeSays
	// Alternative is set if the host has another address that is reached from outside, and a server that has lost
	// this gateway still connects to some other. While this address is in, the other one has to work too.
	Alternative bool
	// AllAreLost is set if outside has lost the host's gateways in several clusters, and reaches none. That is a cut, for all we know.
	AllAreLost bool
	// GatewayWasLost is set if no server outside has an opinion, and the last that had one could not connect.
	GatewayWasLost bool
	// Silent is set if the cluster is out of sight and our connects to the gateway fail, though we reach something else.
	Silent bool
	// Waits is set while a server with no opinion times the run after a failure that has ended.
	Waits bool
	// WasOut is memory: checks have taken the address out, and it has not been up since.
	WasOut bool
}

func (e Evidence) homePasses() bool { return e.Home >= object.Recovers }

// connects reports whether anyone has a connection. Nobody's failure to connect says anything then.
func (e Evidence) connects() bool { return max(e.Home, e.Outside, e.Gateway) > object.CannotConnect }

// Source is whose word a row goes by.
type Source uint8

// The sources.
const (
	FromHome Source = iota
	FromOutside
	// FromConnects is whoever has failed to connect.
	FromConnects
	FromProbe
	FromSight
	FromMemory
)

// Row is one line of the rule.
type Row struct {
	When    string
	Level   Level
	Source  Source
	applies func(Evidence) bool
}

// Rule is the table. The first row that applies gives the address its level.
var Rule = []Row{
	{"Home gets failing replies, or none", Failing, FromHome,
		func(e Evidence) bool { return e.Home == object.Fails }},
	{"Home gets passes that are late, or that come between failures", Impaired, FromHome,
		func(e Evidence) bool { return e.Home == object.Impaired }},
	{"Home passes, every outside server that used to connect no longer can, and there is an alternative", Unreachable, FromConnects,
		func(e Evidence) bool { return e.homePasses() && e.Gateway == object.CannotConnect && e.Alternative }},
	{"Home does not pass, and outside gets failing replies, or none", Failing, FromOutside,
		func(e Evidence) bool { return !e.homePasses() && e.Outside == object.Fails }},
	{"Home does not pass, and outside gets passes that are late, or that come between failures", Impaired, FromOutside,
		func(e Evidence) bool { return !e.homePasses() && e.Outside == object.Impaired }},
	{"No server connects, and one used to", Unreachable, FromConnects,
		func(e Evidence) bool { return max(e.Home, e.Outside, e.Gateway) == object.CannotConnect }},
	{"The probe got a failing reply", Failing, FromProbe,
		func(e Evidence) bool { return e.Probe == ProbeFails }},
	{"Home passes, but outside has lost the gateway and has not connected for a whole run, unless it has lost every cluster's", Returning, FromConnects,
		func(e Evidence) bool {
			return e.homePasses() && !e.AllAreLost && (e.Gateway == object.CannotConnect || e.Gateway == object.Reconnects || e.GatewayWasLost)
		}},
	{"Home passes", Up, FromHome,
		func(e Evidence) bool { return e.Home == object.Passes }},
	{"Home passes again, but not yet for a whole run", Returning, FromHome,
		func(e Evidence) bool { return e.Home == object.Recovers }},
	{"Outside passes", Up, FromOutside,
		func(e Evidence) bool { return e.Outside == object.Passes }},
	{"Any server passes again, but not yet for a whole run", Returning, FromOutside,
		func(e Evidence) bool { return max(e.Home, e.Outside) >= object.Reconnects }},
	{"No server connects, and neither does the probe", Unreachable, FromProbe,
		func(e Evidence) bool { return !e.connects() && e.Probe == ProbeCannotConnect }},
	{"No server connects, and the cluster is out of sight", Unreachable, FromSight,
		func(e Evidence) bool { return !e.connects() && e.Silent }},
	{"The probe has turned true, but not yet for a whole run", Returning, FromProbe,
		func(e Evidence) bool { return e.Waits }},
	{"Checks have taken it out, and it has not been up since", Unreachable, FromMemory,
		func(e Evidence) bool { return e.WasOut }},
	{"The probe is true, or cannot connect where a server can", Up, FromProbe,
		func(e Evidence) bool { return e.Probe != ProbeUnknown }},
	{"Nothing is known yet", Unknown, FromProbe,
		func(Evidence) bool { return true }},
}

// Row returns the row of the rule that applies.
func (e Evidence) Row() *Row {
	i := 0
	for !Rule[i].applies(e) {
		i++
	}
	return &Rule[i]
}

// Number returns the row's place in the table, from 1.
func (r *Row) Number() int {
	return 1 + slices.IndexFunc(Rule, func(other Row) bool { return other.When == r.When })
}
