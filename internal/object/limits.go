package object

import (
	"math"
	"time"
)

// Limits on one object. Admission applies them.
const (
	// MaxEndpoints is the most endpoints that one DNSRecord may have.
	MaxEndpoints = 5000
	// MaxRecordTargets is the most targets that all its endpoints may have. Its ownership strings may name as many.
	MaxRecordTargets = 50000
	// MaxRecordBytes is the most text that all its endpoints may have. It is more than etcd stores by default.
	MaxRecordBytes = 2 << 20
	// MaxAddresses is the most addresses that a source record may lead to.
	MaxAddresses = 5000
	// MaxOwnershipStrings is the most ownership strings in one DNSRecord. An owner has about ten.
	MaxOwnershipStrings = 5000
	// MaxOwners is the most owners that they may name.
	MaxOwners = 500
	// MaxPrimaries is the most entries in status.remoteRecordStatuses.
	MaxPrimaries = 256
	// MaxListedGroups is the most groups in one annotation, or in one list in a status.
	MaxListedGroups = 256
	// MaxListBytes is the longest that such an annotation or list may be.
	MaxListBytes = 16 << 10
	// MaxNameBytes is the longest name, address or identifier.
	MaxNameBytes = 255
	// MaxPathBytes is the longest path of a health check.
	MaxPathBytes = 8 << 10
	// MaxKubeconfigBytes is the longest kubeconfig in a peer's Secret. Kubernetes allows no larger Secret.
	MaxKubeconfigBytes = 1 << 20
	// MaxTTL is the highest TTL that an endpoint may have (RFC 2181, 8).
	MaxTTL = math.MaxInt32
)

// Limits on one answer, which keep it within a TCP reply. Admission applies them
// to each endpoint, and the zone to endpoints that it merges.
const (
	// MaxTargets is the most targets that are answered together.
	MaxTargets = 1000
	// MaxAnswerBytes is the most bytes that their records may take.
	MaxAnswerBytes = 32 << 10
)

// Limits on what several objects add up to. The step that brings the objects
// together applies them.
const (
	// MaxGroups is the most groups that one scope may have.
	MaxGroups = 64
	// MaxPeers is the most peers that one name server watches.
	MaxPeers = 63
	// MaxChain is the most CNAMEs in one answer.
	MaxChain = 16
	// MaxHostRecords is the most DNSRecords that one root host may have in one cluster.
	MaxHostRecords = 1000
	// MaxHostScopes is the most scopes that those records may be in.
	MaxHostScopes = 16
	// MaxSiteProbes is the most probes that one site may have.
	MaxSiteProbes = 5000
	// MaxAlternatives is the most endpoints at one name that are not answered together.
	MaxAlternatives = 1000
	// MaxHostsBuiltTogether is the most hosts that the zone builds as one because they share names.
	MaxHostsBuiltTogether = 16
	// MaxDefinitions is the most different definitions that hosts may give one name.
	MaxDefinitions = 1000
)

// Limits on a probe's settings. A larger value is read as the limit.
const (
	MaxProbeInterval    = 24 * time.Hour
	MaxFailureThreshold = 100
)

// Limits on one name server's published verdicts. They keep its Lease within the 256 KiB that annotations may have.
const (
	// MaxListedIDs is the most checks and scopes that may be listed.
	MaxListedIDs = 20500
	// MaxListedValues is the most different findings, and the most different active sets.
	MaxListedValues = 1000
	// MaxVerdictLifetime is the longest that verdicts may stand without a renewal.
	MaxVerdictLifetime = 5 * time.Minute
)
