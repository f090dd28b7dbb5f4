package model

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube/api"
)

// publisher is a name server whose verdicts stand.
type publisher struct {
	lease    string
	verdicts *api.Verdicts
}

// SetVerdicts stores what one name server of a cluster has published. Given nil
// it forgets them, as when they have expired.
func (m *Model) SetVerdicts(clusterName, lease string, verdicts *api.Verdicts) {
	c := m.clusters[clusterName]
	m.reportRefusedVerdicts(c, lease, verdicts)
	if verdicts != nil && verdicts.Refusal != "" {
		verdicts = nil
	}

	hadVerdicts := len(c.verdicts) > 0
	old := c.replaceVerdicts(lease, verdicts)
	switch {
	case old == nil && verdicts == nil:
	case hadVerdicts != (len(c.verdicts) > 0) || !slices.Equal(namespacesOf(old), namespacesOf(verdicts)):
		m.markAllChanged()
	case old == nil || verdicts == nil || !slices.Equal(old.Reaches, verdicts.Reaches):
		// One more or one fewer pass, or a gateway that is reached, can change what any finding adds up to.
		m.markFindingsIn(old)
		m.markAllFindings()
	default:
		m.markDifferences(old, verdicts)
		m.markDifferences(verdicts, old)
	}
}

func namespacesOf(verdicts *api.Verdicts) []string {
	if verdicts == nil {
		return nil
	}
	return verdicts.Namespaces
}

// replaceVerdicts keeps the publishers sorted, so that every server words a failure alike. It returns the old verdicts.
func (c *cluster) replaceVerdicts(lease string, verdicts *api.Verdicts) (old *api.Verdicts) {
	i, found := slices.BinarySearchFunc(c.verdicts, lease, func(p publisher, lease string) int { return cmp.Compare(p.lease, lease) })
	if found {
		old = c.verdicts[i].verdicts
		c.verdicts = slices.Delete(c.verdicts, i, i+1)
	}
	if verdicts != nil {
		c.verdicts = slices.Insert(c.verdicts, i, publisher{lease: lease, verdicts: verdicts})
	}
	return old
}

func (m *Model) reportRefusedVerdicts(c *cluster, lease string, verdicts *api.Verdicts) {
	var found []result.Problem
	if verdicts != nil && verdicts.Refusal != "" {
		text := fmt.Sprintf("the verdicts in Lease %s are ignored: %s", lease, verdicts.Refusal)
		found = append(found, result.Problem{Kind: result.RefusedVerdicts, Cluster: c.name, Text: text})
	}
	held := c.refusedVerdicts[lease]
	m.replaceProblems(&held, found)
	if len(held) == 0 {
		delete(c.refusedVerdicts, lease)
	} else {
		c.refusedVerdicts[lease] = held
	}
}

// markDifferences marks the hosts that have a finding in one set of verdicts, and not the same in the other.
func (m *Model) markDifferences(one, other *api.Verdicts) {
	for id, finding := range one.Findings {
		if other.Findings[id] != finding {
			m.markCheckedBy(id)
		}
	}
}

func (m *Model) markFindingsIn(verdicts *api.Verdicts) {
	if verdicts == nil {
		return
	}
	for id := range verdicts.Findings {
		m.markCheckedBy(id)
	}
}

// markAllFindings marks every host for which a published check, or one of ours, has not passed.
func (m *Model) markAllFindings() {
	for _, c := range m.clusters {
		for _, p := range c.verdicts {
			m.markFindingsIn(p.verdicts)
		}
	}
	for h := range m.hostsWithOwnFindings {
		m.toObserve.add(h)
	}
}

// noteOwnFindings remembers whether one of our cross-checks of a host has not passed.
func (m *Model) noteOwnFindings(h *host) {
	delete(m.hostsWithOwnFindings, h)
	for _, s := range h.sites {
		for _, reading := range s.health.Readings {
			if reading.Own.State != api.Passed {
				m.hostsWithOwnFindings.add(h)
			}
		}
	}
}

// speaksFor reports whether one of the cluster's name servers checks a probe, and has verdicts that stand.
func (c *cluster) speaksFor(probe *api.Probe) bool {
	return slices.ContainsFunc(c.verdicts, func(p publisher) bool { return p.verdicts.Covers(probe.Key.Namespace) })
}

// findingsOn returns what each of the cluster's name servers that checks a probe has found.
func (c *cluster) findingsOn(probe *api.Probe) []api.Finding {
	var findings []api.Finding
	for _, p := range c.verdicts {
		if p.verdicts.Covers(probe.Key.Namespace) {
			findings = append(findings, p.findingOn(probe.Request))
		}
	}
	return findings
}

func (p publisher) findingOn(request api.ProbeRequest) api.Finding {
	// Most of the time all checks pass, and there is no need to work out the ID.
	if len(p.verdicts.Findings) == 0 {
		return api.Finding{State: api.Passed}
	}
	return p.verdicts.Findings[request.ID()]
}

// failureOutside returns a failure of a local request that a peer's name server has published, if there is one.
func (m *Model) failureOutside(request api.ProbeRequest) api.Finding {
	for _, c := range m.clusters {
		for _, p := range c.verdicts {
			if finding := p.findingOn(request); !c.local && finding.Fails() {
				return finding
			}
		}
	}
	return api.Finding{}
}

// othersReach reports whether a name server outside a cluster has published that it connects to a request's gateway.
func (m *Model) othersReach(home *cluster, request api.ProbeRequest) bool {
	gateway := request.Gateway()
	for _, c := range m.clusters {
		if c == home {
			continue
		}
		for _, p := range c.verdicts {
			if _, found := slices.BinarySearch(p.verdicts.Reaches, gateway); found {
				return true
			}
		}
	}
	return false
}
