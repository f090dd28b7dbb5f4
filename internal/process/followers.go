package process

import (
	"context"
	"fmt"
	"sync"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/view/page"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
)

// followerKey tells apart the consumers that have a stanza of their own.
type followerKey struct {
	config  string
	results *result.Feed
}

var _ Work = (*store.Store)(nil)

// runningZone is a zone, and what it was started with.
type runningZone struct {
	*store.Store
	config  store.Config
	results *result.Feed
}

// Zone returns the running zone for config, held until ctx ends. results may be nil.
func (p *Parts) Zone(ctx context.Context, config store.Config, results *result.Feed) *store.Store {
	key := followerKey{config: fmt.Sprintf("%+v", config), results: results}
	connect := p.connectorFor(results)
	return p.zones.Acquire(ctx, key, func(ctx context.Context) *runningZone {
		serial := p.serials.Acquire(ctx, config.Zone.Origin, func(context.Context) *zone.Serial { return zone.NewSerial() })
		inputs := store.Inputs{Connect: connect, Serial: serial, Results: results}
		return &runningZone{Store: store.Start(ctx, config, inputs), config: config, results: results}
	}).Store
}

// Zones returns the running zones, oldest first.
func (p *Parts) Zones() []*store.Store {
	var stores []*store.Store
	for _, z := range p.zones.Values() {
		stores = append(stores, z.Store)
	}
	return stores
}

// servingOf says how the zones that are running now answer the hosts of a decision.
func (p *Parts) servingOf(results *result.Feed) report.ServingFunc {
	zones := p.zones.Values()
	return func(host string) report.Serving {
		for _, z := range zones {
			holdsHost := dnsutil.Closest(z.config.BlockZones, host) == z.config.Zone.Origin
			if z.results == results && z.config.Steer && holdsHost {
				return report.Serving{Steered: true, MaxTTL: z.config.Zone.MaxTTL}
			}
		}
		return report.Serving{}
	}
}

// infobloxReplica is a replica, and the results that it mirrors.
type infobloxReplica struct {
	*dtc.Replica
	results *result.Feed
}

// MirrorToInfoblox mirrors results into a grid until ctx ends.
func (p *Parts) MirrorToInfoblox(ctx context.Context, config dtc.Config, results *result.Feed) {
	key := followerKey{config: fmt.Sprintf("%#v", config), results: results}
	p.infobloxReplicas.Acquire(ctx, key, func(ctx context.Context) *infobloxReplica {
		return &infobloxReplica{Replica: dtc.Start(ctx, config, results), results: results}
	})
}

// InfobloxReplicas returns the running replicas, oldest first.
func (p *Parts) InfobloxReplicas() []*dtc.Replica {
	var replicas []*dtc.Replica
	for _, replica := range p.infobloxReplicas.Values() {
		replicas = append(replicas, replica.Replica)
	}
	return replicas
}

// stopInfobloxReplicas stops all replicas together, and waits a limited time for them to give up their Leases.
func (p *Parts) stopInfobloxReplicas() {
	var stopping sync.WaitGroup
	for _, replica := range p.InfobloxReplicas() {
		stopping.Go(replica.Stop)
	}
	stopping.Wait()
}

func (p *Parts) infobloxSections(results *result.Feed, filter report.Search) []page.Section {
	var sections []page.Section
	for _, replica := range p.infobloxReplicas.Values() {
		if replica.results == results {
			sections = append(sections, replica.Section(filter))
		}
	}
	return sections
}
