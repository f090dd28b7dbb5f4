// Package changelog is the consumer that writes changes of the decision to the log.
package changelog

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/report"
)

var log = logging.New("activegroups")

// Write logs each new problem and each transition.
func Write(update result.Update) {
	for _, problem := range update.Changed.NewProblems {
		log.Warningf("In %s", problem)
	}
	for _, change := range update.Changed.Scopes {
		writeScope(update.Result, change)
	}
}

func writeScope(latest *result.Result, change result.ScopeChange) {
	before, after := change.Before, change.After
	scope := dnsutil.Display(change.Name)
	if change.Moved() || change.IsTransition() {
		writeTransition(report.DescribeChange(latest, change), change.Moved())
	}
	if change.EndsOutage() {
		log.Infof("The total outage of %s has ended: answering with [%s]", scope, groupList(after))
	}
	writeLastResort(scope, before, after)
	if after == nil {
		return
	}
	drainWasIgnored := before != nil && before.DrainIgnored
	if after.DrainIgnored && !drainWasIgnored {
		log.Warningf("Drain not obeyed for %s: no other group would remain, so [%s] stays", scope, groupList(after))
	}
	hadHealthyGroup := before != nil && !before.NoneHealthy()
	endedLastResort := lastResortOf(before) != ""
	if after.NoneHealthy() && len(after.LastResort) == 0 && (hadHealthyGroup || change.StartsOutage() || endedLastResort) {
		log.Warningf("No group of %s is healthy: answering with [%s]", scope, groupList(after))
	}
}

// writeTransition logs the one line that has a transition's fields.
// CoreDNS takes no fields with a warning, so each warning below follows such a line.
func writeTransition(t report.Transition, moved bool) {
	var groups, states []string
	for _, group := range t.Groups {
		groups = append(groups, group.Name)
		states = append(states, group.String())
	}
	message := fmt.Sprintf("Groups of %s: %s: %s", t.Scope, cmp.Or(strings.Join(states, ", "), "unchanged"), t.Why)
	if moved {
		message = fmt.Sprintf("Active groups of %s: %v -> %v: %s", t.Scope, t.Before, t.After, t.Why)
	}
	fields := []slog.Attr{
		slog.String("host", t.Scope),
		slog.String("kind", string(t.Kind)),
		slog.Any("groups", groups),
		slog.Any("states", states),
		slog.Any("before", t.Before),
		slog.Any("after", t.After),
		slog.String("cause", t.Why),
	}
	if t.By != "" {
		fields = append(fields, slog.String("by", t.By))
	}
	log.InfoAttrs(message, fields...)
}

func writeLastResort(scope string, before, after *decide.Decision) {
	old, next := lastResortOf(before), lastResortOf(after)
	switch {
	case old == next:
	case next == "":
		log.Infof("%s has left its last resort [%s]", scope, old)
	default:
		log.Warningf("No group that may serve %s works: answering with its last resort [%s]", scope, next)
	}
}

func lastResortOf(decision *decide.Decision) string {
	if decision == nil {
		return ""
	}
	return strings.Join(decision.LastResort, " ")
}

func groupList(decision *decide.Decision) string {
	if decision == nil {
		return ""
	}
	return strings.Join(decision.Active, " ")
}
