package zone

import (
	"cmp"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// rebuild builds a host, with any others that share a name with it, and swaps
// the result in.
func (z *Zone) rebuild(first *host) {
	var replaced []*unit
	if first.unit != nil {
		replaced = append(replaced, first.unit)
	}
	var stranded []*host
	for {
		built := z.merge(hostsOf(first, replaced), stranded)
		if more := z.overlapped(built.order, replaced); len(more) > 0 {
			replaced = append(replaced, more...)
			continue
		}
		built.link()
		if more := built.newlyStranded(); len(more) > 0 {
			stranded = append(stranded, more...)
			continue
		}
		z.swap(replaced, built)
		return
	}
}

// hostsOf returns them in name order, so that conflicts end alike on every server.
func hostsOf(first *host, units []*unit) []*host {
	var hosts []*host
	for _, u := range units {
		hosts = append(hosts, u.hosts...)
	}
	if !slices.Contains(hosts, first) {
		hosts = append(hosts, first)
	}
	slices.SortFunc(hosts, func(a, b *host) int { return cmp.Compare(a.name, b.name) })
	return hosts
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
