// Package model keeps clusters' objects, groups them into sites and scopes, and
// applies package decide to whatever a change touched. It does no I/O, reads no
// clock and is not safe for concurrent use.
package model

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Verify says when the plugin makes the probes' requests itself.
type Verify string

// The values of the `verify` option.
const (
	VerifyLost   Verify = "lost"
	VerifyAlways Verify = "always"
	VerifyOff    Verify = "off"
)

// Sight is how well a cluster's API is seen.
type Sight uint8

// The degrees of sight.
const (
	// Awaited: not yet synced, and not yet failing.
	Awaited Sight = iota
	InSight
	// Fading: failing for less than `grace`, so the last state stands.
	Fading
	Lost
)

// Checker makes probes' requests.
type Checker interface {
	// Start and Stop are called in pairs for each site that needs a request.
	Start(api.ProbeRequest)
	Stop(api.ProbeRequest)
	Result(api.ProbeRequest) (verdict api.Verdict, failure string)
}

// Config is what a model is made from.
type Config struct {
	// Local is the name of the cluster that this server runs in, if any.
	Local  string
	Policy decide.Policy
	Verify Verify
	// Checker may be nil with VerifyOff.
	Checker Checker
	// Report is told of each problem once, when it appears.
	Report func(Problem)
}

// Model is the state of all clusters and the decisions made from it.
type Model struct {
	config   Config
	clusters map[string]*cluster
	hosts    map[string]*host
	scopes   map[string]*scope

	// A changed host is first observed, then judged.
	toObserve map[*host]struct{}
	toJudge   map[*host]struct{}
	// waiting holds the hosts in which `fall` or `rise` is running.
	waiting  map[*host]struct{}
	checking map[api.ProbeRequest][]*host
	problems map[Problem]int
	// inherited is the scopes' decisions before a reload.
	inherited map[string]*decide.Decision
}

type cluster struct {
	name  string
	local bool
	sight Sight
	// seen is true once the cluster has synced.
	seen bool

	records map[kube.Key]*api.Record
	probes  map[kube.Key]*api.Probe
	// owned has the probes by their record's key, sorted.
	owned map[kube.Key][]*api.Probe

	// verified counts the sites that direct checks cover, and alive those of
	// them that are healthy.
	verified, alive int
}

// host is everything about one root host.
type host struct {
	name string
	// records are sorted: the local cluster first, then by cluster and key.
	records []located[*api.Record]
	// probes are those whose spec.hostname is this host.
	probes []located[*api.Probe]
	// ghosts stand in for peers that have not been seen since start.
	ghosts []located[*api.Record]

	// observed are the newest sites. They become judged in the next Decide.
	observed []*site
	judged   []*site
	// counted are the sites in their clusters' tallies.
	counted  []*site
	scopes   []string
	checks   []api.ProbeRequest
	problems []Problem
	steering *steering.Host
	recheck  time.Time
}

type located[T any] struct {
	cluster *cluster
	object  T
}

// New returns a model with no clusters.
func New(config Config) *Model {
	return &Model{
		config:    config,
		clusters:  map[string]*cluster{},
		hosts:     map[string]*host{},
		scopes:    map[string]*scope{},
		toObserve: map[*host]struct{}{},
		toJudge:   map[*host]struct{}{},
		waiting:   map[*host]struct{}{},
		checking:  map[api.ProbeRequest][]*host{},
		problems:  map[Problem]int{},
	}
}

// AddCluster adds a cluster that is Awaited.
func (m *Model) AddCluster(name string) {
	m.clusters[name] = &cluster{
		name:    name,
		local:   name == m.config.Local,
		records: map[kube.Key]*api.Record{},
		probes:  map[kube.Key]*api.Probe{},
		owned:   map[kube.Key][]*api.Probe{},
	}
}

// RemoveCluster forgets a cluster and all that it had.
func (m *Model) RemoveCluster(name string) {
	c := m.clusters[name]
	for key := range c.probes {
		m.SetProbe(name, key, nil)
	}
	for key := range c.records {
		m.SetRecord(name, key, nil)
	}
	delete(m.clusters, name)
	m.touchAll()
}

// SetSight records how well a cluster is seen, and whether it has ever synced.
func (m *Model) SetSight(name string, sight Sight, seen bool) {
	c := m.clusters[name]
	if c.sight == sight && c.seen == seen {
		return
	}
	c.sight, c.seen = sight, seen
	m.touchAll()
}

// SetRecord stores a record or, given nil, deletes it.
func (m *Model) SetRecord(clusterName string, key kube.Key, record *api.Record) {
	c := m.clusters[clusterName]
	if old := c.records[key]; old != nil {
		h := m.touch(old.RootHost)
		h.records = remove(h.records, located[*api.Record]{c, old})
		delete(c.records, key)
	}
	if record != nil {
		h := m.touch(record.RootHost)
		h.records = append(h.records, located[*api.Record]{c, record})
		slices.SortFunc(h.records, func(a, b located[*api.Record]) int {
			return cmp.Or(a.cluster.compare(b.cluster), a.object.Key.Compare(b.object.Key))
		})
		c.records[key] = record
	}
	for _, probe := range c.owned[key] {
		m.touch(probe.Request.Hostname)
	}
}

// SetProbe stores a probe or, given nil, deletes it.
func (m *Model) SetProbe(clusterName string, key kube.Key, probe *api.Probe) {
	c := m.clusters[clusterName]
	if old := c.probes[key]; old != nil {
		h := m.touchProbe(c, old)
		h.probes = remove(h.probes, located[*api.Probe]{c, old})
		if c.owned[old.OwnerKey()] = remove(c.owned[old.OwnerKey()], old); len(c.owned[old.OwnerKey()]) == 0 {
			delete(c.owned, old.OwnerKey())
		}
		delete(c.probes, key)
	}
	if probe == nil {
		return
	}
	h := m.touchProbe(c, probe)
	h.probes = append(h.probes, located[*api.Probe]{c, probe})
	slices.SortFunc(h.probes, func(a, b located[*api.Probe]) int {
		return cmp.Or(a.cluster.compare(b.cluster), a.object.Key.Compare(b.object.Key))
	})
	if probe.Owner != "" {
		owner := probe.OwnerKey()
		c.owned[owner] = append(c.owned[owner], probe)
		slices.SortFunc(c.owned[owner], func(a, b *api.Probe) int { return a.Key.Compare(b.Key) })
	}
	c.probes[key] = probe
}

// CheckChanged tells the model that the Checker has a new result.
func (m *Model) CheckChanged(request api.ProbeRequest) {
	for _, h := range m.checking[request] {
		m.toObserve[h] = struct{}{}
	}
}

// AwaitsChecks reports whether a direct check has yet to give its first verdict.
func (m *Model) AwaitsChecks() bool {
	for request := range m.checking {
		if verdict, _ := m.config.Checker.Result(request); verdict == api.Unknown {
			return true
		}
	}
	return false
}

// Close stops the direct checks.
func (m *Model) Close() {
	for _, h := range m.hosts {
		m.setChecks(h, nil)
	}
}

func (m *Model) touch(name string) *host {
	h := m.hosts[name]
	if h == nil {
		h = &host{name: name}
		m.hosts[name] = h
	}
	m.toObserve[h] = struct{}{}
	return h
}

func (m *Model) touchProbe(c *cluster, probe *api.Probe) *host {
	if owner := c.records[probe.OwnerKey()]; owner != nil {
		m.touch(owner.RootHost)
	}
	return m.touch(probe.Request.Hostname)
}

func (m *Model) touchAll() {
	for _, h := range m.hosts {
		m.toObserve[h] = struct{}{}
	}
}

func (c *cluster) compare(other *cluster) int {
	switch {
	case c == other:
		return 0
	case c.local:
		return -1
	case other.local:
		return 1
	}
	return cmp.Compare(c.name, other.name)
}

func remove[T comparable](values []T, value T) []T {
	if i := slices.Index(values, value); i >= 0 {
		return slices.Delete(values, i, i+1)
	}
	return values
}

// drain returns a set and leaves a new one in its place. A cleared map would
// keep its size, and make every later walk as slow as the largest.
func drain[T comparable](set *map[T]struct{}) map[T]struct{} {
	taken := *set
	*set = map[T]struct{}{}
	return taken
}
