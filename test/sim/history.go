package sim

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
)

// This file holds what a server's history says against what has really happened.

// chronicle is one process's history.
type chronicle struct {
	// told is by host, and has each transition as it was made. folded is the same as it is stored.
	told     [][]report.Transition
	folded   report.History
	progress report.MergeProgress
}

// tellHistory is the consumer that keeps the history. The referee has seen the new answers by then.
func (r *replica) tellHistory(latest *result.Result, changes result.Changes) {
	steered := func(string) report.Serving { return report.Serving{Steered: true} }
	report.Tell(steered, func(_ *result.Result, changes []report.Change) {
		// One step's scopes come in no order, and a seed has to give the same history every time.
		slices.SortStableFunc(changes, func(a, b report.Change) int { return strings.Compare(a.Name, b.Name) })
		for _, change := range changes {
			h := r.hosts[slices.IndexFunc(r.hosts, func(h *host) bool { return h.name == change.Name })]
			r.referee.checkOutage(r, h, change.ScopeChange)
			if change.Transition == nil {
				continue
			}
			t := *change.Transition
			r.tell("%s records %s of %s: %v: %s %v", r.name, t.Kind, h.label, t.Groups, t.Why, t.Timing)
			c := &r.process.chronicle
			c.told[h.index] = append(c.told[h.index], t)
			c.folded, _ = c.folded.Merge(report.History{t}, &c.progress)
			r.referee.checkTransition(r, h, t)
		}
	})(result.Update{Result: latest, Changed: changes})
}

func (f *referee) checkTransition(r *replica, h *host, t report.Transition) {
	for _, why := range []string{f.untrueStates(h, t), f.untrueKind(r, h, t), f.untrueTiming(r, h, t), r.process.chronicle.lostInFolding(h)} {
		if why != "" {
			f.fail(TrueHistory, "%s records %s of %s %v, but %s", r.name, t.Kind, h.label, t.Groups, why)
		}
	}
}

// outageEnd is when an outage ended, and the active set from then.
type outageEnd struct {
	at     time.Duration
	active []string
}

// checkOutage finds an outage that comes back with no new fault. A server that starts in one counts too, because it
// will record the end a second time. Only histories of restarts, failing replies and refused ports are held to this.
func (f *referee) checkOutage(r *replica, h *host, change result.ScopeChange) {
	isPlain := func(event Event) bool {
		failsAtOnce := event.Kind == App || (event.Kind == Gateway && event.Part == "")
		return event.Kind == Restart || (failsAtOnce && slices.Contains([]string{"503", "404", "refuses"}, event.how()))
	}
	if change.After == nil || len(f.pastEvents(func(event Event) bool { return !isPlain(event) })) > 0 {
		return
	}
	end := &f.outageEnds[h.index]
	hasWorkedSince := func(group string) bool {
		return !slices.ContainsFunc(f.troublesOf(h, group), func(event Event) bool { return event.For == 0 || event.At+event.For > end.at })
	}
	startsInOutage := change.Before == nil && change.After.InOutage()
	switch {
	case change.EndsOutage():
		*end = outageEnd{at: f.now, active: change.After.Active}
	case f.now < end.at+policy.PublishTime:
		// The news may still be on its way.
	case (startsInOutage || change.StartsOutage()) && slices.ContainsFunc(end.active, hasWorkedSince):
		f.fail(TrueHistory, "%s has %s in an outage, which ended at %s", r.name, h.label, end.at)
	}
}

// pastEvents returns those that have begun, and that are wanted.
func (f *referee) pastEvents(wanted func(Event) bool) []Event {
	return slices.DeleteFunc(slices.Clone(f.script.Events), func(event Event) bool { return event.At > f.now || !wanted(event) })
}

func (f *referee) hasHad(kinds ...Kind) bool {
	return len(f.pastEvents(func(event Event) bool { return slices.Contains(kinds, event.Kind) })) > 0
}

// troublesOf returns the events so far that can make a server find a host failed in a group.
func (f *referee) troublesOf(h *host, group string) []Event {
	return f.pastEvents(func(event Event) bool {
		isThere := event.Target == group || event.Target == all
		switch event.Kind {
		case App, Record:
			return isThere && (event.Part == "" || event.Part == h.label || f.script.Together)
		case Gateway, Balancer, Hairpin, Cluster, API, Secret:
			return isThere
		case Cut:
			return event.Words[1] == group || event.Words[1] == all
		}
		return false
	})
}

// untrueStates finds a failure or a recovery of a group that has had no fault, and a cause that was another host's.
func (f *referee) untrueStates(h *host, t report.Transition) string {
	isFailure := func(state decide.State) bool {
		return state == decide.Unhealthy || state == decide.OutOfSight || state == decide.LastResort
	}
	for _, group := range t.Groups {
		troubles := f.troublesOf(h, group.Name)
		if len(troubles) == 0 && (isFailure(group.From) || isFailure(group.To)) {
			return group.Name + " has had no fault"
		}
		for words, hows := range map[string][]string{"returned 503": {"503", "50%", "80%", "flaps", "overloads"}, "returned 404": {"404"}} {
			couldSaySo := func(event Event) bool { return event.Kind == App && slices.Contains(hows, event.how()) }
			if strings.Contains(group.Cause, words) && !slices.ContainsFunc(troubles, couldSaySo) {
				return fmt.Sprintf("%s has never %s", group.Name, words)
			}
		}
	}
	return ""
}

func (f *referee) untrueKind(r *replica, h *host, t report.Transition) string {
	told := r.process.chronicle.told[h.index]
	if len(told) > 1 && !slices.Equal(told[len(told)-2].After, t.Before) && !f.hasHad(Record, Secret) {
		return "a move before it is missing"
	}
	count := len(slices.DeleteFunc(slices.Clone(told), func(other report.Transition) bool { return other.Kind != t.Kind }))
	timesAsked := func(kind Kind) int { return len(f.pastEvents(func(event Event) bool { return event.Kind == kind })) }
	hasLeft := slices.ContainsFunc(t.Before, func(group string) bool { return !slices.Contains(t.After, group) })
	hasJoined := slices.ContainsFunc(t.After, func(group string) bool { return !slices.Contains(t.Before, group) })
	isFirstVerdict := slices.ContainsFunc(t.Groups, func(group report.GroupChange) bool { return group.From == "" })
	isReordered := len(f.pastEvents(func(event Event) bool { return event.Kind == Restart && event.how() == "reordered" })) > 0
	switch t.Kind {
	case report.KindDrain, report.KindUndrain:
		// Each cluster has a copy of a Drain, and one that comes late moves the traffic again.
		if count > timesAsked(Drain)+len(f.config.Policy.Drain) && !f.hasHad(Secret, Stall, Cut, API, Cluster, Freeze) {
			return "nobody has drained that often"
		}
	case report.KindPromotion:
		if count > timesAsked(Promote) {
			return "nobody has promoted that often"
		}
	case report.KindChange:
		if hasLeft && hasJoined && !isFirstVerdict && !isReordered && !f.hasHad(Drain, Promote) {
			return "nobody has asked for that move"
		}
	case report.KindFailover:
		if !hasLeft || t.Timing == nil {
			return "it lacks a group that has left, or the timing"
		}
	default:
	}
	return ""
}

// untrueTiming holds the times against the script, and against the unluckiest resolver.
func (f *referee) untrueTiming(r *replica, h *host, t report.Transition) string {
	if t.Timing == nil || !r.inDelegation() {
		return ""
	}
	const rounding = 2 * time.Millisecond
	inHistory := func(at time.Time) time.Duration { return f.now + at.Sub(r.time()) }
	var troubles []Event
	var cachedUntil time.Duration
	for _, left := range h.targets {
		if slices.Contains(t.Before, left.cluster.name) && !slices.Contains(t.After, left.cluster.name) {
			troubles = append(troubles, f.troublesOf(h, left.cluster.name)...)
			cachedUntil = max(cachedUntil, f.seats[r.index].cachedUntil[left.index])
		}
	}
	precedes := func(event Event) bool { return event.At <= inHistory(t.Timing.FirstFailure)+rounding }
	// The history knows nothing of what an earlier process has answered, or the zone while the host had no record.
	isOwnCache := !f.hasHad(Restart, Cluster, Record)
	switch {
	case !t.Timing.FirstFailure.IsZero() && !slices.ContainsFunc(troubles, precedes):
		return fmt.Sprintf("no fault had begun by its first failed check, at %s", inHistory(t.Timing.FirstFailure))
	case isOwnCache && inHistory(t.Timing.CacheExpiry)+rounding < cachedUntil:
		return fmt.Sprintf("a cache has the address until %s, not %s", cachedUntil, inHistory(t.Timing.CacheExpiry))
	}
	return ""
}

// lostInFolding compares a host's latest transition with what the folded history gives back for it.
func (c *chronicle) lostInFolding(h *host) string {
	name := dnsutil.Display(h.name)
	var stored []report.Transition
	for _, entry := range c.folded {
		if entry.HasHost(name) {
			stored = append(stored, entry)
		}
	}
	told := c.told[h.index]
	if len(stored) != len(told) {
		return fmt.Sprintf("the history has %d of its %d transitions", len(stored), len(told))
	}
	want, got := told[len(told)-1], stored[len(stored)-1].Of(name)
	// Transitions of one moment are a millisecond apart, to keep their order.
	isAtSameTime := got.Time.Sub(want.Time).Abs() <= time.Duration(len(told))*time.Millisecond
	if !isAtSameTime || got.Why != want.Why || !reflect.DeepEqual(got.Groups, want.Groups) || fmt.Sprint(got.Timing) != fmt.Sprint(want.Timing) {
		return fmt.Sprintf("folding has made it %s at %s: %v", got.Why, got.Time, got.Timing)
	}
	return ""
}
