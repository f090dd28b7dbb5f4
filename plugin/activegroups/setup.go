// Package activegroups is a CoreDNS plugin that decides which cluster groups
// take traffic, and answers Kuadrant's active-groups TXT record with them.
package activegroups

import (
	"context"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"

	"example.com/coredns-activegroups/internal/engine"
	"example.com/coredns-activegroups/internal/lifecycle"
	"example.com/coredns-activegroups/internal/steering"
)

const pluginName = "activegroups"

func init() { plugin.Register(pluginName, setup) }

func setup(c *caddy.Controller) error {
	cfg, err := parse(c)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if err := cfg.engine.Local.Check(); err != nil {
		return plugin.Error(pluginName, cfg.sourceLine.Errorf("%w", err))
	}

	b := &block{config: cfg}
	server := dnsserver.GetConfig(c)
	lifecycle.Run(c, pluginName, cfg.engine.Grace, func(ctx context.Context) []lifecycle.Work { return b.start(ctx, server) })
	server.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{block: b, next: next} })
	return nil
}

// block is the plugin in one server block.
type block struct {
	config *config
	engine *engine.Engine
	// authority is the block's kuadrant plugin, if any.
	authority steering.Authority
}

func (b *block) start(ctx context.Context, server *dnsserver.Config) []lifecycle.Work {
	for _, h := range server.Handlers() {
		if authority, ok := h.(steering.Authority); ok {
			b.authority = authority
		}
	}
	b.engine = engine.Acquire(ctx, b.config.engine, b.config.zones)
	return []lifecycle.Work{b.engine}
}
