package model

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// site is one root host in one cluster.
type site struct {
	cluster *cluster
	scope   string
	sources []source
	// ghost marks a site that was pieced together from the authoritative record.
	ghost bool
	// verified marks a site that direct checks cover.
	verified bool

	// verdict holds only the observation until the site is judged.
	verdict *decide.Site
}

// source is a source record and where its chains end.
type source struct {
	record    *api.Record
	addresses []string
}

// survey gathers one host's sites.
type survey struct {
	host     *host
	sites    []*site
	probes   map[*site][]*api.Probe
	problems []Problem
	// firstSeenIn has, for each object's UID, the cluster that it is counted in.
	firstSeenIn map[string]*cluster
}

// Observe works out the sites of the hosts that changed, and starts and stops
// direct checks for them. It decides nothing, so it may run before all clusters
// have synced.
func (m *Model) Observe() {
	for h := range drain(&m.toObserve) {
		s := survey{host: h, probes: map[*site][]*api.Probe{}, firstSeenIn: map[string]*cluster{}}
		s.addRecords()
		if len(s.sites) == 0 {
			s.addOwnerlessProbes()
		}
		m.addGhosts(&s)

		m.setChecks(h, m.wantedChecks(&s))
		for _, site := range s.sites {
			m.read(site, s.probes[site])
		}
		m.replaceProblems(&h.problems, s.problems)
		h.observed = s.sites
		m.toJudge[h] = struct{}{}
	}
}

func (s *survey) addRecords() {
	for _, found := range s.host.records {
		c, record := found.cluster, found.object
		// Until both of a cluster's lists are in, its probes or records are missing.
		if !c.seen || record.Authoritative || record.Deleting || s.isDuplicate(c, record.UID) {
			continue
		}
		if err := admit(record); err != nil {
			s.report(RefusedRecord, c, "DNSRecord %s is ignored: %v", record.Key, err)
			continue
		}
		addresses := record.Addresses()
		if len(addresses) == 0 {
			continue
		}
		site := s.addSource(c, source{record, addresses})
		s.readAnnotations(site, record)
		if !record.HasHealthCheck || record.Wildcard() {
			continue
		}
		site.verdict.Checked = true
		for _, probe := range c.owned[record.Key] {
			// The operator leaves an old address's probe behind, false for ever.
			if slices.Contains(addresses, probe.Request.Address) {
				s.probes[site] = append(s.probes[site], probe)
			}
		}
	}
}

func admit(record *api.Record) error {
	if record.Oversize > 0 {
		return fmt.Errorf("it has %d endpoints, and the limit is %d", record.Oversize, api.MaxEndpoints)
	}
	if record.Group != "" {
		if err := decide.CheckGroup(record.Group); err != nil {
			return fmt.Errorf("status.group: %w", err)
		}
	}
	return cmp.Or(dnsutil.CheckName(record.RootHost), dnsutil.CheckName(decide.TXTPrefix+record.Scope()))
}

// addSource puts a record into its cluster's site. Where a cluster has several
// records for a host, the first that the operator has filled in speaks for all.
func (s *survey) addSource(c *cluster, src source) *site {
	site := s.siteIn(c)
	site.sources = append(site.sources, src)
	seen := &site.verdict.Observation
	for _, src := range slices.Backward(site.sources) {
		seen.Group = cmp.Or(src.record.Group, seen.Group)
		site.scope = cmp.Or(src.record.ZoneDomain, site.scope)
	}
	if len(seen.Published) == 0 {
		seen.Published = src.record.ActiveGroups
	}
	// A secondary's record has only what the primaries wrote into it.
	if len(seen.Published) == 0 && src.record.ZoneDomain == "" && len(src.record.Primaries) > 0 {
		seen.Published = src.record.Primaries[0].ActiveGroups
	}
	return site
}

func (s *survey) siteIn(c *cluster) *site {
	if last := len(s.sites) - 1; last >= 0 && s.sites[last].cluster == c {
		return s.sites[last]
	}
	return s.newSite(c)
}

func (s *survey) newSite(c *cluster) *site {
	seen := decide.Observation{Cluster: c.name, Host: s.host.name, Group: c.name, InSight: c.sight != Lost}
	created := &site{cluster: c, scope: api.BaseName(s.host.name), verdict: &decide.Site{Observation: seen}}
	s.sites = append(s.sites, created)
	return created
}

func (s *survey) readAnnotations(site *site, record *api.Record) {
	const ignored = "annotation %s on DNSRecord %s is ignored: %v"
	seen := &site.verdict.Observation

	drained, err := decide.ParseGroups(record.Drain)
	if err != nil {
		s.report(BadAnnotation, site.cluster, ignored, api.DrainAnnotation, record.Key, err)
	}
	seen.Drain = append(seen.Drain, drained...)

	tiers, err := decide.ParsePriority(record.Priority)
	if err != nil {
		s.report(BadAnnotation, site.cluster, ignored, api.PriorityAnnotation, record.Key, err)
	}
	if seen.Priority == nil {
		seen.Priority = tiers
	}
}

func (s *survey) addOwnerlessProbes() {
	if dnsutil.CheckName(decide.TXTPrefix+s.host.name) != nil || s.host.name == "." {
		return
	}
	// A record that is no source, such as one being deleted, still is a record.
	if slices.ContainsFunc(s.host.records, func(r located[*api.Record]) bool { return !r.object.Authoritative }) {
		return
	}
	for _, found := range s.host.probes {
		c, probe := found.cluster, found.object
		if c.seen && c.records[probe.OwnerKey()] == nil && !s.isDuplicate(c, probe.UID) {
			site := s.siteIn(c)
			site.verdict.Checked = true
			s.probes[site] = append(s.probes[site], probe)
		}
	}
}

// isDuplicate finds two names for one cluster by the objects that they share.
// That needs no permission, and works whatever URL each is reached by.
func (s *survey) isDuplicate(c *cluster, uid string) bool {
	first, seen := s.firstSeenIn[uid]
	if !seen || first == c || uid == "" {
		s.firstSeenIn[uid] = c
		return false
	}
	s.report(DuplicatePeer, c, "it is the same cluster as %s, and is counted once", first.name)
	return true
}

func (s *survey) report(kind Kind, c *cluster, format string, args ...any) {
	s.problems = append(s.problems, Problem{kind, c.name, fmt.Sprintf(format, args...)})
}
