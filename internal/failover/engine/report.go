package engine

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

const historyLength = 200

func (e *Engine) remember(change model.ScopeChange, now time.Time) {
	if change.Before == nil || !change.Moved() {
		return
	}
	transition := status.Transition{
		Time: now, Scope: dnsutil.Display(change.Name), Before: change.Before.Active, After: []string{}, Why: decide.Explain(change.Before, change.After),
	}
	if change.After != nil {
		transition.After = change.After.Active
	}
	e.history = append(e.history[max(len(e.history)+1-historyLength, 0):], transition)
}

// Report returns what the status page shows. Nothing is withheld unless a zone steers.
func (e *Engine) Report(steers bool) status.Report {
	view := e.View()
	report := status.Report{Version: status.Version, Cluster: e.config.Cluster, Time: time.Now(), Ready: e.Ready(), Problems: []string{}}

	e.mu.Lock()
	hosts := e.model.Hosts()
	report.Transitions = append([]status.Transition{}, e.history...)
	extenders := slices.Clone(e.followers.reports)
	e.mu.Unlock()

	slices.Reverse(report.Transitions)
	report.Hosts = status.Hosts(hosts)
	for i := range report.Hosts {
		host := &report.Hosts[i]
		if host.LaggingSince = view.LaggingSince[host.Name+"."]; !steers {
			host.Withheld = []string{}
		}
	}
	for _, c := range view.Clusters {
		report.Clusters = append(report.Clusters, status.Cluster{
			Name: c.Name, Source: string(c.Origin), InSight: c.InSight, Failure: c.Failure, TokenExpiry: c.TokenExpiry,
		})
	}
	for _, problem := range view.Problems {
		report.Problems = append(report.Problems, problem.String())
	}
	for _, extend := range extenders {
		(*extend)(&report)
	}
	return report
}
