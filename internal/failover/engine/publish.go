package engine

import (
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// publish puts answers first, and the log and the operator after them.
func (e *Engine) publish(outcome model.Outcome, now time.Time) {
	first := !e.Ready()
	for _, change := range outcome.Scopes {
		if first || change.Moved() {
			e.answers.set(change.Name, change.After, now)
		}
	}
	e.ready.Open()
	if first || len(outcome.Hosts) > 0 {
		for _, deliver := range e.followers.hosts {
			(*deliver)(outcome.Hosts)
		}
	}
	for _, deliver := range e.followers.scopes {
		for _, change := range outcome.Scopes {
			(*deliver)(change.Name, change.After)
		}
	}
	for _, host := range outcome.Touched {
		e.updateNudges(host)
	}
	for _, change := range outcome.Scopes {
		logChange(change)
		e.recordEvents(change, now)
		e.remember(change, now)
	}
}

func logChange(change model.ScopeChange) {
	before, after := change.Before, change.After
	scope := dnsutil.Display(change.Name)
	if change.Moved() {
		log.Infof("Active groups of %s: [%s] -> [%s]: %s", scope, groupList(before), groupList(after), decide.Explain(before, after))
		countTransitions(before, after)
	}
	if after == nil {
		return
	}
	if after.DrainIgnored && (before == nil || !before.DrainIgnored) {
		log.Warningf("Drain not obeyed for %s: no other group would remain, so [%s] stays", scope, groupList(after))
	}
	if after.NoneHealthy() && before != nil && !before.NoneHealthy() {
		log.Warningf("No group of %s is healthy: answering with [%s]", scope, groupList(after))
	}
}

func groupList(decision *decide.Decision) string {
	if decision == nil {
		return ""
	}
	return strings.Join(decision.Active, " ")
}
