package zone

import (
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// standInFor has the host answer for the names in its chain that it no longer
// picks. Resolvers still hold CNAMEs to them.
func (l *linker) standInFor(root *mergedName) {
	chain := map[*mergedName]bool{}
	l.walk(root, chain)
	balancer := balancerPrefix + api.BaseName(root.name)
	for _, d := range l.inOrder {
		if d.isHost || d.rank == nowhere || !chain[d] && !dnsutil.Within(d.name, balancer) {
			continue
		}
		if d.rank <= root.rank {
			// It is still picked, but perhaps for only one family.
			if lost := d.offered &^ d.node.reach & root.node.reach; lost != 0 {
				d.node.standIn, d.node.lost = root.node, lost
			}
			continue
		}
		d.node.standIn, d.node.lost = root.node, eitherFamily
		d.node.branches = slices.DeleteFunc(d.node.branches, func(b branch) bool { return b.reach != 0 })
		for _, e := range d.entries {
			for _, t := range e.targets {
				if e.leadsToAddress() && l.byName[t.value] == nil {
					l.withheld = append(l.withheld, t.value)
				}
			}
		}
	}
}

func (l *linker) walk(d *mergedName, seen map[*mergedName]bool) {
	if d == nil || seen[d] {
		return
	}
	seen[d] = true
	for _, e := range d.entries {
		if e.rrtype == dns.TypeCNAME {
			for _, t := range e.targets {
				l.walk(l.byName[t.value], seen)
			}
		}
	}
}
