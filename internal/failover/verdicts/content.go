package verdicts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/admit"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/pluginutil/escape"
)

const (
	// maxWordings is how many different failures are spelled out. The rest share one wording, so that a Lease stays small.
	maxWordings = 16
	// maxSetBytes bounds the names of groups in the sets.
	maxSetBytes = 8 << 10
	// maxPriorityBytes bounds the priority, which is published only so that a different one can be reported.
	maxPriorityBytes = 4 << 10
)

// Of returns what a server with a result publishes. It keeps within the limits that readers apply.
func Of(latest *result.Result) api.StoredVerdicts {
	pace, policies := pacesIn(latest)
	stored := api.StoredVerdicts{
		Version:         api.VerdictsVersion,
		LifetimeSeconds: pace.VerdictLifetime().Seconds(),
		RenewSeconds:    renewalInterval(pace).Seconds(),
		WithinSeconds:   latest.Policy.Within.Seconds(),
		Policies:        policies,
		Spacing:         latest.OwnSpacing,
		Blind:           latest.Blind,
	}
	if priority := policy.FormatPriority(latest.Policy.Priority); len(priority) <= maxPriorityBytes {
		stored.Priority = &priority
	}
	// What is left out reads as no opinion, and the other servers then make that check themselves. So passes go first.
	notable, passes := findingsIn(latest)
	room := admit.MaxListedIDs
	notable = notable[:min(len(notable), room)]
	room -= len(notable)
	stored.Sets, room = setsIn(latest, room)
	stored.Findings = groupByFinding(append(notable, passes[:min(len(passes), room)]...))
	return stored
}

// renewalInterval is never longer than the checks' interval, where that allows. Other servers
// then notice as soon that this one has gone, as this one would have noticed a failure.
func renewalInterval(pace policy.Pace) time.Duration {
	// A renewal that comes just before a heartbeat is due takes the place of its request.
	const lead = kube.HeartbeatInterval / 10
	longest := min(pace.Interval, pace.VerdictLifetime()/3)
	return max((longest+lead).Truncate(kube.HeartbeatInterval)-lead, policy.ShortestRenewal)
}

// pacesIn returns the quickest pace of any host, because one Lease speaks for them all, and StoredVerdicts.Policies.
func pacesIn(latest *result.Result) (quickest policy.Pace, policies map[string]float64) {
	quickest = latest.Policy.Objective().Pace
	local := map[string]float64{}
	for host := range latest.Hosts() {
		if host.Policy == nil || !host.Policy.Spec.SetsPace() {
			continue
		}
		rules := latest.RulesFor(host)
		if pace := rules.Objective().Pace; pace.Interval < quickest.Interval {
			quickest = pace
		}
		if host.Sites[0].Cluster == latest.LocalCluster {
			local[host.Policy.Key.String()] = rules.Within.Seconds()
		}
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(local)) {
		if size += admit.ListedPolicyBytes(name); size > admit.MaxListedPolicyBytes {
			delete(local, name)
		}
	}
	return quickest, local
}

type listedFinding struct {
	id api.ID
	api.Finding
}

// findingsIn returns the findings on all gateways and on the checks that are this server's to make, with the plain passes apart.
func findingsIn(latest *result.Result) (notable, passes []listedFinding) {
	for gateway := range latest.Gateways() {
		notable = append(notable, listedFinding{gateway.ID, gateway.Tally.Finding()})
	}
	for host := range latest.Hosts() {
		for _, check := range host.Checks {
			switch {
			case !check.Listed:
			case check.Finding.IsRoutine():
				passes = append(passes, listedFinding{check.ID, check.Finding})
			default:
				notable = append(notable, listedFinding{check.ID, check.Finding})
			}
		}
	}
	return notable, passes
}

func groupByFinding(findings []listedFinding) []api.StoredFinding {
	var groups []api.StoredFinding
	indexOf := map[api.Finding]int{}
	for _, listed := range findings {
		finding := listed.Finding
		if _, known := indexOf[finding]; !known && len(groups) >= maxWordings && finding.Failure != "" {
			finding.Failure = "failed"
		}
		i, known := indexOf[finding]
		if !known {
			i, indexOf[finding] = len(groups), len(groups)
			// Escapes make the text longer, and readers keep only this much.
			finding.Failure = fmt.Sprintf("%.250s", escape.Text(finding.Failure))
			groups = append(groups, api.StoredFinding{OpinionName: finding.Opinion.String(), Finding: finding})
		}
		groups[i].Checks = listed.id.AppendTo(groups[i].Checks)
	}
	slices.SortStableFunc(groups, func(a, b api.StoredFinding) int { return cmp.Compare(a.Opinion, b.Opinion) })
	return groups
}

// setsIn returns the active sets that rest on memory, for as many scopes as there is room, and the room that is left.
func setsIn(latest *result.Result, room int) (sets []api.StoredSet, left int) {
	indexOf := map[string]int{}
	size := 0
	for scope := range latest.Scopes() {
		if !scope.Decision.RestsOnMemory || room == 0 {
			continue
		}
		key := strings.Join(scope.Decision.Active, ",")
		i, known := indexOf[key]
		if !known {
			if size += len(key) + len(`""`)*len(scope.Decision.Active) + len(`{"groups":[],"scopes":""},`); size > maxSetBytes {
				continue
			}
			i, indexOf[key] = len(sets), len(sets)
			sets = append(sets, api.StoredSet{Groups: scope.Decision.Active})
		}
		sets[i].Scopes = api.ScopeID(scope.Name).AppendTo(sets[i].Scopes)
		room--
	}
	return sets, room
}
