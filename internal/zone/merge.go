package zone

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Problem is an endpoint or a record that is not served.
type Problem struct {
	// Record is the zero key for an endpoint that came from a source record.
	Record kube.Key
	Text   string
}

func (p Problem) String() string {
	if p.Record == (kube.Key{}) {
		return p.Text
	}
	return fmt.Sprintf("DNSRecord %s: %s", p.Record, p.Text)
}

// mergedName is one name with its endpoints from all records. It lasts only
// until the linker has made a node of it.
type mergedName struct {
	name      string
	endpoints []*endpoint
	// isCommon is set if the name is built apart. Its node here then serves only to rank what leads to it.
	isCommon bool

	// The linker sets the rest.
	node   *node
	isHost bool
	// rank is the best rank among the addresses that the name leads to.
	rank steering.Rank
	// aliasTargets has the targets of the name's CNAMEs, even of those that give way to an address.
	aliasTargets []string
	// chainLength is the most CNAMEs between the name and an address.
	chainLength int
	// linking is set while the name's CNAMEs are being followed, and linked afterwards.
	linking, linked bool
}

// merger collects the endpoints of hosts that are built together, by name.
type merger struct {
	config *Config
	// hosts are sorted by name.
	hosts   []*host
	byName  map[string]*mergedName
	inOrder []*mergedName
	answers map[answerKey]*answer
	// withoutAddress has the hosts whose active sources lead to no address.
	withoutAddress []*host
	// rankings has that of each host that has been added.
	rankings map[*host]steering.Ranking
	// withheld has the published addresses that steering withholds. It may have repeats.
	withheld []string
	problems []Problem
	reported map[string]bool
}

func newMerger(config *Config, hosts, withoutAddress []*host) *merger {
	// The sources mostly repeat what is published, so this is about all the room that is needed.
	published := 0
	for _, h := range hosts {
		for _, record := range h.servedRecords() {
			published += record.Endpoints.Len()
		}
	}
	return &merger{
		config:         config,
		hosts:          hosts,
		byName:         make(map[string]*mergedName, published),
		inOrder:        make([]*mergedName, 0, published),
		answers:        make(map[answerKey]*answer, published),
		withoutAddress: withoutAddress,
		rankings:       map[*host]steering.Ranking{},
		reported:       map[string]bool{},
	}
}

// recordContext is what the merger knows of the record that an endpoint is in.
type recordContext struct {
	// key is zero for a source record.
	key             kube.Key
	isSource        bool
	isAuthoritative bool
	ranking         steering.Ranking
	ttlCaps         steering.TTLCaps
	// maxTTL is the zone's own cap, or 0 for none.
	maxTTL uint32
}

// addHost adds the endpoints of a host's published records, and then those of its sources.
func (m *merger) addHost(h *host) {
	records, firstPast := h.recordsWithinLimit()
	if firstPast != nil {
		m.report(firstPast.Key, "it and those after it are not served: %q is over the limit of %d records",
			dnsutil.Display(h.name), object.MaxHostRecords)
	}
	ranking := h.usableSteering(m.config.Origin).Rank(records)
	m.rankings[h] = ranking
	ttlCaps := h.steering.TTLCaps()
	for _, address := range ranking.Withheld() {
		if address.Published {
			m.withheld = append(m.withheld, address.Value)
		}
	}

	sources := h.sourcesToMerge(slices.Contains(m.withoutAddress, h))
	var maxTTL uint32
	if len(sources) > 0 || slices.ContainsFunc(records, hasRouting) {
		maxTTL = m.config.MaxTTL
	}

	wildcard := m.wildcardBelow(h)
	for _, record := range records {
		if record.Refusals.Endpoints != "" {
			m.report(record.Key, "it is not served: %s", record.Refusals.Endpoints)
		}
		from := recordContext{key: record.Key, isAuthoritative: record.Authoritative, maxTTL: maxTTL}
		for place, e := range record.Endpoints.WithPlaces() {
			from.ranking, from.ttlCaps = ranking, ttlCaps
			if wildcard.decides(e) {
				from.ranking, from.ttlCaps = wildcard.ranking, wildcard.ttlCaps
			}
			m.add(e, place, from)
		}
	}
	from := recordContext{isSource: true, ranking: ranking, ttlCaps: ttlCaps, maxTTL: maxTTL}
	for _, source := range sources {
		for place, e := range source.Endpoints.WithPlaces() {
			// A source speaks only for its own root host, as the operator requires.
			if dnsutil.Within(e.Name, object.BaseName(h.name)) {
				m.add(e, place, from)
			}
		}
	}
}

// addStandIns gives a host's name the addresses that steering puts in place of its chain. It follows
// addHost for all hosts, because a wildcard's name may come from another host's record.
func (m *merger) addStandIns(h *host) {
	// A host that no record here has is answered by some other provider.
	if m.byName[h.name] == nil {
		return
	}
	if h.lastResortCheck.flaw != "" {
		m.report(kube.Key{}, "the last resort of %q is not used: %s", dnsutil.Display(h.name), h.lastResortCheck.flaw)
	}
	standIns := m.rankings[h].LastResort()
	if len(standIns) == 0 && slices.Contains(m.withoutAddress, h) {
		standIns = m.rankings[h].InPlaceOfLatched()
	}
	for _, standIn := range standIns {
		admitted := object.Endpoint{Name: h.name, Type: standIn.Type(), TTL: steering.StandInTTL, Targets: []string{standIn.Value}}
		endpoints, err := newEndpoints(admitted, m.config.Origin)
		if err != nil {
			m.report(kube.Key{}, "%q cannot be answered with %q: %v", dnsutil.Display(h.name), standIn.Value, err)
			continue
		}
		e := endpoints[0]
		e.targets[0].rank = standIn.Rank
		e.ttl = min(e.ttl, cmp.Or(m.config.MaxTTL, e.ttl), cmp.Or(h.steering.MaxTTL, e.ttl))
		m.join(e, true)
	}
}

func hasRouting(record *object.Record) bool {
	for e := range record.Endpoints.WithoutTargets() {
		if e.Routing.Weight != "" || e.Routing.Geo != "" {
			return true
		}
	}
	return false
}

// allEndpoints returns those of the host's published records and of all its sources, without their targets.
func (h *host) allEndpoints() (endpoints []object.Endpoint) {
	for _, record := range h.servedRecords() {
		endpoints = slices.AppendSeq(endpoints, record.Endpoints.WithoutTargets())
	}
	for _, source := range h.sourcesToMerge(true) {
		endpoints = slices.AppendSeq(endpoints, source.Endpoints.WithoutTargets())
	}
	return endpoints
}

// sourcesToMerge returns the active sources that have endpoints. If there is none,
// it returns the inactive ones, so that a host is answered while any record has it.
// With includeInactive it returns both.
func (h *host) sourcesToMerge(includeInactive bool) []steering.Source {
	if h.steering == nil {
		return nil
	}
	var active, inactive []steering.Source
	for _, source := range h.steering.Sources {
		if source.Endpoints.Empty() {
			continue
		}
		if source.Active {
			active = append(active, source)
		} else {
			inactive = append(inactive, source)
		}
	}
	if len(active) > 0 && !includeInactive {
		return active
	}
	return append(active, inactive...)
}

func (m *merger) add(admitted object.Endpoint, place object.Place, from recordContext) {
	shownName := dnsutil.Display(admitted.Name)
	endpoints, err := newEndpoints(admitted, m.config.Origin)
	if err != nil {
		m.report(from.key, "endpoint %.260q %.16q is skipped: %v", shownName, admitted.Type, err)
		return
	}
	if admitted.Warning != "" {
		m.report(from.key, "endpoint %q %s", shownName, admitted.Warning)
	}
	for _, e := range endpoints {
		e.place = place
		m.merge(e, from)
	}
}

// merge gives an endpoint the ranks and the TTL that its record calls for, and joins it to its name.
func (m *merger) merge(e *endpoint, from recordContext) {
	e.record = from.key
	if e.leadsToAddress() {
		if from.maxTTL > 0 {
			e.ttl = min(e.ttl, from.maxTTL)
		}
		for i, t := range e.targets {
			e.targets[i].rank = from.ranking.Of(t.value, from.isAuthoritative)
			e.ttl = from.ttlCaps.Apply(e.ttl, t.value)
		}
	}
	m.join(e, from.isSource)
}

// join adds an endpoint to its name, or to the endpoint there that it is answered with.
func (m *merger) join(e *endpoint, isSource bool) {
	name := m.nameFor(e.name)
	key := e.answerKey()
	merged := m.answers[key]
	var err error
	switch {
	case merged != nil:
		err = merged.add(e, isSource)
	case len(name.endpoints) == object.MaxAlternatives:
		err = fmt.Errorf("it is over the limit of %d alternatives", object.MaxAlternatives)
	default:
		m.answers[key] = newAnswer(e)
		name.endpoints = append(name.endpoints, e)
	}
	if err != nil {
		m.report(e.record, "endpoint %q %q is skipped: with others of its name %v", dnsutil.Display(e.name), dns.Type(e.rrtype), err)
	}
}

// nameFor returns the mergedName for name, and adds it if there is none.
func (m *merger) nameFor(name string) *mergedName {
	merged := m.byName[name]
	if merged == nil {
		merged = &mergedName{name: name}
		m.byName[name] = merged
		m.inOrder = append(m.inOrder, merged)
	}
	return merged
}

func (m *merger) report(record kube.Key, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	// A source's endpoint is usually in the authoritative record too, and is reported only there.
	fromSource := record == kube.Key{}
	if fromSource && m.reported[text] {
		return
	}
	m.reported[text] = true
	m.problems = append(m.problems, Problem{record, text})
}
