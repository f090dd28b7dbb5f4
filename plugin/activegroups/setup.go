// Package activegroups is a CoreDNS plugin that decides which cluster groups
// take traffic, and answers Kuadrant's active-groups TXT record with them.
package activegroups

import (
	"context"
	"fmt"
	"strings"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/process"
	"example.com/coredns-activegroups/internal/publish/snapshot"
	"example.com/coredns-activegroups/internal/view/metrics"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const pluginName = "activegroups"

func init() {
	plugin.Register(pluginName, setup)
	prometheus.MustRegister(metrics.Collector{Results: process.Shared.LatestResults})
	prometheus.MustRegister(metrics.RoomUsed(process.Shared.Room.Use))
	prometheus.MustRegister(snapshot.Collector{Keepers: process.Shared.Keepers})
}

// block is the plugin in one server block.
type block struct {
	config *config.ActiveGroups
	zones  []string
	// results is nil until the plugin has started.
	results *result.Feed
	// authority is the block's kuadrant plugin, if any.
	authority steering.Authority
}

func setup(c *caddy.Controller) error {
	b, err := parse(c)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if err := b.config.LocalCredentials.Check(); err != nil {
		return plugin.Error(pluginName, b.config.Stanza.Find("kubeconfig").Errorf("%w", err))
	}

	// A block may be for one host's TXT name alone. That host's records are needed all the same.
	for _, zone := range b.zones {
		process.AddServedZones(c, strings.TrimPrefix(zone, object.ActiveGroupsPrefix))
	}

	server := dnsserver.GetConfig(c)
	process.Shared.Starts.Run(c, pluginName, b.config.Grace, func(ctx context.Context) ([]process.Work, error) {
		b.config.ServedZones = process.ServedZones(c)
		return b.start(ctx, c.Context(), server)
	})
	server.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{block: b, next: next} })
	return nil
}

func parse(c *caddy.Controller) (*block, error) {
	config, err := config.ParseActiveGroups(&c.Dispenser)
	if err != nil {
		return nil, err
	}
	zones, err := process.ZonesOf(config.Stanza, c.ServerBlockKeys)
	if err != nil {
		return nil, err
	}
	return &block{config: config, zones: zones}, nil
}

func (b *block) start(ctx context.Context, corefile caddy.Context, server *dnsserver.Config) ([]process.Work, error) {
	for _, h := range server.Handlers() {
		if authority, ok := h.(steering.Authority); ok {
			b.authority = authority
		}
	}
	failover := process.Shared.Failover(ctx, b.config.Config, b.zones, fmt.Sprint(server.ListenHosts, server.Port))
	b.results = failover.Results
	if b.config.StatusAddress != "" {
		err := process.Shared.ServeStatus(ctx, corefile, b.config.StatusAddress, failover, b.config.Steer)
		if err != nil {
			return nil, plugin.Error(pluginName, b.config.Stanza.Find("status").Errorf("%w", err))
		}
	}
	return []process.Work{failover}, nil
}
