package events

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/report"
)

var log = logging.New("activegroups")

// remarks name the transitions that their sets and causes do not make plain.
var remarks = map[report.TransitionKind]string{
	report.KindOutage:    " (a total outage has started)",
	report.KindOutageEnd: " (the total outage has ended)",
	report.KindUndrain:   " (the drain has ended)",
	report.KindPromotion: " (a promotion)",
}

// Follow writes an Event on a scope's local source records for each transition, until ctx ends.
func Follow(ctx context.Context, results *result.Feed, local kube.API) {
	failing := false
	recorder := NewRecorder(ctx, local, func(err error) {
		if err != nil && !failing {
			log.Warningf("Cannot write Events, and carries on without: %v", err)
		}
		failing = err != nil
	})
	results.Follow(ctx, func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			if change.After != nil && change.IsTransition() {
				recordTransition(recorder, update.Result, change)
			}
		}
	})
}

func recordTransition(recorder *Recorder, latest *result.Result, change result.ScopeChange) {
	scope := latest.Scope(change.Name)
	if scope == nil {
		return
	}
	before, after := change.Before.Active, change.After.Active
	groupLeft := slices.ContainsFunc(before, func(group string) bool { return !slices.Contains(after, group) })
	t := report.DescribeChange(latest, change)
	failed := t.Kind == report.KindOutage || t.Kind == report.KindFailure
	for _, name := range scope.Hosts {
		for site, source := range latest.Host(name).Sources() {
			if site.Cluster != latest.LocalCluster || cmp.Or(source.ZoneDomain, site.Scope) != scope.Name {
				continue
			}
			recorder.Record(&Change{
				Record: source.Key, UID: source.UID,
				Before: before, After: after, Why: t.Why, States: fmt.Sprint(t.Groups), Remark: remarks[t.Kind],
				Warning: groupLeft || failed, Seen: change.Time,
			})
		}
	}
}
