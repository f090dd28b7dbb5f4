package zone

import (
	"cmp"
	"maps"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// rebuildChanged builds each changed host once: swap removes from z.changed every
// host that was built, so the loop does not come to it again.
func (z *Zone) rebuildChanged() {
	// New hosts that share names with an existing set are added to it in one build.
	// Adding them one by one would rebuild the whole set for each.
	joining := map[*hostSet][]*host{}
	for h := range z.changed {
		if h.hostSet != nil {
			replaced := []*hostSet{h.hostSet}
			z.finish(z.merge(withHostsOf(replaced, h), nil), replaced)
			continue
		}
		built := z.merge([]*host{h}, nil)
		if others := z.setsSharingNames(built.inOrder, nil); len(others) > 0 {
			joining[others[0]] = append(joining[others[0]], h)
		} else {
			z.finish(built, nil)
		}
	}
	for _, hosts := range joining {
		z.finish(z.merge(withHostsOf(nil, hosts...), nil), nil)
	}
}

// finish links a build and puts it into the zone. It merges again, as often as
// needed, if the build shares a name with other hosts, or if a host turns out to
// have no address without its inactive sources.
func (z *Zone) finish(built *linker, replaced []*hostSet) {
	for {
		if more := z.setsSharingNames(built.inOrder, replaced); len(more) > 0 {
			replaced = append(replaced, more...)
			built = z.merge(withHostsOf(more, built.hosts...), built.withoutAddress)
			continue
		}
		built.link()
		more := built.newlyWithoutAddress()
		if len(more) == 0 {
			z.swap(replaced, built)
			return
		}
		built = z.merge(built.hosts, append(built.withoutAddress, more...))
	}
}

// withHostsOf returns hosts and the hosts of sets in name order,
// so that every server settles a conflict in the same way.
func withHostsOf(sets []*hostSet, hosts ...*host) []*host {
	all := map[*host]struct{}{}
	for _, h := range hosts {
		all[h] = struct{}{}
	}
	for _, set := range sets {
		for _, h := range set.hosts {
			all[h] = struct{}{}
		}
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b *host) int { return cmp.Compare(a.name, b.name) })
}

func (z *Zone) merge(hosts, withoutAddress []*host) *linker {
	m := &merger{config: &z.config, hosts: hosts, byName: map[string]*mergedName{}, reported: map[string]bool{}, withoutAddress: withoutAddress}
	for _, h := range hosts {
		m.addHost(h)
	}
	return &linker{merger: m}
}

// setsSharingNames returns the sets in the zone that have one of names, except the known ones.
func (z *Zone) setsSharingNames(names []*mergedName, known []*hostSet) (sets []*hostSet) {
	for _, d := range names {
		old := z.names.Get(d.name)
		if old == nil || old.hostSet == nil {
			continue
		}
		if !slices.Contains(known, old.hostSet) && !slices.Contains(sets, old.hostSet) {
			sets = append(sets, old.hostSet)
		}
	}
	return sets
}

func (z *Zone) swap(replaced []*hostSet, built *linker) {
	set := built.hostSet
	z.versions.replace(replaced, set)
	for _, h := range built.hosts {
		delete(z.changed, h)
		h.hostSet = set
		if len(h.records) > 0 || h.steering != nil {
			set.hosts = append(set.hosts, h)
		} else {
			delete(z.hosts, h.name)
		}
	}

	// New names go in before old ones go, so that a name in both never vanishes.
	for _, d := range built.inOrder {
		z.put(d.name, d.node)
	}
	known, fromSource := map[Problem]bool{}, map[string]bool{}
	for _, old := range replaced {
		for _, name := range old.allNames() {
			if built.byName[name] == nil {
				z.drop(name)
			}
		}
		for _, problem := range old.problems {
			known[problem] = true
			// The operator copies a source's endpoints into the authoritative record.
			// A problem is reported for whichever of the two shows it first.
			known[Problem{Text: problem.Text}] = true
			fromSource[problem.Text] = fromSource[problem.Text] || problem.Record == kube.Key{}
		}
		z.stats.Rejected -= len(old.problems)
		z.stats.Withheld -= old.withheld
	}

	for _, problem := range set.problems {
		if !known[problem] && !fromSource[problem.Text] {
			known[problem] = true
			z.report(problem)
		}
	}
	z.stats.Rejected += len(set.problems)
	z.stats.Withheld += set.withheld
}

func (z *Zone) put(name string, n *node) {
	old := z.names.Get(name)
	if z.isDelegation(name, n) {
		z.delegations.Add(1)
	}
	if old == nil || old == emptyNode {
		for above := name; above != z.config.Origin; {
			above = dnsutil.Parent(above)
			z.namesBelow[above]++
			if z.names.Get(above) == nil {
				z.names.Set(above, emptyNode)
			}
		}
	}
	z.names.Set(name, n)
	z.noteDNAME(name, n)
	if name == z.config.Origin {
		z.apex.Store(n)
	}
	if z.isDelegation(name, old) {
		z.delegations.Add(-1)
	}
}

func (z *Zone) drop(name string) {
	wasCut := z.isDelegation(name, z.names.Get(name))
	z.noteDNAME(name, nil)
	if z.namesBelow[name] > 0 {
		z.names.Set(name, emptyNode)
	} else {
		z.names.Delete(name)
	}
	if wasCut {
		z.delegations.Add(-1)
	}
	for above := name; above != z.config.Origin; {
		above = dnsutil.Parent(above)
		z.namesBelow[above]--
		if z.namesBelow[above] > 0 {
			continue
		}
		delete(z.namesBelow, above)
		if above != z.config.Origin && z.names.Get(above) == emptyNode {
			z.names.Delete(above)
		}
	}
}

func (z *Zone) isDelegation(name string, n *node) bool {
	return n != nil && name != z.config.Origin && len(n.ofType(dns.TypeNS)) > 0
}
