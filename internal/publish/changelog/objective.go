package changelog

import (
	"context"
	"fmt"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/objective"
)

// objectiveInterval is how often all hosts are held against the objective.
const objectiveInterval = 5 * time.Second

// WatchObjective logs what follows from the Corefile's `within`, and then each time that hosts start or stop
// missing their objectives, until ctx ends. serving says how the hosts are answered at the time.
func WatchObjective(ctx context.Context, results *result.Feed, rules policy.Policy, serving func() objective.ServingFunc) {
	log.Infof("To fail over %s", describeObjective(rules))

	ticker := time.NewTicker(objectiveInterval)
	defer ticker.Stop()
	// missedWithin is the objective that the log has said is missed, or zero.
	var missedWithin time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		missed := objective.Missed(results.Latest(), serving())
		switch {
		case len(missed) > 0 && missedWithin == 0:
			missedWithin = missed[0].Within
			log.Warningf("`within %s` is not met; hosts that miss it: %d. The first is %s: %s",
				missedWithin, len(missed), dnsutil.Display(missed[0].Host), missed[0].Why)
		case len(missed) == 0 && missedWithin > 0:
			log.Infof("`within %s` is met for every host", missedWithin)
			missedWithin = 0
		}
	}
}

// describeObjective completes the sentence "To fail over ...".
func describeObjective(rules policy.Policy) string {
	derived := rules.Objective()
	return fmt.Sprintf("within %s: a check every %s, a failure after %s without a reply, out after %d failures, and TTLs of at most %d s",
		derived.Within, derived.Interval, derived.ReplyLimit, derived.Failures, derived.MaxTTL)
}
