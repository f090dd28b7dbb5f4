// Package api reads Kuadrant's objects into slim types. Every name in them is
// canonical: lower case, with a final dot.
package api

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Labels that the DNS Operator sets.
const (
	AuthoritativeLabel = "kuadrant.io/authoritative-record"
	ZoneLabel          = "kuadrant.io/coredns-zone-name"
	probeOwnerLabel    = "kuadrant.io/health-probes-owner"
)

// Annotations on source records.
const (
	DrainAnnotation    = "activegroups/drain"
	PriorityAnnotation = "activegroups/priority"
	NudgeAnnotation    = "activegroups/nudge"
)

// MaxEndpoints is the most endpoints that one DNSRecord may have.
const MaxEndpoints = 5000

const kuadrantPrefix = "/apis/kuadrant.io/v1alpha1"

// Records is the DNSRecord resource.
var Records = &kube.Resource[*Record]{
	Prefix: kuadrantPrefix, Plural: "dnsrecords",
	NewWire: func() kube.Wire[*Record] { return new(recordWire) },
}

// Record is a DNSRecord.
type Record struct {
	Key      kube.Key
	UID      string
	RootHost string
	// Zone is the zone that the record is labelled to be served in, if any.
	Zone      string
	Endpoints Endpoints
	// Oversize is the number of endpoints, if there were too many to keep.
	Oversize int

	Authoritative bool
	Deleting      bool
	Delegated     bool
	// Accepted is the ReadyForDelegation condition.
	Accepted       bool
	HasHealthCheck bool

	Group      string
	OwnerID    string
	ZoneDomain string
	// ActiveGroups is what this cluster's operator last read from the TXT, sorted.
	ActiveGroups []string
	// Primaries is what the other clusters' operators last read, by cluster ID.
	Primaries []Primary

	// The annotations, unparsed.
	Drain, Priority, Nudge string
}

// Primary is one entry of status.remoteRecordStatuses.
type Primary struct {
	ClusterID    string
	ActiveGroups []string
}

// Equal implements kube.Object.
func (r *Record) Equal(other *Record) bool { return reflect.DeepEqual(r, other) }

// Wildcard reports whether the root host is one. The operator probes none.
func (r *Record) Wildcard() bool { return strings.HasPrefix(r.RootHost, "*.") }

// Scope returns the name under which the operator looks for the active groups.
func (r *Record) Scope() string { return cmp.Or(r.ZoneDomain, BaseName(r.RootHost)) }

// BaseName returns host without a leading wildcard label.
func BaseName(host string) string { return strings.TrimPrefix(host, "*.") }

// Addresses returns where the record's chains end, sorted: IP addresses, and
// host names that the record does not define.
func (r *Record) Addresses() []string {
	endpoints := r.Endpoints.Unpack()
	defined := make(map[string]bool, len(endpoints))
	for _, e := range endpoints {
		if e.LeadsToAddress() {
			defined[e.Name] = true
		}
	}
	var addresses []string
	for _, e := range endpoints {
		for _, target := range e.Targets {
			if e.LeadsToAddress() && !defined[target] {
				addresses = append(addresses, target)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Lags reports whether an operator that publishes the record has yet to read
// this active set.
func (r *Record) Lags(active []string) bool {
	if r.Group == "" {
		return false
	}
	// A secondary's operator assigns no zone and never reads the TXT.
	if r.ZoneDomain != "" && !slices.Equal(r.ActiveGroups, active) {
		return true
	}
	return slices.ContainsFunc(r.Primaries, func(p Primary) bool { return !slices.Equal(p.ActiveGroups, active) })
}

// CanonicalAddress returns the one spelling of an IP address or a host name.
func CanonicalAddress(address string) string {
	address = strings.TrimSpace(address)
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.String()
	}
	return dnsutil.Canonical(address)
}

// IsIPv6 tells a canonical IPv6 address from an IPv4 address or a host name.
func IsIPv6(address string) bool { return strings.Contains(address, ":") }
