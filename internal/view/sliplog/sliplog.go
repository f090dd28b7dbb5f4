// Package sliplog is the consumer that looks for slips in each result. It is apart from
// package slips so that the command line, which uses that, links no server code.
package sliplog

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/slips"
)

var log = logging.New("activegroups")

// rest is the least time between two searches, because each reads every host.
const rest = time.Second

// Watcher is the consumer that looks for slips, and logs each new one.
type Watcher struct {
	found atomic.Pointer[[]result.Problem]
}

// Follow returns a watcher that follows results until ctx ends. warnings are those of this server's Corefile.
func Follow(ctx context.Context, results *result.Feed, warnings []string) *Watcher {
	w := new(Watcher)
	results.Follow(ctx, func(update result.Update) {
		w.search(update.Result, warnings)
		select {
		case <-ctx.Done():
		case <-time.After(rest):
		}
	})
	return w
}

func (w *Watcher) search(latest *result.Result, warnings []string) {
	corefiles := []slips.Corefile{{Cluster: latest.LocalCluster, Rules: latest.Policy, Warnings: warnings}}
	var clusters []string
	for _, cluster := range latest.Clusters {
		clusters = append(clusters, cluster.Name)
		for _, priority := range cluster.Priorities {
			corefiles = append(corefiles, slips.Corefile{Cluster: cluster.Name, Rules: policy.Policy{Priority: priority}})
		}
	}
	found := slips.Find(latest.Decisions, clusters, corefiles)

	logged := map[result.Problem]bool{}
	for _, problem := range w.Found() {
		logged[problem] = true
	}
	for _, problem := range found {
		if !logged[problem] {
			log.Warningf("In %s", problem)
		}
	}
	w.found.Store(&found)
}

// Found returns the slips of the last search. They must not be changed.
func (w *Watcher) Found() []result.Problem {
	if found := w.found.Load(); found != nil {
		return *found
	}
	return nil
}
