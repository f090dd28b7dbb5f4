package kuadrant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
	"example.com/coredns-activegroups/internal/pluginutil/shared"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

var (
	stores shared.Pool[storeKey, *store]
	// A zone's serial outlives a reload that changes the zone's options.
	serials shared.Pool[string, *zone.Serial]
)

type storeKey struct {
	settings  string
	decisions steering.Source
	steers    bool
}

// store keeps one zone in step with the cluster and with the decisions.
type store struct {
	zone   *zone.Zone
	serial *zone.Serial
	// siblings are the block's zones, which may be nested.
	siblings []string
	steers   bool
	ready    *lifecycle.Gate

	mu        sync.Mutex
	health    kube.Health
	undecided bool
	listeners map[chan struct{}]struct{}
}

func acquireStore(ctx context.Context, cfg *config, origin string, siblings []string, decider steering.Provider) *store {
	zoneConfig := zone.Config{Origin: origin, Mailbox: cfg.mailbox, NameServers: cfg.nameServers, MaxTTL: cfg.maxTTL}
	key := storeKey{settings: fmt.Sprintf("%v %+v %q %q", zoneConfig, cfg.source, cfg.namespaces, siblings)}
	if decider != nil {
		key.decisions, key.steers = decider.Decisions(), decider.Steers()
	}
	return stores.Acquire(ctx, key, func(ctx context.Context) *store {
		s := &store{
			serial:    serials.Acquire(ctx, origin, func(context.Context) *zone.Serial { return zone.NewSerial() }),
			siblings:  siblings,
			steers:    key.steers,
			undecided: key.steers,
			ready:     lifecycle.NewGate(),
			listeners: map[chan struct{}]struct{}{},
		}
		s.zone = zone.New(zoneConfig, s.serial, func(problem zone.Problem) {
			rejectedTotal.WithLabelValues(origin).Inc()
			log.Warningf("Zone %s: %s", origin, problem)
		})
		// With no label selector this is the very watch that activegroups has.
		api.Records.Watch(ctx, kube.Connect(ctx, cfg.source), kube.Selection{Namespaces: cfg.namespaces}, s.onRecords)
		if key.decisions != nil {
			key.decisions.Follow(ctx, s.onDecisions)
		}
		return s
	})
}

func (s *store) onRecords(update kube.Update[*api.Record]) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for _, change := range update.Changes {
		if change.Object != nil && change.Object.Zone != s.zone.Origin() {
			change.Object = nil
		}
		s.zone.SetRecord(change.Key, change.Object)
	}
	switch was := s.health; {
	case update.Health.Failing() && update.Health.Reason != was.Reason:
		log.Warningf("Zone %s: cannot watch, and will keep trying: %s", s.zone.Origin(), update.Health.Reason)
	case was.Failing() && !update.Health.Failing():
		log.Infof("Zone %s: watching again", s.zone.Origin())
	}
	s.health = update.Health
	s.commit()
}

func (s *store) onDecisions(hosts []*steering.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()

	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *steering.Host) bool {
		return dnsutil.Closest(s.siblings, h.Name) != s.zone.Origin()
	})
	if !s.steers {
		// Transfers still carry the active-groups TXT.
		if len(hosts) > 0 {
			s.serial.Advance()
			s.announce()
		}
		return
	}
	for _, h := range hosts {
		s.zone.Steer(h)
	}
	s.undecided = false
	s.commit()
}

// commit waits for the first decision too: without it, a restart would answer
// with a failed gateway, or from a gap in the authoritative record.
func (s *store) commit() {
	if !s.health.Synced || s.undecided {
		return
	}
	changed := s.zone.Commit()
	s.ready.Open()
	if changed {
		s.announce()
	}
}

// Synced implements lifecycle.Work.
func (s *store) Synced() <-chan struct{} { return s.ready.Opened() }

// Waiting implements lifecycle.Work.
func (s *store) Waiting() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("zone %s: %s", s.zone.Origin(), cmp.Or(s.health.Reason, "still syncing"))
}
