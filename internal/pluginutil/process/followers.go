package process

import (
	"context"
	"fmt"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
)

// followerKey tells apart the consumers that have a stanza of their own.
type followerKey struct {
	config  string
	results *result.Feed
}

var _ lifecycle.Work = (*store.Store)(nil)

// Zone returns the running zone for config, held until ctx ends. results may be nil.
func (p *Parts) Zone(ctx context.Context, config store.Config, results *result.Feed) *store.Store {
	key := followerKey{config: fmt.Sprintf("%+v", config), results: results}
	return p.zones.Acquire(ctx, key, func(ctx context.Context) *store.Store {
		serial := p.serials.Acquire(ctx, config.Zone.Origin, func(context.Context) *zone.Serial { return zone.NewSerial() })
		return store.Start(ctx, config, store.Inputs{Connect: p.connect, Serial: serial, Results: results})
	})
}

// Zones returns the running zones, oldest first.
func (p *Parts) Zones() []*store.Store { return p.zones.Values() }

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

func (p *Parts) infobloxSections(results *result.Feed, filter status.Filter) []status.Section {
	var sections []status.Section
	for _, replica := range p.infobloxReplicas.Values() {
		if replica.results == results {
			sections = append(sections, replica.Section(filter))
		}
	}
	return sections
}
