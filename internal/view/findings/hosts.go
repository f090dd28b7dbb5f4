package findings

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

// mostSuggested bounds the searches for a near host, each of which reads every host.
const mostSuggested = 20

// hostIndex has the hosts that the entries of policies and Drains match.
type hostIndex struct {
	latest *result.Result
	// all is empty if no policy or Drain exists.
	all []*result.Host
	// byEntry has the hosts of all namespaces for each entry, and matched sums them up for each namespace that has a policy with it.
	byEntry map[string][]*result.Host
	matched map[namespacedEntry]*matches
	// governed has the hosts that follow each policy.
	governed  map[kube.Key][]*result.Host
	suggested int
}

// namespacedEntry is an entry of a policy's spec.hosts, with the policy's namespace.
type namespacedEntry struct{ namespace, entry string }

// matches sums up the hosts that one entry matches. Policies that list the same entry
// share it, so that the work does not grow with their number times that of the hosts.
type matches struct {
	count int
	// first has as many of them as a status lists, sorted.
	first []string
	// followed has the first few policies that their scopes follow.
	followed []kube.Key
}

func (m *matches) add(host string, followed []kube.Key) {
	m.count++
	if len(m.first) < v1alpha1.MaxStatusHosts {
		m.first = append(m.first, host)
	}
	for _, key := range followed {
		// One more than is named, because one may be the policy that is assessed.
		if len(m.followed) <= mostNamed && !slices.Contains(m.followed, key) {
			m.followed = append(m.followed, key)
		}
	}
}

// indexHosts finds the hosts of all entries in one pass.
func indexHosts(latest *result.Result) *hostIndex {
	x := &hostIndex{
		latest:   latest,
		byEntry:  map[string][]*result.Host{},
		matched:  map[namespacedEntry]*matches{},
		governed: map[kube.Key][]*result.Host{},
	}
	for p := range latest.Policies() {
		for _, entry := range p.Object.Spec.Hosts {
			x.byEntry[entry] = nil
			x.matched[namespacedEntry{p.Object.Key.Namespace, entry}] = &matches{}
		}
	}
	for _, drain := range latest.Drains {
		for _, entry := range slices.Concat(drain.Object.Hosts, drain.Object.Except) {
			x.byEntry[entry] = nil
		}
	}
	if len(x.matched) > 0 || len(latest.Drains) > 0 {
		for host := range latest.Hosts() {
			x.add(host)
		}
	}
	return x
}

func (x *hostIndex) add(host *result.Host) {
	x.all = append(x.all, host)
	var followed []kube.Key
	var namespaces []string
	if host.Policy != nil {
		if scope := x.latest.Scope(host.Scope()); scope != nil && scope.Policy != nil {
			followed, namespaces = []kube.Key{host.Policy.Key, scope.Policy.Key}, host.Namespaces()
		}
	}
	if len(followed) > 0 && followed[0] == followed[1] {
		x.governed[host.Policy.Key] = append(x.governed[host.Policy.Key], host)
	}
	for entry := range object.EntriesFor(host.Name) {
		hosts, isListed := x.byEntry[entry]
		if !isListed {
			continue
		}
		x.byEntry[entry] = append(hosts, host)
		for _, namespace := range namespaces {
			if found := x.matched[namespacedEntry{namespace, entry}]; found != nil {
				found.add(host.Name, followed)
			}
		}
	}
}

// matchesOf adds up a policy's entries.
func (x *hostIndex) matchesOf(namespace string, entries object.Hosts) matches {
	var all matches
	for _, entry := range withoutCovered(entries) {
		if found := x.matched[namespacedEntry{namespace, entry}]; found != nil {
			all.count += found.count
			all.first = append(all.first, found.first...)
			all.followed = append(all.followed, found.followed...)
		}
	}
	slices.Sort(all.first)
	all.first = all.first[:min(len(all.first), v1alpha1.MaxStatusHosts)]
	return all
}

// withoutCovered leaves out each entry that a broader one covers, so that no host matches two.
func withoutCovered(entries object.Hosts) []string {
	isCovered := func(entry string) bool {
		for broader := range object.EntriesFor(entry) {
			if _, listed := slices.BinarySearch(entries, broader); listed && broader != entry {
				return true
			}
		}
		return false
	}
	return slices.DeleteFunc(slices.Clone(entries), isCovered)
}

// drainedBy returns the hosts that a Drain covers, and that its group has.
func (x *hostIndex) drainedBy(drain *object.Drain) []*result.Host {
	var hosts []*result.Host
	if len(drain.Hosts) == 0 {
		hosts = slices.Clone(x.all)
	}
	for _, entry := range withoutCovered(drain.Hosts) {
		hosts = append(hosts, x.byEntry[entry]...)
	}
	isOfGroup := func(site result.Site) bool { return strings.EqualFold(site.Group, drain.Group) }
	return slices.DeleteFunc(hosts, func(host *result.Host) bool {
		return !slices.ContainsFunc(host.Sites, isOfGroup) || drain.Except.Match(host.Name)
	})
}

// unmatched is the finding on an entry that matches no host. where says who lists it.
func (x *hostIndex) unmatched(cluster, where, entry string) finding {
	shown := dnsutil.Display(entry)
	text := "in " + where + ", " + shown + " matches no host"
	switch elsewhere := x.byEntry[entry]; {
	case len(elsewhere) > 0:
		text += " of the policy's own namespace; it matches one in " + strings.Join(elsewhere[0].Namespaces(), ", ")
	case x.suggested < mostSuggested:
		x.suggested++
		text += wording.Suggest(shown, namesOf(x.all))
	}
	return finding{kind: UnknownHost, cluster: cluster, text: text}
}

func namesOf(hosts []*result.Host) []string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = dnsutil.Display(host.Name)
	}
	return names
}
