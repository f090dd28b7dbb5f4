package page

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// maxHostTransitions is how many of a host's newest transitions its timelines cover.
	maxHostTransitions = 30
	// leastBarWidth, in percent, keeps a short period visible.
	leastBarWidth = 0.8
)

// timelines has one timeline for each of a host's groups. Their bars share one scale, from Start until now.
type timelines struct {
	Start  time.Time
	Groups []timeline
}

type timeline struct {
	Group string
	// Periods has the newest first.
	Periods []period
}

// period is a time for which a group stayed in one state.
type period struct {
	// State is empty while the group did not have the host.
	State decide.State
	// From is zero if it is not known.
	From, Until time.Time
	Cause, By   string
	// Timing is that of the failover by which the group left, if it did.
	Timing *report.Timing
	// IsCut is set if it is not known how long the state lasted, because the cluster's name servers stopped in it.
	IsCut bool
	// Outage is set if the period began with one, or is part of the present one.
	Outage bool
	// Left and Width place it on the bar, in percent.
	Left, Width float64
}

// timelinesOf takes transitions with the newest first.
func timelinesOf(host report.Host, transitions []report.Transition, now time.Time) timelines {
	var own []report.Transition
	for _, t := range transitions {
		switch {
		case len(own) == maxHostTransitions:
		case t.Kind == report.KindGap:
			own = append(own, t)
		case t.HasHost(host.Name):
			own = append(own, t.Of(host.Name))
		}
	}
	var all timelines
	for _, group := range host.Groups {
		periods := periodsOf(group, own, now)
		if host.Harm() == report.Outage && group.State.Serves() {
			periods[0].Outage = true
		}
		for _, p := range periods {
			all.Start = deadline.Earliest(all.Start, p.From)
		}
		all.Groups = append(all.Groups, timeline{Group: group.Name, Periods: periods})
	}
	if len(own) > 0 {
		// This leaves room for the state before the first transition.
		all.Start = all.Start.Add(-now.Sub(all.Start) / 8)
	}
	for _, group := range all.Groups {
		placeOnBar(group.Periods, all.Start, now)
	}
	return all
}

func periodsOf(group report.Group, transitions []report.Transition, now time.Time) []period {
	var periods []period
	var earliestState decide.State
	// gapEnded is set between a gap and the transition before it.
	var gapEnded time.Time
	for _, t := range transitions {
		if t.Kind == report.KindGap {
			gapEnded = deadline.Latest(gapEnded, t.Time)
		}
		i := slices.IndexFunc(t.Groups, func(change report.GroupChange) bool { return change.Name == group.Name })
		if i < 0 {
			continue
		}
		change := t.Groups[i]
		if !gapEnded.IsZero() {
			found := period{State: cmp.Or(earliestState, group.State), From: gapEnded, Cause: "as found at a start"}
			periods = append(periods, found)
		}
		earliestState = change.From
		p := period{State: change.To, From: t.Time, Cause: change.Cause, By: t.By, Outage: t.Kind == report.KindOutage && change.To.Serves()}
		p.IsCut, gapEnded = !gapEnded.IsZero(), time.Time{}
		if change.From.Serves() && !change.To.Serves() {
			p.Timing = t.Timing
		}
		periods = append(periods, p)
	}
	// The history lacks the present state if that has never changed, or changed while the server was down.
	if len(periods) == 0 || periods[0].State != group.State {
		periods = slices.Insert(periods, 0, period{State: group.State, From: group.Since, Cause: group.Reason})
	}
	if earliestState != "" {
		periods = append(periods, period{State: earliestState})
	}
	until := now
	for i := range periods {
		// Two entries may have the times of two servers' clocks.
		periods[i].Until = deadline.Latest(until, periods[i].From)
		until = periods[i].From
	}
	return periods
}

// placeOnBar takes periods with the newest first. Each ends where the next begins, so none hides another.
func placeOnBar(periods []period, start, now time.Time) {
	whole := max(now.Sub(start), time.Nanosecond)
	right := 100.0
	for i, p := range periods {
		left := 0.0
		if p.From.After(start) {
			left = 100 * float64(p.From.Sub(start)) / float64(whole)
		}
		left = max(0, min(left, right-leastBarWidth))
		periods[i].Left = left
		periods[i].Width = right - left
		right = left
	}
}
