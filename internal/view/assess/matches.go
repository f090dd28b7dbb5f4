package assess

import (
	"slices"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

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

// indexPolicies finds the hosts of each policy's entries, in one pass.
func (a *Assessor) indexPolicies() {
	for p := range a.latest.Policies() {
		for _, entry := range p.Object.Spec.Hosts {
			a.matched[namespacedEntry{p.Object.Key.Namespace, entry}] = &matches{}
		}
	}
	if len(a.matched) == 0 {
		return
	}
	for host := range a.latest.Hosts() {
		if host.Policy == nil {
			continue
		}
		scope := a.latest.Scope(host.Scope())
		if scope == nil || scope.Policy == nil {
			continue
		}
		followed := scope.Policy.Key
		if followed == host.Policy.Key {
			a.governed[followed] = append(a.governed[followed], host)
		}
		for _, namespace := range host.Namespaces() {
			for entry := range object.EntriesFor(host.Name) {
				if found := a.matched[namespacedEntry{namespace, entry}]; found != nil {
					found.add(host.Name, []kube.Key{host.Policy.Key, followed})
				}
			}
		}
	}
}

// matchesOf adds up a policy's entries.
func (a *Assessor) matchesOf(namespace string, entries object.Hosts) matches {
	var all matches
	for _, entry := range withoutCovered(entries) {
		if found := a.matched[namespacedEntry{namespace, entry}]; found != nil {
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
