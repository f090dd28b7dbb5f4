package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// addGhosts gives sites to the failing peers that have not been seen since
// start. An older replica knows those sites from memory. This one takes them
// from the local authoritative record, so that the two check the same addresses.
func (m *Model) addGhosts(s *survey) {
	h := s.host
	h.ghosts = slices.DeleteFunc(h.ghosts, func(ghost located[*api.Record]) bool {
		return ghost.cluster.seen || m.clusters[ghost.cluster.name] != ghost.cluster || len(h.records) == 0
	})
	if m.config.Verify == VerifyOff {
		return
	}
	m.findGhosts(h)

	var local []*api.Probe
	if len(s.sites) > 0 && s.sites[0].cluster.local {
		local = s.probes[s.sites[0]]
	}
	// The operator cannot probe IPv6, so an older replica has no such check either.
	probesIPv6 := slices.ContainsFunc(local, func(p *api.Probe) bool { return api.IsIPv6(p.Request.Address) })
	for _, ghost := range h.ghosts {
		addresses := ghost.object.Addresses()
		site := s.addSource(ghost.cluster, source{ghost.object, addresses})
		site.ghost, site.verdict.InSight, site.verdict.Checked = true, false, len(local) > 0
		for _, address := range addresses {
			if len(local) == 0 || api.IsIPv6(address) && !probesIPv6 {
				continue
			}
			probe := &api.Probe{Key: kube.Key{Name: address}, Request: local[0].Request}
			probe.Request.Address = address
			s.probes[site] = append(s.probes[site], probe)
		}
	}
}

// findGhosts only adds: the operator deletes a failed group's addresses, and
// they are needed to see it recover.
func (m *Model) findGhosts(h *host) {
	unseen := m.unseenPeers()
	if len(unseen) == 0 {
		return
	}
	for _, found := range h.records {
		if !found.cluster.local || !found.object.Authoritative {
			continue
		}
		for _, owner := range api.Owners(found.object.Endpoints.Unpack()) {
			peer := m.peerOf(owner, unseen)
			if peer == nil || hasOwner(h.records, owner.ID) || hasOwner(h.ghosts, owner.ID) {
				continue
			}
			if ghost := ghostOf(owner, found.object); admit(ghost) == nil && len(ghost.Addresses()) > 0 {
				h.ghosts = append(h.ghosts, located[*api.Record]{peer, ghost})
			}
		}
	}
	slices.SortStableFunc(h.ghosts, func(a, b located[*api.Record]) int { return a.cluster.compare(b.cluster) })
}

func (m *Model) unseenPeers() []*cluster {
	var unseen []*cluster
	for _, c := range m.clusters {
		if !c.local && !c.seen && c.sight >= Fading {
			unseen = append(unseen, c)
		}
	}
	slices.SortFunc(unseen, (*cluster).compare)
	return unseen
}

// peerOf guesses an owner's cluster: the one named like its group, else any unseen one.
func (m *Model) peerOf(owner api.Owner, unseen []*cluster) *cluster {
	named := m.clusters[owner.Group]
	switch {
	case decide.CheckGroup(owner.Group) != nil:
		return nil
	case named == nil:
		return unseen[0]
	case slices.Contains(unseen, named):
		return named
	}
	return nil
}

// hasOwner passes over an unseen peer's own records, which are known where only
// its probes are refused. A ghost has no UID.
func hasOwner(records []located[*api.Record], id string) bool {
	return slices.ContainsFunc(records, func(r located[*api.Record]) bool {
		return r.object.OwnerID == id && (r.cluster.seen || r.object.UID == "")
	})
}

// ghostOf rebuilds an owner's source record from its share of the authoritative one.
func ghostOf(owner api.Owner, authoritative *api.Record) *api.Record {
	var share []api.Endpoint
	for _, e := range authoritative.Endpoints.Unpack() {
		e.Targets = slices.DeleteFunc(e.Targets, func(t string) bool { return !slices.Contains(owner.Targets, t) })
		if e.LeadsToAddress() && len(e.Targets) > 0 {
			share = append(share, e)
		}
	}
	return &api.Record{RootHost: authoritative.RootHost, Endpoints: api.Pack(share...), Group: owner.Group, OwnerID: owner.ID, Delegated: true, Accepted: true}
}
