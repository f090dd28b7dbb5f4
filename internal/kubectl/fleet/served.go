package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/view/report"
)

// Basis is where a decision comes from.
type Basis string

// The bases, best first.
const (
	FromView Basis = "view"
	FromTXT  Basis = "txt"
	// FromProbes is this tool's own decision, for when no name server has said anything.
	FromProbes Basis = "probes"
)

// Opinion is one name server's decision on a scope.
type Opinion struct {
	Server string   `json:"server"`
	Basis  Basis    `json:"basis"`
	Active []string `json:"active"`
	// groups is empty for a TXT.
	groups []report.Group
}

// Served is what the name servers say of a scope.
type Served struct {
	// Opinions has the full views first. The first of those is the one that is shown.
	Opinions []Opinion
	// Probed is what the probes and the published verdicts alone call for.
	Probed *decide.Decision
}

// Basis returns the best that any name server has given.
func (s Served) Basis() Basis {
	if len(s.Opinions) == 0 {
		return FromProbes
	}
	return s.Opinions[0].Basis
}

// Disagree reports whether any two opinions have different active sets.
func (s Served) Disagree() bool {
	return slices.ContainsFunc(s.Opinions, func(o Opinion) bool { return !slices.Equal(o.Active, s.Opinions[0].Active) })
}

// ViewsDisagree reports whether the full views have different active sets.
func (s Served) ViewsDisagree() bool {
	differs := func(o Opinion) bool { return o.Basis == FromView && !slices.Equal(o.Active, s.Opinions[0].Active) }
	return slices.ContainsFunc(s.Opinions, differs)
}

// ExpectedTXT returns the groups that the TXT should name, by the best evidence other than the TXT itself.
func (s Served) ExpectedTXT() []string {
	if s.Basis() == FromView {
		return s.Opinions[0].Active
	}
	return s.Probed.Active
}

// activeAnywhere returns the groups that any name server has in its set, sorted.
func (s Served) activeAnywhere() []string {
	var groups []string
	for _, opinion := range s.Opinions {
		groups = append(groups, opinion.Active...)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// doubt says why a group cannot be counted on to take traffic. It is empty if neither a name server nor a probe
// has anything against the group, other than a drain or a latch that the clusters show too.
func (s Served) doubt(name string) string {
	probed, isProbed := s.Probed.Group(name)
	isHeldOut := probed.State == decide.Drained || probed.State == decide.Latched
	for _, opinion := range s.Opinions {
		for _, group := range opinion.groups {
			isExplained := isHeldOut && group.State == probed.State
			if group.Name == name && !isReady(group.State) && !isExplained {
				return fmt.Sprintf("the name server %s has it as %s: %s", opinion.Server, group.State, group.Reason)
			}
		}
		isLeftOut := slices.Contains(s.ExpectedTXT(), name) && !slices.Contains(opinion.Active, name)
		if isLeftOut {
			return "the name server " + opinion.Server + " leaves it out of the active set"
		}
	}
	switch {
	case !isProbed:
		return "no cluster that was read has it"
	case hasFailed(probed.State):
		return probed.Reason
	}
	return ""
}

// isReady reports whether a group in this state serves well, or would if it were needed.
func isReady(state decide.State) bool { return state == decide.Active || state == decide.Standby }

func isHealthy(state decide.State) bool { return isReady(state) || state == decide.Latched }

// hasFailed is not the opposite of isHealthy, because a drained group may be either.
func hasFailed(state decide.State) bool { return !isHealthy(state) && state != decide.Drained }

// decision returns the name servers' decision. modelled supplies what they do not tell, such as the tiers.
func (s Served) decision(modelled *decide.Decision) *decide.Decision {
	decision := *modelled
	switch s.Basis() {
	case FromProbes:
		return modelled
	case FromView:
		decision.Active = s.Opinions[0].Active
		decision.Groups = nil
		for _, g := range s.Opinions[0].groups {
			group := decide.Group{Name: g.Name, State: g.State, Reason: g.Reason, Since: g.Since, Latched: g.Latched}
			decision.Groups = append(decision.Groups, group)
		}
	case FromTXT:
		decision.Active = s.activeAnywhere()
		decision.Groups = s.groupsByTXT(modelled, decision.Active)
	}
	return &decision
}

// groupsByTXT gives each group a state that fits the TXT, and says so where the probes call for another.
func (s Served) groupsByTXT(modelled *decide.Decision, listed []string) []decide.Group {
	var groups []decide.Group
	for _, group := range modelled.Groups {
		probed, _ := s.Probed.Group(group.Name)
		isListed := slices.Contains(listed, group.Name)
		switch {
		case isListed && s.Probed.NoneHealthy() && hasFailed(probed.State):
			group.State = decide.LastResort
			group.Reason = probed.Reason
		case isListed && (hasFailed(probed.State) || !group.State.Serves()):
			group.State = decide.Active
			group.Reason = "the TXT names it, although the clusters say: " + probed.Reason
		case !isListed && isHealthy(probed.State) && !isHealthy(group.State):
			group.State = decide.Unhealthy
			group.Reason = "the TXT leaves it out although its probes pass, as with `rise` or a failing direct check"
		case !isListed && group.State.Serves():
			group.State = decide.Unhealthy
		}
		groups = append(groups, group)
	}
	for _, name := range listed {
		if _, found := modelled.Group(name); !found {
			const reason = "the TXT names it, and no cluster that was read has it"
			groups = append(groups, decide.Group{Name: name, State: decide.Active, Reason: reason})
		}
	}
	slices.SortFunc(groups, func(a, b decide.Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// contradicts reports whether the name servers judge a group's health otherwise than a model does.
func (s Served) contradicts(modelled decide.Group) bool {
	switch s.Basis() {
	case FromView:
		i := slices.IndexFunc(s.Opinions[0].groups, func(g report.Group) bool { return g.Name == modelled.Name })
		if i < 0 {
			return isHealthy(modelled.State)
		}
		told := s.Opinions[0].groups[i].State
		return (isHealthy(told) && hasFailed(modelled.State)) || (hasFailed(told) && isHealthy(modelled.State))
	case FromTXT:
		if slices.Contains(s.activeAnywhere(), modelled.Name) {
			// When nothing is healthy, the TXT names groups all the same.
			return hasFailed(modelled.State) && !s.Probed.NoneHealthy()
		}
		return modelled.State == decide.Active
	default:
		return false
	}
}

// fullViews returns the views that could be had. Those of the servers with most clusters in sight come first.
func (h Heard) fullViews() []views.View {
	full := slices.DeleteFunc(slices.Clone(h.Views), func(view views.View) bool { return view.Report == nil })
	slices.SortStableFunc(full, func(a, b views.View) int { return cmp.Compare(inSight(b.Report), inSight(a.Report)) })
	return full
}

func inSight(view *report.Report) (clusters int) {
	for _, cluster := range view.Clusters {
		if cluster.InSight {
			clusters++
		}
	}
	return clusters
}

func scopeOf(host report.Host) string { return dnsutil.Canonical(host.Scope) }

// viewsByScope returns the opinions in the full views.
func (h Heard) viewsByScope() map[string][]Opinion {
	opinions := map[string][]Opinion{}
	for _, view := range h.fullViews() {
		seen := map[string]bool{}
		for _, host := range view.Report.Hosts {
			scope := scopeOf(host)
			if !seen[scope] && len(host.Active) > 0 {
				seen[scope] = true
				opinion := Opinion{Server: view.Server, Basis: FromView, Active: host.Active, groups: host.Groups}
				opinions[scope] = append(opinions[scope], opinion)
			}
		}
	}
	return opinions
}

// byScope sorts what was heard by scope, for all the scopes that the clusters have.
func (h Heard) byScope(probed result.Decisions) map[string]Served {
	opinions := h.viewsByScope()
	served := map[string]Served{}
	for scope := range probed.Scopes() {
		all := opinions[scope.Name]
		for _, answer := range h.TXT[scope.Name] {
			if groups := answer.Groups(); !slices.Contains(groups, "") {
				slices.Sort(groups)
				all = append(all, Opinion{Server: answer.Server, Basis: FromTXT, Active: groups})
			}
		}
		served[scope.Name] = Served{Opinions: all, Probed: scope.Decision}
	}
	return served
}
