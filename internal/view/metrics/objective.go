package metrics

import (
	"math"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/view/report"
)

// addObjective adds how fast each host can fail over, and how that compares with `within`.
func (s scrape) addObjective(r ServedResult) {
	if !r.Ready || r.IsWitness() {
		return
	}
	missed := 0
	for host := range r.Hosts() {
		rules := r.RulesFor(host)
		worst := report.BoundOf(r.Result, host, r.Serving(host.Name))
		if worst.Misses(rules) != "" {
			missed++
		}
		if s.isFirst(worstCase, host.Name) {
			s.addWorstCase(dnsutil.Display(host.Name), worst)
		}
		policySetsObjective := host.Policy != nil && host.Policy.Spec.SetsPace()
		if policySetsObjective && s.isFirst(hostObjectiveTime, host.Name) {
			s.add(hostObjectiveTime, rules.Objective().Within.Seconds(), dnsutil.Display(host.Name))
			s.add(hostReplyLimit, rules.Objective().ReplyLimit.Seconds(), dnsutil.Display(host.Name))
		}
	}
	if s.isFirst(crossChecking, "") {
		s.add(crossChecking, oneIf(r.Policy.Verify == policy.VerifyAlways && r.Publishes))
		s.add(checkSpacing, max(1, r.OwnSpacings.Home.Worst()))
	}
	if s.isFirst(objectiveTime, "") {
		s.add(objectiveTime, r.Policy.Objective().Within.Seconds())
		s.add(replyLimit, r.Policy.Objective().ReplyLimit.Seconds())
	}
	if s.isFirst(objectiveMissed, "") {
		s.add(objectiveMissed, float64(missed))
	}
}

func (s scrape) addWorstCase(host string, worst report.Bound) {
	switch {
	case worst.ConnectOnly:
		s.add(worstCase, math.Inf(1), host, "connect")
	case worst.Unbounded != "":
		s.add(worstCase, math.Inf(1), host, "none")
	case worst.NeedsPerson != "":
		s.add(worstCase, math.Inf(1), host, "person")
	default:
		s.add(worstCase, worst.Total().Seconds(), host, "request")
	}
}
