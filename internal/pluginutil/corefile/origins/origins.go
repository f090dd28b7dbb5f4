// Package origins reads the zones that a stanza applies to.
//
// It is apart from package corefile because it needs CoreDNS's plugin package,
// which the command line must not link.
package origins

import (
	"github.com/coredns/coredns/plugin"

	"example.com/coredns-activegroups/internal/pluginutil/corefile"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Of returns the zones that the stanza names, or else the server block's.
func Of(stanza corefile.Stanza, serverBlockKeys []string) ([]string, error) {
	if err := corefile.CheckFilledIn(stanza.Args); err != nil {
		return nil, stanza.Errorf("%w; expected zones", err)
	}
	for _, arg := range stanza.Args {
		if !IsZone(arg) {
			return nil, stanza.Errorf("%q is not a zone; options go between braces, one to a line", arg)
		}
	}
	return corefile.Set(plugin.OriginsFromArgsOrServerBlock(stanza.Args, serverBlockKeys)), nil
}

// IsZone reports whether an argument names a zone.
func IsZone(arg string) bool {
	zones := plugin.Host(arg).NormalizeExact()
	if len(zones) == 0 {
		return false
	}
	return zones[0] == "." || dnsutil.CheckName(zones[0]) == nil
}
