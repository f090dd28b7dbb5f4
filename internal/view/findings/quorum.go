package findings

import (
	"fmt"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/view/report"
)

// inVoters finds the voters whose votes cannot be had.
func (s *Survey) inVoters() []finding {
	var found []finding
	quorum := s.latest.Quorum
	for _, voter := range quorum.Voters {
		if voter.Failure != "" {
			text := fmt.Sprintf("it is one of %d voters, and %s cannot count on it: %s", len(quorum.Voters), s.latest.LocalCluster, voter.Failure)
			found = append(found, finding{kind: VoterLost, cluster: voter.Name, text: text})
		}
	}
	return found
}

// waits finds the hosts that wait for a person. One command moves all that go together, so only the first of those is listed.
func (s *Survey) waits() []finding {
	var found []finding
	listed := map[string]bool{}
	for host := range s.latest.Hosts() {
		wait := report.WaitOf(s.latest, host, s.now)
		if wait == nil {
			continue
		}
		unit := host.Scope()
		if p := host.Policy; p != nil && p.Spec.Together {
			unit = p.Key.String()
		}
		if !listed[unit] {
			listed[unit] = true
			text := dnsutil.Display(host.Name) + " waits for a person: " + wait.Why
			fix := "First make sure that " + wait.MakeSure + "."
			found = append(found, finding{kind: NeedsPerson, cluster: s.latest.LocalCluster, text: text, fix: fix, command: wait.Command})
		}
	}
	return found
}
