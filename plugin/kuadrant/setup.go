// Package kuadrant is a CoreDNS plugin that serves the zones which Kuadrant's
// DNS Operator writes into DNSRecords.
package kuadrant

import (
	"context"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/metadata"
	"github.com/coredns/coredns/plugin/pkg/edns"
	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/process"
	"example.com/coredns-activegroups/internal/zone/steering"
	"example.com/coredns-activegroups/internal/zone/store"
)

const pluginName = "kuadrant"

var log = logging.New(pluginName)

func init() {
	plugin.Register(pluginName, setup)
	prometheus.MustRegister(store.Collector{Stores: process.Shared.Zones})
}

func setup(c *caddy.Controller) error {
	configs, err := parse(c)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	b := &block{pacer: newPacer(), fallthroughZones: map[string][]string{}}
	for _, cfg := range configs {
		if err := cfg.credentials.Check(); err != nil {
			return plugin.Error(pluginName, cfg.credentialsLine.Errorf("%w", err))
		}
		b.origins = append(b.origins, cfg.zones...)
		for _, origin := range cfg.zones {
			b.fallthroughZones[origin] = cfg.fallthroughZones
		}
	}
	process.AddServedZones(c, b.origins...)
	// This makes the server echo the client-subnet option. An echo in the plugin's own
	// reply would be lost, because the minimal plugin drops the additional section.
	edns.SetSupportedOption(dns.EDNS0SUBNET)

	server := dnsserver.GetConfig(c)
	process.Shared.Starts.Run(c, pluginName, 0, func(ctx context.Context) ([]process.Work, error) {
		return b.start(ctx, configs, server, process.ServedZones(c)), nil
	})
	server.Plugin = withTransferLimiter(server.Plugin)
	server.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{block: b, next: next} })
	return nil
}

// block is the plugin in one server block.
type block struct {
	origins []string
	// stores has one for each of origins.
	stores []*store.Store
	// decider is the block's activegroups plugin, if any.
	decider steering.Decider
	// signer is the block's dnssec plugin, if any.
	signer signer
	// geoip is the block's geoip plugin, if any.
	geoip metadata.Provider
	// fallthroughZones has, for each of origins, the zones in which a missing name goes to the next plugin.
	fallthroughZones map[string][]string
	// pacer is shared by the transfers of all the block's zones.
	pacer pacer
}

// start starts a store for each zone, or takes over the one that was running before a reload.
func (b *block) start(ctx context.Context, configs []*settings, server *dnsserver.Config, servedZones []string) []process.Work {
	var results *result.Feed
	var allow object.Allow
	steers := false
	for _, h := range server.Handlers() {
		if decider, ok := h.(steering.Decider); ok {
			b.decider = decider
			results = decider.Results()
			steers = decider.Steers()
			allow = decider.Allow()
		}
	}
	b.signer, _ = server.Handler("dnssec").(signer)
	b.geoip, _ = server.Handler("geoip").(metadata.Provider)
	xfr, _ := server.Handler("transfer").(*transfer.Transfer)

	var work []process.Work
	for _, cfg := range configs {
		for _, origin := range cfg.zones {
			s := process.Shared.Zone(ctx, store.Config{
				Zone:        cfg.zoneConfig(origin),
				Credentials: cfg.credentials,
				Namespaces:  cfg.namespaces,
				BlockZones:  b.origins,
				ServedZones: servedZones,
				Allow:       allow,
				Steer:       steers,
			}, results)
			for _, to := range secondariesOf(xfr, origin) {
				go to.keepNotified(ctx, s)
			}
			b.stores = append(b.stores, s)
			work = append(work, s)
		}
	}
	return work
}
