package model

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
)

// checkCounts sums up the sites of one cluster that direct checks cover.
type checkCounts struct{ sites, healthy int }

// checkSummary is all that a cluster's other sites take from its checkCounts.
type checkSummary struct{ anySite, anyHealthy bool }

func (c checkCounts) summary() checkSummary {
	return checkSummary{anySite: c.sites > 0, anyHealthy: c.healthy > 0}
}

// countedSite is what one site has added to its cluster's checkCounts.
type countedSite struct {
	cluster *cluster
	passes  bool
}

// add counts the site or, with n = -1, takes it out again.
func (s countedSite) add(n int) {
	s.cluster.checks.sites += n
	if s.passes {
		s.cluster.checks.healthy += n
	}
}

// judgeHosts judges the directly checked sites first. When a cluster is out of
// sight, its other sites stay only while one of those is healthy.
func (m *Model) judgeHosts(r *round) {
	before := make(map[*cluster]checkSummary, len(m.clusters))
	for _, c := range m.clusters {
		before[c] = c.checks.summary()
	}
	for h := range r.hosts {
		m.judgeCheckedSites(h)
	}
	for c, was := range before {
		if c.sight.Failing() && c.checks.summary() != was {
			m.addHostsWithUncheckedSites(r, c)
		}
	}
	for h := range r.hosts {
		m.judgeOtherSites(h)
	}
}

func (m *Model) judgeCheckedSites(h *host) {
	for _, s := range h.countedSites {
		s.add(-1)
	}
	h.countedSites = nil
	for _, s := range h.sites {
		if s.showsClusterHealth() {
			m.judge(h, s)
			counted := countedSite{cluster: s.cluster, passes: s.health.Level >= health.Returning}
			counted.add(1)
			h.countedSites = append(h.countedSites, counted)
		}
	}
}

func (m *Model) addHostsWithUncheckedSites(r *round, c *cluster) {
	isUnchecked := func(s *site) bool { return s.cluster == c && !s.showsClusterHealth() }
	for _, h := range m.hosts {
		if slices.ContainsFunc(h.sites, isUnchecked) {
			r.hosts.add(h)
			m.updateScopesOf(r, h)
		}
	}
}

func (m *Model) judgeOtherSites(h *host) {
	for _, s := range h.sites {
		if !s.showsClusterHealth() {
			m.judge(h, s)
		}
	}
}

func (m *Model) judge(h *host, s *site) {
	seen := s.health.Observation
	seen.Gone = s.isGone()
	previous := h.previousHealth(s.cluster.name)
	s.health = health.Judge(seen, m.rulesOf(h.governance.policy), previous != nil && previous.Healthy())
}

// previousHealth returns the last judgement of the host's site in a cluster, or nil.
func (h *host) previousHealth(cluster string) *health.Site {
	if h.decided == nil {
		return nil
	}
	for _, site := range h.decided.Sites {
		if site.Cluster == cluster {
			return site.Site
		}
	}
	return nil
}

// isGone reports whether a site that no direct check covers leaves with its cluster.
func (s *site) isGone() bool {
	if s.health.InSight || s.showsClusterHealth() {
		return false
	}
	checks := s.cluster.checks.summary()
	if checks.anySite {
		return !checks.anyHealthy
	}
	// This server runs in the local cluster, so that one cannot be wholly dead. And a site with a connect of its own goes by that.
	return !s.cluster.local && !s.directlyChecked
}

// showsClusterHealth reports whether we make the site's health check ourselves.
func (s *site) showsClusterHealth() bool { return s.directlyChecked && s.health.Checked }
