package zone

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/miekg/dns"
	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/failover/result"
)

// version is the whole zone as one commit left it. Its data never changes, and it
// shares with the version before it all the host sets that were not rebuilt.
type version struct {
	// hostSets is keyed by each set's firstName.
	hostSets *btree.Map[string, *hostSet]
	// apexAddresses are what a CNAME at the apex leads to, if there is one.
	apexAddresses []dns.RR
	// dnames has the names that have a DNAME, and says whether each is served.
	dnames map[string]bool
	scopes iter.Seq[*result.Scope]
}

// publisher collects the next version of a zone. Zone.mu guards all but newest.
type publisher struct {
	newest atomic.Pointer[version]

	// hostSets is a copy-on-write tree, so publishing it copies none of its entries.
	hostSets btree.Map[string, *hostSet]
	scopes   iter.Seq[*result.Scope]
	// scopesChanged is set while scopes has yet to be published.
	scopesChanged bool
}

func (p *publisher) add(set *hostSet) {
	if name := set.firstName(); name != "" {
		p.hostSets.Set(name, set)
	}
}

// remove takes a set out, unless a newer one has taken its place.
func (p *publisher) remove(old *hostSet) {
	if set, _ := p.hostSets.Get(old.firstName()); set == old {
		p.hostSets.Delete(old.firstName())
	}
}

// firstName identifies a set, because no two sets have a name in common. It is empty for a set with no names.
func (s *hostSet) firstName() string {
	switch {
	case len(s.names) > 0:
		return s.names[0]
	case len(s.lazyTXTs) > 0:
		return s.lazyTXTs[0].name()
	}
	return ""
}

// SetScopes stores the scopes whose active-groups TXT records go with the zone in
// a transfer. What scopes yields must never change. Commit makes it show.
func (z *Zone) SetScopes(scopes iter.Seq[*result.Scope]) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.versions.scopes = scopes
	z.versions.scopesChanged = true
}

// publish makes the zone's present state its newest version.
func (z *Zone) publish() {
	z.versions.newest.Store(&version{
		hostSets:      z.versions.hostSets.Copy(),
		apexAddresses: z.apexAddresses(),
		dnames:        z.checkDNAMEs(),
		scopes:        z.versions.scopes,
	})
	z.versions.scopesChanged = false
}

// Snapshot is a zone at one moment. Later commits do not change it, and reading
// it holds up none of them.
type Snapshot struct {
	SOA *dns.SOA

	version *version
}

// Snapshot returns the zone as the last commit left it. Its cost does not depend on the zone's size.
func (z *Zone) Snapshot() Snapshot {
	// The serial is read first, so that the snapshot has every change from before that second.
	soa := z.SOA()
	return Snapshot{SOA: soa, version: z.versions.newest.Load()}
}

// Scopes yields the scopes that SetScopes had stored, if any.
func (s Snapshot) Scopes() iter.Seq[*result.Scope] {
	if s.version.scopes == nil {
		return slices.Values([]*result.Scope{})
	}
	return s.version.scopes
}
