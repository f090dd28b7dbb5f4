// Package zone builds a DNS zone from DNSRecords and answers from it.
//
// Writers rebuild one host aside and swap its names in. No query or transfer waits for them.
package zone

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Config is what the Corefile says about a zone.
type Config struct {
	Origin string
	// Mailbox is the SOA's RNAME; empty for the default.
	Mailbox     string
	NameServers []NameServer
	// NamesNoServer leaves out the ns1 that a zone with no NameServers has otherwise, and that has no address.
	NamesNoServer bool
	// MaxTTL caps the TTLs of routed hosts; 0 for no cap.
	MaxTTL uint32
}

// NameServer is a member of the apex NS set.
type NameServer struct {
	Name      string
	Addresses []netip.Addr
}

// Zone is one zone.
type Zone struct {
	config Config
	serial *Serial
	report func(Problem)

	names index[*node]
	apex  atomic.Pointer[node]
	// delegations is a count, so that queries to a zone with none need not look for one.
	delegations atomic.Int64
	// denialTTL caps the time for which a denial may be cached, unless it is 0.
	denialTTL atomic.Uint32
	fence     atomic.Pointer[Fence]

	mu      sync.Mutex
	hosts   map[string]*host
	records map[kube.Key]*object.Record
	changed map[*host]struct{}
	claims  claims
	// lastResortsInZone has the hosts whose last resort in force is a name in this zone.
	lastResortsInZone map[*host]struct{}
	fencedHosts       map[*host]struct{}
	// commonNames has the names that are built apart from the hosts that define them.
	commonNames map[string]*commonName
	// namesBelow counts, for each name, the names with data under it.
	namesBelow map[string]int32
	// dnames has the names that have a DNAME.
	dnames map[string]struct{}
	// dnamesChanged is set if one of dnames, or the count of the names below one, has changed since the last version.
	dnamesChanged bool
	stats         Stats
	versions      publisher
}

// Stats are a zone's present counts.
type Stats struct {
	Hosts    int
	Rejected int
	// Withheld counts the published addresses that steering keeps out of answers.
	Withheld int
}

// hostSet is the hosts that are built together: see claims. A common name has a set of its own, with no host.
type hostSet struct {
	hosts []*host
	// definitions are what the hosts say about common names.
	definitions []*definition
	// names has the set's names, except those in lazyTXTs.
	names []string
	// nodes has the node of each of names.
	nodes    []node
	lazyTXTs []lazyTXT
	problems []Problem
	withheld int
	// fencedScopes has those of the hosts that may be answered only while the fence allows.
	fencedScopes []string
}

func (s *hostSet) allNames() []string {
	names := slices.Clone(s.names)
	for _, n := range s.lazyTXTs {
		names = append(names, n.name())
	}
	return names
}

// New returns a zone that has only its apex. report is told of each problem
// once, when it appears.
func New(config Config, serial *Serial, report func(Problem)) *Zone {
	z := &Zone{
		config:      config,
		serial:      serial,
		report:      report,
		names:       newIndex[*node](),
		hosts:       map[string]*host{},
		records:     map[kube.Key]*object.Record{},
		claims:      newClaims(),
		commonNames: map[string]*commonName{},
		changed:     map[*host]struct{}{},
		namesBelow:  map[string]int32{},
		dnames:      map[string]struct{}{},

		lastResortsInZone: map[*host]struct{}{},
		fencedHosts:       map[*host]struct{}{},
	}
	z.apex.Store(emptyNode)
	z.names.Set(config.Origin, emptyNode)
	// The name servers are served like the record of a host with no name.
	nameServers := new(object.Record)
	object.SetEndpoints(nameServers, config.apexEndpoints())
	z.changed[&host{records: []*object.Record{nameServers}, isNameServers: true}] = struct{}{}
	z.rebuildChanged()
	z.publish()
	return z
}

func (c *Config) apexEndpoints() []object.Endpoint {
	servers := c.NameServers
	if len(servers) == 0 && !c.NamesNoServer {
		servers = []NameServer{{Name: dnsutil.Join("ns1", c.Origin)}}
	}
	var endpoints []object.Endpoint
	add := func(name, rrtype, target string) {
		endpoints = append(endpoints, object.Endpoint{Name: name, Type: rrtype, TTL: dnsutil.ApexTTL, Targets: []string{target}})
	}
	for _, server := range servers {
		add(c.Origin, "NS", server.Name)
		if !dnsutil.Within(server.Name, c.Origin) {
			continue
		}
		for _, address := range server.Addresses {
			if address.Is4() {
				add(server.Name, "A", address.String())
			} else {
				add(server.Name, "AAAA", address.String())
			}
		}
	}
	return endpoints
}

// Origin returns the zone's name.
func (z *Zone) Origin() string { return z.config.Origin }

// SetRecord stores a record or, given nil, deletes it. Commit makes it show.
func (z *Zone) SetRecord(key kube.Key, record *object.Record) {
	z.mu.Lock()
	defer z.mu.Unlock()

	old := z.records[key]
	if record == nil {
		delete(z.records, key)
	} else {
		z.records[key] = record
	}
	if old != nil {
		h := z.hosts[old.RootHost]
		if record != nil && servedAlike(old, record) && h.replace(old, record) {
			return
		}
		z.changed[h] = struct{}{}
		h.noteLostRecord(z.records)
	}
	if record != nil {
		h := z.markChanged(record.RootHost)
		h.records = append(h.records, record)
	}
}

func servedAlike(a, b *object.Record) bool {
	return a.RootHost == b.RootHost &&
		a.Authoritative == b.Authoritative &&
		a.Refusals.Endpoints == b.Refusals.Endpoints &&
		a.Endpoints == b.Endpoints
}

// Steer stores the decision on a host. Commit makes it show.
func (z *Zone) Steer(decision *steering.Host) {
	z.mu.Lock()
	defer z.mu.Unlock()

	name := decision.Name
	if len(decision.Sources) == 0 {
		decision = nil
	}
	var old *steering.Host
	if h := z.hosts[name]; h != nil {
		old = h.steering
	}
	// Most changes to a host, such as a status or an annotation, change no answer.
	if !decision.Equal(old) {
		h := z.markChanged(name)
		h.steering = decision
		z.trackLastResort(h)
		z.trackFence(h)
	}
}

func (z *Zone) markChanged(name string) *host {
	h := z.hosts[name]
	if h == nil {
		h = &host{name: name}
		z.hosts[name] = h
	}
	z.changed[h] = struct{}{}
	return h
}

// Commit rebuilds the hosts that changed, and reports whether the zone has a new version.
func (z *Zone) Commit() bool {
	z.mu.Lock()
	defer z.mu.Unlock()

	if len(z.changed) == 0 && !z.versions.scopesChanged {
		return false
	}
	z.rebuildChanged()
	z.checkLastResorts()
	if len(z.changed) > 0 {
		z.rebuildChanged()
	}
	z.publish()
	return true
}

// Stats returns the zone's present counts.
func (z *Zone) Stats() Stats {
	z.mu.Lock()
	defer z.mu.Unlock()
	stats := z.stats
	stats.Hosts = len(z.hosts)
	return stats
}

// LimitDenials caps the time for which resolvers may keep a denial.
func (z *Zone) LimitDenials(ttl uint32) { z.denialTTL.Store(ttl) }

// SOA returns a new copy of the zone's SOA.
func (z *Zone) SOA() *dns.SOA {
	soa := dnsutil.DefaultSOA(z.config.Origin, z.serial.now())
	if z.config.Mailbox != "" {
		soa.Mbox = z.config.Mailbox
	}
	if len(z.config.NameServers) > 0 {
		soa.Ns = z.config.NameServers[0].Name
	} else if z.config.NamesNoServer {
		soa.Ns = "."
	}
	return soa
}
