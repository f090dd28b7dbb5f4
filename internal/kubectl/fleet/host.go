package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/view/report"
)

// Basis is where the picture of a host comes from.
type Basis string

// The bases, best first.
const (
	FromView Basis = "view"
	// FromTXT has the active set from the TXT, and the rest from the clusters' objects.
	FromTXT Basis = "txt"
	// FromProbes has only the objects, and so no active set.
	FromProbes Basis = "probes"
)

// Host is a host as the name servers have decided it or, with no view, as their TXT and the clusters' objects show it.
// Its Inputs is never nil, but has no sites without a view.
type Host struct {
	report.Host
	Basis Basis
	// Opinions has the views first. The first of those is the one that is shown.
	Opinions []Opinion

	// sources are its source records in the clusters that were read.
	sources []source
}

type source struct {
	*Record
	cluster *Cluster
}

// group returns the group that the name servers count the record in.
func (s source) group() string { return cmp.Or(s.Group, s.cluster.Name) }

// Opinion is one name server's decision on a scope.
type Opinion struct {
	Server string   `json:"server"`
	Basis  Basis    `json:"basis"`
	Active []string `json:"active"`
	// groups is empty for a TXT.
	groups []report.Group
}

// Question returns what the name servers are asked about the host.
func (h Host) Question() Question {
	return Question{Host: h.canonical(), Scope: dnsutil.Canonical(h.Scope)}
}

func (h Host) canonical() string { return dnsutil.Canonical(h.Name) }

// Disagree reports whether any two opinions have different active sets.
func (h Host) Disagree() bool {
	return slices.ContainsFunc(h.Opinions, func(o Opinion) bool { return !slices.Equal(o.Active, h.Opinions[0].Active) })
}

// ViewsDisagree reports whether the views have different active sets.
func (h Host) ViewsDisagree() bool {
	differs := func(o Opinion) bool { return o.Basis == FromView && !slices.Equal(o.Active, h.Active) }
	return slices.ContainsFunc(h.Opinions, differs)
}

// HasWrongTXT reports whether answers differ from the view or, without one, lack the TXT.
func (h Host) HasWrongTXT(answers []Answer) bool {
	return slices.ContainsFunc(answers, func(answer Answer) bool {
		isWrong := answer.TXT == "" || (h.Basis == FromView && !slices.Equal(answer.Groups(), h.Active))
		return isWrong && !answer.Unreachable
	})
}

// IsFalling reports whether an address of a group has failed, and only waits to leave.
func (h Host) IsFalling(group string) bool {
	return slices.ContainsFunc(h.Inputs.Sites, func(site report.Site) bool { return site.Group == group && site.Falling })
}

// group returns one with no name if the host has no such group.
func (h Host) group(name string) report.Group { return *cmp.Or(h.Group(name), new(report.Group)) }

func (h Host) hasGroup(name string) bool { return h.Group(name) != nil }

// isServedBy reports whether any name server has a group in its active set.
func (h Host) isServedBy(group string) bool {
	lists := func(o Opinion) bool { return slices.Contains(o.Active, group) }
	return slices.Contains(h.Active, group) || slices.ContainsFunc(h.Opinions, lists)
}

// isDrained reports whether a group is drained, even if it serves for want of another.
func (h Host) isDrained(name string) bool {
	return h.group(name).State == decide.Drained || h.group(name).DrainIgnored
}

// servingTier returns the best tier among the active groups.
func (h Host) servingTier() int {
	tier := len(h.Priority)
	for _, group := range h.Active {
		tier = min(tier, policy.TierOf(h.Priority, group))
	}
	return tier
}

// doubt says why a group cannot be counted on to take traffic. It is empty if nobody has anything
// against the group, other than a drain or a latch that all the views have.
func (h Host) doubt(name string) string {
	shown := h.group(name)
	isHeldOut := h.Basis == FromView && (shown.State == decide.Drained || shown.State == decide.Latched)
	for _, opinion := range h.Opinions {
		for _, group := range opinion.groups {
			if group.Name == name && !isReady(group.State) && (!isHeldOut || group.State != shown.State) {
				return fmt.Sprintf("the name server %s has it as %s: %s", opinion.Server, group.State, group.Reason)
			}
		}
		if slices.Contains(h.Active, name) && !slices.Contains(opinion.Active, name) {
			return "the name server " + opinion.Server + " leaves it out of the active set"
		}
	}
	switch {
	case h.IsFalling(name):
		return "it has failed, and is about to leave"
	case h.Basis == FromView:
		return ""
	case len(shown.Clusters) == 0:
		return "no cluster that was read has it"
	case shown.State != decide.Active || shown.Impaired || shown.DrainIgnored:
		return shown.Reason
	}
	return ""
}

// isReady reports whether a group in this state serves well, or would if it were needed.
func isReady(state decide.State) bool { return state == decide.Active || state == decide.Standby }

// Hosts is sorted by name.
type Hosts []Host

// Where returns the wanted hosts.
func (hosts Hosts) Where(wanted func(Host) bool) Hosts {
	return slices.DeleteFunc(slices.Clone(hosts), func(host Host) bool { return !wanted(host) })
}

// Names returns the names as they are shown.
func (hosts Hosts) Names() []string {
	names := []string{}
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// Questions returns that of each host.
func (hosts Hosts) Questions() []Question {
	questions := make([]Question, len(hosts))
	for i, host := range hosts {
		questions[i] = host.Question()
	}
	return questions
}

func (hosts Hosts) scopes() map[string]bool {
	scopes := map[string]bool{}
	for _, host := range hosts {
		scopes[host.Scope] = true
	}
	return scopes
}

// inScopesOf returns the hosts that share a scope with some.
func (hosts Hosts) inScopesOf(some Hosts) Hosts {
	scopes := some.scopes()
	return hosts.Where(func(host Host) bool { return scopes[host.Scope] })
}

// unit names what is decided as one: a policy whose hosts go together, or else a scope.
func (h Host) unit() string {
	if h.Inputs.Spec.Together {
		return h.Inputs.Policy
	}
	return h.Scope
}

// movingWith returns the hosts that share a scope with some, or go together with them.
func (hosts Hosts) movingWith(some Hosts) Hosts {
	units := map[string]bool{}
	for _, host := range some {
		units[host.unit()] = true
	}
	return hosts.Where(func(host Host) bool { return units[host.unit()] })
}

func (hosts Hosts) groupedBy(key func(Host) string) []Hosts {
	byKey := map[string]Hosts{}
	for _, host := range hosts {
		byKey[key(host)] = append(byKey[key(host)], host)
	}
	var groups []Hosts
	for _, name := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[name])
	}
	return groups
}

func scopeOf(host Host) string { return host.Scope }
