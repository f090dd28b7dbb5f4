// Package activegroups is a CoreDNS plugin that decides which cluster groups
// take traffic, and answers Kuadrant's active-groups TXT record with them.
package activegroups

import (
	"context"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/options"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const pluginName = "activegroups"

func init() { plugin.Register(pluginName, setup) }

func setup(c *caddy.Controller) error {
	cfg, err := options.Parse(&c.Dispenser, c.ServerBlockKeys)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if err := cfg.Engine.Local.Check(); err != nil {
		return plugin.Error(pluginName, cfg.Stanza.Find("kubeconfig").Errorf("%w", err))
	}

	b := &block{config: cfg}
	server := dnsserver.GetConfig(c)
	lifecycle.Run(c, pluginName, cfg.Engine.Grace, func(ctx context.Context) ([]lifecycle.Work, error) { return b.start(ctx, server) })
	server.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{block: b, next: next} })
	return nil
}

// block is the plugin in one server block.
type block struct {
	config *options.ActiveGroups
	engine *engine.Engine
	// authority is the block's kuadrant plugin, if any.
	authority steering.Authority
}

func (b *block) start(ctx context.Context, server *dnsserver.Config) ([]lifecycle.Work, error) {
	for _, h := range server.Handlers() {
		if authority, ok := h.(steering.Authority); ok {
			b.authority = authority
		}
	}
	b.engine = engine.Acquire(ctx, b.config.Engine, b.config.Zones)
	if b.config.Status != "" {
		report := func() status.Report { return b.engine.Report(b.config.Steer) }
		if err := status.Serve(ctx, b.config.Status, report); err != nil {
			return nil, plugin.Error(pluginName, b.config.Stanza.Find("status").Errorf("%w", err))
		}
	}
	return []lifecycle.Work{b.engine}, nil
}
