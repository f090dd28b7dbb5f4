package zone

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// These functions search the zone around a name: for what matches it, and what is above it.

// wildcardFor returns the wildcard that matches a missing name, or nil. Only one
// directly under the closest existing ancestor can match (RFC 4592, 3.3.1).
func (z *Zone) wildcardFor(name string) *node {
	ancestor, _ := z.closestExisting(name)
	return z.names.Get(dnsutil.Join("*", ancestor))
}

// closestExisting returns the closest name above a missing one that exists, and its node.
func (z *Zone) closestExisting(name string) (string, *node) {
	for name != z.config.Origin {
		name = dnsutil.Parent(name)
		if n := z.names.Get(name); n != nil {
			return name, n
		}
	}
	return name, z.apex.Load()
}

// isDeadEnd reports whether following a branch can only end in NXDOMAIN.
func (z *Zone) isDeadEnd(b *branch) bool {
	if b.next == nil {
		return b.rrtype == dns.TypeCNAME && z.lacks(b.cnameTarget())
	}
	if !b.hasDependencies {
		return false
	}
	for _, name := range b.next.dependsOn {
		if !z.lacks(name) {
			return false
		}
	}
	return true
}

// lacks reports whether name belongs to the zone and would be NXDOMAIN.
func (z *Zone) lacks(name string) bool {
	if !dnsutil.Within(name, z.config.Origin) {
		return false
	}
	if z.names.Get(name) != nil || z.wildcardFor(name) != nil || z.dnameAbove(name) != nil {
		return false
	}
	_, delegation := z.delegationAbove(name)
	return delegation == nil
}

// delegationAbove returns the highest delegation at or above name.
func (z *Zone) delegationAbove(name string) (owner string, delegation *node) {
	if z.delegations.Load() == 0 {
		return "", nil
	}
	for ; name != z.config.Origin; name = dnsutil.Parent(name) {
		if n := z.names.Get(name); z.isDelegation(name, n) {
			owner, delegation = name, n
		}
	}
	return owner, delegation
}
