// Package kuadrant is a CoreDNS plugin that serves the zones which Kuadrant's
// DNS Operator writes into DNSRecords.
package kuadrant

import (
	"context"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/pkg/edns"
	clog "github.com/coredns/coredns/plugin/pkg/log"
	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const pluginName = "kuadrant"

var log = clog.NewWithPlugin(pluginName)

func init() { plugin.Register(pluginName, setup) }

func setup(c *caddy.Controller) error {
	configs, err := parse(c)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	b := new(block)
	for _, cfg := range configs {
		if err := cfg.source.Check(); err != nil {
			return plugin.Error(pluginName, cfg.sourceLine.Errorf("%w", err))
		}
		b.origins = append(b.origins, cfg.zones...)
	}
	// The server then echoes the client's subnet even where `minimal` has
	// dropped our additional section.
	edns.SetSupportedOption(dns.EDNS0SUBNET)

	server := dnsserver.GetConfig(c)
	lifecycle.Run(c, pluginName, 0, func(ctx context.Context) ([]lifecycle.Work, error) { return b.start(ctx, configs, server), nil })
	server.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{block: b, next: next} })
	return nil
}

// block is the plugin in one server block.
type block struct {
	origins []string
	// stores has one for each of origins.
	stores []*store
	// decider is the block's activegroups plugin, if any.
	decider steering.Provider
}

func (b *block) start(ctx context.Context, configs []*config, server *dnsserver.Config) []lifecycle.Work {
	for _, h := range server.Handlers() {
		if provider, ok := h.(steering.Provider); ok {
			b.decider = provider
		}
	}
	xfr, _ := server.Handler("transfer").(*transfer.Transfer)

	var work []lifecycle.Work
	for _, cfg := range configs {
		for _, origin := range cfg.zones {
			s := acquireStore(ctx, cfg, origin, b.origins, b.decider)
			if xfr != nil {
				go s.notifySecondaries(ctx, xfr)
			}
			b.stores, work = append(b.stores, s), append(work, s)
		}
	}
	return work
}
