package zone

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// setFallbacks makes the names in a host's chain whose addresses are withheld
// answer with the host's addresses. Resolvers still ask for those names, because
// they have cached CNAMEs to them.
func (l *linker) setFallbacks(root *mergedName) {
	chain := map[*mergedName]bool{}
	l.collectChain(root, chain)
	balancer := steering.BalancerName(root.name)
	for _, name := range l.inOrder {
		if name.isHost || name.rank == noAddress {
			continue
		}
		if !chain[name] && !dnsutil.Within(name.name, balancer) {
			continue
		}
		n := name.node
		if name.rank > root.rank {
			n.fallback = root.node
			n.fallbackFamilies = eitherFamily
			n.branches = slices.DeleteFunc(n.branches, func(b branch) bool { return b.reachable != 0 })
			continue
		}
		// The name is in use, but may have no address of one family, or only withheld ones.
		if families := root.node.reachable &^ n.reachable; families != 0 {
			n.fallback = root.node
			n.fallbackFamilies = families
		}
	}
}

// collectChain adds to chain a name and all that its CNAMEs lead to.
func (l *linker) collectChain(name *mergedName, chain map[*mergedName]bool) {
	if name == nil || chain[name] {
		return
	}
	chain[name] = true
	for _, target := range name.aliasTargets {
		l.collectChain(l.byName[target], chain)
	}
}
