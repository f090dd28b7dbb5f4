package admit

import (
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// An object is ordinary while its slim form takes no more than this. An authoritative
// record grows with each cluster that has the host, so it gets more for each owner.
const (
	ordinaryBytes         = 4 << 10
	ordinaryBytesPerOwner = 2 << 10
)

// The quotas have room for 10,000 hosts in one namespace. Each has a source record,
// an authoritative record, and a probe for each of a few addresses.
var (
	recordQuota = &kube.Quota[*api.Record]{
		BytesIfLarge: recordBytesIfLarge,
		Slots:        recordSlots,
		Ordinary:     kube.Allowance{Namespace: 32_000, Cluster: 64_000},
		Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
	}
	probeQuota = &kube.Quota[*api.Probe]{
		BytesIfLarge: probeBytesIfLarge,
		Ordinary:     kube.Allowance{Namespace: 50_000, Cluster: 120_000},
		Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
	}
	verdictsQuota = &kube.Quota[*api.Verdicts]{
		BytesIfLarge: verdictsBytesIfLarge,
		Ordinary:     kube.Allowance{Namespace: 500, Cluster: 500},
		Large:        kube.Allowance{Namespace: 16 << 20, Cluster: 16 << 20},
	}
	policyQuota = &kube.Quota[*api.Policy]{
		BytesIfLarge: policyBytesIfLarge,
		Ordinary:     kube.Allowance{Namespace: 10_000, Cluster: 25_000},
		Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
	}
	drainQuota = &kube.Quota[*api.Drain]{
		BytesIfLarge: drainBytesIfLarge,
		Ordinary:     kube.Allowance{Namespace: 1000, Cluster: 1000},
		Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 4 << 20},
	}
	latchQuota = &kube.Quota[*api.Latch]{
		BytesIfLarge: latchBytesIfLarge,
		Ordinary:     kube.Allowance{Namespace: 60_000, Cluster: 60_000},
		Large:        kube.Allowance{Namespace: 8 << 20, Cluster: 8 << 20},
	}
)

// recordSlots counts a record once for each KiB, so that ordinary ones cannot take much more memory than real hosts do.
func recordSlots(record *api.Record) int {
	const slotBytes, authoritativeSlotBytes = 1 << 10, 8 << 10
	if record.Authoritative {
		return 1 + sizeOfRecord(record)/authoritativeSlotBytes
	}
	return 1 + sizeOfRecord(record)/slotBytes
}

func sizeOfRecord(record *api.Record) int {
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

func recordBytesIfLarge(record *api.Record) int {
	size := sizeOfRecord(record)
	ordinary := ordinaryBytes
	if record.Authoritative && size > ordinary {
		ordinary += ordinaryBytesPerOwner * min(record.Owners.Len(), MaxGroups)
	}
	return ifOver(size, ordinary)
}

// probeBytesIfLarge counts the path, because the limits on its other fields keep a probe small.
func probeBytesIfLarge(probe *api.Probe) int {
	const ordinaryPathBytes = 1 << 10
	return ifOver(len(probe.Request.Path), ordinaryPathBytes)
}

func verdictsBytesIfLarge(verdicts *api.Verdicts) int {
	const bytesPerID = 8
	size := bytesPerID * (verdicts.Findings.Len() + verdicts.Sets.Len())
	for _, finding := range verdicts.Findings.Values() {
		size += len(finding.Failure)
	}
	for _, set := range verdicts.Sets.Values() {
		size += sizeOfTexts(set)
	}
	for name := range verdicts.Speed.Policies {
		size += ListedPolicyBytes(name)
	}
	return ifOver(size, ordinaryBytes)
}

func policyBytesIfLarge(object *api.Policy) int {
	size := sizeOfTexts(object.Spec.Hosts)
	for _, tier := range object.Spec.Priority {
		size += sizeOfTexts(tier)
	}
	return ifOver(size, ordinaryBytes)
}

func drainBytesIfLarge(drain *api.Drain) int {
	return ifOver(sizeOfTexts(drain.Hosts)+sizeOfTexts(drain.Except), ordinaryBytes)
}

func latchBytesIfLarge(latch *api.Latch) int {
	size := sizeOfTexts(latch.Spec.Serving) + sizeOfTexts(latch.Spec.Out) + sizeOfTexts(latch.Spec.Addresses)
	return ifOver(size, ordinaryBytes)
}

func ifOver(size, ordinary int) int {
	if size > ordinary {
		return size
	}
	return 0
}

func sizeOfTexts(texts []string) int {
	const header = 16
	size := 0
	for _, text := range texts {
		size += header + len(text)
	}
	return size
}

// trimRecord returns a record without its endpoints, unless one of the zones can serve
// them. What a decision needs of them stays: the addresses, and that there were any.
func trimRecord(record *api.Record, zones []string) *api.Record {
	isInZones := dnsutil.Closest(zones, record.RootHost) != ""
	isServed := slices.Contains(zones, record.Zone) || (isInZones && (record.Delegated || MakesOwner(record)))
	if isServed || record.Endpoints.Empty() {
		return record
	}
	trimmed := *record
	trimmed.Endpoints = api.Endpoints{}
	trimmed.Owners = api.Owners{}
	return &trimmed
}
