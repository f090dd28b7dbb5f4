// Package infobloxdtc is a CoreDNS plugin that mirrors the decisions of
// activegroups into Infoblox DNS Traffic Control. It takes no part in queries.
package infobloxdtc

import (
	"context"
	"reflect"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/pluginutil/lifecycle"
)

const pluginName = "infobloxdtc"

func init() { plugin.Register(pluginName, setup) }

// leaseUser keys, in the server's storage, the configuration that uses a Lease.
type leaseUser kube.Key

func setup(c *caddy.Controller) error {
	config, stanza, err := parse(&c.Dispenser)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if config.Mode != dtc.DryRun {
		if other := c.Get(leaseUser(config.Lease)); other != nil && !reflect.DeepEqual(other, config) {
			return plugin.Error(pluginName, stanza.Find("lease").Errorf("another stanza uses the Lease %s; each needs its own", config.Lease))
		}
		c.Set(leaseUser(config.Lease), config)
	}

	server := dnsserver.GetConfig(c)
	lifecycle.Run(c, pluginName, 0, func(ctx context.Context) ([]lifecycle.Work, error) {
		for _, h := range server.Handlers() {
			if provider, ok := h.(engine.Provider); ok && provider.Engine() != nil {
				dtc.Start(ctx, config, provider.Engine())
				// With no work to wait for, the grid cannot hold up a start or a reload.
				return nil, nil
			}
		}
		return nil, plugin.Error(pluginName, stanza.Errorf("it needs activegroups in the same server block"))
	})
	return nil
}
