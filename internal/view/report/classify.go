package report

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
)

// DescribeChange describes a new decision on a scope. latest is the result that came with it.
func DescribeChange(latest *result.Result, change result.ScopeChange) Transition {
	t := Transition{
		Time:   change.Time,
		Scope:  dnsutil.Display(change.Name),
		Before: activeSet(change.Before),
		After:  activeSet(change.After),
		Why:    change.Why(),
		Groups: []GroupChange{},
		Hosts:  hostsOf(latest, change.Name),
	}
	for _, group := range change.States() {
		t.Groups = append(t.Groups, GroupChange{Name: group.Group, From: group.From, To: group.To, Cause: group.Cause})
	}
	t.Kind = kindOf(change, t.Groups)
	if isPromotion(change) {
		t.By = change.After.Latch.By
	} else {
		t.By = whoDrained(latest, t.Groups)
	}
	return t
}

func activeSet(decision *decide.Decision) []string {
	if decision == nil {
		return []string{}
	}
	return decision.Active
}

// hostsOf returns a scope's hosts, sorted. A scope that has none stands for itself.
func hostsOf(latest *result.Result, name string) []string {
	scope := latest.Scope(name)
	if scope == nil || len(scope.Hosts) == 0 {
		return []string{dnsutil.Display(name)}
	}
	hosts := make([]string, len(scope.Hosts))
	for i, host := range scope.Hosts {
		hosts[i] = dnsutil.Display(host)
	}
	slices.Sort(hosts)
	return hosts
}

// kindOf returns the first kind that fits, so the order of the cases is that of their importance.
func kindOf(change result.ScopeChange, groups []GroupChange) TransitionKind {
	switch {
	case change.After == nil:
		return KindRemoval
	case change.Before == nil:
		return KindChange
	case change.StartsOutage():
		return KindOutage
	case change.EndsOutage():
		return KindOutageEnd
	case isPromotion(change):
		return KindPromotion
	case slices.ContainsFunc(groups, GroupChange.failedOver):
		return KindFailover
	case slices.ContainsFunc(groups, GroupChange.wasDrained):
		return KindDrain
	case slices.ContainsFunc(groups, GroupChange.wasUndrained):
		return KindUndrain
	case slices.ContainsFunc(groups, GroupChange.failed):
		return KindFailure
	case slices.ContainsFunc(groups, GroupChange.recovered):
		return KindRecovery
	}
	return KindChange
}

func isFailure(state decide.State) bool {
	return state == decide.Unhealthy || state == decide.OutOfSight || state == decide.LastResort
}

func (g GroupChange) failedOver() bool   { return g.From == decide.Active && isFailure(g.To) }
func (g GroupChange) wasDrained() bool   { return g.To == decide.Drained }
func (g GroupChange) wasUndrained() bool { return g.From == decide.Drained && g.To != "" }
func (g GroupChange) recovered() bool    { return isFailure(g.From) && g.To != "" && !isFailure(g.To) }

// failed leaves out a group that had failed before and only joins or leaves the last resort.
// That is how traffic returns to a group that passes again, while `rise` runs.
func (g GroupChange) failed() bool {
	involvesLastResort := g.From == decide.LastResort || g.To == decide.LastResort
	if isFailure(g.From) && involvesLastResort {
		return false
	}
	return g.From != "" && isFailure(g.To)
}

func isPromotion(change result.ScopeChange) bool {
	if change.Before == nil || change.After == nil {
		return false
	}
	latch := change.After.Latch
	return latch.Beats(change.Before.Latch) && (latch.By != "" || strings.HasPrefix(latch.Why, "promoted"))
}

// whoDrained returns the author of the Drain that a group's cause names. An annotation has no author.
func whoDrained(latest *result.Result, groups []GroupChange) string {
	for _, group := range groups {
		for _, found := range latest.Drains {
			drain := found.Object
			rest, namesAuthor := strings.CutPrefix(group.Cause, "drained by "+drain.By)
			isWholeName := rest == "" || strings.ContainsAny(rest[:1], " :;")
			if drain.Group == group.Name && drain.By != "" && namesAuthor && isWholeName {
				return drain.By
			}
		}
	}
	return ""
}
