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
	hosts := []*host{first}
	var replaced []*unit
	absorb := func(u *unit) (grew bool) {
		if u == nil || slices.Contains(replaced, u) {
			return false
		}
		replaced = append(replaced, u)
		for _, h := range u.hosts {
			if h != first {
				hosts = append(hosts, h)
			}
		}
		return true
	}
	absorb(first.unit)

	var built *linker
	var stranded []*host
	for grew := true; grew; {
		// In name order, so that conflicts end alike on every server.
		slices.SortFunc(hosts, func(a, b *host) int { return cmp.Compare(a.name, b.name) })
		built = &linker{merger: &merger{config: &z.config, drafts: map[string]*draft{}, stranded: stranded}, hosts: hosts}
		for _, h := range hosts {
			built.addHost(h)
		}
		grew = false
		for _, d := range built.order {
			if old := z.names.Get(d.name); old != nil && absorb(old.unit) {
				grew = true
			}
		}
		if !grew {
			built.link()
			more := built.newlyStranded()
			stranded, grew = append(stranded, more...), len(more) > 0
		}
	}
	z.swap(replaced, built)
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
