// Package metrics exports the decision to Prometheus. Counters follow changes,
// and gauges are read from the latest result at each scrape.
package metrics

import (
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

const subsystem = "activegroups"

var (
	transitionsTotal = counter("transitions_total", "Changes of the state of a group, by its new state.", "group", "state")
	checksTotal      = counter("direct_checks_total", "Connects and requests of direct checks.", "result")
)

// failoverDurations has bounds at the objectives that are in use, so that a share within one can be read off.
var failoverDurations = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Namespace: plugin.Namespace, Subsystem: subsystem, Name: "failover_duration_seconds",
	Help:    "The time from the first failed check of a failover until its last cached answer ran out.",
	Buckets: []float64{2, 3, 4, 5, 7.5, 10, 15, 20, 30, 45, 60, 120, 300},
}, []string{"objective"})

var timelyFailovers, lateFailovers = failoverDurations.WithLabelValues("met"), failoverDurations.WithLabelValues("missed")

// The counters of direct checks and of each kind of write. Each exists from the start, so that its first increase shows.
var (
	ChecksPassed = checksTotal.WithLabelValues("passed")
	ChecksFailed = checksTotal.WithLabelValues("failed")

	VerdictWrites = newWrites("verdict_writes_total", "Writes of the Lease that has this server's verdicts.")
	NudgeWrites   = newWrites("nudges_total", "Writes of the nudge annotation.")
	LatchWrites   = newWrites("latch_writes_total", "Writes of a FailoverLatch.")
	StatusWrites  = newWrites("status_writes_total", "Writes of the status of a FailoverPolicy or a Drain.")
)

// Writes counts the writes of one kind by their result.
type Writes struct{ Written, Forbidden, Failed prometheus.Counter }

func newWrites(name, help string) *Writes {
	total := counter(name, help, "result")
	return &Writes{
		Written:   total.WithLabelValues("written"),
		Forbidden: total.WithLabelValues("forbidden"),
		Failed:    total.WithLabelValues("failed"),
	}
}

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

// CountTransitions is the report.Consumer that counts the groups whose state has changed, and times the failovers.
func CountTransitions(_ *result.Result, changes []report.Change) {
	started := map[string]bool{}
	for _, change := range changes {
		if change.After == nil {
			continue
		}
		for _, group := range change.After.Groups {
			if !started[group.Name] {
				started[group.Name] = true
				startTransitionCounters(group.Name)
			}
		}
		if change.Transition == nil {
			continue
		}
		timeFailover(change.Transition)
		for _, group := range change.Transition.Groups {
			// A group that has gone has no state to be counted under.
			if group.To != "" {
				transitionsTotal.WithLabelValues(wording.Escape(group.Name), string(group.To)).Inc()
			}
		}
	}
}

// timeFailover leaves out a move that has waited for a person.
func timeFailover(t *report.Transition) {
	switch {
	case t.Kind != report.KindFailover || t.Timing == nil || t.Timing.Seconds == 0:
	case t.Timing.IsOver():
		lateFailovers.Observe(t.Timing.Seconds)
	default:
		timelyFailovers.Observe(t.Timing.Seconds)
	}
}

// startTransitionCounters exports a group's counters at zero, so that their first increase shows.
func startTransitionCounters(group string) {
	for _, state := range decide.States {
		transitionsTotal.WithLabelValues(wording.Escape(group), string(state))
	}
}
