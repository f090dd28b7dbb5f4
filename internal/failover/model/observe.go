package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// site is one root host in one cluster.
type site struct {
	cluster *cluster
	// scope is the one that the site's answers follow. A source with another provider has its own: see scopeOf.
	scope   string
	sources []*object.Record
	probes  []*object.Probe
	// fromPublished marks a site that was rebuilt from the authoritative record.
	fromPublished bool
	// checks has one for each of probes.
	checks []*check
	// directlyChecked marks a site whose probes' requests we make ourselves.
	directlyChecked bool
	// departure is nil unless the site's records are Terminating, or have gone.
	departure *departure

	// health holds only the observation until the site is judged.
	health *health.Site
}

// siteCollector gathers one host's sites from its objects.
type siteCollector struct {
	host        *host
	sites       []*site
	dataRecords []inCluster[*object.Record]
	// terminating has the records that would make a site, if they were not being deleted.
	terminating []inCluster[*object.Record]
	problems    []result.Problem
	allow       object.Allow
	// withForeignRecords has a cluster for each record that is from a namespace which is no owner.
	withForeignRecords []*cluster
	// firstSeenIn has, for each object's UID, the cluster that it is counted in.
	firstSeenIn map[string]*cluster
	taken       takenRecords
}

// Observe works out the sites of the hosts that changed, and starts and stops
// direct checks for them. It decides nothing, so it may run before all clusters
// have synced.
func (m *Model) Observe(now time.Time) {
	for _, c := range m.clusters {
		c.sortProbesOfChangedOwners()
	}
	m.markStandInHostsIfNeighboursChanged()
	m.joinChangedPolicies(now)
	changed := m.toObserve.takeAll()
	// A wildcard's owners come from another host's records, so all are sorted first.
	for h := range changed {
		h.sortObjects()
	}
	for h := range changed {
		m.updateOwners(h)
		collector := siteCollector{host: h, allow: m.config.Allow, firstSeenIn: map[string]*cluster{}}
		collector.addRecords()
		collector.addProbesWithoutRecords()
		m.updatePublishedSources(h)
		collector.addPublishedSources()
		m.addLeavingSites(&collector, now)

		h.sites = collector.sites
		h.dataRecords = collector.dataRecords
		m.noteForeignRecords(h, collector.withForeignRecords)
		for _, s := range h.sites {
			s.readSources()
			m.applyDrains(s)
			collector.dropRefusedProbes(s)
		}
		m.updateGovernance(h)
		m.applyPolicyCheck(h)
		m.addStandIns(h)
		for _, s := range h.sites {
			collector.applyProbeLimit(s)
		}
		m.updateChecks(h, now)
		collector.reportOnlyFromOutside(m)
		m.setHostProblems(h, collector.problems)
		m.toJudge.add(h)
	}
}

func (sc *siteCollector) addRecords() {
	for _, found := range sc.host.records {
		c, record := found.cluster, found.object
		if record.Refusals.NotAllowed != "" {
			sc.report(result.WrongNamespace, c, "DNSRecord %s %s", record.Key, record.Refusals.NotAllowed)
		}
		for _, refused := range record.Refusals.Annotations {
			sc.report(result.BadAnnotation, c, "annotation %s on DNSRecord %s is ignored: %s", refused.Name, record.Key, refused.Why)
		}
		// Until a cluster has synced, some of its probes or records are missing.
		if !c.synced || record.Authoritative {
			continue
		}
		if sc.isDuplicate(c, record.UID) || !sc.isAllowed(record) || sc.isForeign(c, record) {
			continue
		}
		if record.Refusals.Source != "" {
			sc.report(result.RefusedRecord, c, "DNSRecord %s is ignored: %s", record.Key, record.Refusals.Source)
			continue
		}
		if !sc.hasRoomFor(c, record) {
			continue
		}
		switch {
		case len(record.Addresses) == 0:
			if record.HasEndpoints && !record.Deleting {
				sc.dataRecords = append(sc.dataRecords, found)
			}
		case record.Deleting:
			sc.terminating = append(sc.terminating, found)
		default:
			s := sc.siteIn(c)
			s.addSource(record)
			s.addProbesOf(record)
		}
	}
}

// addProbesWithoutRecords lets probes make sites on their own, where no cluster has a record for the host.
func (sc *siteCollector) addProbesWithoutRecords() {
	// Any source record of the host's own team counts here, even one that is being deleted.
	isOwnRecord := func(r inCluster[*object.Record]) bool {
		return !r.object.Authoritative && sc.isAllowed(r.object) && sc.host.owners.WhyNot(r.object) == ""
	}
	if slices.ContainsFunc(sc.host.records, isOwnRecord) {
		return
	}
	for _, found := range sc.host.probes {
		c, probe := found.cluster, found.object
		hasRecord := c.records[probe.OwnerKey()] != nil
		if !c.synced || !sc.mayStandAlone(probe) || hasRecord {
			continue
		}
		if sc.isDuplicate(c, probe.UID) {
			continue
		}
		s := sc.siteIn(c)
		s.health.Checked = true
		s.probes = append(s.probes, probe)
	}
}

// siteIn returns the site in a cluster, and adds it if it is new. Objects come
// sorted by cluster, so only the last site can be it.
func (sc *siteCollector) siteIn(c *cluster) *site {
	if last := len(sc.sites) - 1; last >= 0 && sc.sites[last].cluster == c {
		return sc.sites[last]
	}
	s := sc.newSite(c)
	sc.sites = append(sc.sites, s)
	return s
}

func (sc *siteCollector) newSite(c *cluster) *site {
	seen := health.Observation{Cluster: c.name, Host: sc.host.name, Group: c.name, InSight: c.sight != OutOfSight, Leaving: c.leaving}
	return &site{cluster: c, scope: object.BaseName(sc.host.name), health: &health.Site{Observation: seen}}
}

func (s *site) addSource(record *object.Record) { s.sources = append(s.sources, record) }

// readSources fills in what the source records say. Where a site has several, each field comes from the first that sets it.
func (s *site) readSources() {
	seen := &s.health.Observation
	if slices.ContainsFunc(s.sources, (*object.Record).StopsOperator) && object.CheckGroup(s.cluster.operatorGroup()) == nil {
		seen.Group = s.cluster.operatorGroup()
	}
	for _, source := range slices.Backward(s.sources) {
		seen.Group = cmp.Or(source.Group, seen.Group)
		s.scope = cmp.Or(source.ZoneDomain, s.scope)
	}
	if slices.ContainsFunc(s.sources, hasScopeOfItsOwn) {
		s.scope = object.BaseName(seen.Host)
	}
	for _, source := range s.sources {
		if len(seen.OperatorSet) == 0 && s.scopeOf(source) == s.scope {
			seen.OperatorSet = operatorSetOf(source)
		}
		if seen.Priority == nil {
			seen.Priority = source.Priority
		}
		seen.Drain = append(seen.Drain, source.Drain...)
	}
}

// hasScopeOfItsOwn is true of the records that a name server serves. A cloud provider's record shares its zone's scope.
func hasScopeOfItsOwn(record *object.Record) bool {
	knowsScope := record.Delegated || record.ZoneDomain != ""
	return knowsScope && record.Scope() == object.BaseName(record.RootHost)
}

// scopeOf returns the scope whose TXT the operator reads for one of the site's sources.
func (s *site) scopeOf(source *object.Record) string { return cmp.Or(source.ZoneDomain, s.scope) }

// isIn reports whether the site counts in a scope.
func (s *site) isIn(scope string) bool {
	return s.scope == scope || slices.ContainsFunc(s.sources, func(source *object.Record) bool { return source.ZoneDomain == scope })
}

func operatorSetOf(record *object.Record) []string {
	// A secondary's operator does not read the TXT. Its record has only what the primaries wrote into it.
	isInSecondary := record.ZoneDomain == "" && len(record.Primaries) > 0
	if len(record.ActiveGroups) == 0 && isInSecondary {
		return record.Primaries[0].ActiveGroups
	}
	return record.ActiveGroups
}

func (s *site) addProbesOf(record *object.Record) {
	if !record.HasHealthCheck || record.Wildcard() {
		return
	}
	s.health.Checked = true
	for _, probe := range s.cluster.probesOf[record.Key] {
		// The operator leaves an old address's probe behind, false for ever.
		_, isCurrent := slices.BinarySearch(record.Addresses, probe.Request.Address)
		if isCurrent || probe.Refusal != "" {
			s.probes = append(s.probes, probe)
		}
	}
}

// isDuplicate finds two names for one cluster by the objects that they share.
// That needs no permission, and works whatever URL each is reached by.
func (sc *siteCollector) isDuplicate(c *cluster, uid string) bool {
	first, seen := sc.firstSeenIn[uid]
	if !seen || first == c || uid == "" {
		sc.firstSeenIn[uid] = c
		return false
	}
	sc.report(result.DuplicatePeer, c, "it is the same cluster as %s, and is counted once", first.name)
	return true
}

func (sc *siteCollector) report(kind result.ProblemKind, c *cluster, format string, args ...any) {
	sc.problems = append(sc.problems, result.Problem{Kind: kind, Cluster: c.name, Text: fmt.Sprintf(format, args...)})
}
