package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// MaxChain is the most CNAMEs in one answer.
const MaxChain = 16

// nowhere ranks a name that leads to no address.
const nowhere = steering.Inactive + 1

// balancerPrefix starts the name under which Kuadrant puts a host's chain.
const balancerPrefix = "klb."

// linker turns drafts into nodes. Each name keeps only the targets of the best
// rank that it can reach, so withholding can never leave a name empty.
type linker struct {
	*merger
	hosts []*host
	// withheld has the addresses that were left out.
	withheld []string
	// ownNames is made when it is first needed.
	ownNames map[string]bool
	hostSet  *hostSet
}

func (l *linker) link() {
	nodes := l.makeNodes()
	for _, h := range l.hosts {
		if root := l.byName[h.name]; root != nil {
			root.isHost = true
			l.rank(root)
		}
	}
	for _, d := range l.inOrder {
		l.rank(d)
	}
	for _, h := range l.hosts {
		if root := l.byName[h.name]; root != nil && h.steering != nil {
			l.standInFor(root)
		}
	}
	slices.Sort(l.withheld)
	l.hostSet.withheld, l.hostSet.problems = len(slices.Compact(l.withheld)), l.problems
	compact(nodes)
}

// makeNodes starts the unit, and gives each draft an empty node in it.
func (l *linker) makeNodes() []node {
	lazyTXTs, others := splitLazyTXTs(l.inOrder)
	l.hostSet = &hostSet{lazyTXTs: lazyTXTs, names: make([]string, len(others))}
	nodes := make([]node, len(others)+1)
	l.hostSet.nodes = nodes[:len(others)]
	for i, d := range others {
		nodes[i].hostSet, l.hostSet.names[i], d.node = l.hostSet, d.name, &nodes[i]
	}
	isLazyTXT := &nodes[len(others)]
	*isLazyTXT = node{hostSet: l.hostSet, isLazyTXT: true}
	for _, n := range lazyTXTs {
		d := l.byName[n.name]
		d.node, d.rank, d.ranked = isLazyTXT, nowhere, true
	}
	return nodes
}

// newlyStranded returns the steered hosts that reach no address, and have not had all their sites merged.
func (l *linker) newlyWithoutAddress() (hosts []*host) {
	for _, h := range l.hosts {
		if root := l.byName[h.name]; (root == nil || root.rank == nowhere) && h.steering != nil && !slices.Contains(l.withoutAddress, h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// step is where one target leads.
type step struct {
	rank  steering.Rank
	reach families
	next  *node
	depth int
	// offered is reach before anything is withheld.
	offered families
	exits   []string
}

func (l *linker) follow(e *entry, t target) step {
	if e.rrtype != dns.TypeCNAME {
		return step{rank: t.rank, reach: familyOf(e.rrtype), offered: familyOf(e.rrtype)}
	}
	next := l.byName[t.value]
	switch {
	case next == nil && !dnsutil.Within(t.value, l.config.Origin):
		// A gateway's host name.
		return step{rank: t.rank, reach: eitherFamily, offered: eitherFamily, depth: 1}
	case next == nil && (l.isBalancerName(t.value) || l.isLeftOut(t.value)):
		return step{rank: nowhere, depth: 1}
	case next == nil:
		// Another record may serve it, now or later.
		return step{rank: t.rank, reach: eitherFamily, offered: eitherFamily, depth: 1, exits: []string{t.value}}
	case next.visiting:
		l.report(e.record, "the CNAME from %q to %q closes a loop", dnsutil.Display(e.name), dnsutil.Display(t.value))
		return step{rank: nowhere, depth: 1}
	}
	l.rank(next)
	if next.depth == MaxChain {
		l.report(e.record, "the chain from %q is over the limit of %d CNAMEs", dnsutil.Display(e.name), MaxChain)
	}
	if next.depth >= MaxChain {
		return step{rank: nowhere, next: next.node, depth: next.depth + 1}
	}
	return step{rank: next.rank, reach: next.node.reach, next: next.node, depth: next.depth + 1, offered: next.offered, exits: next.node.exits}
}

func (l *linker) isBalancerName(name string) bool {
	return strings.Contains(name, balancerPrefix) &&
		slices.ContainsFunc(l.hosts, func(h *host) bool { return dnsutil.Within(name, balancerPrefix+api.BaseName(h.name)) })
}

// isLeftOut reports whether a name without a draft is these hosts' own: its
// endpoint was skipped, or belongs to a site that is not merged.
func (l *linker) isLeftOut(name string) bool {
	if l.ownNames == nil {
		l.ownNames = map[string]bool{}
		for _, h := range l.hosts {
			for _, e := range h.allEndpoints() {
				l.ownNames[e.Name] = true
			}
		}
	}
	return l.ownNames[name]
}

func (e *entry) leadsToAddress() bool { return e.rrtype == dns.TypeCNAME || familyOf(e.rrtype) != 0 }

func (l *linker) rank(d *mergedName) {
	if d.ranked {
		return
	}
	d.visiting, d.rank = true, nowhere
	slices.SortStableFunc(d.entries, func(a, b *entry) int { return cmp.Compare(a.rrtype, b.rrtype) })
	steps := make([][]step, len(d.entries))
	for i, e := range d.entries {
		if !e.leadsToAddress() {
			continue
		}
		for _, t := range e.targets {
			s := l.follow(e, t)
			steps[i] = append(steps[i], s)
			d.rank, d.offered = min(d.rank, s.rank), d.offered|s.offered
		}
	}
	d.visiting, d.ranked = false, true

	d.node.branches = make([]branch, 0, len(d.entries))
	for i, e := range d.entries {
		l.addBranches(d, e, steps[i])
	}
	d.node.exits = exitsOf(steps, d.rank)
}

// exitsOf returns the names of other records at which all the kept steps end, or
// nil if one does not. Each query looks them up, so there may be only a few.
func exitsOf(steps [][]step, kept steering.Rank) (exits []string) {
	const maxExits = 8
	for _, ofEntry := range steps {
		for _, s := range ofEntry {
			if s.rank > kept {
				continue
			}
			exits = append(exits, s.exits...)
			slices.Sort(exits)
			if exits = slices.Compact(exits); s.exits == nil || len(exits) > maxExits {
				return nil
			}
		}
	}
	return exits
}

func (l *linker) addBranches(d *mergedName, e *entry, steps []step) {
	whole := branch{rrtype: e.rrtype, routing: e.routing, geo: e.geo, weight: e.weight, reach: familyOf(e.rrtype)}
	for i, t := range e.targets {
		t.rr.Header().Ttl = e.ttl
		if !e.leadsToAddress() {
			whole.records = append(whole.records, t.rr)
			continue
		}
		s := steps[i]
		if s.rank > d.rank {
			if s.next == nil && s.rank < nowhere {
				l.withheld = append(l.withheld, t.value)
			}
			continue
		}
		d.node.reach |= s.reach
		d.depth = max(d.depth, s.depth)
		if e.rrtype != dns.TypeCNAME {
			whole.records = append(whole.records, t.rr)
			continue
		}
		// A reply may hold one CNAME for a name, so each target is a branch.
		alias := whole
		alias.records, alias.next, alias.reach, alias.open = []dns.RR{t.rr}, s.next, s.reach, s.exits != nil
		alias.weight /= float32(len(e.targets))
		d.node.branches = append(d.node.branches, alias)
	}
	if len(whole.records) > 0 {
		d.node.branches = append(d.node.branches, whole)
	}
}
