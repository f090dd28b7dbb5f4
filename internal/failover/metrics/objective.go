package metrics

import (
	"math"

	"example.com/coredns-activegroups/internal/failover/objective"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// addObjective adds how fast each host can fail over, and how that compares with `within`.
func (s scrape) addObjective(r ServedResult) {
	if !r.Ready {
		return
	}
	within := r.Policy.Within
	missed := 0
	for host := range r.Hosts() {
		worst := objective.Of(r.Result, host, r.Serving(host.Name))
		if worst.Misses(within) != "" {
			missed++
		}
		if s.isFirst(worstCase, host.Name) {
			s.addWorstCase(dnsutil.Display(host.Name), worst)
		}
	}
	if s.isFirst(crossChecking, "") {
		s.add(crossChecking, oneIf(r.Policy.Verify == policy.CrossCheck))
		s.add(checkSpacing, r.OwnSpacing)
	}
	if within > 0 && s.isFirst(objectiveTime, "") {
		s.add(objectiveTime, within.Seconds())
		s.add(replyLimit, r.Policy.Objective().ReplyLimit.Seconds())
		s.add(objectiveMissed, float64(missed))
	}
}

func (s scrape) addWorstCase(host string, worst objective.WorstCase) {
	switch {
	case worst.Unbounded != "":
		s.add(worstCase, math.Inf(1), host, "none")
	case worst.ConnectOnly:
		s.add(worstCase, worst.Total().Seconds(), host, "connect")
	default:
		s.add(worstCase, worst.Total().Seconds(), host, "request")
	}
}
