package activegroups

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

var _ steering.Decider = (*handler)(nil)

// Results implements steering.Decider. It is nil for a plugin that plugin.cfg lists before this one.
func (h *handler) Results() *result.Feed { return h.results }

// Steers implements steering.Decider.
func (h *handler) Steers() bool { return h.config.Steer && h.results != nil }

// Allow implements steering.Decider.
func (h *handler) Allow() object.Allow { return h.config.Allow }

// TXT implements steering.Decider.
func (h *handler) TXT(scope *result.Scope) *dns.TXT {
	record := result.TXTOf(scope, h.config.TTL)
	if dnsutil.Closest(h.zones, record.Hdr.Name) == "" {
		return nil
	}
	return record
}
