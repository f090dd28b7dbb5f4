package zone

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// These functions search the zone around a name: for what matches it, and what is above it.

// matchFor returns the wildcard that matches a missing name, or else the DNAME that redirects it, if either
// exists. Only the closest existing ancestor can have one (RFC 4592, 3.3.1, and RFC 6672, 3.2).
func (z *Zone) matchFor(name string) (wildcard *node, dname *dns.DNAME) {
	ancestor, n := z.closestExisting(name)
	wildcard = z.names.Get(dnsutil.Join("*", ancestor))
	if wildcard != nil {
		return wildcard, nil
	}
	return nil, z.dnameAt(ancestor, n)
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
	if z.names.Get(name) != nil {
		return false
	}
	if wildcard, dname := z.matchFor(name); wildcard != nil || dname != nil {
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
