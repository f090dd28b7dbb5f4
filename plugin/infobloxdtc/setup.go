// Package infobloxdtc is a CoreDNS plugin that mirrors the decisions of
// activegroups into Infoblox DNS Traffic Control. It takes no part in queries.
package infobloxdtc

import (
	"context"
	"reflect"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/process"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const pluginName = "infobloxdtc"

func init() {
	plugin.Register(pluginName, setup)
	prometheus.MustRegister(dtc.Collector{Replicas: process.Shared.InfobloxReplicas})
}

// leaseUser keys, in the server's storage, the configuration that uses a Lease.
type leaseUser kube.Key

func setup(c *caddy.Controller) error {
	config, stanza, err := parse(&c.Dispenser)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if config.Mode != dtc.DryRun {
		if other := c.Get(leaseUser(config.Lease)); other != nil && !reflect.DeepEqual(other, config) {
			err := stanza.Find("lease").Errorf("another stanza uses the Lease %s; each needs its own", config.Lease)
			return plugin.Error(pluginName, err)
		}
		c.Set(leaseUser(config.Lease), config)
	}

	server := dnsserver.GetConfig(c)
	process.Shared.Starts.Run(c, pluginName, 0, func(ctx context.Context) ([]process.Work, error) {
		for _, h := range server.Handlers() {
			if decider, ok := h.(steering.Decider); ok && decider.Results() != nil {
				process.Shared.MirrorToInfoblox(ctx, config, decider.Results())
				// With no work to wait for, the grid cannot hold up a start or a reload.
				return nil, nil
			}
		}
		return nil, plugin.Error(pluginName, stanza.Errorf("it needs activegroups in the same server block"))
	})
	return nil
}
