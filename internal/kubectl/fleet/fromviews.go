package fleet

import (
	"cmp"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/view/report"
)

// Hosts returns the hosts of the name servers' views or, if none was had, those of the clusters' objects.
func (f *Fleet) Hosts(heard Heard) Hosts {
	sources := f.sourcesByHost()
	hosts := f.hostsInViews(heard)
	if !heard.HasView() {
		hosts = f.hostsInObjects(sources, heard)
	}
	opinions := heard.opinionsByScope()
	for i := range hosts {
		hosts[i].sources = sources[hosts[i].canonical()]
		hosts[i].Opinions = opinions[dnsutil.Canonical(hosts[i].Scope)]
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	return hosts
}

// hostsInViews takes each host from the best view that has it.
func (f *Fleet) hostsInViews(heard Heard) Hosts {
	byName := map[string]Host{}
	for _, view := range heard.fullViews() {
		for _, host := range view.Report.Hosts {
			best, found := byName[host.Name]
			switch {
			case f.Namespace != "" && !slices.Contains(host.Inputs.Namespaces, f.Namespace):
			case !found:
				host.Groups = slices.Clone(host.Groups)
				byName[host.Name] = Host{Host: host, Basis: FromView}
			case slices.Equal(best.Active, host.Active):
				takeEarlierTimes(best.Groups, host)
				// A server that is fenced while a better placed one answers is only doing its job.
				if best.Wait == nil && host.Wait != nil && !host.Wait.Fenced {
					best.Wait = host.Wait
					byName[host.Name] = best
				}
			}
		}
	}
	return slices.Collect(maps.Values(byName))
}

// takeEarlierTimes is needed because a name server that has restarted counts from its start.
func takeEarlierTimes(groups []report.Group, other report.Host) {
	for i, group := range groups {
		same := other.Group(group.Name)
		if same != nil && same.State == group.State && !same.Since.IsZero() && same.Since.Before(group.Since) {
			groups[i].Since, groups[i].FailedAt = same.Since, same.FailedAt
			groups[i].TroubleSince = deadline.Earliest(group.TroubleSince, same.TroubleSince)
		}
	}
}

// opinionsByScope returns those of the views, and then those of the TXT.
func (h Heard) opinionsByScope() map[string][]Opinion {
	opinions := map[string][]Opinion{}
	for _, view := range h.fullViews() {
		seen := map[string]bool{}
		for _, host := range view.Report.Hosts {
			if scope := dnsutil.Canonical(host.Scope); !seen[scope] {
				seen[scope] = true
				opinions[scope] = append(opinions[scope], Opinion{Server: view.Server, Basis: FromView, Active: host.Active, groups: host.Groups})
			}
		}
	}
	for scope, answers := range h.TXT {
		for _, answer := range answers {
			if groups := answer.Groups(); len(groups) > 0 {
				opinions[scope] = append(opinions[scope], Opinion{Server: answer.Server, Basis: FromTXT, Active: groups})
			}
		}
	}
	return opinions
}

// Findings returns those of all the views. Each name server finds most of what the others do.
func (h Heard) Findings() []report.Finding {
	var all []report.Finding
	seen := map[report.Finding]bool{}
	for _, view := range h.fullViews() {
		for _, finding := range view.Report.Findings {
			if !seen[finding] {
				seen[finding] = true
				all = append(all, finding)
			}
		}
	}
	return all
}

// Sight returns the clusters as the name servers see them or, without a view, as this tool does.
func (f *Fleet) Sight(heard Heard) []report.Cluster {
	if full := heard.fullViews(); len(full) > 0 {
		return full[0].Report.Clusters
	}
	var clusters []report.Cluster
	for _, c := range f.Clusters {
		cluster := report.Cluster{Name: c.Name, InSight: c.Err == nil, Witness: c.IsWitness}
		if c.Err != nil {
			cluster.Failure = c.Err.Error()
		}
		clusters = append(clusters, cluster)
	}
	return clusters
}

// fullViews returns the views that could be had. Those of the servers with most clusters in sight come first.
func (h Heard) fullViews() []views.View {
	full := slices.DeleteFunc(slices.Clone(h.Views), func(view views.View) bool { return view.Report == nil })
	slices.SortStableFunc(full, func(a, b views.View) int { return cmp.Compare(inSight(b.Report), inSight(a.Report)) })
	return full
}

// inSight gives none for a witness, whose view has neither the zone's addresses nor a worst case.
func inSight(view *report.Report) (clusters int) {
	for _, cluster := range view.Clusters {
		if cluster.Name == view.Cluster && cluster.Witness {
			return -1
		}
		if cluster.InSight {
			clusters++
		}
	}
	return clusters
}
