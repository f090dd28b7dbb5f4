package zone

import (
	"cmp"
	"maps"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// rebuildChanged builds no host twice, because swap strikes off all that were built together.
func (z *Zone) rebuildChanged() {
	// New hosts join a unit all at once. One by one, each would build the others again.
	joining := map[*unit][]*host{}
	for h := range z.changed {
		if h.unit != nil {
			replaced := []*unit{h.unit}
			z.finish(z.merge(withHostsOf(replaced, h), nil), replaced)
			continue
		}
		built := z.merge([]*host{h}, nil)
		if others := z.overlapped(built.order, nil); len(others) > 0 {
			joining[others[0]] = append(joining[others[0]], h)
		} else {
			z.finish(built, nil)
		}
	}
	for _, hosts := range joining {
		z.finish(z.merge(withHostsOf(nil, hosts...), nil), nil)
	}
}

// finish swaps a build in. First it merges again with any hosts that share a
// name with it, and with all the sites of those that reach no address.
func (z *Zone) finish(built *linker, replaced []*unit) {
	for {
		if more := z.overlapped(built.order, replaced); len(more) > 0 {
			replaced = append(replaced, more...)
			built = z.merge(withHostsOf(more, built.hosts...), built.stranded)
			continue
		}
		built.link()
		more := built.newlyStranded()
		if len(more) == 0 {
			z.swap(replaced, built)
			return
		}
		built = z.merge(built.hosts, append(built.stranded, more...))
	}
}

// withHostsOf returns all in name order, so that conflicts end alike on every server.
func withHostsOf(units []*unit, hosts ...*host) []*host {
	all := map[*host]struct{}{}
	for _, h := range hosts {
		all[h] = struct{}{}
	}
	for _, u := range units {
		for _, h := range u.hosts {
			all[h] = struct{}{}
		}
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b *host) int { return cmp.Compare(a.name, b.name) })
}

func (z *Zone) merge(hosts, stranded []*host) *linker {
	m := &merger{config: &z.config, drafts: map[string]*draft{}, reported: map[string]bool{}, stranded: stranded}
	for _, h := range hosts {
		m.addHost(h)
	}
	return &linker{merger: m, hosts: hosts}
}

// overlapped returns the units, other than those known, that have one of the drafts' names.
func (z *Zone) overlapped(drafts []*draft, known []*unit) (units []*unit) {
	for _, d := range drafts {
		if old := z.names.Get(d.name); old != nil && old.unit != nil && !slices.Contains(known, old.unit) && !slices.Contains(units, old.unit) {
			units = append(units, old.unit)
		}
	}
	return units
}

func (z *Zone) swap(replaced []*unit, built *linker) {
	u := built.unit
	for _, h := range built.hosts {
		delete(z.changed, h)
		if h.unit = u; len(h.records) > 0 || h.steering != nil {
			u.hosts = append(u.hosts, h)
		} else {
			delete(z.hosts, h.name)
		}
	}

	// New names go in before old ones go, so that a name in both never vanishes.
	for _, d := range built.order {
		z.put(d.name, d.node)
	}
	known, fromSource := map[Problem]bool{}, map[string]bool{}
	for _, old := range replaced {
		for _, name := range old.allNames() {
			if built.drafts[name] == nil {
				z.drop(name)
			}
		}
		for _, problem := range old.problems {
			known[problem] = true
			// What a source brought is no news when the operator has copied it.
			known[Problem{Text: problem.Text}] = true
			fromSource[problem.Text] = fromSource[problem.Text] || problem.Record == kube.Key{}
		}
		z.stats.Rejected -= len(old.problems)
		z.stats.Withheld -= old.withheld
	}

	for _, problem := range u.problems {
		if !known[problem] && !fromSource[problem.Text] {
			known[problem] = true
			z.report(problem)
		}
	}
	z.stats.Rejected += len(u.problems)
	z.stats.Withheld += u.withheld
}

func (z *Zone) put(name string, n *node) {
	old := z.names.Get(name)
	if z.isCut(name, n) {
		z.cuts.Add(1)
	}
	if old == nil || old == emptyNode {
		for above := name; above != z.config.Origin; {
			above = dnsutil.Parent(above)
			if z.below[above]++; z.names.Get(above) == nil {
				z.names.Set(above, emptyNode)
			}
		}
	}
	z.names.Set(name, n)
	if name == z.config.Origin {
		z.apex.Store(n)
	}
	if z.isCut(name, old) {
		z.cuts.Add(-1)
	}
}

func (z *Zone) drop(name string) {
	wasCut := z.isCut(name, z.names.Get(name))
	if z.below[name] > 0 {
		z.names.Set(name, emptyNode)
	} else {
		z.names.Delete(name)
	}
	if wasCut {
		z.cuts.Add(-1)
	}
	for above := name; above != z.config.Origin; {
		above = dnsutil.Parent(above)
		if z.below[above]--; z.below[above] > 0 {
			continue
		}
		delete(z.below, above)
		if above != z.config.Origin && z.names.Get(above) == emptyNode {
			z.names.Delete(above)
		}
	}
}

func (z *Zone) isCut(name string, n *node) bool {
	return n != nil && name != z.config.Origin && len(n.ofType(dns.TypeNS)) > 0
}
