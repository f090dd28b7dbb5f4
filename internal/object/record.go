package object

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// Records is the kind DNSRecord. Its quota has room for 10,000 hosts in one namespace, each with a source and an authoritative record.
var Records = &Kind[*Record]{
	Resource: &kube.Resource[*Record]{
		Collection: kube.Collection{Prefix: kuadrantPrefix, Plural: "dnsrecords"},
		NewWire:    func() kube.Wire[*Record] { return new(recordWire) },
		Trim:       trimRecord,
		Quota: &kube.Quota[*Record]{
			BytesIfLarge: recordBytesIfLarge,
			Slots:        recordSlots,
			SlotBytes:    4 << 10,
			Host:         func(record *Record) string { return record.RootHost },
			Ordinary:     kube.Allowance{Namespace: 32_000, Cluster: 64_000},
			Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
		},
	},
	KeyIn:   func(record *Record) *kube.Key { return &record.Key },
	Store:   writeRecord,
	restore: restoreRecord,
}

// HostBytes is the memory that a host's scope, decision and names in the zone take, however many clusters have it.
const HostBytes = 5 << 10

// Labels that the DNS Operator sets.
const (
	AuthoritativeLabel = "kuadrant.io/authoritative-record"
	ZoneLabel          = "kuadrant.io/coredns-zone-name"
	ProbeOwnerLabel    = "kuadrant.io/health-probes-owner"
)

// Annotations on source records.
const (
	DrainAnnotation    = "activegroups/drain"
	PriorityAnnotation = "activegroups/priority"
	NudgeAnnotation    = "activegroups/nudge"
)

// ActiveGroupsPrefix in front of a scope makes the name of the TXT record that the operator looks up.
const ActiveGroupsPrefix = "kuadrant-active-groups."

const kuadrantPrefix = "/apis/kuadrant.io/v1alpha1"

// Record is a DNSRecord.
type Record struct {
	Key      kube.Key
	UID      string
	RootHost string
	// Zone is the zone that the record is labelled to be served in, if any.
	Zone string
	// Endpoints is empty also where no zone of this server could serve them. HasEndpoints is then still set.
	Endpoints Endpoints
	// Owners are the source records that the ownership TXT records among Endpoints name.
	Owners Owners
	// Addresses is where the record's chains end, sorted: IP addresses, and host
	// names that the record does not define.
	Addresses []string

	HasEndpoints  bool
	Authoritative bool
	Deleting      bool
	Delegated     bool
	// Accepted is the ReadyForDelegation condition. It is also set if the operator never gets as far as that: see StopsOperator.
	Accepted       bool
	HasHealthCheck bool
	// Unprobed is the health check as a probe with no address. It is set only where the operator
	// does not keep all the probes: for a wildcard host, if StopsOperator, and if Deleting.
	Unprobed *Probe
	// AddressTTL is the longest TTL of an endpoint that has one of Addresses.
	AddressTTL uint32

	Group      string
	OwnerID    string
	ZoneDomain string
	// ActiveGroups is what this cluster's operator last read from the TXT, sorted.
	ActiveGroups []string
	// Primaries is what the other clusters' operators last read, by cluster ID. Records share it.
	Primaries []Primary

	// Drain is the groups in the drain annotation, sorted.
	Drain []string
	// Priority is the tiers in the priority annotation, best first.
	Priority []Tier
	// Nudge is the text of the nudge annotation.
	Nudge string

	Refusals Refusals
}

// Refusals says which parts of a record were not admitted, and why.
type Refusals struct {
	// Endpoints is set if all endpoints were left out.
	Endpoints string
	// Source is set if the record may take no part in a decision.
	Source string
	// NotAllowed completes the sentence "DNSRecord NAME ...", if `allow` refuses all or part of it.
	NotAllowed string
	// Annotations has an entry for each annotation that was left out.
	Annotations []RefusedAnnotation
}

// RefusedAnnotation is an annotation that could not be read.
type RefusedAnnotation struct{ Name, Why string }

// Primary is one entry of status.remoteRecordStatuses.
type Primary struct {
	ClusterID    string
	ActiveGroups []string
}

// Equal implements kube.Object.
func (r *Record) Equal(other *Record) bool { return reflect.DeepEqual(r, other) }

// Wildcard reports whether the root host is a wildcard. The operator probes no such host.
func (r *Record) Wildcard() bool { return strings.HasPrefix(r.RootHost, "*.") }

// StopsOperator reports whether the record has a health check and an IPv6 address. The operator names
// a probe after its address, which the API refuses for IPv6. It then makes no further probe, sets no
// status, and publishes nothing.
func (r *Record) StopsOperator() bool {
	return r.HasHealthCheck && !r.Wildcard() && slices.ContainsFunc(r.Addresses, IsIPv6)
}

// IsProbed reports whether the operator makes a probe for each of the record's addresses.
func (r *Record) IsProbed() bool { return r.HasHealthCheck && !r.Wildcard() && !r.StopsOperator() }

// IgnoresGroups reports whether the record's operator has no group, and so always publishes it.
// An operator that has stopped at the record has not said what its group is.
func (r *Record) IgnoresGroups() bool { return r.Group == "" && !r.StopsOperator() }

// Scope returns the name under which the operator looks for the active groups.
func (r *Record) Scope() string { return cmp.Or(r.ZoneDomain, BaseName(r.RootHost)) }

// BaseName returns host without a leading wildcard label.
func BaseName(host string) string { return strings.TrimPrefix(host, "*.") }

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
	if !mayBeIP(address) {
		return dnsutil.Canonical(address)
	}
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.String()
	}
	return dnsutil.Canonical(address)
}

// mayBeIP is false for most host names, for which parsing would allocate an error.
func mayBeIP(address string) bool {
	return IsIPv6(address) || strings.TrimLeft(address, "0123456789.") == ""
}

// IsIPv6 tells a canonical IPv6 address from an IPv4 address or a host name.
func IsIPv6(address string) bool { return strings.Contains(address, ":") }

// recordSlots counts a record once for each KiB, so that ordinary ones cannot take much more memory than real hosts do.
func recordSlots(record *Record) int {
	const slotBytes, authoritativeSlotBytes = 1 << 10, 8 << 10
	if record.Authoritative {
		return 1 + sizeOfRecord(record)/authoritativeSlotBytes
	}
	return 1 + sizeOfRecord(record)/slotBytes
}

func sizeOfRecord(record *Record) int {
	size := record.Endpoints.Size() + record.Owners.Size() + sizeOfTexts(record.Addresses) + sizeOfTexts(record.Drain)
	for _, tier := range record.Priority {
		size += sizeOfTexts(tier)
	}
	size += len(record.Nudge) + sizeOfTexts(record.ActiveGroups)
	if record.Unprobed != nil {
		size += len(record.Unprobed.Request.Path)
	}
	// The primaries usually share one list of groups, which takes no more memory.
	previous := record.ActiveGroups
	for _, primary := range record.Primaries {
		size += len(primary.ClusterID)
		if !slices.Equal(primary.ActiveGroups, previous) {
			size += sizeOfTexts(primary.ActiveGroups)
		}
		previous = primary.ActiveGroups
	}
	return size
}

func recordBytesIfLarge(record *Record) int {
	size := sizeOfRecord(record)
	ordinary := ordinaryBytes
	if record.Authoritative && size > ordinary {
		ordinary += ordinaryBytesPerOwner * min(record.Owners.Len(), MaxGroups)
	}
	return ifOver(size, ordinary)
}

// trimRecord returns a record without its endpoints, unless one of the zones can serve
// them. What a decision needs of them stays: the addresses, and that there were any.
func trimRecord(record *Record, zones []string) *Record {
	isInZones := dnsutil.Closest(zones, record.RootHost) != ""
	isServed := slices.Contains(zones, record.Zone) || (isInZones && (record.Delegated || MakesOwner(record)))
	if isServed || record.Endpoints.Empty() {
		return record
	}
	trimmed := *record
	trimmed.Endpoints = Endpoints{}
	trimmed.Owners = Owners{}
	return &trimmed
}
