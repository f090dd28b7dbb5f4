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

// Freshness is how far a Lease's verdicts can be relied on.
type Freshness uint8

// The degrees of freshness.
const (
	// Forgotten verdicts are too old for anything.
	Forgotten Freshness = iota
	// Expired verdicts are no evidence. They are only what a server last knew.
	Expired
	// Own verdicts are those that this server published before a restart, and that would otherwise stand. They are no evidence either.
	Own
	// Overdue verdicts stand, but their server may have gone.
	Overdue
	// Erratic verdicts are renewed, but a recent renewal was overdue.
	Erratic
	Prompt
)

// publisher is one name server's Lease.
type publisher struct {
	lease string
	*object.Verdicts
	freshness Freshness
}

func (p publisher) stands() bool { return p.freshness >= Overdue }

func (p publisher) findingOn(id object.ID) (finding object.Finding, isListed bool) {
	finding, isListed = p.Findings.Get(id)
	// A server that has gone would never say that its wait is over.
	finding.Waits = finding.Waits && p.freshness > Overdue
	// Its server has read another's pass. The failure may be older than that, and both servers may
	// stop before it is corrected. If it is real, its server publishes Out once the pass has gone.
	if finding.Standing == object.Returning && (finding.Opinion == object.Fails || finding.Opinion == object.Impaired) {
		finding = object.Finding{Standing: finding.Standing}
	}
	return finding, isListed
}

func (p publisher) isNewerThan(other publisher) bool {
	return other.Verdicts == nil || p.Renewed.After(other.Renewed)
}

// SetVerdicts stores what one name server of a cluster has published. Given nil it forgets them.
func (m *Model) SetVerdicts(clusterName, lease string, verdicts *object.Verdicts, freshness Freshness) {
	c := m.clusters[clusterName]
	if freshness == Forgotten {
		verdicts = nil
	}
	if freshness == Expired {
		m.reportRefusedVerdicts(c, lease, nil)
	} else {
		m.reportRefusedVerdicts(c, lease, verdicts)
	}
	next := publisher{lease: lease, Verdicts: verdicts, freshness: freshness}
	old := c.replaceVerdicts(next)
	isSame := old.Verdicts != nil && verdicts != nil && old.freshness == freshness && old.Blind == verdicts.Blind
	if isSame && object.SameFindings(old.Findings, verdicts.Findings) {
		return
	}
	m.markDifferences(c, old, next)
	m.markDifferences(c, next, old)
}

// StandingVerdicts returns those that count as evidence, of a cluster's name servers other than this one.
func (m *Model) StandingVerdicts(clusterName string) []*object.Verdicts {
	var standing []*object.Verdicts
	for _, p := range m.clusters[clusterName].verdicts {
		if p.stands() {
			standing = append(standing, p.Verdicts)
		}
	}
	return standing
}

// longestRestart is too short for traffic to leave and come back in it, but for the very shortest objectives.
const longestRestart = 15 * time.Second

// FollowsGap reports whether no name server of the local cluster has renewed its Lease of late. Call it before the first decision.
func (m *Model) FollowsGap(now time.Time) bool {
	return !slices.ContainsFunc(m.clusters[m.config.LocalCluster].verdicts, func(p publisher) bool {
		return p.freshness >= Own || now.Sub(p.Renewed) < longestRestart
	})
}

// replaceVerdicts keeps the publishers sorted. It returns the one that is replaced, which has no verdicts if there was none.
func (c *cluster) replaceVerdicts(next publisher) (old publisher) {
	i, found := slices.BinarySearchFunc(c.verdicts, next.lease, func(p publisher, lease string) int { return cmp.Compare(p.lease, lease) })
	if found {
		old = c.verdicts[i]
		c.verdicts = slices.Delete(c.verdicts, i, i+1)
	}
	if next.Verdicts != nil {
		c.verdicts = slices.Insert(c.verdicts, i, next)
	}
	return old
}

func (m *Model) reportRefusedVerdicts(c *cluster, lease string, verdicts *object.Verdicts) {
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

// markDifferences marks the hosts of which one version of a Lease says something that neither the other
// version nor another of the cluster's Leases does. So a replica that comes or goes costs no walk of all hosts.
func (m *Model) markDifferences(c *cluster, one, other publisher) {
	if one.Verdicts == nil {
		return
	}
	for id := range one.Findings.IDs() {
		finding, _ := one.Findings.Get(id)
		saysTheSame := func(p publisher, leastFresh Freshness) bool {
			if p.Verdicts == nil || p.freshness < leastFresh || p.Blind != one.Blind {
				return false
			}
			theirs, listed := p.Findings.Get(id)
			return listed && theirs == finding
		}
		isCovered := func(p publisher) bool { return p.lease != one.lease && saysTheSame(p, Prompt) }
		if !saysTheSame(other, one.freshness) && !slices.ContainsFunc(c.verdicts, isCovered) {
			m.checkedHosts.addHostsTo(m.toObserve, id)
		}
	}
}

// findingOn returns the best of what the cluster's name servers find with a check, and whether one with that opinion
// can be expected to go on saying so. own is this server's finding, if it is one of them.
func (c *cluster) findingOn(id object.ID, own object.Finding) (best object.Finding, isPrompt bool) {
	current, overdue := own, object.Finding{}
	for _, p := range c.verdicts {
		finding, _ := p.findingOn(id)
		switch p.freshness {
		case Prompt, Erratic:
			if finding.Opinion >= current.Opinion {
				isPrompt = p.freshness == Prompt || (isPrompt && finding.Opinion == current.Opinion)
			}
			current = health.Best(current, finding)
		case Overdue:
			overdue = health.Best(overdue, finding)
		}
	}
	// The last pass of a server that may have gone does not outweigh the replies that another gets now.
	if current.Opinion > object.CannotConnect {
		return current, c.local || (isPrompt && !c.sight.Failing())
	}
	return health.Best(current, overdue), false
}
