// Package metrics exports the decision to Prometheus. Counters follow changes,
// and gauges are read from the latest result at each scrape.
package metrics

import (
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/wording"
)

const subsystem = "activegroups"

var (
	transitionsTotal = counter("transitions_total", "Changes of the state of a group, by its new state.", "group", "state")
	checksTotal      = counter("direct_checks_total", "Connects and requests of direct checks.", "result")
	verdictsTotal    = counter("verdict_writes_total", "Writes of the Lease that has this server's verdicts.", "result")
	nudgesTotal      = counter("nudges_total", "Writes of the nudge annotation.", "result")
	latchesTotal     = counter("latch_writes_total", "Writes of a FailoverLatch.", "result")
	statusesTotal    = counter("status_writes_total", "Writes of the status of a FailoverPolicy or a Drain.", "result")
)

// The counters of direct checks and of each kind of write. Each exists from the start, so that its first increase shows.
var (
	ChecksPassed      = checksTotal.WithLabelValues("passed")
	ChecksFailed      = checksTotal.WithLabelValues("failed")
	VerdictsWritten   = verdictsTotal.WithLabelValues("written")
	VerdictsForbidden = verdictsTotal.WithLabelValues("forbidden")
	VerdictsFailed    = verdictsTotal.WithLabelValues("failed")
	NudgesWritten     = nudgesTotal.WithLabelValues("written")
	NudgesForbidden   = nudgesTotal.WithLabelValues("forbidden")
	NudgesFailed      = nudgesTotal.WithLabelValues("failed")
	LatchesWritten    = latchesTotal.WithLabelValues("written")
	LatchesForbidden  = latchesTotal.WithLabelValues("forbidden")
	LatchesFailed     = latchesTotal.WithLabelValues("failed")
	StatusesWritten   = statusesTotal.WithLabelValues("written")
	StatusesForbidden = statusesTotal.WithLabelValues("forbidden")
	StatusesFailed    = statusesTotal.WithLabelValues("failed")
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	opts := prometheus.CounterOpts{Namespace: plugin.Namespace, Subsystem: subsystem, Name: name, Help: help}
	return promauto.NewCounterVec(opts, labels)
}

// CountCheck counts one connect or request of a direct check.
func CountCheck(passed bool) {
	if passed {
		ChecksPassed.Inc()
	} else {
		ChecksFailed.Inc()
	}
}

// CountTransitions counts the groups whose state has changed.
func CountTransitions(update result.Update) {
	started := map[string]bool{}
	for _, change := range update.Changed.Scopes {
		if change.After == nil {
			continue
		}
		for _, group := range change.After.Groups {
			if !started[group.Name] {
				started[group.Name] = true
				startTransitionCounters(group.Name)
			}
		}
		if !change.IsTransition() {
			continue
		}
		for _, changed := range change.States() {
			// A group that has gone has no state to be counted under.
			if changed.To != "" {
				transitionsTotal.WithLabelValues(wording.Escape(changed.Group), string(changed.To)).Inc()
			}
		}
	}
}

// startTransitionCounters exports a group's counters at zero, so that their first increase shows.
func startTransitionCounters(group string) {
	for _, state := range decide.States {
		transitionsTotal.WithLabelValues(wording.Escape(group), string(state))
	}
}
