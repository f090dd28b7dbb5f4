package decide

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// describe returns the decision on a scope. own has its groups, judged by its own sites alone.
func (c choice) describe(own []*candidate, previous *Decision, now time.Time) *Decision {
	decision := &Decision{Groups: make([]Group, 0, len(own)), Priority: c.tiers, WaitEnds: c.waitEnds, priorityIsMadeUp: c.priorityIsMadeUp}
	decision.Vote, decision.Hold = c.vote, c.hold
	for _, here := range own {
		inUnit := find(c.all, here.name)
		serves := slices.Contains(c.chosen, inUnit)
		here.inForce = inUnit.inForce
		group := c.describeGroup(here, inUnit, serves)
		group.IsNew = isNew(group, inUnit, previous)
		// A short wait is like `fall`: it is no change of state, and pages nobody.
		if group.State == LastResort && c.waits() && previous != nil && previous.StateBefore(group) == Active {
			group.State = Active
		}
		// The voters may take a moment to let a drain be obeyed. That does not make it a new one.
		if old, _ := previous.Group(group.Name); old.DrainIgnored && serves && inUnit.drained {
			group.DrainIgnored = true
		}
		decision.Groups = append(decision.Groups, group)
		if !serves {
			continue
		}
		decision.Active = append(decision.Active, here.name)
		if group.DrainIgnored {
			decision.DrainIgnored = true
		}
		if here.passes() || here.bestSite.AwaitsVerdict() {
			decision.anyWorks = true
		}
	}
	if len(c.chosen) == 0 {
		c.addAbsentGroups(decision)
	}
	isNewScope := previous == nil || previous.Starting
	decision.Starting = isNewScope && decision.NoneHealthy() && decision.anyWorks
	for i, group := range decision.Groups {
		decision.Groups[i].Since = inStateSince(group, previous, now)
	}
	return decision
}

// isNew reports whether a group has yet to get its first verdict. previous may be nil.
func isNew(group Group, judged *candidate, previous *Decision) bool {
	old, wasThere := previous.Group(group.Name)
	return (judged.bestSite.AwaitsVerdict() || judged.lacksHost != "") && group.State != Drained && (!wasThere || old.IsNew)
}

// addAbsentGroups is for a scope whose groups are all latched out. The set may be neither empty nor one of them.
func (c choice) addAbsentGroups(decision *Decision) {
	decision.Active = c.latch.Serving
	for _, name := range c.latch.Serving {
		const reason = "it no longer has the host, and every other group waits for a promotion"
		decision.Groups = append(decision.Groups, Group{Name: name, State: LastResort, Reason: reason})
	}
	slices.SortFunc(decision.Groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
}

func (c choice) describeGroup(here, inUnit *candidate, serves bool) Group {
	group := Group{Name: here.name, Reason: here.bestSite.Reason, InSight: here.inSight, Latched: inUnit.latched}
	switch {
	case !here.healthy():
		group.Onset = here.bestSite.Onset()
	case !inUnit.healthy():
		group.Reason, group.Onset = inUnit.reason(here.bestSite.Host), inUnit.bestSite.Onset().Elsewhere()
	}
	if serves && !here.bestSite.Healthy() && (here.healthy() || c.waits()) {
		group.Kept, group.KeptAt = true, here.bestSite.Level
	}
	switch {
	case serves && !here.healthy():
		group.State = LastResort
		group.Reason += "; " + c.whyNoOther()
	case serves:
		group.State = Active
	case inUnit.drained:
		group.State = Drained
		group.Reason = inUnit.drainReason()
		if inUnit.drainedBy != nil {
			group.By = inUnit.drainedBy.By
		}
	case inUnit.healthy() && inUnit.latched:
		group.State = Latched
		group.Reason = "latched: it is healthy, and waits for a promotion"
	case inUnit.healthy() && inUnit.bestSite.Leaving:
		group.State = Standby
		group.Reason = "standby: it is being removed, and another group serves"
	case inUnit.healthy() && c.hold != nil:
		group.State = Standby
		group.Reason = "standby: it takes over only by a promotion, because " + string(c.hold.Cause)
	case inUnit.healthy() && c.awaitsVotes:
		group.State = Standby
		group.Reason = "standby: it waits for the voters"
	case inUnit.healthy():
		group.State = Standby
		group.Reason = "standby: a group with higher priority is healthy"
	case here.bestSite.Gone:
		group.State = OutOfSight
	default:
		group.State = Unhealthy
	}
	if serves && inUnit.drained && !c.awaitsVotes {
		group.DrainIgnored = true
		group.Reason += "; drain not obeyed, because " + c.whyDrainIsIgnored()
	}
	if inUnit.latched && group.State != Latched {
		group.Reason += "; latched out until a promotion"
	}
	return group
}

func (c choice) whyDrainIsIgnored() string {
	if c.hold != nil {
		return string(c.hold.Cause)
	}
	return "no other group would remain"
}

// whyNoOther says why a group serves although it is not healthy.
func (c choice) whyNoOther() string {
	switch {
	case c.hold != nil:
		return "it stays, because " + string(c.hold.Cause)
	case c.awaitsVotes:
		return "it stays until the voters have agreed on the move"
	case !c.waitEnds.IsZero():
		return "it stays for now, because the group that would take over has begun to fail too, or has only just stopped"
	case c.whyLastResort == "":
		return "it serves the hosts that go together with this new one"
	case slices.ContainsFunc(c.all, (*candidate).healthy):
		return "every healthy group is latched out, and " + c.whyLastResort
	}
	return "no group is healthy and " + c.whyLastResort
}

// reason says how a group is doing, as told to one of the hosts that it is judged by.
func (c *candidate) reason(host string) string {
	switch {
	case c.lacksHost != "":
		return "it lacks " + dnsutil.Display(c.lacksHost) + ", which goes together with this host"
	case host != "" && c.bestSite.Host != host:
		return "for " + dnsutil.Display(c.bestSite.Host) + ", which goes together with this host: " + c.bestSite.Reason
	}
	return c.bestSite.Reason
}

func (c *candidate) drainReason() string {
	drain := c.drainedBy
	if drain == nil {
		return "drained"
	}
	reason := "drained by " + cmp.Or(drain.By, "Drain "+drain.Name)
	if !drain.Until.IsZero() {
		reason += " until " + drain.Until.UTC().Format(time.RFC3339)
	}
	if drain.Reason != "" {
		reason += ": " + drain.Reason
	}
	return reason
}

func inStateSince(group Group, previous *Decision, now time.Time) time.Time {
	old, found := previous.Group(group.Name)
	if found && old.State == group.State {
		return old.Since
	}
	return now
}
