package fleet

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/view/report"
)

// Stop says whether the clusters of a drained group can be stopped, once cached answers have expired.
type Stop struct {
	Safe bool `json:"safe"`
	// Obstacles says why it is not safe.
	Obstacles []string `json:"obstacles"`
	// NameServers names the group's clusters that run a name server.
	NameServers []string `json:"nameServers"`
}

// Stop judges by all the hosts that were read, and not only by those of the drain.
func (p *Plan) Stop(f *Fleet) Stop {
	stop := Stop{Obstacles: []string{}, NameServers: []string{}}
	var onlyThere, excepted, undrained Hosts
	changed, released := p.Hosts.scopes(), p.released.scopes()
	unchanged := p.all.Where(func(host Host) bool { return !changed[host.Scope] })
	for _, host := range slices.Concat(p.Hosts, unchanged) {
		isUnknown := !changed[host.Scope] && host.group(p.Group).State == report.Unknown
		switch {
		case p.isOnlyGroupOf(host):
			onlyThere = append(onlyThere, host)
		case !host.isServedBy(p.Group) && !isUnknown && !released[host.Scope]:
		case p.Except.Match(host.canonical()):
			excepted = append(excepted, host)
		default:
			undrained = append(undrained, host)
		}
	}
	stop.addHosts("no other group has ", onlyThere)
	stop.addHosts("it still serves the excepted ", excepted)
	stop.addHosts("it still serves ", undrained)

	// The clusters come from the records, because a view may name them otherwise than the contexts do.
	clusters := map[string]bool{}
	known := entriesFor(p.all)
	var unseen []string
	for name, sources := range f.sourcesByHost() {
		for _, s := range sources {
			if s.group() != p.Group {
				continue
			}
			clusters[s.cluster.Name] = true
			if _, isKnown := slices.BinarySearch(known, name); !isKnown {
				unseen = append(unseen, dnsutil.Display(name))
			}
		}
	}
	if len(unseen) > 0 {
		stop.Obstacles = append(stop.Obstacles, "it has hosts that no view shows: "+FirstFew(sortedSet(unseen)))
	}

	hasServerElsewhere := false
	for _, c := range f.Reachable() {
		switch {
		case c.HasServer() && clusters[c.Name]:
			stop.NameServers = append(stop.NameServers, c.Name)
		case c.HasServer():
			hasServerElsewhere = true
		}
	}
	if len(stop.NameServers) > 0 && !hasServerElsewhere {
		stop.Obstacles = append(stop.Obstacles, "it runs the only name server that was found")
	}
	if f.Namespace != "" {
		stop.Obstacles = append(stop.Obstacles, "it may serve hosts in other namespaces than "+f.Namespace)
	}
	if !f.HasEveryCluster() {
		stop.Obstacles = append(stop.Obstacles, "not every cluster was read")
	}
	stop.Safe = len(stop.Obstacles) == 0
	return stop
}

func (s *Stop) addHosts(text string, hosts Hosts) {
	if len(hosts) > 0 {
		s.Obstacles = append(s.Obstacles, text+FirstFew(hosts.Names()))
	}
}
