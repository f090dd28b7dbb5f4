package model

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// hostsPerPart balances reading one part's hosts against reading every part's few sites, for a scope of 10,000 hosts.
const hostsPerPart = 128

// scope is the hosts that share one active-groups TXT record. A cloud provider's zone
// is one scope with thousands of hosts. They are kept in parts, so that a change reads only one part again.
type scope struct {
	name     string
	parts    []*scopePart
	decision *decide.Decision
	problems []result.Problem
	// policy is the best of its hosts'.
	policy *result.Policy
	// decisive has the sites that the decision reads. They are kept between rounds only if the scope goes together with others.
	decisive []*health.Site
	// onlyData is set if none of the scope's records has an address.
	onlyData bool
	// names has the hosts that have a site, or is nil if it has to be made again. Results share it, so it is only appended to.
	names    []string
	cachedID object.ID
	// movedAt is when the active set last changed.
	movedAt time.Time
	// otherSets has what other servers have in force, from a renewal of their Leases until the next decision.
	otherSets [][]string
}

type scopePart struct {
	hosts []*host
	// sites, dataSites and best stand for the hosts in a decision, unless changed is set.
	sites, dataSites []*health.Site
	best             *governance
	changed          bool
}

// membership is a host's place in a scope.
type membership struct {
	scope *scope
	part  *scopePart
	// named is set if the host belongs in scope.names.
	named bool
}

func (s *scope) join(h *host) membership {
	if len(s.parts) == 0 || len(s.parts[len(s.parts)-1].hosts) == hostsPerPart {
		s.parts = append(s.parts, new(scopePart))
	}
	part := s.parts[len(s.parts)-1]
	part.hosts = append(part.hosts, h)
	return membership{scope: s, part: part}
}

func (m membership) leave(h *host) {
	m.part.hosts = without(m.part.hosts, h)
	m.part.changed = true
	m.scope.names = nil
	if len(m.part.hosts) == 0 {
		m.scope.parts = without(m.scope.parts, m.part)
	}
}

// noteChange has the next decision read the host again.
func (m *membership) noteChange(h *host) {
	m.part.changed = true
	hasSites := len(h.sites) > 0
	switch {
	case m.named && !hasSites:
		m.scope.names = nil
	case !m.named && hasSites && m.scope.names != nil:
		m.scope.names = append(m.scope.names, h.name)
	}
	m.named = hasSites
}

func (s *scope) hostsWithSites() iter.Seq[*host] {
	return func(yield func(*host) bool) {
		for _, part := range s.parts {
			for _, h := range part.hosts {
				if len(h.sites) > 0 && !yield(h) {
					return
				}
			}
		}
	}
}

// hostNames returns result.Scope.Hosts.
func (s *scope) hostNames() []string {
	if s.names == nil {
		s.names = []string{}
		for h := range s.hostsWithSites() {
			s.names = append(s.names, h.name)
		}
	}
	return slices.Clip(s.names)
}

// decisiveSites returns enough of the scope's sites to decide it. They must all have been judged.
func (s *scope) decisiveSites() []*health.Site {
	// Most scopes have one host, and keep nothing.
	if len(s.parts) == 1 {
		return s.parts[0].sitesIn(s.name)
	}
	var sites []*health.Site
	for _, part := range s.parts {
		part.update(s.name)
		sites = append(sites, part.sites...)
	}
	return sites
}

// dataSites returns enough observations to stand for the scope's records that have no address.
func (s *scope) dataSites() []*health.Site {
	var sites []*health.Site
	for _, part := range s.parts {
		part.update(s.name)
		sites = append(sites, part.dataSites...)
	}
	return sites
}

func (p *scopePart) update(scope string) {
	if p.changed {
		p.sites = decide.Decisive(p.sitesIn(scope))
		p.dataSites = decide.Decisive(p.dataSitesIn(scope))
		p.best = p.bestGovernance()
		p.changed = false
	}
}

// bestPolicy returns the policy that names one of the scope's hosts most closely, or nil.
func (s *scope) bestPolicy() *result.Policy {
	if len(s.parts) == 1 {
		return s.parts[0].bestGovernance().policy
	}
	best := new(governance)
	for _, part := range s.parts {
		if part.update(s.name); part.best.beats(*best) {
			best = part.best
		}
	}
	return best.policy
}

func (p *scopePart) bestGovernance() *governance {
	best := &p.hosts[0].governance
	for _, h := range p.hosts[1:] {
		if h.governance.beats(*best) {
			best = &h.governance
		}
	}
	return best
}

func (p *scopePart) sitesIn(scope string) []*health.Site {
	const usualSitesPerHost = 2
	sites := make([]*health.Site, 0, usualSitesPerHost*len(p.hosts))
	for _, h := range p.hosts {
		for _, site := range h.sites {
			if site.isIn(scope) {
				sites = append(sites, site.health)
			}
		}
	}
	return sites
}

func (p *scopePart) dataSitesIn(scope string) []*health.Site {
	var sites []*health.Site
	for _, h := range p.hosts {
		for _, found := range h.dataRecords {
			c, record := found.cluster, found.object
			if record.Scope() == scope {
				seen := health.Observation{Cluster: c.name, Host: h.name, Group: cmp.Or(record.Group, c.name), InSight: c.sight != OutOfSight}
				sites = append(sites, &health.Site{Observation: seen, Level: health.Up, Reason: "its record has no address"})
			}
		}
	}
	return sites
}
