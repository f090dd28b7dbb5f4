package verdicts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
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
func Of(latest *result.Result) object.StoredVerdicts {
	pace := quickestPace(latest)
	stored := object.StoredVerdicts{
		Version:         object.VerdictsVersion,
		LifetimeSeconds: pace.VerdictLifetime().Seconds(),
		RenewSeconds:    renewalInterval(pace).Seconds(),
		WithinSeconds:   latest.Policy.Within.Seconds(),
		Spacings:        latest.OwnSpacings,
		Blind:           latest.Blind,
	}
	if priority := object.FormatPriority(latest.Policy.Priority); len(priority) <= maxPriorityBytes {
		stored.Priority = &priority
	}
	// What is left out reads as no opinion, and the other servers then make that check themselves. So passes are added last.
	list := findingList{indexOf: map[object.Finding]int{}, room: object.MaxListedIDs}
	routine := list.addNotable(latest)
	stored.Sets, list.room = setsIn(latest, list.room)
	for _, check := range routine {
		list.add(check.ID, check.Finding)
	}
	slices.SortStableFunc(list.groups, func(a, b object.StoredFinding) int { return cmp.Compare(a.Opinion, b.Opinion) })
	stored.Findings = list.groups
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

// quickestPace returns that of the Corefile or of any policy, because one Lease speaks for them all.
func quickestPace(latest *result.Result) policy.Pace {
	quickest := latest.Policy.Objective().Pace
	for p := range latest.Policies() {
		if pace := latest.Policy.With(&p.Object.Spec).Objective().Pace; pace.Interval < quickest.Interval {
			quickest = pace
		}
	}
	return quickest
}

// findingList groups IDs by their finding, for as long as there is room.
type findingList struct {
	groups  []object.StoredFinding
	indexOf map[object.Finding]int
	room    int
}

// addNotable adds the findings on all gateways and on the checks that are this server's to make, but returns the plain passes.
func (l *findingList) addNotable(latest *result.Result) (routine []*result.Check) {
	for gateway := range latest.Gateways() {
		l.add(gateway.ID, gateway.Tally.Finding())
	}
	for host := range latest.Hosts() {
		for i := range host.Checks {
			switch check := &host.Checks[i]; {
			case !check.Listed:
			case check.Finding.IsRoutine():
				routine = append(routine, check)
			default:
				l.add(check.ID, check.Finding)
			}
		}
	}
	return routine
}

func (l *findingList) add(id object.ID, finding object.Finding) {
	if l.room == 0 {
		return
	}
	l.room--
	i, known := l.indexOf[finding]
	if !known && len(l.groups) >= maxWordings && finding.Failure != "" {
		finding.Failure = "failed"
		i, known = l.indexOf[finding]
	}
	if !known {
		i, l.indexOf[finding] = len(l.groups), len(l.groups)
		// Escapes make the text longer, and readers keep only this much.
		finding.Failure = fmt.Sprintf("%.250s", wording.Escape(finding.Failure))
		l.groups = append(l.groups, object.StoredFinding{OpinionName: finding.Opinion.String(), Finding: finding})
	}
	l.groups[i].Checks = id.AppendTo(l.groups[i].Checks)
}

// setsIn returns the active sets that rest on memory, for as many scopes as there is room, and the room that is left.
func setsIn(latest *result.Result, room int) (sets []object.StoredSet, left int) {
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
			sets = append(sets, object.StoredSet{Groups: scope.Decision.Active})
		}
		sets[i].Scopes = object.ScopeID(scope.Name).AppendTo(sets[i].Scopes)
		room--
	}
	return sets, room
}
