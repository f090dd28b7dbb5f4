// Package model keeps the clusters' admitted objects, groups them into sites and
// scopes, and applies packages health and decide to whatever a change touched.
// It does no I/O, reads no clock and is not safe for concurrent use.
//
// A changed host goes through four steps: it is observed (observe.go), its addresses are
// read (readings.go), its sites are judged (judge.go), and its scopes are decided (decide.go).
package model

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Sight is how well a cluster's API is seen.
type Sight uint8

// The degrees of sight.
const (
	// Syncing means not yet synced, and not yet failing.
	Syncing Sight = iota
	InSight
	// InGrace means failing for less than `grace`, so the last state stands.
	InGrace
	OutOfSight
)

// Failing reports whether the cluster's API has stopped giving good answers.
func (s Sight) Failing() bool { return s == InGrace || s == OutOfSight }

// Config is what a model is made from.
type Config struct {
	// LocalCluster is the name of the cluster that this server runs in, if any.
	LocalCluster string
	Policy       policy.Policy
	Allow        object.Allow
	// Ballots is asked only about the scopes of a policy that needs voters.
	Ballots Ballots
}

// Model is the state of all clusters and the decisions made from it.
type Model struct {
	config   Config
	clusters map[string]*cluster
	hosts    map[string]*host
	scopes   map[string]*scope
	results  *result.Builder
	policies policyIndex
	drains   drainSchedule
	voters   Voters
	// groups has all that exist, sorted.
	groups []string
	// together has the scopes of each policy with `together`.
	together map[kube.Key]scopeSet
	// rememberedLatches has, by scope, the latches from before a restart that no decision has taken over yet.
	rememberedLatches map[string]*object.LatchSpec

	toObserve hostSet
	toJudge   hostSet
	// toDecide names the scopes whose latches have changed, or for which another server has another set.
	toDecide map[string]struct{}
	// timers has the hosts that have to be read again at some time, by how long that is after epoch.
	timers hostIndex[time.Duration]
	epoch  time.Time
	// checkedHosts has the hosts that each check and each gateway bears on.
	checkedHosts hostIndex[object.ID]
	// attempted has the checks that count the attempts of each request, and gateways the check of each connect.
	attempted *checksByRequest
	gateways  map[object.ProbeRequest]*gatewayCheck
	orders    []CheckOrder
	// unresumed has the gateways that are new since the last decision.
	unresumed []*gatewayCheck
	// gatewaysChanged is set if a finding on a gateway has changed since the last decision.
	gatewaysChanged bool
	isolation       isolation
	// remembering has the scopes whose decisions rest on memory.
	remembering scopeSet
	// decided is set from the first decision on.
	decided bool
	// standInHosts has the hosts whose stand-ins, or whose groups, depend on other hosts' objects,
	// each with its keys in hostsAtGateway.
	standInHosts         map[*host][]gatewayKey
	operatorGroupChanged bool
	// hostsAtGateway has, for each gateway, the hosts that may need a stand-in for it.
	hostsAtGateway hostIndex[gatewayKey]
	// hostProblems has the problems of the few hosts that have any.
	hostProblems map[*host][]result.Problem
	// problemHolders counts the hosts and scopes that have each problem.
	problemHolders counts[result.Problem]
	// inherited is set from Inherit until the first decision.
	inherited *result.Decisions
}

type cluster struct {
	name  string
	local bool
	sight Sight
	// synced is true once the cluster has synced, even if it is lost later.
	synced bool
	// leaving is set while the cluster is about to be removed.
	leaving bool

	records map[kube.Key]*object.Record
	probes  map[kube.Key]*object.Probe
	// probesOf has the probes by their record's key. Observe sorts each changed list, and drops its old probes.
	probesOf map[kube.Key][]*object.Probe
	// changedOwners counts the changes to each list since it was sorted.
	changedOwners map[kube.Key]int
	// groups counts the records in each group.
	groups counts[string]
	// gateways has the probes' addresses.
	gateways        map[gatewayKey]*gateway
	changedGateways map[gatewayKey]struct{}
	// hostsWithForeignRecords has the hosts for which the cluster has a record from a namespace that is no owner.
	hostsWithForeignRecords hostSet
	overQuota               []result.Problem

	policies map[kube.Key]*object.Policy
	drains   map[string]*object.Drain
	// latches is by scope, and latchScopes has the scope of each object.
	latches        map[string]*object.Latch
	latchScopes    map[kube.Key]string
	refusedObjects map[objectName][]result.Problem

	// verdicts are sorted by Lease.
	verdicts []publisher
	// refusedVerdicts has the problem of each Lease that cannot be read.
	refusedVerdicts map[string][]result.Problem
	checks          checkCounts
}

// host is everything about one root host.
type host struct {
	name string
	// records and probes are sorted: the local cluster first, then by cluster and key.
	// A change only appends to them. Observe sorts them, and drops the objects that have gone.
	records []inCluster[*object.Record]
	// probes are those whose spec.hostname is this host.
	probes []inCluster[*object.Probe]
	// lostObjects counts those among records and probes that have gone.
	lostObjects int
	// publishedSources replace the records of peers that have not synced since start.
	publishedSources []inCluster[*object.Record]

	// owners outlast the authoritative records that showed them.
	owners     object.OwnerNamespaces
	governance governance

	// sites are as they were last observed.
	sites []*site
	// dataRecords are the source records that lead to no address, such as an ACME challenge. They make no site.
	dataRecords []inCluster[*object.Record]
	// decided is the host as the last decision left it, or nil.
	decided *result.Host
	// countedSites are those that are in their clusters' checkCounts.
	countedSites []countedSite
	scopes       []membership
	// checks has those of all the sites, in order.
	checks []*check
	// outAddresses has those that were out when their probes went, until a new probe takes over or the address goes too.
	outAddresses []outAddress
	// timer is its key in Model.timers, or zero.
	timer time.Duration
}

type hostSet map[*host]struct{}

func (s hostSet) add(h *host) { s[h] = struct{}{} }

// takeAll returns the set and leaves a new one in its place. A cleared map
// would keep its size, and make every later walk as slow as the largest.
func (s *hostSet) takeAll() hostSet {
	taken := *s
	*s = hostSet{}
	return taken
}

type inCluster[T any] struct {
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
		results:   result.NewBuilder(),
		toObserve: hostSet{},
		toDecide:  map[string]struct{}{},
		together:  map[kube.Key]scopeSet{},
		policies: policyIndex{
			byKey:    map[kube.Key]*result.Policy{},
			byEntry:  map[policyEntry][]*result.Policy{},
			changed:  map[kube.Key]struct{}{},
			lastGood: map[kube.Key]result.Copy[*object.Policy]{},
			endsAt:   map[kube.Key]time.Time{},
		},
		toJudge:        hostSet{},
		timers:         newHostIndex[time.Duration](),
		attempted:      newChecksByRequest(),
		gateways:       map[object.ProbeRequest]*gatewayCheck{},
		remembering:    scopeSet{},
		standInHosts:   map[*host][]gatewayKey{},
		checkedHosts:   newHostIndex[object.ID](),
		hostsAtGateway: newHostIndex[gatewayKey](),
		hostProblems:   map[*host][]result.Problem{},
		problemHolders: counts[result.Problem]{},
	}
}

// compare puts the local cluster first, and the others in name order.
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

// without removes the first occurrence of value, in place.
func without[T comparable](values []T, value T) []T {
	if i := slices.Index(values, value); i >= 0 {
		return slices.Delete(values, i, i+1)
	}
	return values
}
