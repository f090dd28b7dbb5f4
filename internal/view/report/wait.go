package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/wording"
)

// Wait says that a host waits for a person, and what that person can do.
type Wait struct {
	// Group is the one to promote.
	Group string `json:"group"`
	// Fenced is set if the name server gives SERVFAIL for the host meanwhile, and FencedSince if it has answered before.
	Fenced      bool      `json:"fenced,omitempty"`
	FencedSince time.Time `json:"fencedSince,omitzero"`
	Why         string    `json:"why"`
	// MakeSure is what has to be true before Command is run.
	MakeSure string `json:"makeSure"`
	Command  string `json:"command"`
	// IsDrain is set if Command is a drain, because the host has no latch to promote with.
	IsDrain bool `json:"isDrain,omitempty"`
}

// WaitOf returns nil unless a host's clients wait for a person, as far as this server can tell.
func WaitOf(latest *result.Result, host *result.Host, now time.Time) *Wait {
	if (host.Policy == nil && !host.IsFenced && len(host.LatchedOut) == 0) || latest.IsWitness() {
		return nil
	}
	decision := latest.Scope(host.Scope()).Decision
	serving, name := strings.Join(decision.Active, ", "), dnsutil.Display(host.Name)
	wait := Wait{Group: decision.Active[0], Fenced: latest.Stops(host, now)}
	switch latched := healthyLatchedGroup(decision); {
	case decision.Hold != nil:
		wait.Group = decision.Hold.Standby
		wait.Why = fmt.Sprintf("%s keeps the traffic, because %s", serving, decision.Hold.Cause)
	case latched != "" && !slices.ContainsFunc(host.Sites, servesAndWorks):
		wait.Group = latched
		wait.Why = fmt.Sprintf("%s has failed, and %s is healthy but latched out", serving, latched)
	case !wait.Fenced:
		return nil
	}
	wait.MakeSure = fmt.Sprintf("%s takes no writes, and %s has the data", serving, wait.Group)
	if wait.Fenced {
		wait.FencedSince = latest.Quorum.Fence.StopsAt(host.Scope())
		wait.Why = "the name servers of " + latest.LocalCluster + " give SERVFAIL, because they cannot rule out that a majority has moved the traffic"
		wait.MakeSure = "no other name server answers for the host, and only " + wait.Group + " takes writes"
	}
	wait.Command = wording.ShellCommand("kubectl", "activegroups", "promote", wait.Group, name)
	if !decision.Latch.InForce() && !latest.RulesFor(host).Spec().IsManual() {
		wait.IsDrain, wait.Command = true, wording.ShellCommand("kubectl", "activegroups", "drain", decision.Active[0], name)
	}
	return &wait
}

// failbackOf returns nil unless a healthy group waits for a promotion while another serves. No client waits for that.
func failbackOf(latest *result.Result, host *result.Host) *Wait {
	if len(host.LatchedOut) == 0 {
		return nil
	}
	decision := latest.Scope(host.Scope()).Decision
	latched := healthyLatchedGroup(decision)
	if latched == "" || !slices.ContainsFunc(host.Sites, servesAndWorks) {
		return nil
	}
	serving := strings.Join(decision.Active, ", ")
	return &Wait{
		Group:    latched,
		Why:      latched + " is healthy, and waits for a promotion",
		MakeSure: fmt.Sprintf("%s has all the data of %s, and %[2]s takes no more writes", latched, serving),
		Command:  wording.ShellCommand("kubectl", "activegroups", "promote", latched, dnsutil.Display(host.Name)),
	}
}

// healthyLatchedGroup returns the one of the best tier, or "".
func healthyLatchedGroup(decision *decide.Decision) (best string) {
	for _, group := range decision.Groups {
		if group.State == decide.Latched && (best == "" || policy.TierOf(decision.Priority, group.Name) < policy.TierOf(decision.Priority, best)) {
			best = group.Name
		}
	}
	return best
}

// Remedy returns what a person can do for the host, or nil.
func (h Host) Remedy() *Wait { return cmp.Or(h.Wait, h.Failback) }

// outageEndsBy names what a person can do to end the host's outage, or returns "".
func (h Host) outageEndsBy() string {
	switch {
	case h.Wait == nil || h.Harm() != Outage:
		return ""
	case h.Wait.IsDrain:
		return "a drain"
	}
	return "a promotion"
}
