package fleet

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// This file is for when no name server's view can be had. It says what the TXT and the objects say, and draws no conclusion from them.

// sourcesByHost returns the source records that have an address, by canonical root host.
func (f *Fleet) sourcesByHost() map[string][]source {
	sources := map[string][]source{}
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			isSource := !record.Authoritative && !record.Deleting && record.Refusals.Source == "" && len(record.Addresses) > 0
			if isSource && f.Settings.watches(record.Key.Namespace) {
				sources[record.RootHost] = append(sources[record.RootHost], source{record, c})
			}
		}
	}
	return sources
}

// scopeOfSources prefers the host's own name, which is the scope of the records that a name server serves.
func scopeOfSources(sources []source) string {
	own := object.BaseName(sources[0].RootHost)
	if slices.ContainsFunc(sources, func(s source) bool { return s.Delegated || s.ZoneDomain == own }) {
		return own
	}
	return sources[0].Scope()
}

func (f *Fleet) hostsInObjects(sourcesByHost map[string][]source, heard Heard) Hosts {
	latches := f.winningLatches(func(*Cluster) bool { return true })
	var hosts Hosts
	for name, sources := range sourcesByHost {
		scope := scopeOfSources(sources)
		host := Host{Basis: FromProbes, sources: sources, Host: report.Host{
			Name: dnsutil.Display(name), Scope: dnsutil.Display(scope), Withheld: []string{}, OperatorCaughtUp: true,
		}}
		for _, answer := range heard.TXT[scope] {
			host.Active = append(host.Active, answer.Groups()...)
		}
		if host.Active = sortedSet(host.Active); len(host.Active) > 0 {
			host.Basis = FromTXT
		}
		f.addRules(&host, latches[scope])
		f.addGroups(&host)
		host.Unchecked = f.whyUnchecked(name, sources)
		hosts = append(hosts, host)
	}
	return hosts
}

// whyUnchecked gives a host the benefit of the doubt if any policy that names it has a health check.
func (f *Fleet) whyUnchecked(host string, sources []source) string {
	checksIt := func(p *object.Policy) bool {
		_, exists := p.Spec.RequestFor(host)
		return exists && object.Hosts(p.Spec.Hosts).Match(host)
	}
	for _, s := range sources {
		if (!s.HasHealthCheck || s.Wildcard()) && !slices.ContainsFunc(s.cluster.Policies.Objects, checksIt) {
			return "nothing checks its application in cluster " + s.cluster.Name
		}
	}
	return ""
}

// winningLatches returns, by canonical scope, the best latch that the wanted clusters have.
func (f *Fleet) winningLatches(wanted func(*Cluster) bool) map[string]*object.LatchSpec {
	latches := map[string]*object.LatchSpec{}
	for _, c := range f.Clusters {
		for _, latch := range c.Latches.Objects {
			if wanted(c) && latch.Refusal == "" {
				latches[latch.Scope] = object.WinningLatch(latches[latch.Scope], &latch.Spec)
			}
		}
	}
	return latches
}

// addRules adds a host's latch, which may be nil, and what a promotion needs of the policy that the latch names.
func (f *Fleet) addRules(host *Host, latch *object.LatchSpec) {
	host.Inputs = &report.Inputs{Latch: latch}
	if !latch.InForce() {
		return
	}
	host.Latch = report.LatchOf(latch)
	host.Policy, host.Inputs.Policy = latch.Policy, latch.Policy
	rules := f.Settings.Policy
	for _, c := range f.Reachable() {
		if i := slices.IndexFunc(c.Policies.Objects, func(p *object.Policy) bool { return p.Key.String() == latch.Policy }); i >= 0 {
			rules = rules.With(&c.Policies.Objects[i].Spec)
			break
		}
	}
	host.Priority, host.Inputs.Spec = rules.Priority, *rules.Spec()
	if i := slices.IndexFunc(host.sources, func(s source) bool { return len(s.Priority) > 0 }); i >= 0 {
		host.Priority = host.sources[i].Priority
	}
}

func (f *Fleet) addGroups(host *Host) {
	names := slices.Clone(host.Active)
	for _, s := range host.sources {
		names = append(names, s.group())
		if host.Basis == FromTXT && s.Lags(host.Active) {
			host.OperatorCaughtUp = false
		}
	}
	for _, name := range sortedSet(names) {
		host.Groups = append(host.Groups, f.showGroup(*host, name))
	}
	mayWork := func(group report.Group) bool { return group.State == decide.Active }
	host.NoWorkingAddress = host.Basis == FromTXT && !slices.ContainsFunc(host.Groups, mayWork)
}

func (f *Fleet) showGroup(host Host, name string) report.Group {
	isListed := slices.Contains(host.Active, name)
	group := report.Group{Name: name, Latched: host.Inputs.Latch.KeepsOut(name)}
	var failure string
	for _, s := range host.sources {
		if s.group() != name {
			continue
		}
		group.Clusters = sortedSet(append(group.Clusters, s.cluster.Name))
		if host.Basis == FromTXT && !s.Lags(host.Active) {
			group.Since = s.ActiveSince
		}
		for _, value := range s.Addresses {
			address := report.Address{Value: dnsutil.Display(value), Withheld: host.Basis == FromTXT && !isListed}
			if probe := s.cluster.falseProbes[probeKey{s.Key, value}]; probe != nil {
				address.Out, failure = true, "probe "+address.Value+" "+probe.Failure
			}
			group.Addresses = append(group.Addresses, address)
		}
	}
	allFail := failure != "" && !slices.ContainsFunc(group.Addresses, func(a report.Address) bool { return !a.Out })
	isDrained := host.isAnnotatedAsDrained(name) || f.hasDrainOf(name, host.canonical()) || slices.Contains(f.Settings.Policy.Drain, name)

	switch {
	case isListed && allFail:
		group.State, group.Reason = decide.LastResort, "the TXT names it, although "+failure
	case isListed && failure != "":
		group.State, group.Impaired, group.Reason = decide.Active, true, "the TXT names it, although "+failure
	case isListed && isDrained:
		group.State, group.DrainIgnored, group.Reason = decide.Active, true, "the TXT names it, although it is drained"
	case isListed:
		group.State, group.Reason = decide.Active, "the TXT names it"
	case isDrained:
		group.State, group.Reason = decide.Drained, "drained"
	case failure != "":
		group.State, group.Reason = decide.Unhealthy, failure
	case group.Latched:
		group.State, group.Reason = decide.Latched, "latched: it waits for a promotion, and only a view tells whether it is healthy"
	case host.Basis == FromTXT:
		group.State, group.Reason = report.Unlisted, "the TXT leaves it out, and only a view tells whether it is healthy"
	default:
		group.State, group.Reason = report.Unknown, "no name server has said whether it serves"
	}
	return group
}

func (h Host) isAnnotatedAsDrained(group string) bool {
	return slices.ContainsFunc(h.sources, func(s source) bool { return slices.Contains(s.Drain, group) })
}

// hasDrainOf reports whether a running Drain of a group covers a canonical host.
func (f *Fleet) hasDrainOf(group, host string) bool {
	covers := func(drain *object.Drain) bool {
		return drain.Group == group && drain.RunsAt(time.Now()) && drain.Covers(host)
	}
	return slices.ContainsFunc(f.Clusters, func(c *Cluster) bool { return slices.ContainsFunc(c.Drains.Objects, covers) })
}
