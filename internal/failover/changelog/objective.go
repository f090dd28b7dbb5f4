package changelog

import (
	"context"
	"time"

	"example.com/coredns-activegroups/internal/failover/objective"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// objectiveInterval is how often all hosts are held against the objective.
const objectiveInterval = 5 * time.Second

// WatchObjective logs what follows from `within`, and then each time that hosts
// start or stop missing it, until ctx ends. serving says how the hosts are answered at the time.
func WatchObjective(ctx context.Context, results *result.Feed, rules policy.Policy, serving func() objective.ServingFunc) {
	derived := rules.Objective()
	log.Infof("To fail over within %s: a check every %s, a failure after %s without a reply, out after %d failures, and TTLs of at most %d s",
		rules.Within, derived.Interval, derived.ReplyLimit, derived.Failures, derived.MaxTTL)

	ticker := time.NewTicker(objectiveInterval)
	defer ticker.Stop()
	wasMissed := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		missed := objective.Missed(results.Latest(), serving())
		switch {
		case len(missed) > 0 && !wasMissed:
			log.Warningf("`within %s` is not met; hosts that miss it: %d. The first is %s: %s",
				rules.Within, len(missed), dnsutil.Display(missed[0].Host), missed[0].Why)
		case len(missed) == 0 && wasMissed:
			log.Infof("`within %s` is met for every host", rules.Within)
		}
		wasMissed = len(missed) > 0
	}
}
