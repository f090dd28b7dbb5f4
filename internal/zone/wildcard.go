package zone

import (
	"cmp"
	"slices"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// wildcardDecision is the decision on *.<host>, for the published records of <host>.
// The operator puts the endpoints of both into one authoritative record, whose root host is <host>.
type wildcardDecision struct {
	name    string
	ranking steering.Ranking
	ttlCaps steering.TTLCaps
	// hostHasAddresses is set if a source of <host> itself has one.
	hostHasAddresses bool
}

// wildcardBelow returns nil unless the wildcard is steered, and is built together with the host.
func (m *merger) wildcardBelow(h *host) *wildcardDecision {
	if len(m.hosts) == 1 || len(h.records) == 0 {
		return nil
	}
	name := "*." + h.name
	i, found := slices.BinarySearchFunc(m.hosts, name, func(other *host, name string) int { return cmp.Compare(other.name, name) })
	if !found || m.hosts[i].steering == nil {
		return nil
	}
	decision := m.hosts[i].steering
	hasAddresses := func(source steering.Source) bool { return len(source.Addresses) > 0 }
	return &wildcardDecision{
		name:             name,
		ranking:          decision.Rank(h.servedRecords()),
		ttlCaps:          decision.TTLCaps(),
		hostHasAddresses: h.steering != nil && slices.ContainsFunc(h.steering.Sources, hasAddresses),
	}
}

// decides reports whether one of a host's published endpoints is the wildcard's. The two share
// the names of their chains, which go by the host's own decision if it has addresses. w may be nil.
func (w *wildcardDecision) decides(e object.Endpoint) bool {
	return w != nil && (e.Name == w.name || !w.hostHasAddresses)
}
