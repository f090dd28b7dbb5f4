package fleet

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// Described is a host as the name servers have it.
type Described struct {
	report.Host
	// Served has no Probed for a host that only a full view has.
	Served Served
}

// Describe returns every host. Unless one namespace was read, that includes the hosts that only the name servers know.
func (f *Fleet) Describe(decided *Decided, heard Heard) []Described {
	told := heard.hostsByName()
	since := f.activeSince()
	var all []Described
	for _, host := range decided.AllHosts() {
		described := report.DescribeHost(decided.Decisions, host.Host)
		if view, isTold := told[described.Name]; isTold {
			described = completed(view, described)
		} else {
			applyDecision(&described, host)
			dateByOperators(&described, host, since)
		}
		delete(told, described.Name)
		all = append(all, Described{Host: described, Served: host.Served})
	}
	if f.Namespace != "" {
		return all
	}
	opinions := heard.viewsByScope()
	for _, host := range told {
		all = append(all, Described{Host: host, Served: Served{Opinions: opinions[scopeOf(host)]}})
	}
	return all
}

// hostsByName takes each host from the best view that has it.
func (h Heard) hostsByName() map[string]report.Host {
	hosts := map[string]report.Host{}
	for _, view := range h.fullViews() {
		for _, host := range view.Report.Hosts {
			best, found := hosts[host.Name]
			switch {
			case len(host.Active) == 0:
			case !found:
				host.Groups = slices.Clone(host.Groups)
				hosts[host.Name] = host
			case slices.Equal(best.Active, host.Active):
				takeEarlierTimes(best.Groups, host)
			}
		}
	}
	return hosts
}

// takeEarlierTimes is needed because a name server that has restarted counts from its start.
func takeEarlierTimes(groups []report.Group, other report.Host) {
	for i, group := range groups {
		same := other.Group(group.Name)
		if same != nil && same.State == group.State && !same.Since.IsZero() && same.Since.Before(group.Since) {
			groups[i].Since = same.Since
		}
	}
}

// completed adds what the view of an older name server lacks, from the clusters' objects.
func completed(view, modelled report.Host) report.Host {
	namesClusters := func(group report.Group) bool { return len(group.Clusters) > 0 }
	if slices.ContainsFunc(view.Groups, namesClusters) {
		return view
	}
	view.Priority = modelled.Priority
	for i := range view.Groups {
		group := &view.Groups[i]
		view.NoWorkingAddress = view.NoWorkingAddress || (group.State == decide.LastResort && modelled.NoWorkingAddress)
		known := modelled.Group(group.Name)
		if known == nil {
			continue
		}
		group.Clusters = known.Clusters
		group.DrainIgnored = known.DrainIgnored && group.State.Serves()
		for _, address := range known.Addresses {
			address.Withheld = slices.Contains(view.Withheld, address.Value)
			group.Addresses = append(group.Addresses, address)
		}
	}
	return view
}

// applyDecision puts the name servers' active set and states in the place of the model's.
func applyDecision(described *report.Host, host Host) {
	var groups []report.Group
	for _, decided := range host.Decision.Groups {
		group := report.Group{Name: decided.Name}
		if modelled := described.Group(decided.Name); modelled != nil {
			group = *modelled
		} else if decided.State == decide.Active {
			// Its cluster was not read, and may well work.
			described.NoWorkingAddress = false
		}
		group.State = decided.State
		group.Reason = decided.Reason
		group.Since = time.Time{}
		groups = append(groups, group)
	}
	described.Active = host.Decision.Active
	described.Groups = groups
}

// dateByOperators dates each of a host's groups whose operator has read the current active set.
func dateByOperators(described *report.Host, host Host, since map[*object.Record]time.Time) {
	for site, source := range host.Sources() {
		group := described.Group(site.Group)
		if group != nil && !source.Lags(source.Active) {
			group.Since = since[source.Record]
		}
	}
}

func (f *Fleet) activeSince() map[*object.Record]time.Time {
	since := map[*object.Record]time.Time{}
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			since[record.Record] = record.ActiveSince
		}
	}
	return since
}

// Sight returns the clusters as the name servers see them or, without a full view, as this tool does.
func (f *Fleet) Sight(heard Heard) []report.Cluster {
	if full := heard.fullViews(); len(full) > 0 {
		return full[0].Report.Clusters
	}
	var clusters []report.Cluster
	for _, c := range f.Clusters {
		cluster := report.Cluster{Name: c.Name, InSight: c.Err == nil}
		if c.Err != nil {
			cluster.Failure = c.Err.Error()
		}
		clusters = append(clusters, cluster)
	}
	return clusters
}
