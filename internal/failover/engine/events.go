package engine

import (
	"context"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/events"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
)

// newRecorder returns nil where the plugin is to write nothing to the cluster.
func newRecorder(ctx context.Context, config Config, local *kube.Client) *events.Recorder {
	if !config.Events {
		return nil
	}
	failing := false
	return events.NewRecorder(ctx, local, func(err error) {
		if err != nil && !failing {
			log.Warningf("Cannot write Events, and carries on without: %v", err)
		}
		failing = err != nil
	})
}

// recordEvents leaves out a scope's first set, which every restart would repeat.
func (e *Engine) recordEvents(change model.ScopeChange, now time.Time) {
	before, after := change.Before, change.After
	if e.events == nil || before == nil || after == nil || !change.Moved() {
		return
	}
	left := slices.ContainsFunc(before.Active, func(group string) bool { return !slices.Contains(after.Active, group) })
	for _, source := range e.model.SourcesIn(change.Name) {
		if source.Cluster == e.config.Cluster {
			e.events.Record(&events.Change{
				Record: source.Record.Key, UID: source.Record.UID,
				Before: before.Active, After: after.Active, Why: decide.Explain(before, after), Warning: left, Seen: now,
			})
		}
	}
}
