package activegroups

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Decisions implements steering.Provider.
func (h *handler) Decisions() steering.Source {
	if h.engine == nil {
		// Only a plugin.cfg that lists us after the asking plugin gets here.
		return nil
	}
	return h.engine
}

// Engine implements engine.Provider.
func (h *handler) Engine() *engine.Engine { return h.engine }

// Steers implements steering.Provider.
func (h *handler) Steers() bool { return h.config.Steer && h.engine != nil }

// TXT implements steering.Provider.
func (h *handler) TXT(zone string) []dns.RR {
	var records []dns.RR
	for name, txt := range h.engine.Answers() {
		if dnsutil.Within(name, zone) && dnsutil.Closest(h.config.Zones, name) != "" {
			records = append(records, txt)
		}
	}
	return records
}
