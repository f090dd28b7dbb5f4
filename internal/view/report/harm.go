package report

import (
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
)

// Harm says how badly clients are affected.
type Harm int

// The degrees of harm, least first.
const (
	// Fine includes a planned drain and a healthy standby.
	Fine Harm = iota
	// Unchecked means that nothing is known to be wrong, but that a failure of the application would go unnoticed.
	Unchecked
	// Degraded means that clients are served, but something has failed or waits for a person.
	Degraded
	// Outage means that clients get no address that works.
	Outage
)

func (h Harm) String() string { return [...]string{"fine", "unchecked", "degraded", "outage"}[h] }

// Harm returns the worst thing that is true of the host's clients.
func (h Host) Harm() Harm {
	switch {
	case h.NoWorkingAddress || (h.Wait != nil && h.Wait.Fenced) || slices.ContainsFunc(h.Groups, Group.servesBlindly):
		return Outage
	case h.Wait != nil || slices.ContainsFunc(h.Groups, func(g Group) bool { return g.concern() != "" }):
		return Degraded
	case h.Unchecked != "":
		return Unchecked
	}
	return Fine
}

// Concern says in a few words why the host is not Fine, or returns "". It names
// no host or address, so hosts with the same trouble have the same concern.
func (h Host) Concern() string {
	if remedy := h.outageEndsBy(); remedy != "" && !h.Wait.Fenced {
		return remedy + " would end the outage: " + h.Wait.Why
	}
	if h.Wait != nil {
		return "waits for a person: " + h.Wait.Why
	}
	switch h.Harm() {
	case Fine:
		return ""
	case Unchecked:
		return "nothing checks the application, so it would not fail over"
	case Outage:
		return "no address works"
	case Degraded:
	}
	var concerns []string
	for _, group := range h.Groups {
		if concern := group.concern(); concern != "" {
			concerns = append(concerns, group.Name+concern)
		}
	}
	return strings.Join(concerns, ", ") + "; served by " + strings.Join(h.Active, ", ")
}

// TroubleSince returns since when the host has had its outage, or has been degraded. It is zero if that is not known.
func (h Host) TroubleSince() time.Time {
	var since time.Time
	isOutage := h.Harm() == Outage
	if h.Wait != nil && h.Wait.Fenced {
		return h.Wait.FencedSince
	}
	for _, group := range h.Groups {
		switch {
		case isOutage && group.State == decide.LastResort:
			// The outage began with the last group to fail.
			since = deadline.Latest(since, deadline.Latest(group.Since, group.FailedAt))
		case isOutage && group.State == decide.Active:
			since = deadline.Latest(since, group.FailedAt)
		case isOutage, group.concern() == "":
		case group.Impaired:
			since = deadline.Earliest(since, group.FailedAt)
		default:
			since = deadline.Earliest(since, group.Since, group.TroubleSince)
		}
	}
	return since
}

// servesBlindly reports whether the group serves although it is not healthy, and nothing says that
// an address of it works. That is so if it has lost the host.
func (g Group) servesBlindly() bool { return g.State == decide.LastResort && len(g.Clusters) == 0 }

// concern follows the group's name. It is "" if nothing is wrong.
func (g Group) concern() string {
	switch {
	case g.DrainIgnored:
		return " serves although it is drained"
	case g.State == decide.LastResort:
		return " serves although it is not healthy"
	case g.State == decide.Unhealthy:
		return " is unhealthy"
	case g.State == decide.OutOfSight:
		return " is out of sight"
	case g.State == decide.Latched:
		return " waits for a promotion"
	case g.Impaired:
		return " has a failed address"
	}
	return ""
}
