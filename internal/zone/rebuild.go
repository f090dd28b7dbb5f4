package zone

import (
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// rebuild is the work of one commit.
type rebuild struct {
	zone  *Zone
	queue []*host
	built map[*host]bool
	// tooLinked has hosts that shared names link to too many others. Each is built alone.
	tooLinked map[*host]bool
	// replaced has the sets that leave the zone.
	replaced     map[*hostSet]struct{}
	changedNames map[*commonName]struct{}
	// waiting has the builds that go into the zone after the common names, which their CNAMEs may lead to.
	waiting []*linker
	// reported has the problems that this commit has reported.
	reported map[Problem]bool
}

// rebuildChanged builds the changed hosts, those that share names with them, and their common names.
func (z *Zone) rebuildChanged() {
	r := &rebuild{
		zone:         z,
		built:        map[*host]bool{},
		tooLinked:    map[*host]bool{},
		replaced:     map[*hostSet]struct{}{},
		changedNames: map[*commonName]struct{}{},
		reported:     map[Problem]bool{},
	}
	for h := range z.changed {
		h.sortRecords(z.records)
		r.queue = append(r.queue, h)
		r.queue = append(r.queue, z.claims.update(h, z.config.Origin)...)
	}
	z.changed = map[*host]struct{}{}
	// Building a set can add hosts to the queue.
	for len(r.queue) > 0 {
		h := r.queue[0]
		r.queue = r.queue[1:]
		if !r.built[h] {
			r.buildSetOf(h)
		}
	}
	for old := range r.replaced {
		for _, d := range old.definitions {
			r.release(d)
		}
	}
	for common := range r.changedNames {
		r.buildCommonName(common)
	}
	for _, built := range r.waiting {
		z.insert(built)
	}
	// New names go in before old ones go, so that a name in both never vanishes.
	for old := range r.replaced {
		z.remove(old)
	}
}

// buildSetOf builds a host, with those that belong in one set with it.
func (r *rebuild) buildSetOf(h *host) {
	hosts, ok := r.zone.claims.linkedTo(h, r.tooLinked)
	if !ok {
		for _, linked := range hosts {
			r.tooLinked[linked] = true
		}
		hosts = []*host{h}
	}
	built := r.zone.build(hosts, !ok)
	set := built.hostSet
	r.replace(setsOf(hosts), set)
	for _, member := range hosts {
		r.built[member] = true
		member.hostSet = set
		if member.isEmpty() {
			delete(r.zone.hosts, member.name)
		} else {
			set.hosts = append(set.hosts, member)
		}
	}
	for _, name := range built.inOrder {
		if name.isCommon {
			set.definitions = append(set.definitions, r.define(name, hosts))
		}
	}
	if len(set.definitions) > 0 {
		r.waiting = append(r.waiting, built)
	} else {
		r.zone.insert(built)
	}
}

func setsOf(hosts []*host) (sets []*hostSet) {
	for _, h := range hosts {
		if h.hostSet != nil && !slices.Contains(sets, h.hostSet) {
			sets = append(sets, h.hostSet)
		}
	}
	return sets
}

// build merges and links hosts. It does so again if one turns out to have no address without its inactive sources.
func (z *Zone) build(hosts []*host, tooLinked bool) *linker {
	var withoutAddress []*host
	for {
		m := newMerger(&z.config, hosts, withoutAddress)
		for _, h := range hosts {
			m.addHost(h)
		}
		for _, h := range hosts {
			m.addStandIns(h)
		}
		for _, name := range m.inOrder {
			name.isCommon = z.claims.isCommon(name.name, tooLinked)
		}
		built := &linker{merger: m}
		built.link()
		more := built.newlyWithoutAddress()
		if len(more) == 0 {
			return built
		}
		withoutAddress = append(withoutAddress, more...)
	}
}

func (r *rebuild) buildCommonName(common *commonName) {
	var old []*hostSet
	if common.hostSet != nil {
		old = append(old, common.hostSet)
	}
	built := common.build(&r.zone.config)
	r.replace(old, built.hostSet)
	r.zone.insert(built)
	common.hostSet = built.hostSet
	if common.definitions.Len() == 0 {
		delete(r.zone.commonNames, common.name)
	}
}

// replace has old sets leave the zone, and reports the problems that they did not have.
func (r *rebuild) replace(replaced []*hostSet, set *hostSet) {
	known, fromSource := map[Problem]bool{}, map[string]bool{}
	for _, old := range replaced {
		r.replaced[old] = struct{}{}
		// A host that has stopped sharing names with these needs a set of its own.
		r.queue = append(r.queue, old.hosts...)
		for _, problem := range old.problems {
			known[problem] = true
			// The operator copies a source's endpoints into the authoritative record.
			// A problem is reported for whichever of the two shows it first.
			known[Problem{Text: problem.Text}] = true
			fromSource[problem.Text] = fromSource[problem.Text] || problem.Record == kube.Key{}
		}
	}
	for _, problem := range set.problems {
		if !known[problem] && !fromSource[problem.Text] && !r.reported[problem] {
			r.reported[problem] = true
			r.zone.report(problem)
		}
	}
}

// insert puts a build's names into the zone, over any that are there.
func (z *Zone) insert(built *linker) {
	for _, name := range built.inOrder {
		if !name.isCommon {
			z.put(name.name, name.node)
		}
	}
	z.versions.add(built.hostSet)
	z.stats.Rejected += len(built.hostSet.problems)
	z.stats.Withheld += built.hostSet.withheld
}

// remove takes a set out of the zone, with those of its names that no other set has taken over.
func (z *Zone) remove(old *hostSet) {
	for _, name := range old.allNames() {
		if n := z.names.Get(name); n != nil && n.hostSet == old {
			z.drop(name)
		}
	}
	z.versions.remove(old)
	z.stats.Rejected -= len(old.problems)
	z.stats.Withheld -= old.withheld
}

func (z *Zone) put(name string, n *node) {
	old := z.names.Get(name)
	if z.isDelegation(name, n) {
		z.delegations.Add(1)
	}
	if old == nil || old == emptyNode {
		for above := name; above != z.config.Origin; {
			above = dnsutil.Parent(above)
			z.countNameBelow(above, 1)
			if z.names.Get(above) == nil {
				z.names.Set(above, emptyNode)
			}
		}
	}
	z.names.Set(name, n)
	z.noteDNAME(name, n)
	if name == z.config.Origin {
		z.apex.Store(n)
	}
	if z.isDelegation(name, old) {
		z.delegations.Add(-1)
	}
}

func (z *Zone) drop(name string) {
	wasCut := z.isDelegation(name, z.names.Get(name))
	z.noteDNAME(name, nil)
	if name == z.config.Origin {
		z.apex.Store(emptyNode)
	}
	if z.namesBelow[name] > 0 || name == z.config.Origin {
		z.names.Set(name, emptyNode)
	} else {
		z.names.Delete(name)
	}
	if wasCut {
		z.delegations.Add(-1)
	}
	for above := name; above != z.config.Origin; {
		above = dnsutil.Parent(above)
		z.countNameBelow(above, -1)
		if z.namesBelow[above] > 0 {
			continue
		}
		delete(z.namesBelow, above)
		if above != z.config.Origin && z.names.Get(above) == emptyNode {
			z.names.Delete(above)
		}
	}
}

func (z *Zone) countNameBelow(name string, n int32) {
	z.namesBelow[name] += n
	if _, hasDNAME := z.dnames[name]; hasDNAME {
		z.dnamesChanged = true
	}
}

func (z *Zone) isDelegation(name string, n *node) bool {
	return n != nil && name != z.config.Origin && len(n.ofType(dns.TypeNS)) > 0
}
