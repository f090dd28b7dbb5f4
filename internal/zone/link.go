package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// noAddress is the rank of a name that leads to no address. It is worse than any address's.
const noAddress = steering.Latched + 1

// linker turns merged names into nodes, and points each CNAME at its target's
// node. A name keeps only the targets of the best rank that it leads to, so
// withholding can never leave it empty.
type linker struct {
	*merger
	// endpointNames has the name of every endpoint of the hosts, merged or not. It is made on first use.
	endpointNames map[string]bool
	hostSet       *hostSet
}

func (l *linker) link() {
	nodes := l.makeNodes()
	// The hosts go first, so that a loop is cut at the CNAME that a query for the host meets last.
	for _, h := range l.hosts {
		if root := l.byName[h.name]; root != nil {
			root.isHost = true
			l.linkName(root)
		}
	}
	for _, name := range l.inOrder {
		l.linkName(name)
	}
	for _, h := range l.hosts {
		if root := l.byName[h.name]; root != nil {
			l.setFallbacks(root)
		}
	}
	slices.Sort(l.withheld)
	l.hostSet.withheld = len(slices.Compact(l.withheld))
	l.hostSet.problems = l.problems
	compact(nodes)
}

// makeNodes starts the host set, and gives each name an empty node in it. All
// the lazy TXT names share the last node.
func (l *linker) makeNodes() []node {
	own := make([]*mergedName, 0, len(l.inOrder))
	for _, name := range l.inOrder {
		if name.isCommon {
			name.node = new(node)
		} else {
			own = append(own, name)
		}
	}
	lazyTXTs, others := splitLazyTXTs(own)
	l.hostSet = &hostSet{lazyTXTs: lazyTXTs, names: make([]string, len(others)), fencedScopes: fencedScopesOf(l.hosts)}
	nodes := make([]node, len(others)+1)
	l.hostSet.nodes = nodes[:len(others)]
	for i, name := range others {
		nodes[i].hostSet, nodes[i].isFenced = l.hostSet, len(l.hostSet.fencedScopes) > 0
		name.node = &nodes[i]
		l.hostSet.names[i] = name.name
	}
	shared := &nodes[len(others)]
	*shared = node{hostSet: l.hostSet, isLazyTXT: true}
	for _, txt := range lazyTXTs {
		name := l.byName[txt.name()]
		name.node = shared
		name.rank = noAddress
		name.linked = true
	}
	return nodes
}

// newlyWithoutAddress returns the steered hosts that lead to no address, or only to a latched
// group's, and whose inactive sources have not been merged yet.
func (l *linker) newlyWithoutAddress() (hosts []*host) {
	for _, h := range l.hosts {
		root := l.byName[h.name]
		hasAddress := root != nil && root.rank < steering.Latched
		if h.steering != nil && !hasAddress && !slices.Contains(l.withoutAddress, h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// destination is where one target leads.
type destination struct {
	rank steering.Rank
	// reachable is the families that are answered.
	reachable families
	// next is the node of a CNAME's target, if that is in this host set.
	next        *node
	chainLength int
	// dependsOn is as in node.
	dependsOn []string
}

func (l *linker) follow(e *endpoint, t target) destination {
	if e.rrtype != dns.TypeCNAME {
		family := familyOf(e.rrtype)
		return destination{rank: t.rank, reachable: family}
	}
	next := l.byName[t.value]
	if next == nil {
		return l.followOutOfSet(t)
	}
	if next.linking {
		l.report(e.record, "the CNAME from %q to %q closes a loop", dnsutil.Display(e.name), dnsutil.Display(t.value))
		return destination{rank: noAddress, chainLength: 1}
	}

	l.linkName(next)
	// Only the first name over the limit is reported, not every name that leads to it.
	if next.chainLength == object.MaxChain {
		l.report(e.record, "the chain from %q is over the limit of %d CNAMEs", dnsutil.Display(e.name), object.MaxChain)
	}
	if next.chainLength >= object.MaxChain {
		return destination{rank: noAddress, next: next.node, chainLength: next.chainLength + 1}
	}
	if next.isCommon {
		// The query looks the name up, and so gets what all its hosts define.
		return destination{rank: next.rank, reachable: next.node.reachable, chainLength: next.chainLength + 1}
	}
	return destination{
		rank:        next.rank,
		reachable:   next.node.reachable,
		next:        next.node,
		chainLength: next.chainLength + 1,
		dependsOn:   next.node.dependsOn,
	}
}

// followOutOfSet returns where a CNAME leads whose target is not among the merged names.
func (l *linker) followOutOfSet(t target) destination {
	to := destination{rank: t.rank, reachable: eitherFamily, chainLength: 1}
	switch {
	case !dnsutil.Within(t.value, l.config.Origin):
		// It is a gateway's host name.
		return to
	case l.isUnderBalancer(t.value) || l.hasUnmergedEndpoint(t.value):
		// The name is these hosts' own, so no other record will serve it.
		return destination{rank: noAddress, chainLength: 1}
	}
	// Another host's record may serve it, now or later.
	to.dependsOn = []string{t.value}
	return to
}

func (l *linker) isUnderBalancer(name string) bool {
	if !strings.Contains(name, steering.BalancerPrefix) {
		return false
	}
	return slices.ContainsFunc(l.hosts, func(h *host) bool { return dnsutil.Within(name, steering.BalancerName(h.name)) })
}

// hasUnmergedEndpoint reports whether the hosts have an endpoint for a name that
// was not merged. The endpoint was then skipped, or is in an inactive source.
func (l *linker) hasUnmergedEndpoint(name string) bool {
	if l.endpointNames == nil {
		l.endpointNames = map[string]bool{}
		for _, h := range l.hosts {
			for _, e := range h.allEndpoints() {
				l.endpointNames[e.Name] = true
			}
		}
	}
	return l.endpointNames[name]
}

// linkName ranks a name and fills its node, after those of the names that its CNAMEs lead to.
func (l *linker) linkName(name *mergedName) {
	if name.linked {
		return
	}
	name.linking = true
	name.rank = noAddress
	for _, e := range name.endpoints {
		if !e.leadsToAddress() {
			continue
		}
		for _, t := range e.targets {
			e.destinations = append(e.destinations, l.follow(e, t))
			if e.rrtype == dns.TypeCNAME {
				name.aliasTargets = append(name.aliasTargets, t.value)
			}
		}
	}
	name.linking = false
	name.linked = true

	l.settleCNAMEConflicts(name)
	slices.SortStableFunc(name.endpoints, func(a, b *endpoint) int { return cmp.Compare(a.rrtype, b.rrtype) })
	for _, e := range name.endpoints {
		for _, to := range e.destinations {
			name.rank = min(name.rank, to.rank)
		}
	}
	name.node.branches = make([]branch, 0, len(name.endpoints))
	for _, e := range name.endpoints {
		name.addBranches(e)
	}
	name.node.dropUnweightedAddresses()
	for b := range name.node.branchesInUse() {
		name.node.reachable |= b.reachable
	}
	name.node.dependsOn = name.dependencies()
}

// dependencies returns node.dependsOn for a name that has been ranked.
func (name *mergedName) dependencies() (names []string) {
	// Each query looks the names up. With more than this, one of them is assumed to exist.
	const mostLookups = 8
	for _, e := range name.endpoints {
		for _, to := range e.destinations {
			if to.rank > name.rank {
				continue
			}
			if to.dependsOn == nil {
				return nil
			}
			names = append(names, to.dependsOn...)
			slices.Sort(names)
			names = slices.Compact(names)
			if len(names) > mostLookups {
				return nil
			}
		}
	}
	return names
}

// addBranches adds an endpoint's targets to the name's node, except those of a
// worse rank than the name's.
func (name *mergedName) addBranches(e *endpoint) {
	whole := branch{rrtype: e.rrtype, routing: e.routing, geo: e.geo, weight: e.weight, reachable: familyOf(e.rrtype)}
	for i, t := range e.targets {
		t.rr.Header().Ttl = e.ttl
		if !e.leadsToAddress() {
			whole.records = append(whole.records, t.rr)
			continue
		}
		to := e.destinations[i]
		if to.rank > name.rank {
			continue
		}
		name.chainLength = max(name.chainLength, to.chainLength)
		if e.rrtype != dns.TypeCNAME {
			whole.records = append(whole.records, t.rr)
			continue
		}
		// A reply may hold only one CNAME for a name, so each target is a branch of its own.
		alias := whole
		alias.records = []dns.RR{t.rr}
		alias.next = to.next
		alias.reachable = to.reachable
		alias.hasDependencies = to.dependsOn != nil
		alias.weight /= float32(len(e.targets))
		name.node.branches = append(name.node.branches, alias)
	}
	if len(whole.records) > 0 {
		name.node.branches = append(name.node.branches, whole)
	}
}
