package report

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
)

// Losses says what a host comes through by itself, and for what it needs a person. It goes by the voters as they are now.
type Losses struct {
	Failover    v1alpha1.Failover `json:"failover"`
	Survives    []string          `json:"survives"`
	NeedsPerson []string          `json:"needsPerson"`
}

// The losses.
const (
	reportedFailure = "a failure that the serving cluster reports"
	silentPrimary   = "a serving cluster that is dead or cut off, or whose load balancer is"
	anotherVoter    = "the loss of one other voter"
)

// lossesOf returns nil for a host whose failover is automatic.
func lossesOf(latest *result.Result, host *result.Host) *Losses {
	spec := latest.RulesFor(host).Spec()
	losses := &Losses{Failover: spec.FailoverInForce(), Survives: []string{}, NeedsPerson: []string{}}
	if losses.Failover == v1alpha1.FailoverAutomatic {
		return nil
	}
	add := func(loss string, isSurvived bool) {
		if isSurvived {
			losses.Survives = append(losses.Survives, loss)
		} else {
			losses.NeedsPerson = append(losses.NeedsPerson, loss)
		}
	}
	voters, able := len(latest.Quorum.Voters), latest.Quorum.Able()
	byQuorum := losses.Failover == v1alpha1.FailoverQuorum
	add(reportedFailure, byQuorum && (!spec.IsVotedOn() || 2*able > voters))
	add(silentPrimary, byQuorum && majorityWatches(host))
	if voters > 1 {
		add(anotherVoter, !spec.IsVotedOn() || 2*(voters-able+1) <= voters)
	}
	return losses
}

// majorityWatches reports whether a majority would find it if the gateways that serve went silent.
func majorityWatches(host *result.Host) bool {
	return !slices.ContainsFunc(host.Sites, func(site result.Site) bool {
		isUnwatched := len(site.Readings) == 0 || slices.ContainsFunc(site.Readings, func(r health.Reading) bool { return !r.MajorityWatches })
		return isUnwatched && slices.Contains(site.Active, site.Group)
	})
}

// String is one or two sentences.
func (l Losses) String() string {
	var sentences []string
	if len(l.Survives) > 0 {
		sentences = append(sentences, "Survives unaided: "+strings.Join(l.Survives, "; ")+".")
	}
	if len(l.NeedsPerson) > 0 {
		sentences = append(sentences, "Needs a person: "+strings.Join(l.NeedsPerson, "; ")+".")
	}
	return strings.Join(sentences, " ")
}
