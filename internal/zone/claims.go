package zone

import (
	"cmp"
	"hash/maphash"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// claims knows which hosts define each name.
//
// A few hosts that share names, such as a host and its wildcard, are built together, so that their
// chains are ranked as one. With many, a change to one would rebuild them all. So a name is a common
// name, which is built apart, if too many hosts define it, or if it links too many hosts to each other.
// That depends only on what the hosts define at present, so all replicas agree.
type claims struct {
	seed maphash.Seed
	// sole has the names that one host defines, which is nearly all. shared has the others.
	sole   map[nameID]*host
	shared map[nameID]map[*host]struct{}
}

// nameID is the hash of a name, which takes far less memory. Two names with the
// same ID would only have their hosts built together, or be built apart.
type nameID uint64

func newClaims() claims {
	return claims{seed: maphash.MakeSeed(), sole: map[nameID]*host{}, shared: map[nameID]map[*host]struct{}{}}
}

func (c *claims) idOf(name string) nameID { return nameID(maphash.String(c.seed, name)) }

// definedBy returns the names that a host defines, sorted. Those of its inactive sources count too, so a failover changes none.
func (c *claims) definedBy(h *host, origin string) []nameID {
	var names []nameID
	add := func(endpoints object.Endpoints, within string) {
		for e := range endpoints.WithoutTargets() {
			if e.Refusal == "" && dnsutil.Within(e.Name, origin) && dnsutil.Within(e.Name, within) {
				names = append(names, c.idOf(e.Name))
			}
		}
	}
	for _, record := range h.servedRecords() {
		add(record.Endpoints, origin)
	}
	for _, source := range h.sourcesToMerge(true) {
		add(source.Endpoints, object.BaseName(h.name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// update stores the names that a host defines. It returns the hosts that may have to be built in another way for that.
func (c *claims) update(h *host, origin string) (affected []*host) {
	names := c.definedBy(h, origin)
	if slices.Equal(names, h.claimed) {
		return nil
	}
	for _, name := range h.claimed {
		if _, stays := slices.BinarySearch(names, name); !stays {
			c.remove(name, h)
			affected = append(affected, c.fewHostsOf(name)...)
		}
	}
	for _, name := range names {
		if _, had := slices.BinarySearch(h.claimed, name); !had {
			affected = append(affected, c.fewHostsOf(name)...)
			c.add(name, h)
		}
	}
	h.claimed = slices.Clone(names)
	return affected
}

func (c *claims) add(name nameID, h *host) {
	switch {
	case c.shared[name] != nil:
		c.shared[name][h] = struct{}{}
	case c.sole[name] != nil:
		c.shared[name] = map[*host]struct{}{c.sole[name]: {}, h: {}}
		delete(c.sole, name)
	default:
		c.sole[name] = h
	}
}

func (c *claims) remove(name nameID, h *host) {
	delete(c.sole, name)
	delete(c.shared[name], h)
	if len(c.shared[name]) != 1 {
		return
	}
	for last := range c.shared[name] {
		c.sole[name] = last
	}
	delete(c.shared, name)
}

// fewHostsOf returns the hosts that define a name, unless they are too many to be built together.
func (c *claims) fewHostsOf(name nameID) (hosts []*host) {
	if h := c.sole[name]; h != nil {
		return []*host{h}
	}
	if c.isCrowded(name) {
		return nil
	}
	for h := range c.shared[name] {
		hosts = append(hosts, h)
	}
	return hosts
}

func (c *claims) isCrowded(name nameID) bool {
	return len(c.shared[name]) > object.MaxHostsBuiltTogether
}

// linkedTo returns a host and all that shared names link it to, in name order, so that every server
// settles a conflict in the same way. ok is false if they are too many, or if one is in tooLinked.
func (c *claims) linkedTo(h *host, tooLinked map[*host]bool) (hosts []*host, ok bool) {
	hosts = []*host{h}
	for i := 0; i < len(hosts); i++ {
		for _, name := range hosts[i].claimed {
			if c.isCrowded(name) {
				continue
			}
			for other := range c.shared[name] {
				if slices.Contains(hosts, other) {
					continue
				}
				hosts = append(hosts, other)
				if tooLinked[other] || len(hosts) > object.MaxHostsBuiltTogether {
					return hosts, false
				}
			}
		}
	}
	slices.SortFunc(hosts, func(a, b *host) int { return cmp.Compare(a.name, b.name) })
	return hosts, true
}

// isCommon reports whether a name is built apart. tooLinked is about the hosts that define it.
func (c *claims) isCommon(name string, tooLinked bool) bool {
	if len(c.shared) == 0 {
		return false
	}
	id := c.idOf(name)
	return c.isCrowded(id) || (tooLinked && c.shared[id] != nil)
}
