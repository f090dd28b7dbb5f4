package zone

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// wildcardCopies yields what a secondary needs to match wildcards as closestWildcard does. It follows
// RFC 4592, so each name that exists only for the names below it gets the wildcard's records, and a wildcard of its own.
func (s Snapshot) wildcardCopies() iter.Seq[dns.RR] {
	return func(yield func(dns.RR) bool) {
		origin := s.SOA.Hdr.Name
		nodes := s.nodesUnderWildcards()
		nodeAt := func(name string) *node { return nodes[name] }
		empty := map[string]struct{}{}
		for name := range nodes {
			for name != origin && nodes[dnsutil.Parent(name)] == nil {
				name = dnsutil.Parent(name)
				empty[name] = struct{}{}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(empty)) {
			wildcard, _ := closestWildcard(name, origin, nodeAt)
			if wildcard == nil {
				continue
			}
			records := asSetsAt(name, slices.Clone(s.recordsAt(name, wildcard)))
			below := dnsutil.Join("*", name)
			if _, fits := dns.IsDomainName(below); fits && nodes[below] == nil {
				records = append(records, asSetsAt(below, slices.Clone(records))...)
			}
			for _, rr := range records {
				if !yield(rr) {
					return
				}
			}
		}
	}
}

// nodesUnderWildcards returns the names that have records, and are beside a wildcard or further down.
func (s Snapshot) nodesUnderWildcards() map[string]*node {
	parents := map[string]bool{}
	s.version.hostSets.Scan(func(_ string, set *hostSet) bool {
		for _, name := range set.names {
			if strings.HasPrefix(name, "*.") {
				parents[dnsutil.Parent(name)] = true
			}
		}
		return true
	})
	if len(parents) == 0 {
		return nil
	}
	nodes := map[string]*node{}
	add := func(name string, n *node) {
		for above := name; ; above = dnsutil.Parent(above) {
			if parents[above] {
				nodes[name] = n
			}
			if parents[above] || above == s.SOA.Hdr.Name {
				return
			}
		}
	}
	s.version.hostSets.Scan(func(_ string, set *hostSet) bool {
		for i, name := range set.names {
			add(name, &set.nodes[i])
		}
		for _, txt := range set.lazyTXTs {
			add(txt.name(), &node{isLazyTXT: true})
		}
		return true
	})
	return nodes
}
