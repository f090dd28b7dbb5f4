package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

// Removal is what it takes to stop watching some peers, and what that does to hosts.
type Removal struct {
	// Peers has the entries to remove, in every cluster that was read.
	Peers []Peer
	// Hosts are those that the peers have a site of, sorted by name.
	Hosts []Loss
	// Unread names the peers whose own objects were not read.
	Unread []string

	names []string
	// leaving has the names that the peers have in --contexts.
	leaving []string
}

// Loss is what the removal of peers does to one host.
type Loss struct {
	Host string `json:"host"`
	// Lost has the peers' groups, and Left the groups that other clusters have.
	Lost []string `json:"lost"`
	Left []string `json:"left"`
	// OnlyServer is set if the peers serve the host, or may, and no other cluster is known to.
	OnlyServer bool `json:"onlyServer"`
	// HoldsLatch is set if the host's latch gives the traffic only to the peers, or is stored only there.
	HoldsLatch bool `json:"holdsLatch"`
}

// PlanRemoval finds the named peers among all that the clusters have.
func (f *Fleet) PlanRemoval(hosts Hosts, all []Peer, names []string) (*Removal, error) {
	r := &Removal{names: names}
	for _, name := range names {
		entries := slices.DeleteFunc(slices.Clone(all), func(peer Peer) bool { return peer.Name != name })
		if len(entries) == 0 {
			return nil, fmt.Errorf("no cluster that was read has the peer %q%s", name, SuggestAmong(name, namesOfPeers(all)))
		}
		r.Peers = append(r.Peers, entries...)
		cluster := f.clusterOf(entries)
		if cluster != nil {
			r.leaving = append(r.leaving, cluster.Name)
		}
		if cluster == nil || cluster.Err != nil {
			r.Unread = append(r.Unread, name)
		}
	}
	r.Hosts = r.losses(f, hosts)
	return r, nil
}

// AreAllGone reports whether none of some names is a peer's, or could be a slip for one.
func AreAllGone(all []Peer, names []string) bool {
	return !slices.ContainsFunc(all, func(peer Peer) bool {
		return slices.ContainsFunc(names, func(name string) bool { return wording.Resembles(name, peer.Name) })
	})
}

func namesOfPeers(peers []Peer) []string {
	names := make([]string, len(peers))
	for i, peer := range peers {
		names[i] = peer.Name
	}
	return names
}

// clusterOf returns the cluster that one peer's entries stand for, or nil. A context need not be named like its cluster.
func (f *Fleet) clusterOf(entries []Peer) *Cluster {
	name := entries[0].Name
	for _, c := range f.Clusters {
		if c.Server.Settings != nil && c.Server.Settings.LocalCluster == name {
			return c
		}
	}
	if named := f.Find(name); named != nil {
		return named
	}
	for _, c := range f.Clusters {
		hasAddress := func(peer Peer) bool { return peer.API == withoutCredentials(c.Config.Host) }
		if slices.ContainsFunc(entries, hasAddress) {
			return c
		}
	}
	return nil
}

// Removes reports whether a cluster is one of the peers.
func (r *Removal) Removes(cluster string) bool {
	return slices.Contains(r.leaving, cluster) || slices.Contains(r.names, cluster)
}

func (r *Removal) losses(f *Fleet, all Hosts) []Loss {
	published := f.publishedGroups()
	hosts := map[string]Host{}
	for _, host := range all {
		hosts[host.canonical()] = host
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(published)), maps.Keys(hosts))
	storedElsewhere := f.winningLatches(func(c *Cluster) bool { return !r.Removes(c.Name) })

	losses := []Loss{}
	for _, name := range sortedSet(names) {
		loss := Loss{Host: dnsutil.Display(name), OnlyServer: true}
		if host, isKnown := hosts[name]; isKnown {
			loss = r.lossOf(f, host, published[name], storedElsewhere[host.Question().Scope])
		} else {
			loss.Lost = r.groupsOfUnread(f, published[name], nil)
			loss.Left = []string{}
		}
		if len(loss.Lost) > 0 || loss.HoldsLatch {
			losses = append(losses, loss)
		}
	}
	return losses
}

func (r *Removal) lossOf(f *Fleet, host Host, published []string, storedElsewhere *object.LatchSpec) Loss {
	var lost, left []string
	for _, group := range host.Groups {
		for _, cluster := range group.Clusters {
			if r.Removes(cluster) {
				lost = append(lost, group.Name)
			} else {
				left = append(left, group.Name)
			}
		}
	}
	latch := host.Inputs.Latch
	mentioned := slices.Concat(published, host.Active)
	if latch.InForce() {
		mentioned = append(mentioned, latch.Serving...)
	}
	unread := r.groupsOfUnread(f, mentioned, slices.Concat(lost, left))
	loss := Loss{Host: host.Name, Lost: sortedSet(slices.Concat(lost, unread)), Left: sortedSet(left)}

	// A group can be active for a site that is leaving, while its other site has failed.
	isActive := func(name string) bool {
		staysUp := func(site report.Site) bool {
			return site.Group == name && !r.Removes(site.Cluster) && site.Level >= health.Returning
		}
		group := host.group(name)
		if host.Basis != FromView {
			return group.State == decide.Active && !group.Impaired
		}
		return group.State == decide.Active && slices.ContainsFunc(host.Inputs.Sites, staysUp)
	}
	mayServe := len(unread) > 0 || host.Basis == FromProbes || slices.ContainsFunc(lost, host.isServedBy)
	loss.OnlyServer = len(left) == 0 || (mayServe && !slices.ContainsFunc(left, isActive))
	if latch.InForce() {
		servesOnlyThere := overlap(latch.Serving, loss.Lost) && !overlap(latch.Serving, left)
		loss.HoldsLatch = servesOnlyThere || latch.NextCounter() > storedElsewhere.NextCounter()
	}
	return loss
}

// groupsOfUnread returns those of a host's groups that may belong to a peer that was not read:
// no cluster that was read has them, and no cluster that stays is named like them.
func (r *Removal) groupsOfUnread(f *Fleet, mentioned, seen []string) []string {
	if len(r.Unread) == 0 {
		return nil
	}
	return slices.DeleteFunc(sortedSet(mentioned), func(group string) bool {
		isCluster := f.Find(group) != nil || slices.Contains(f.LeftOut, group)
		return slices.Contains(seen, group) || (isCluster && !r.Removes(group))
	})
}

// publishedGroups returns, by host, the groups that the operators have published. They show what a dead peer served.
func (f *Fleet) publishedGroups() map[string][]string {
	groups := map[string][]string{}
	for _, c := range f.Clusters {
		for _, record := range c.Records {
			if !record.Authoritative {
				continue
			}
			for _, owner := range record.Owners.Unpack() {
				groups[record.RootHost] = append(groups[record.RootHost], owner.Group)
			}
		}
	}
	return groups
}

// Guard refuses a removal that would take a host's traffic or its latch away.
func (r *Removal) Guard() error {
	var served, latched, reasons []string
	for _, loss := range r.Hosts {
		if loss.OnlyServer {
			served = append(served, loss.Host)
		}
		if loss.HoldsLatch {
			latched = append(latched, loss.Host)
		}
	}
	peers := strings.Join(r.names, " or ")
	if len(served) > 0 {
		reasons = append(reasons, fmt.Sprintf("only %s serves %s", peers, FirstFew(served)))
	}
	if len(latched) > 0 {
		reasons = append(reasons, fmt.Sprintf("%s holds the latch of %s", peers, FirstFew(latched)))
	}
	if len(reasons) == 0 {
		return nil
	}
	return refusal("%s; move the traffic first with `drain` or `promote`, or give --force", strings.Join(reasons, ", and "))
}

// sortedSet returns the names that are not empty, each once. It never returns nil.
func sortedSet(names []string) []string {
	set := append([]string{}, names...)
	slices.Sort(set)
	return slices.DeleteFunc(slices.Compact(set), func(name string) bool { return name == "" })
}

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool { return slices.Contains(others, name) })
}
