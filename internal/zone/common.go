package zone

import (
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// commonName is a name that is built apart from the hosts that define it: see claims. Each
// host ranks its own definition, and the name is made from the definitions alone. It is built
// again only if one of those that it is made from comes or goes.
type commonName struct {
	name string
	// definitions are sorted by their text, so that every replica merges and refuses the same ones.
	definitions btree.Map[string, *definition]
	// firstRefused is the text of the first definition that was past the limits at the last build, or "".
	firstRefused string
	hostSet      *hostSet
}

// definition is what one or more host sets say about a common name.
type definition struct {
	of   *commonName
	text string
	// endpoints have their final TTLs and ranks.
	endpoints []*endpoint
	holders   int
}

// define stores a host set's definition of a common name.
func (r *rebuild) define(name *mergedName, hosts []*host) *definition {
	common := r.zone.commonNames[name.name]
	if common == nil {
		common = &commonName{name: strings.Clone(name.name)}
		r.zone.commonNames[common.name] = common
	}
	for _, e := range name.endpoints {
		e.record = kube.Key{}
		for i, to := range e.destinations {
			e.targets[i].rank = to.rank
		}
		e.destinations = nil
	}
	text := definitionText(name, hosts)
	d, known := common.definitions.Get(text)
	if !known {
		d = &definition{of: common, text: text, endpoints: name.endpoints}
		common.definitions.Set(text, d)
		r.noteChange(d)
	}
	d.holders++
	return d
}

// release takes back one host set's definition.
func (r *rebuild) release(d *definition) {
	d.holders--
	if d.holders == 0 {
		d.of.definitions.Delete(d.text)
		r.noteChange(d)
	}
}

func (r *rebuild) noteChange(d *definition) {
	isRefused := d.of.firstRefused != "" && d.text > d.of.firstRefused
	if !isRefused {
		r.changedNames[d.of] = struct{}{}
	}
}

// definitionText is the same for definitions that give the same answers. Those of the zone's
// name servers and of the name's own root host sort first, so that no other can crowd them out.
func definitionText(name *mergedName, hosts []*host) string {
	text := []byte("2")
	switch {
	case slices.ContainsFunc(hosts, func(h *host) bool { return h.isNameServers }):
		text[0] = '0'
	case name.isHost:
		text[0] = '1'
	}
	for _, e := range name.endpoints {
		text = fmt.Appendf(text, "\n%d %d %g %q %q", e.rrtype, e.routing, e.weight, e.geo, e.setID)
		for _, t := range e.targets {
			text = fmt.Appendf(text, " %q %d", t.value, t.rank)
		}
		text = fmt.Appendf(text, " %d", e.ttl)
	}
	return string(text)
}

// build merges and links the definitions that are within the limits.
func (c *commonName) build(config *Config) *linker {
	m := newMerger(config, nil, nil)
	c.firstRefused = ""
	var definitions, targets int
	c.definitions.Scan(func(text string, d *definition) bool {
		if definitions == object.MaxDefinitions || targets >= object.MaxRecordTargets {
			c.firstRefused = text
			m.report(kube.Key{}, "some endpoints of %q are skipped: its hosts are over the limit of %d different definitions or %d targets",
				dnsutil.Display(c.name), object.MaxDefinitions, object.MaxRecordTargets)
			return false
		}
		definitions++
		for _, e := range d.endpoints {
			targets += len(e.targets)
			m.join(e.clone(), false)
		}
		return true
	})
	built := &linker{merger: m}
	built.link()
	return built
}

// clone copies the records too, because a build sets their TTLs while queries read those of the last build.
func (e *endpoint) clone() *endpoint {
	clone := *e
	clone.targets = slices.Clone(e.targets)
	for i, t := range clone.targets {
		clone.targets[i].rr = dns.Copy(t.rr)
	}
	return &clone
}
