package history

import (
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// RulesLog logs the Drains that start and end, and what follows from each FailoverPolicy's `within`.
// The zero value is ready for use.
type RulesLog struct {
	// running has what the log has said of each Drain that runs.
	running map[drainCopy]string
	// objectives has what the log has said of each policy.
	objectives map[kube.Key]string
}

type drainCopy struct{ cluster, name string }

// Write logs what is new in an update.
func (r *RulesLog) Write(update result.Update) {
	if update.Changed.Rules {
		r.writeDrains(update.Drains, time.Now())
		r.writeObjectives(update.Result)
	}
}

func (r *RulesLog) writeDrains(drains []result.Copy[*object.Drain], now time.Time) {
	running := map[drainCopy]string{}
	for _, found := range drains {
		if !found.Object.RunsAt(now) {
			continue
		}
		key := drainCopy{found.Cluster, found.Object.Name}
		running[key] = describeDrain(found.Object)
		if running[key] != r.running[key] {
			log.Infof("In cluster %s: Drain %s is running: %s", key.cluster, key.name, running[key])
		}
	}
	for key := range r.running {
		if _, stillRuns := running[key]; !stillRuns {
			log.Infof("In cluster %s: Drain %s has ended", key.cluster, key.name)
		}
	}
	r.running = running
}

func describeDrain(drain *object.Drain) string {
	text := "group " + drain.Group
	if drain.Until.IsZero() {
		text += ", until it is deleted"
	} else {
		text += ", until " + drain.Until.UTC().Format(time.RFC3339)
	}
	if drain.By != "" {
		text += ", by " + drain.By
	}
	if drain.Reason != "" {
		text += ": " + drain.Reason
	}
	return text
}

func (r *RulesLog) writeObjectives(latest *result.Result) {
	objectives := map[kube.Key]string{}
	for found := range latest.Policies() {
		object := found.Object
		rules := latest.Policy.With(&object.Spec)
		if object.Refusal != "" || !object.Spec.SetsPace() {
			continue
		}
		objectives[object.Key] = rules.Objective().String()
		if objectives[object.Key] != r.objectives[object.Key] {
			log.Infof("For the hosts of FailoverPolicy %s to fail over %s", object.Key, objectives[object.Key])
		}
	}
	r.objectives = objectives
}
