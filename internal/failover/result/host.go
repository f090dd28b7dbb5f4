package result

import (
	"iter"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// Scope is the decision on one active-groups TXT record.
type Scope struct {
	Name     string
	Decision *decide.Decision
	// Hosts names the root hosts that have a site in the scope. It is empty if the scope's records have no address.
	Hosts []string
	// Policy is the FailoverPolicy that the decision follows, or nil.
	Policy *object.Policy
	// LocalLatch is the latch that the local cluster has stored, or nil. The decision's may be newer.
	LocalLatch *object.Latch
}

// UnstoredLatch returns the decision's latch if it beats that of the local cluster, or else nil. s may be nil.
func (s *Scope) UnstoredLatch() *object.LatchSpec {
	if s == nil || (s.LocalLatch != nil && !s.Decision.Latch.Beats(&s.LocalLatch.Spec)) {
		return nil
	}
	return s.Decision.Latch
}

// isMadeOfSameParts compares pointers only, so it is as quick for a scope of many hosts as for one.
func (s *Scope) isMadeOfSameParts(other *Scope) bool {
	if s.Decision != other.Decision || s.Policy != other.Policy || s.LocalLatch != other.LocalLatch {
		return false
	}
	if len(s.Hosts) != len(other.Hosts) {
		return false
	}
	return len(s.Hosts) == 0 || &s.Hosts[0] == &other.Hosts[0]
}

// Host is all that is known of one root host.
type Host struct {
	Name string
	// Sites is never empty. It has the local cluster's first.
	Sites []Site
	// MaxTTL is the cap that the objective puts on the TTLs of its answers, or 0.
	MaxTTL uint32
	// Policy is the FailoverPolicy that names the host most closely, or nil.
	Policy *object.Policy
	// LastResort, if set, is answered in place of the sites' addresses: canonical IP addresses, or canonical names.
	LastResort []string
	// LatchedOut has the groups that wait for a promotion, sorted.
	LatchedOut []string
	// IsFenced is set if it may be answered only for as long as Result.Quorum allows.
	IsFenced bool
	// ZoneRecords are the local cluster's DNSRecords that are labelled to be served for the host.
	ZoneRecords []*object.Record
	// Mispublished is set if the local authoritative record lacks an active group, has another, or has lost the host's own name.
	Mispublished bool
	// OwnerNamespaces are those that the host belongs to, sorted. With none it takes records from any.
	OwnerNamespaces []string
	// Checks has this server's own view of each of the sites' readings, in their order.
	Checks []Check
}

// Check is what this server has seen of one address of a host.
type Check struct {
	ID object.ID
	// Finding is to be published if Listed is set. Of a site that its own cluster finds healthy, there is nothing to add.
	Finding object.Finding
	Listed  bool
	// Tally is for a reload to carry on from. It is shared, and never changes.
	Tally *health.Tally
}

// Gateway is what this server's connects to one gateway have found.
type Gateway struct {
	ID    object.ID
	Tally health.Tally
}

// Site is one root host in one cluster.
type Site struct {
	*health.Site
	Scope string
	// Active is the scope's active set.
	Active []string
	// Kept is set if the site is to be answered like a healthy one, though it is not: see decide.Group.
	Kept bool
	// Sources is empty where the site has only probes.
	Sources []Source
	// FromPublished is set if the cluster has not been seen since start, so that
	// its sources were rebuilt from the local authoritative record.
	FromPublished bool
}

// Source is a source record.
type Source struct {
	*object.Record
	// Active is the active set that the record's operator should read. It differs
	// from the site's only where one cluster has the host with two providers.
	Active []string
	// LaggingSince is set while an operator that publishes the record has yet to read the active set.
	LaggingSince time.Time
}

// Scope returns the name of the scope that the host is shown under. Its sites
// are in different scopes only if their clusters use different kinds of provider.
func (h *Host) Scope() string { return h.Sites[0].Scope }

// Sources yields every source record with its site, the local cluster's first.
func (h *Host) Sources() iter.Seq2[Site, Source] {
	return func(yield func(Site, Source) bool) {
		for _, site := range h.Sites {
			for _, source := range site.Sources {
				if !yield(site, source) {
					return
				}
			}
		}
	}
}

// Namespaces returns those that the host's sites come from, sorted.
func (h *Host) Namespaces() []string {
	var namespaces []string
	for _, site := range h.Sites {
		for _, source := range site.Sources {
			namespaces = append(namespaces, source.Key.Namespace)
		}
		if len(site.Sources) == 0 && len(site.Readings) > 0 {
			namespaces = append(namespaces, site.Readings[0].Probe.Key.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// OperatorLags reports whether an operator in sight has yet to read the active set.
func (h *Host) OperatorLags() bool {
	for site, source := range h.Sources() {
		if site.InSight && !source.LaggingSince.IsZero() {
			return true
		}
	}
	return false
}

// LaggingSince returns since when the host's records in one cluster have lagged the active set, or zero.
func (h *Host) LaggingSince(cluster string) time.Time {
	var since time.Time
	for site, source := range h.Sources() {
		if site.Cluster == cluster {
			since = deadline.Earliest(since, source.LaggingSince)
		}
	}
	return since
}
