package metrics

import (
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
)

// addQuorum adds which voters can be counted on, and which hosts wait for a person.
func (s scrape) addQuorum(r *result.Result) {
	for _, voter := range r.Quorum.Voters {
		if s.isFirst(voterAble, voter.Name) {
			s.add(voterAble, oneIf(voter.Failure == ""), voter.Name)
		}
	}
	now := time.Now()
	for host := range r.Hosts() {
		switch wait := report.WaitOf(r, host, now); {
		case wait == nil || !s.isFirst(awaitsPerson, host.Name):
		case wait.Fenced:
			s.add(fenced, 1, dnsutil.Display(host.Name))
		default:
			s.add(awaitsPerson, 1, dnsutil.Display(host.Name), wait.Group)
		}
	}
}
