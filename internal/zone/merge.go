package zone

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Problem is an endpoint or a record that is not served.
type Problem struct {
	// Record is the zero key for an endpoint that steering brought.
	Record kube.Key
	Text   string
}

func (p Problem) String() string {
	if p.Record == (kube.Key{}) {
		return p.Text
	}
	return fmt.Sprintf("DNSRecord %s: %s", p.Record, p.Text)
}

// mergedName is a name while its hostSet is being built.
type mergedName struct {
	name    string
	entries []*entry
	node    *node
	isHost  bool

	rank     steering.Rank
	offered  families
	depth    int
	visiting bool
	ranked   bool
}

// entry is the endpoints that are picked together, merged.
type entry struct {
	parsed
	record kube.Key
}

// merger collects the endpoints of hosts that are built together.
type merger struct {
	config   *Config
	byName   map[string]*mergedName
	inOrder  []*mergedName
	problems []Problem
	reported map[string]bool
	// stranded has the hosts whose active sites lead to no address.
	withoutAddress []*host
}

// origin is where some endpoints come from.
type origin struct {
	record kube.Key
	ranks  map[string]steering.Rank
	// unowned ranks an address that nobody claims. When a gateway moves, the
	// operator can leave the old one in the authoritative record.
	unowned steering.Rank
	maxTTL  uint32
	// steered endpoints come from a source record, which is newer than the operator's copy.
	steered bool
}

func (m *merger) addHost(h *host) {
	from, sites := origin{}, h.contributingSites(slices.Contains(m.withoutAddress, h))
	routed := len(sites) > 0
	var owners []api.Owner
	endpoints := make([][]api.Endpoint, len(h.records))
	for i, record := range h.records {
		endpoints[i] = record.Endpoints.Unpack()
		owners = append(owners, api.Owners(endpoints[i])...)
		routed = routed || slices.ContainsFunc(endpoints[i], func(e api.Endpoint) bool { return e.Routing.Weight+e.Routing.Geo != "" })
	}
	if h.steering != nil {
		from.ranks = h.steering.Ranks(owners)
	}
	if routed {
		from.maxTTL = m.config.MaxTTL
	}

	for i, record := range h.records {
		from.record, from.unowned = record.Key, steering.Live
		if record.Authoritative && h.steering != nil && h.steering.Knows(owners) {
			from.unowned = steering.Down
		}
		if record.Refusals.Endpoints != "" {
			m.report(record.Key, "it is not served: %s", record.Refusals.Endpoints)
		}
		for _, e := range endpoints[i] {
			m.add(e, from)
		}
	}
	from.record, from.unowned, from.steered = kube.Key{}, steering.Live, true
	for _, site := range sites {
		for _, e := range site.Endpoints.Unpack() {
			// The operator merges no other type, and nothing from outside the host.
			if (e.LeadsToAddress() || e.Type == "NS") && dnsutil.Within(e.Name, api.BaseName(h.name)) {
				m.add(e, from)
			}
		}
	}
}

// allEndpoints returns those of the host's records and of all its sites.
func (h *host) allEndpoints() (endpoints []api.Endpoint) {
	for _, record := range h.records {
		endpoints = append(endpoints, record.Endpoints.Unpack()...)
	}
	for _, site := range h.contributingSites(true) {
		endpoints = append(endpoints, site.Endpoints.Unpack()...)
	}
	return endpoints
}

// contributingSites returns the active sites that have endpoints to merge. If there is
// none, or all are wanted, it adds the others, so that a host lives while any record has it.
func (h *host) contributingSites(all bool) []steering.Source {
	if h.steering == nil {
		return nil
	}
	var active, inactive []steering.Source
	for _, site := range h.steering.Sources {
		switch {
		case site.Endpoints.Empty():
		case site.Active:
			active = append(active, site)
		default:
			inactive = append(inactive, site)
		}
	}
	if len(active) > 0 && !all {
		return active
	}
	return append(active, inactive...)
}

func (m *merger) add(e api.Endpoint, from origin) {
	p, err := parseEndpoint(e, m.config.Origin)
	if err != nil {
		m.report(from.record, "endpoint %.260q %.16q is skipped: %v", dnsutil.Display(e.Name), e.Type, err)
		return
	}
	if p.routing == byGeo && !isGeoCode(p.geo) {
		m.report(from.record, "endpoint %q suits no client: the geo-code %.40q is not a country (IE), a continent (GEO-EU) or *", dnsutil.Display(e.Name), p.geo)
	}
	if from.maxTTL > 0 && e.LeadsToAddress() {
		p.ttl = min(p.ttl, from.maxTTL)
	}
	for i, t := range p.targets {
		rank, owned := from.ranks[t.value]
		if !owned && familyOf(p.rrtype) != 0 {
			rank = from.unowned
		}
		p.targets[i].rank = rank
	}

	d := m.byName[p.name]
	if d == nil {
		d = &mergedName{name: p.name}
		m.byName[p.name] = d
		m.inOrder = append(m.inOrder, d)
	}
	if !m.makeRoom(d, p.rrtype, from) {
		return
	}
	i := slices.IndexFunc(d.entries, func(other *entry) bool { return other.pickedWith(p) })
	if i < 0 {
		d.entries = append(d.entries, &entry{parsed: p, record: from.record})
		d.entries[len(d.entries)-1].targets = mergeTargets(nil, p.targets)
		return
	}
	merged := d.entries[i]
	targets := mergeTargets(merged.targets, p.targets)
	if err := checkSize(targets); err != nil {
		m.report(from.record, "endpoint %q %q is skipped: with others of its name %v", dnsutil.Display(e.Name), e.Type, err)
		return
	}
	merged.ttl, merged.targets = min(merged.ttl, p.ttl), targets
	if from.steered {
		merged.weight = p.weight
	}
}

// makeRoom keeps a CNAME alone at its name (RFC 1034, 3.6.2). What leads to an
// address beats what does not; otherwise the first to come stays.
func (m *merger) makeRoom(d *mergedName, rrtype uint16, from origin) bool {
	conflicts := func(e *entry) bool {
		// A CNAME at the apex is flattened, so only addresses are in its way.
		if d.name == m.config.Origin && familyOf(e.rrtype)|familyOf(rrtype) == 0 {
			return false
		}
		return (e.rrtype == dns.TypeCNAME) != (rrtype == dns.TypeCNAME)
	}
	const skipped = "endpoint %q %q is skipped: a CNAME cannot share its name with other data"
	for _, e := range d.entries {
		if conflicts(e) && (rrtype != dns.TypeCNAME || familyOf(e.rrtype) != 0) {
			m.report(from.record, skipped, dnsutil.Display(d.name), dns.TypeToString[rrtype])
			return false
		}
	}
	d.entries = slices.DeleteFunc(d.entries, func(e *entry) bool {
		if conflicts(e) {
			m.report(e.record, skipped, dnsutil.Display(d.name), dns.TypeToString[e.rrtype])
		}
		return conflicts(e)
	})
	return true
}

func (e *entry) pickedWith(p parsed) bool {
	if e.rrtype != p.rrtype || e.routing != p.routing || e.geo != p.geo {
		return false
	}
	if p.routing != byWeight || p.setID != "" && p.setID == e.setID {
		return true
	}
	return cmp.Or(p.setID, e.setID) == "" && slices.EqualFunc(e.targets, p.targets, func(a, b target) bool { return a.value == b.value })
}

func mergeTargets(targets, more []target) []target {
	for _, t := range more {
		if i := slices.IndexFunc(targets, func(other target) bool { return other.value == t.value }); i < 0 {
			targets = append(targets, t)
		} else {
			// A wildcard host, which has no probes, shares its sibling's names and must not revive them.
			targets[i].rank = max(targets[i].rank, t.rank)
		}
	}
	return targets
}

func (m *merger) report(record kube.Key, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	// A source's endpoint is usually in the authoritative record too.
	if record != (kube.Key{}) || !m.reported[text] {
		m.reported[text] = true
		m.problems = append(m.problems, Problem{record, text})
	}
}
