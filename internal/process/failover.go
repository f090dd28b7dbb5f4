package process

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coredns/caddy"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/machine"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/history"
	"example.com/coredns-activegroups/internal/publish/verdicts"
	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/internal/view/findings"
	"example.com/coredns-activegroups/internal/view/metrics"
	"example.com/coredns-activegroups/internal/view/page"
	"example.com/coredns-activegroups/internal/view/report"
)

var log = logging.New("activegroups")

// Failover is one running decision, with the consumers that the activegroups stanza asks for.
type Failover struct {
	Results *result.Feed

	localCluster string
	history      *history.Store
	findings     *findings.Watcher
	// connect is for the zones that follow the decision, so that they start from the same stored state.
	connect object.Connector

	mu sync.Mutex
	// zones are those of the server blocks that use it. They identify its successor in a reload.
	zones []string
}

var _ Work = (*Failover)(nil)

// Synced implements lifecycle.Work.
func (f *Failover) Synced() <-chan struct{} { return f.Results.Ready() }

// Waiting implements lifecycle.Work.
func (f *Failover) Waiting() string { return f.Results.Latest().WaitingFor }

// Failover returns the running decision for config, held until ctx ends. A new
// one carries on from the one that served the same zones before a reload.
// listensOn is the server block's addresses, which tell this server from others on the machine.
func (p *Parts) Failover(ctx context.Context, config policy.Config, zones []string, listensOn string) *Failover {
	predecessor := p.predecessorOf(config.LocalCluster, zones)
	f := p.failovers.Acquire(ctx, fmt.Sprintf("%#v", config), func(ctx context.Context) *Failover {
		lease := verdicts.OwnLease(config.LocalCredentials, fmt.Sprint(listensOn, zones))
		return p.startFailover(ctx, config, lease, predecessor)
	})
	f.addZones(zones)
	return f
}

// startFailover starts the consumers of changes before the engine, so that after a reload each sees how the first decision differs from the last.
func (p *Parts) startFailover(ctx context.Context, config policy.Config, lease kube.Key, predecessor *Failover) *Failover {
	inputs := engine.Inputs{Connect: p.connect, Checker: p.checkers.Acquire(ctx, struct{}{}, p.newChecker)}
	inputs.OwnLease = lease
	var oldHistory *history.Store
	if predecessor != nil {
		inputs.Predecessor = predecessor.Results
		oldHistory = predecessor.history
	}

	log.Infof("To fail over %s", config.Policy.Objective())
	results := result.NewFeed()
	if config.StateDirectory != "" {
		inputs.Connect, inputs.Stored = p.keepState(ctx, config, results)
	}
	results.Follow(ctx, new(history.RulesLog).Write)
	local := p.connect(ctx, config.LocalCredentials)
	historyConfig := history.Config{
		Namespace: lease.Namespace, StateDirectory: config.StateDirectory, LocalCluster: config.LocalCluster,
	}
	if config.Writes {
		historyConfig.Local = local
	}
	past := history.New(ctx, historyConfig, oldHistory)
	consumers := []report.Consumer{history.Log, metrics.CountTransitions, past.Take}
	surveys := findings.Config{Serving: func() report.ServingFunc { return p.servingOf(results) }}
	if config.Nudge {
		write.Nudges(ctx, results, local, time.Duration(config.TTL)*time.Second)
	}
	if config.Writes {
		write.Latches(ctx, results, local, lease.Namespace)
		consumers = append(consumers, write.Events(ctx, local, machine.Memory))
		surveys.Surveyed = write.Statuses(ctx, local)
	} else {
		results.Follow(ctx, write.WarnOfUnstoredLatches())
	}
	// Zones come and go, so they are looked up anew each time.
	serving := func(host string) report.Serving { return p.servingOf(results)(host) }
	results.Follow(ctx, report.Tell(serving, consumers...))
	found := findings.Follow(ctx, results, surveys)

	running := engine.Start(ctx, config, inputs, results)
	if config.Writes {
		verdicts.Follow(ctx, results, verdicts.Config{Local: local, Lease: lease, Refused: running.SetPublishRefusal})
	}
	return &Failover{Results: results, localCluster: config.LocalCluster, history: past, findings: found, connect: inputs.Connect}
}

// predecessorOf returns a ready decision for the same local cluster: one that
// serves one of the zones if there is one, else the newest, else nil.
func (p *Parts) predecessorOf(localCluster string, zones []string) *Failover {
	var newest *Failover
	for _, f := range p.failovers.Values() {
		if f.localCluster != localCluster || !f.Results.Latest().Ready {
			continue
		}
		if f.servesAnyOf(zones) {
			return f
		}
		newest = f
	}
	return newest
}

func (f *Failover) addZones(zones []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.zones = append(f.zones, zones...)
	slices.Sort(f.zones)
	f.zones = slices.Compact(f.zones)
}

func (f *Failover) servesAnyOf(zones []string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(f.zones, zone) })
}

// LatestResults returns the latest result of each running decision, oldest decision first.
func (p *Parts) LatestResults() []metrics.ServedResult {
	var results []metrics.ServedResult
	for _, f := range p.failovers.Values() {
		results = append(results, metrics.ServedResult{Result: f.Results.Latest(), Serving: p.servingOf(f.Results), Findings: f.findings.Findings()})
	}
	return results
}

// ServeStatus shows a decision at address until ctx ends. steers says whether a zone follows it.
func (p *Parts) ServeStatus(ctx context.Context, corefile caddy.Context, address string, f *Failover, steers bool) error {
	return p.statusServers.Show(ctx, corefile, address, func(filter report.Search) page.View {
		view := page.View{
			Describer: report.Describer{Result: f.Results.Latest(), Steers: steers, Serving: p.servingOf(f.Results), Findings: f.findings.Findings()},
		}
		view.Transitions, view.RestoreSince = f.history.Read()
		view.Sections = p.infobloxSections(f.Results, filter)
		return view
	})
}
