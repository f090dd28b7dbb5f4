package process

import (
	"context"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/snapshot"
)

// keepState stores results, and all that is watched through the returned connector, until ctx ends.
func (p *Parts) keepState(ctx context.Context, config policy.Config, results *result.Feed) (object.Connector, engine.Stored) {
	place := snapshot.Place{Directory: config.StateDirectory, LocalCluster: config.LocalCluster}
	keeper := p.keepers.Acquire(ctx, place, func(ctx context.Context) *snapshot.Keeper { return snapshot.Open(ctx, place) })
	keeper.Follow(ctx, results)
	return keeper.Connector(p.connect, config), keeper.Decisions()
}

// connectorFor returns the connector of the decision that has these results, which may be nil.
func (p *Parts) connectorFor(results *result.Feed) object.Connector {
	for _, f := range p.failovers.Values() {
		if f.Results == results {
			return f.connect
		}
	}
	return p.connect
}

// Keepers returns the keepers of stored state that are running.
func (p *Parts) Keepers() []*snapshot.Keeper { return p.keepers.Values() }
