package history

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// Log is the report.Consumer that logs each first decision, transition and latch, and what is amiss with the answers.
func Log(latest *result.Result, changes []report.Change) {
	for _, change := range changes {
		switch {
		case change.Transition != nil:
			logTransition(change.Transition)
		case change.Before == nil:
			logTransition(report.NewTransition(latest, change.ScopeChange))
		}
		logAnswers(change.ScopeChange)
		if isNewLatch(latest, change.ScopeChange) {
			latch := change.After.Latch
			log.Infof("Latch %d of %s: %s", latch.Counter, dnsutil.Display(change.Name), describeLatch(latch))
		}
	}
}

// logTransition logs the one line that has a transition's fields.
// CoreDNS takes no fields with a warning, so the warnings follow this line.
func logTransition(t *report.Transition) {
	var groups, states []string
	for _, group := range t.Groups {
		groups = append(groups, group.Name)
		states = append(states, group.String())
	}
	message := fmt.Sprintf("Groups of %s: %s: %s", t.Scope, cmp.Or(strings.Join(states, ", "), "unchanged"), t.Why)
	if t.Moved() {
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
	if t.Timing != nil {
		fields = append(fields, slog.String("timing", t.Timing.String()))
	}
	log.InfoAttrs(message, fields...)
}

func logAnswers(change result.ScopeChange) {
	before, after := change.Before, change.After
	scope := dnsutil.Display(change.Name)
	if change.EndsOutage() {
		log.Infof("The total outage of %s has ended: answering with %v", scope, after.Active)
	}
	logLastResort(scope, before, after)
	if after == nil {
		return
	}
	drainWasIgnored := before != nil && before.DrainIgnored
	if after.DrainIgnored && !drainWasIgnored {
		log.Warningf("Drain not obeyed for %s: no other group would remain, so %v stays", scope, after.Active)
	}
	hadHealthyGroup := before != nil && !before.NoneHealthy()
	endedLastResort := lastResortOf(before) != ""
	if after.NoneHealthy() && len(after.LastResort) == 0 && (hadHealthyGroup || change.StartsOutage() || endedLastResort) {
		log.Warningf("No group of %s is healthy: answering with %v", scope, after.Active)
	}
}

func logLastResort(scope string, before, after *decide.Decision) {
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

func isNewLatch(latest *result.Result, change result.ScopeChange) bool {
	switch {
	case change.After == nil:
		return false
	case change.Before == nil:
		// A latch that is stored already is no news: every restart would repeat it.
		return latest.Scope(change.Name).UnstoredLatch() != nil && change.After.Latch != nil
	}
	return change.After.Latch.Beats(change.Before.Latch)
}

func describeLatch(latch *object.LatchSpec) string {
	if !latch.InForce() {
		return "lifted: " + latch.Why
	}
	text := fmt.Sprintf("[%s] has the traffic", strings.Join(latch.Serving, " "))
	if len(latch.Out) > 0 {
		text += fmt.Sprintf(", and [%s] waits for a promotion", strings.Join(latch.Out, " "))
	}
	text += ": " + latch.Why
	if latch.By != "" {
		text += " by " + latch.By
	}
	return text
}
