package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/coredns-activegroups/internal/kube"
)

// Leases is the kind of the name servers' Leases. They are not stored: they expire within minutes, and change with every renewal.
var Leases = &Kind[*Verdicts]{
	Resource: &kube.Resource[*Verdicts]{
		Collection: kube.Collection{Prefix: "/apis/coordination.k8s.io/v1", Plural: "leases"},
		NewWire:    func() kube.Wire[*Verdicts] { return new(verdictsWire) },
		Optional:   true,
		Quota: &kube.Quota[*Verdicts]{
			BytesIfLarge: verdictsBytesIfLarge,
			Ordinary:     kube.Allowance{Namespace: 500, Cluster: 500},
			Large:        kube.Allowance{Namespace: 16 << 20, Cluster: 16 << 20},
		},
	},
}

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

// Standing is where a name server has put an address. It is no evidence against the address: a server that starts takes its memory from it.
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

// StoredVerdicts is what a name server publishes.
type StoredVerdicts struct {
	Version int `json:"version"`
	// LifetimeSeconds is how long the verdicts stand unless the Lease is renewed, and RenewSeconds how soon it will be.
	LifetimeSeconds float64 `json:"lifetimeSeconds"`
	RenewSeconds    float64 `json:"renewSeconds"`
	// WithinSeconds is the server's `within`, if it has one.
	WithinSeconds float64 `json:"withinSeconds,omitempty"`
	// Priority is the server's `priority` as the Corefile has it, so that others can report a different one. It is absent if that is not known.
	Priority *string  `json:"priority,omitempty"`
	Spacings Spacings `json:"spacings,omitzero"`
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
	// Own is set for the server that reads this.
	Own bool
	Spacings
}

// Verdicts is one name server's Lease.
type Verdicts struct {
	// Renewed is by that server's clock.
	Renewed           time.Time
	Lifetime, Renewal time.Duration
	Speed             CheckSpeed
	// Priority is that of the server's Corefile, or nil if it does not say.
	Priority *[]Tier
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

type verdictsWire struct {
	kube.Header
	Spec struct {
		RenewTime string `json:"renewTime"`
	} `json:"spec"`
}

// Slim implements kube.Wire.
func (w *verdictsWire) Slim() *Verdicts {
	// A Lease with no time of renewal reads as a very old one.
	renewed, _ := time.Parse(time.RFC3339Nano, w.Spec.RenewTime)
	verdicts, err := parseVerdicts(w.Metadata.Annotations[VerdictsAnnotation])
	if err != nil {
		// The refusal is reported while the Lease is being renewed.
		return &Verdicts{Renewed: renewed, Lifetime: MaxVerdictLifetime, Refusal: err.Error()}
	}
	verdicts.Renewed = renewed
	return verdicts
}

func parseVerdicts(text string) (*Verdicts, error) {
	var stored StoredVerdicts
	err := json.Unmarshal([]byte(text), &stored)
	switch {
	case stored.Version > VerdictsVersion:
		return nil, fmt.Errorf("they have format version %d, and this server reads version %d", stored.Version, VerdictsVersion)
	case stored.Version > 0 && stored.Version < VerdictsVersion:
		// With no lifetime they never stand. They are no problem either, because an upgrade leaves them behind.
		return new(Verdicts), nil
	case err != nil || stored.Version != VerdictsVersion:
		return nil, errors.New("the annotation " + VerdictsAnnotation + " is missing or is not valid")
	case stored.LifetimeSeconds <= 0 || stored.LifetimeSeconds > MaxVerdictLifetime.Seconds():
		return nil, fmt.Errorf("their lifetime is not between 0 and %s", MaxVerdictLifetime)
	}
	findings, findingsErr := parseFindings(stored.Findings)
	sets, setsErr := parseSets(stored.Sets)
	if err := cmp.Or(findingsErr, setsErr, checkCount("checks and scopes", findings.Len()+sets.Len(), MaxListedIDs)); err != nil {
		return nil, err
	}
	return &Verdicts{
		Lifetime: parseSeconds(stored.LifetimeSeconds),
		Renewal:  parseSeconds(stored.RenewSeconds),
		Speed: CheckSpeed{
			Within:   parseSeconds(stored.WithinSeconds),
			Spacings: stored.Spacings.admitted(),
		},
		Priority: parseCorefilePriority(stored.Priority),
		Blind:    stored.Blind,
		Findings: findings,
		Sets:     sets,
	}, nil
}

// parseCorefilePriority returns nil for one that cannot be read. It only leads to a warning, so the verdicts stand all the same.
func parseCorefilePriority(text *string) *[]Tier {
	if text == nil || checkGroupList(*text) != nil {
		return nil
	}
	tiers, err := ParsePriority(*text)
	if err != nil {
		return nil
	}
	return &tiers
}

func parseSeconds(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), LongestWithin.Seconds()) * float64(time.Second))
}

func parseFindings(stored []StoredFinding) (Listing[Finding], error) {
	findings, ids := make([]Finding, len(stored)), make([][]byte, len(stored))
	for i, group := range stored {
		findings[i], ids[i] = group.Finding, group.Checks
		findings[i].Failure = oneShortLine(group.Failure)
		// What a later release has added reads as something that moves nothing.
		if known := slices.Index(OpinionNames, group.OpinionName); known >= 0 {
			findings[i].Opinion = Opinion(known) //nolint:gosec // there are seven
		}
		if group.Standing != Out && group.Standing != Returning {
			findings[i].Standing = ""
		}
	}
	return newListing(findings, ids)
}

func parseSets(stored []StoredSet) (Listing[[]string], error) {
	sets, ids := make([][]string, len(stored)), make([][]byte, len(stored))
	for i, set := range stored {
		if err := checkCount("groups in a set", len(set.Groups), MaxGroups); err != nil {
			return Listing[[]string]{}, err
		}
		sets[i], ids[i] = set.Groups, set.Scopes
	}
	return newListing(sets, ids)
}

func newListing[T any](values []T, ids [][]byte) (Listing[T], error) {
	if err := checkCount("different findings or sets", len(values), MaxListedValues); err != nil {
		return Listing[T]{}, err
	}
	if slices.ContainsFunc(ids, func(list []byte) bool { return len(list)%IDBytes != 0 }) {
		return Listing[T]{}, errors.New("a list of IDs is cut short")
	}
	return NewListing(values, ids), nil
}

// oneShortLine makes another server's text fit for a log line.
func oneShortLine(text string) string {
	printable := func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	return fmt.Sprintf("%.250s", strings.Map(printable, text))
}

func verdictsBytesIfLarge(verdicts *Verdicts) int {
	const bytesPerID = 8
	size := bytesPerID * (verdicts.Findings.Len() + verdicts.Sets.Len())
	for _, finding := range verdicts.Findings.Values() {
		size += len(finding.Failure)
	}
	for _, set := range verdicts.Sets.Values() {
		size += sizeOfTexts(set)
	}
	return ifOver(size, ordinaryBytes)
}
