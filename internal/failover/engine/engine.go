// Package engine runs the activegroups decision: it feeds the clusters' objects
// to the model, and passes what the model decides to the TXT answers, the zone,
// the log and the operator.
package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	clog "github.com/coredns/coredns/plugin/pkg/log"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/events"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/nudge"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
	"example.com/coredns-activegroups/internal/pluginutil/shared"
)

const subsystem = "activegroups"

var log = clog.NewWithPlugin(subsystem)

var (
	engines shared.Pool[string, *Engine]
	// One checker serves the process, so checks keep their history over a reload.
	checkers shared.Pool[struct{}, *check.Checker]
)

// Config is all that the decision depends on. Equal configurations share an engine.
type Config struct {
	Cluster string
	Local   kube.Source
	Peers   []Peer
	// PeerSecrets has no namespace if peers do not come from Secrets.
	PeerSecrets   kube.Selection
	InsecurePeers bool
	Namespaces    []string
	TTL           uint32
	Grace         time.Duration
	Verify        model.Verify
	Policy        decide.Policy
	Nudge         bool
	Events        bool
}

// Peer is another cluster.
type Peer struct {
	Name   string
	Source kube.Source
}

// Engine decides for one configuration.
type Engine struct {
	config  Config
	ready   *lifecycle.Gate
	answers *answers
	// inbox has work for the loop, which runs it under mu.
	inbox  *shared.Queue[func()]
	nudger *nudge.Nudger
	events *events.Recorder

	mu        sync.Mutex
	model     *model.Model
	clusters  map[string]*cluster
	secrets   peerSecrets
	followers followers
	// zones are those of the blocks that use the engine. They identify it across reloads.
	zones       []string
	predecessor *Engine
	// history has the latest transitions, oldest first.
	history []status.Transition
	// settledAt is when every cluster had synced or been given up on.
	settledAt time.Time
}

// Acquire returns the running engine for config, held until ctx ends. A new one
// carries on from the engine that served the same zones before a reload.
func Acquire(ctx context.Context, config Config, zones []string) *Engine {
	predecessor := findPredecessor(config.Cluster, zones)
	e := engines.Acquire(ctx, fmt.Sprintf("%#v", config), func(ctx context.Context) *Engine {
		return start(ctx, config, predecessor)
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.zones = slices.Compact(slices.Sorted(slices.Values(append(e.zones, zones...))))
	return e
}

func findPredecessor(cluster string, zones []string) *Engine {
	var found *Engine
	for _, e := range engines.Values() {
		if e.config.Cluster != cluster || !e.Ready() {
			continue
		}
		e.mu.Lock()
		sameZone := slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(e.zones, zone) })
		e.mu.Unlock()
		if sameZone {
			return e
		}
		found = e
	}
	return found
}

func start(ctx context.Context, config Config, predecessor *Engine) *Engine {
	e := &Engine{
		config:      config,
		ready:       lifecycle.NewGate(),
		answers:     newAnswers(config.TTL),
		inbox:       shared.NewQueue[func()](),
		clusters:    map[string]*cluster{},
		predecessor: predecessor,
	}
	checker := checkers.Acquire(ctx, struct{}{}, func(ctx context.Context) *check.Checker { return check.New(ctx, countCheck) })
	checker.Listen(ctx, func(request api.ProbeRequest) { e.inbox.Put(func() { e.model.CheckChanged(request) }) })
	e.model = model.New(model.Config{
		Local: config.Cluster, Policy: config.Policy, Verify: config.Verify, Checker: checker,
		Report: func(problem model.Problem) { log.Warningf("In %s", problem) },
	})

	local := e.addCluster(ctx, config.Cluster, config.Local, nil)
	for _, peer := range config.Peers {
		e.addCluster(ctx, peer.Name, peer.Source, nil)
	}
	e.watchPeerSecrets(ctx, local.client)
	e.nudger = newNudger(ctx, config, local.client)
	e.events = newRecorder(ctx, config, local.client)
	go e.run(ctx)
	return e
}

func (e *Engine) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			e.mu.Lock()
			defer e.mu.Unlock()
			e.model.Close()
			return
		case <-e.inbox.Ready():
		case <-timer.C:
		}
		if next := e.step(); next.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(next))
		}
	}
}

// step takes in all that has happened, decides, and returns when it must run
// again though nothing happens.
func (e *Engine) step() (next time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()

	// Work can queue more, as a new peer does with what its feeds already hold.
	for batch := e.inbox.Take(); len(batch) > 0; batch = e.inbox.Take() {
		for _, work := range batch {
			work()
		}
		if e.Ready() {
			break
		}
	}
	now := time.Now()
	for _, c := range e.clusters {
		next = model.Earliest(next, e.updateSight(c, now))
	}
	if !e.Ready() {
		if retry, ok := e.mayStart(now); !ok {
			return model.Earliest(next, retry)
		}
	}
	e.publish(e.model.Decide(now), now)
	return model.Earliest(next, e.model.NextDeadline())
}

// mayStart reports whether enough is known for the first decision.
func (e *Engine) mayStart(now time.Time) (retry time.Time, ok bool) {
	waiting := e.waitingFor() != ""
	// Observing after each cluster's sync would be quadratic. Only direct checks gain from an early start.
	if !waiting || e.mayNeedChecks() {
		e.model.Observe()
	}
	if waiting {
		return time.Time{}, false
	}
	if e.settledAt.IsZero() {
		e.settledAt = now
	}
	// Deciding before the direct checks have would drop a live site or revive a dead one.
	if limit := e.settledAt.Add(check.VerdictWithin); now.Before(limit) && e.model.AwaitsChecks() {
		return limit, false
	}
	if old := e.predecessor; old != nil {
		old.mu.Lock()
		defer old.mu.Unlock()
		e.model.Inherit(old.model)
		e.history, e.predecessor = slices.Clone(old.history), nil
	}
	return time.Time{}, true
}

// Ready reports whether the first decision has been made.
func (e *Engine) Ready() bool { return e.ready.IsOpen() }

// Synced implements lifecycle.Work.
func (e *Engine) Synced() <-chan struct{} { return e.ready.Opened() }

// Waiting implements lifecycle.Work.
func (e *Engine) Waiting() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.waitingFor()
}

func (e *Engine) waitingFor() string {
	if !e.secrets.health.Synced {
		return "peer_secrets has not synced: " + e.secrets.health.Reason
	}
	for _, c := range e.clusters {
		if health := c.health(); !health.Synced && (c.name == e.config.Cluster || c.sight != model.Lost) {
			return fmt.Sprintf("cluster %s has not synced: %s", c.name, health.Reason)
		}
	}
	return ""
}
