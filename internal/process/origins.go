package process

import (
	"slices"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/plugin"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/dnsutil"
)

// ZonesOf returns the zones that the stanza names, or else the server block's.
func ZonesOf(stanza config.Stanza, serverBlockKeys []string) ([]string, error) {
	if err := config.CheckFilledIn(stanza.Args); err != nil {
		return nil, stanza.Errorf("%w; expected zones", err)
	}
	for _, arg := range stanza.Args {
		if !IsZone(arg) {
			return nil, stanza.Errorf("%q is not a zone; options go between braces, one to a line", arg)
		}
	}
	return config.Set(plugin.OriginsFromArgsOrServerBlock(stanza.Args, serverBlockKeys)), nil
}

// servedKey is where a Corefile's served zones are kept, in the storage that CoreDNS has for each load of it.
type servedKey struct{}

// AddServedZones notes zones whose records a plugin needs.
func AddServedZones(c *caddy.Controller, zones ...string) {
	c.Set(servedKey{}, config.Set(slices.Concat(ServedZones(c), zones)))
}

// ServedZones returns the zones that the plugins of all server blocks have added, sorted. They are complete at start-up.
// Every block asks for the records of all of them, so that the blocks share one watch.
func ServedZones(c *caddy.Controller) []string {
	zones, _ := c.Get(servedKey{}).([]string)
	return zones
}

// IsZone reports whether an argument names a zone.
func IsZone(arg string) bool {
	zones := plugin.Host(arg).NormalizeExact()
	if len(zones) == 0 {
		return false
	}
	return zones[0] == "." || dnsutil.CheckName(zones[0]) == nil
}
