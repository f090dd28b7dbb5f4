package metrics

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// addAttention adds the gauges by which alerts tell a failure from planned work.
func (s scrape) addAttention(r *result.Result) {
	// The alerts take a cluster with this series to be one whose name servers clients depend on.
	if r.LocalCluster != "" && !r.IsWitness() && s.isFirst(serverInfo, r.LocalCluster) {
		s.add(serverInfo, 1, r.LocalCluster)
	}
	if !r.Ready {
		return
	}
	drained := map[string]bool{}
	for host := range r.Hosts() {
		decisions := decisionsOn(r, host)
		noteDrained(drained, host, decisions)
		if latch := decisions[0].Latch; decide.IsByFailure(latch) && s.isFirst(failedOver, host.Name) {
			s.add(failedOver, 1, dnsutil.Display(host.Name))
		}
		risk, failedClusters := riskOf(host, decisions)
		if risk == "" || !s.isFirst(atRisk, host.Name) {
			continue
		}
		for _, cluster := range failedClusters {
			s.add(atRisk, 1, dnsutil.Display(host.Name), cluster, risk)
		}
	}
	ungrouped := countUngroupedSources(r)
	for _, cluster := range r.Clusters {
		if !s.isFirst(clusterDrained, cluster.Name) {
			continue
		}
		s.add(clusterDrained, oneIf(drained[cluster.Name]), cluster.Name)
		if count := ungrouped[cluster.Name]; count > 0 {
			s.add(ungroupedRecords, float64(count), cluster.Name)
		}
	}
}

// decisionsOn returns the decision that each of a host's sites follows. They nearly always
// share one scope, which is looked up once, because that is a large part of a scrape's cost.
func decisionsOn(r *result.Result, host *result.Host) []*decide.Decision {
	decisions := make([]*decide.Decision, len(host.Sites))
	for i, site := range host.Sites {
		if i > 0 && site.Scope == host.Sites[0].Scope {
			decisions[i] = decisions[0]
		} else {
			decisions[i] = decisionOn(r, site)
		}
	}
	return decisions
}

func decisionOn(r *result.Result, site result.Site) *decide.Decision {
	if scope := r.Scope(site.Scope); scope != nil {
		return scope.Decision
	}
	return &decide.Decision{}
}

// riskOf says what failures have left of a host that still works, and in which clusters they are.
// The risk is empty if nothing has failed, if the host can afford it, or if nothing works.
func riskOf(host *result.Host, decisions []*decide.Decision) (risk string, failedClusters []string) {
	usable := 0
	onStandby := false
	for i, site := range host.Sites {
		decision := decisions[i]
		if decision.NoneHealthy() {
			return "", nil
		}
		group, _ := decision.Group(site.Group)
		switch {
		case group.State == decide.Drained, site.AwaitsVerdict():
			// It is out on purpose, or is new.
		case !site.Healthy() && !site.Kept, group.State == decide.Unhealthy:
			failedClusters = append(failedClusters, site.Cluster)
			onStandby = onStandby || outranksActiveGroups(decision, site.Group)
		case group.State != decide.Latched:
			usable++
		}
	}
	switch {
	case onStandby:
		return "standby", failedClusters
	case usable == 1 && len(failedClusters) > 0:
		return "one-cluster", failedClusters
	}
	return "", nil
}

func outranksActiveGroups(decision *decide.Decision, group string) bool {
	tier := policy.TierOf(decision.Priority, group)
	return !slices.ContainsFunc(decision.Active, func(active string) bool {
		return policy.TierOf(decision.Priority, active) <= tier
	})
}

// noteDrained adds a host to drained, which says for each cluster whether it is drained of every host that can go elsewhere.
func noteDrained(drained map[string]bool, host *result.Host, decisions []*decide.Decision) {
	for i, site := range host.Sites {
		if len(decisions[i].Groups) < 2 {
			continue
		}
		group, _ := decisions[i].Group(site.Group)
		soFar, seen := drained[site.Cluster]
		drained[site.Cluster] = group.State == decide.Drained && (soFar || !seen)
	}
}

// countUngroupedSources counts, by cluster, the sources that an operator publishes whatever the active set is.
func countUngroupedSources(r *result.Result) map[string]int {
	counts := map[string]int{}
	for host := range r.Hosts() {
		for site, source := range host.Sources() {
			isPublished := source.OwnerID != "" && !source.Deleting
			if site.InSight && !site.FromPublished && isPublished && source.IgnoresGroups() {
				counts[site.Cluster]++
			}
		}
	}
	return counts
}

// causeOf says whether a latch comes from planned work or from a failure.
func causeOf(latch *object.LatchSpec) string {
	if decide.IsByFailure(latch) {
		return "failure"
	}
	return "planned"
}
