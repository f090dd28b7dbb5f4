package steering

import "example.com/coredns-activegroups/internal/failover/policy"

// TTLCaps is how the decision shortens a host's TTLs. The zero value shortens none.
type TTLCaps struct {
	// all is 0 for no cap.
	all         uint32
	mayFailSoon map[string]bool
}

// TTLCaps returns the caps of a host. h is nil for a host with no decision.
func (h *Host) TTLCaps() TTLCaps {
	if h == nil {
		return TTLCaps{}
	}
	caps := TTLCaps{all: h.MaxTTL, mayFailSoon: map[string]bool{}}
	for _, source := range h.Sources {
		for _, address := range source.Addresses {
			if address.MayFailSoon {
				caps.mayFailSoon[address.Value] = true
			}
		}
	}
	return caps
}

// Apply returns the TTL for an A, AAAA or CNAME record with a canonical target.
func (c TTLCaps) Apply(ttl uint32, target string) uint32 {
	if c.all > 0 {
		ttl = min(ttl, c.all)
	}
	if c.mayFailSoon[target] {
		ttl = min(ttl, policy.FailingTTL)
	}
	return ttl
}
