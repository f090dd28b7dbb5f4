// Package store keeps one zone in step with the local cluster's DNSRecords and
// with the decision. It builds the zone on goroutines of its own, so that neither
// the watch nor the decision ever waits for it.
package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const pluginName = "kuadrant"

var log = logging.New(pluginName)

// Config is what the Corefile says about one zone. Server blocks with equal
// configurations and the same decision share a store.
type Config struct {
	Zone        zone.Config
	Credentials kube.Credentials
	// Namespaces is empty for all of them.
	Namespaces []string
	// BlockZones are all the zones of the server block. They may be nested, and a host belongs to the closest.
	BlockZones []string
	// ServedZones are those of all server blocks.
	ServedZones []string
	Allow       object.Allow
	// Steer is set if the answers follow the decision.
	Steer bool
}

// Inputs is all that a store takes from outside.
type Inputs struct {
	Connect object.Connector
	Serial  *zone.Serial
	// Results is nil if the server block has no activegroups plugin.
	Results *result.Feed
}

// Store is one zone, and what keeps it current.
type Store struct {
	Zone *zone.Zone

	config Config
	ready  atomic.Bool
	synced chan struct{}

	mu     sync.Mutex
	health kube.Health
	// hasResult is set from the first decision on.
	hasResult bool
	fence     result.Fence
	listeners map[chan struct{}]struct{}
}

// Start returns a store that stays current until ctx ends, and keeps its last state afterwards.
func Start(ctx context.Context, config Config, inputs Inputs) *Store {
	s := &Store{
		config:    config,
		synced:    make(chan struct{}),
		listeners: map[chan struct{}]struct{}{},
	}
	s.Zone = zone.New(config.Zone, inputs.Serial, s.reportProblem)

	updates := kube.NewInbox[kube.Update[*object.Record]]()
	// With no label selector this is the same watch as activegroups has, so the two share it.
	selection := kube.Selection{Namespaces: config.Namespaces, Zones: config.ServedZones}
	object.Records.Watch(ctx, inputs.Connect(ctx, config.Credentials), selection, updates.Put)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-updates.Ready():
				s.takeRecords(updates.Take())
			}
		}
	}()
	if inputs.Results != nil {
		inputs.Results.FollowWithFence(ctx, s.takeResult)
	}
	return s
}

func (s *Store) reportProblem(problem zone.Problem) {
	rejectedTotal.WithLabelValues(s.config.Zone.Origin).Inc()
	log.Warningf("Zone %s: %s", s.config.Zone.Origin, problem)
}

func (s *Store) takeRecords(updates []kube.Update[*object.Record]) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for _, update := range updates {
		for _, change := range update.Changes {
			record := change.Object
			if record != nil && record.Zone != s.Zone.Origin() {
				record = nil
			}
			s.Zone.SetRecord(change.Key, s.config.Allow.Record(record))
		}
		s.setHealth(update.Health)
	}
	s.commit()
}

func (s *Store) setHealth(health kube.Health) {
	switch {
	case health.Failing() && health.Reason != s.health.Reason:
		log.Warningf("Zone %s: cannot watch, and will keep trying: %s", s.Zone.Origin(), health.Reason)
	case s.health.Failing() && !health.Failing():
		log.Infof("Zone %s: watching again", s.Zone.Origin())
	}
	if health.Refused != "" && health.Refused != s.health.Refused {
		log.Warningf("Zone %s: %s", s.Zone.Origin(), health.Refused)
	}
	s.health = health
}

func (s *Store) takeResult(update result.Update) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.config.Steer {
		s.steerHosts(update)
	}
	if update.Changed.Rules || !s.hasResult {
		s.Zone.LimitDenials(s.shortestTTL(update.Result))
	}
	// After a reload the first result may have moved no set, though the zone has yet to learn them all.
	first := !s.hasResult
	s.hasResult, s.fence = true, update.Quorum.Fence
	// Transfers carry the active-groups TXT, so a new set is a change to the zone even if no host changes.
	if first || s.changesTXT(update.Changed) {
		s.Zone.SetScopes(update.Scopes())
	}
	s.commit()
}

// shortestTTL returns what the strictest objective in the zone allows. A denial is about
// a name that is not there, so nothing says which host it will belong to.
func (s *Store) shortestTTL(latest *result.Result) uint32 {
	origin := s.Zone.Origin()
	mayBeHere := func(entry string) bool {
		return dnsutil.Within(entry, origin) || dnsutil.Within(origin, object.BaseName(entry))
	}
	ttl := latest.Policy.Objective().MaxTTL
	for p := range latest.Policies() {
		if slices.ContainsFunc(p.Object.Spec.Hosts, mayBeHere) {
			ttl = min(ttl, latest.Policy.With(&p.Object.Spec).Objective().MaxTTL)
		}
	}
	return ttl
}

func (s *Store) steerHosts(update result.Update) {
	for _, name := range update.Changed.Hosts {
		if s.holds(name) {
			s.Zone.Steer(steering.Of(update.Decisions, name))
		}
	}
}

// changesTXT reports whether an active set has moved under the zone's name, in a nested zone or not.
func (s *Store) changesTXT(changes result.Changes) bool {
	for _, change := range changes.Scopes {
		if change.Moved() && dnsutil.Within(change.Name, s.Zone.Origin()) {
			return true
		}
	}
	return false
}

// holds reports whether a name is in this zone, and not in another of the block's below it.
func (s *Store) holds(name string) bool {
	return dnsutil.Closest(s.config.BlockZones, name) == s.Zone.Origin()
}

// commit makes the zone show what has changed. A steered zone waits for the first
// decision. Without it, a restarted server could answer with a failed gateway, or
// with no address while the operator is rewriting the authoritative record.
func (s *Store) commit() {
	awaitsDecision := s.config.Steer && !s.hasResult
	if !s.health.Synced || awaitsDecision {
		return
	}
	changed := s.Zone.Commit()
	fence := s.fence
	s.Zone.SetFence(func(scope string) bool { return fence.Stops(scope, time.Now()) })
	if !s.ready.Swap(true) {
		close(s.synced)
	}
	if changed {
		s.announce()
	}
}

// Changes returns a channel that receives after the zone has changed, until ctx ends.
func (s *Store) Changes(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()

	s.listeners[changed] = struct{}{}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, changed)
	})
	return changed
}

func (s *Store) announce() {
	for changed := range s.listeners {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// Ready reports whether the zone can answer. It takes no lock, so queries may call it.
func (s *Store) Ready() bool { return s.ready.Load() }

// Synced implements lifecycle.Work.
func (s *Store) Synced() <-chan struct{} { return s.synced }

// Waiting implements lifecycle.Work.
func (s *Store) Waiting() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("zone %s: %s", s.Zone.Origin(), cmp.Or(s.health.Reason, "still syncing"))
}
