package zone

import (
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// These functions search the zone around a name: for what matches it, and what is above it.

// matchFor returns the wildcard that matches a name with no records, or else the DNAME that redirects it, if either exists.
func (z *Zone) matchFor(name string) (wildcard *node, dname *dns.DNAME) {
	wildcard, ancestor := closestWildcard(name, z.config.Origin, z.names.Get)
	if wildcard != nil {
		return wildcard, nil
	}
	return nil, z.dnameAt(ancestor, z.names.Get(ancestor))
}

// closestWildcard searches upwards from a name as far as the first ancestor that has records, which it returns if it finds none.
//
// RFC 4592 would stop at an ancestor that only has names below it, too. But then a
// TXT at _acme-challenge.shop.apps would take shop.apps away from *.apps.
func closestWildcard(name, origin string, nodeAt func(string) *node) (wildcard *node, ancestor string) {
	for name != origin {
		name = dnsutil.Parent(name)
		if wildcard = nodeAt(dnsutil.Join("*", name)); wildcard != nil {
			return wildcard, name
		}
		if n := nodeAt(name); n != nil && n != emptyNode {
			break
		}
	}
	return nil, name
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
