package api

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"reflect"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Each name server publishes its verdicts in a Lease of its own, in its own cluster.
const (
	// VerdictsLabel marks those Leases, with the value "true".
	VerdictsLabel = "activegroups/verdicts"
	// VerdictsAnnotation holds a StoredVerdicts as JSON.
	VerdictsAnnotation = "activegroups/verdicts"
	// VerdictsVersion is that of StoredVerdicts. Within a version, fields are only ever added.
	VerdictsVersion = 2
	// DefaultServerNamespace has the Leases of name servers that do not know their own namespace.
	DefaultServerNamespace = "kuadrant-coredns"
)

// Leases is where the API keeps Leases.
var Leases = kube.Collection{Prefix: "/apis/coordination.k8s.io/v1", Plural: "leases"}

// VerdictsIn selects the name servers' Leases in a namespace.
func VerdictsIn(namespace string) kube.Selection {
	return kube.Selection{Namespaces: []string{namespace}, Labels: VerdictsLabel + "=true"}
}

// Opinion is what one name server's own attempts add up to. Of several, the highest counts.
type Opinion uint8

// The opinions.
const (
	NoOpinion Opinion = iota
	// CannotConnect is held only of a gateway that used to connect.
	CannotConnect
	// Fails means that replies fail, or do not come.
	Fails
	// Impaired means that it fails, but that some requests pass, or pass late.
	Impaired
	// Reconnects means that it passes again after CannotConnect, but not yet for a whole run.
	Reconnects
	// Recovers means the same after any other failure, a false probe included.
	Recovers
	Passes
)

// OpinionNames has the opinions as they are stored.
var OpinionNames = []string{"none", "cannot-connect", "fails", "impaired", "reconnects", "recovers", "passes"}

func (o Opinion) String() string { return OpinionNames[o] }

// Standing is where a name server has put an address. It is no evidence: a server that starts takes its memory from it.
type Standing string

// The standings. An address with none is in.
const (
	Out       Standing = "out"
	Returning Standing = "returning"
)

// Finding is what one name server has found with one check.
type Finding struct {
	// Failure completes the sentence "direct check of 192.0.2.1 ...".
	Failure  string   `json:"failure,omitempty"`
	Standing Standing `json:"standing,omitempty"`
	Opinion  Opinion  `json:"-"`
	// Shaky is set if it has begun to fail, or its opinion has only just changed.
	Shaky bool `json:"shaky,omitempty"`
	// Waits is set while a server with no opinion times the run of an address whose failure has ended.
	Waits bool `json:"waits,omitempty"`
	// Outdates is set if its passes are newer than the failure for which the probe is false.
	Outdates bool `json:"outdates,omitempty"`
}

// IsRoutine reports whether the finding is a plain pass, or says nothing yet.
func (f Finding) IsRoutine() bool { return f == Finding{} || f == Finding{Opinion: Passes} }

// ID names a check or a scope in published verdicts. Every name server works out the same one.
type ID uint64

// IDBytes is the size of an ID.
const IDBytes = 6

func idOf(text string) ID {
	sum := sha256.Sum256([]byte(text))
	return ReadID(sum[:])
}

// ReadID reads an ID from the start of its stored form.
func ReadID(stored []byte) ID {
	return ID(binary.BigEndian.Uint32(stored))<<16 | ID(binary.BigEndian.Uint16(stored[4:]))
}

// AppendTo appends an ID's stored form.
func (id ID) AppendTo(stored []byte) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(id))
	return append(stored, whole[len(whole)-IDBytes:]...)
}

// ScopeID returns the ID of a canonical scope.
func ScopeID(scope string) ID { return idOf(dnsutil.Display(scope)) }

// GatewayID returns the ID of the connects to the request's gateway.
func (r ProbeRequest) GatewayID() ID { return idOf(r.Gateway()) }

// ID returns the ID of a canonical root host's check. The host is part of it, so that no team's probe can speak for another's.
func (r ProbeRequest) ID(host string) ID {
	text := dnsutil.Display(host) + " " + r.Gateway()
	if !r.ConnectOnly {
		scheme := "http"
		if r.HTTPS {
			scheme = "https"
		}
		text += " " + scheme + "://" + dnsutil.Display(r.Hostname) + r.Path
	}
	return idOf(text)
}

// StoredVerdicts is what a name server publishes.
type StoredVerdicts struct {
	Version int `json:"version"`
	// LifetimeSeconds is how long the verdicts stand unless the Lease is renewed, and RenewSeconds how soon it will be.
	LifetimeSeconds float64 `json:"lifetimeSeconds"`
	RenewSeconds    float64 `json:"renewSeconds"`
	// WithinSeconds is the server's `within`, if it has one.
	WithinSeconds float64 `json:"withinSeconds,omitempty"`
	// Policies has the `within` in seconds, or 0 for none, that the server checks the hosts of a FailoverPolicy by.
	// The key is its NAMESPACE/NAME. Only those that set `within` or `fall` for a site in the server's cluster are listed.
	Policies map[string]float64 `json:"policies,omitempty"`
	// Priority is the server's `priority` as the Corefile has it, so that others can report a different one. It is absent if that is not known.
	Priority *string `json:"priority,omitempty"`
	// Spacing is how many times longer than planned the server's checks may take, because it has too many.
	Spacing float64 `json:"spacing"`
	// Blind is set while the server has lost all the gateways of several clusters, so that the fault may be its own.
	Blind bool `json:"blind,omitempty"`
	// Findings has all that the server has found. Of a check that is not listed it has no opinion.
	Findings []StoredFinding `json:"findings,omitempty"`
	// Sets has the active sets that do not follow from the findings alone.
	Sets []StoredSet `json:"sets,omitempty"`
}

// StoredFinding is the checks that have one finding in common.
type StoredFinding struct {
	OpinionName string `json:"opinion"`
	Finding
	// Checks is their IDs, joined together. JSON has them in base64.
	Checks []byte `json:"checks"`
}

// StoredSet is the scopes that have one active set in common.
type StoredSet struct {
	Groups []string `json:"groups"`
	Scopes []byte   `json:"scopes"`
}

// CheckSpeed says how fast one name server's checks are.
type CheckSpeed struct {
	// Within is its `within`, or zero if it has none.
	Within time.Duration
	// Policies has its `within` for the hosts of each FailoverPolicy that changes its pace, by NAMESPACE/NAME.
	Policies map[string]time.Duration
	// Own is set for the server that reads this. It follows every policy that it knows, and lists none.
	Own bool
	// Spacing is how many times longer than planned they may take.
	Spacing float64
}

// Verdicts is one name server's Lease.
type Verdicts struct {
	// Renewed is by that server's clock.
	Renewed           time.Time
	Lifetime, Renewal time.Duration
	Speed             CheckSpeed
	// Priority is that of the server's Corefile, or nil if it does not say.
	Priority *[]policy.Tier
	Blind    bool
	Findings Listing[Finding]
	Sets     Listing[[]string]
	// Refusal says why the verdicts are not to be used, if they are not.
	Refusal string
}

// Equal implements kube.Object.
func (v *Verdicts) Equal(other *Verdicts) bool {
	return v.Renewed.Equal(other.Renewed) && reflect.DeepEqual(v, other)
}

// Listing gives thousands of IDs one of a few values each. Every renewal of a Lease makes a new one, so it is kept small.
type Listing[T any] struct {
	values []T
	// entries is sorted. Each has an ID, and below that the index of its value.
	entries []uint64
}

const indexBits = 16

// NewListing returns the listing in which the IDs in stored[i] have values[i]. There must be under 65,536 values.
func NewListing[T any](values []T, stored [][]byte) Listing[T] {
	l := Listing[T]{values: values}
	for i, ids := range stored {
		l.entries = slices.Grow(l.entries, len(ids)/IDBytes)
		for id := range slices.Chunk(ids, IDBytes) {
			l.entries = append(l.entries, uint64(ReadID(id))<<indexBits|uint64(i)) //nolint:gosec // an index is not negative
		}
	}
	slices.Sort(l.entries)
	return l
}

// Len returns the number of IDs.
func (l Listing[T]) Len() int { return len(l.entries) }

// Values returns the values, which must not be changed.
func (l Listing[T]) Values() []T { return l.values }

// Get returns the value of an ID.
func (l Listing[T]) Get(id ID) (value T, listed bool) {
	i, _ := slices.BinarySearch(l.entries, uint64(id)<<indexBits)
	if i == len(l.entries) || ID(l.entries[i]>>indexBits) != id {
		return value, false
	}
	return l.values[l.entries[i]%(1<<indexBits)], true
}

// IDs yields every ID.
func (l Listing[T]) IDs() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, entry := range l.entries {
			if !yield(ID(entry >> indexBits)) {
				return
			}
		}
	}
}

// SameFindings reports quickly whether a renewal has changed nothing.
func SameFindings(one, other Listing[Finding]) bool {
	return slices.Equal(one.values, other.values) && slices.Equal(one.entries, other.entries)
}
