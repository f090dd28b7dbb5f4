package admit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Verdicts admits the Leases in which name servers publish what their checks find.
var Verdicts = &kube.Resource[*api.Verdicts]{
	Collection: api.Leases,
	NewWire:    func() kube.Wire[*api.Verdicts] { return new(verdictsWire) },
	Optional:   true,
	Quota:      verdictsQuota,
}

type verdictsWire struct {
	kube.Header
	Spec struct {
		RenewTime string `json:"renewTime"`
	} `json:"spec"`
}

// Slim implements kube.Wire.
func (w *verdictsWire) Slim() *api.Verdicts {
	// A Lease with no time of renewal reads as a very old one.
	renewed, _ := time.Parse(time.RFC3339Nano, w.Spec.RenewTime)
	verdicts, err := parseVerdicts(w.Metadata.Annotations[api.VerdictsAnnotation])
	if err != nil {
		// The refusal is reported while the Lease is being renewed.
		return &api.Verdicts{Renewed: renewed, Lifetime: MaxVerdictLifetime, Refusal: err.Error()}
	}
	verdicts.Renewed = renewed
	return verdicts
}

func parseVerdicts(text string) (*api.Verdicts, error) {
	var stored api.StoredVerdicts
	err := json.Unmarshal([]byte(text), &stored)
	switch {
	case stored.Version > api.VerdictsVersion:
		return nil, fmt.Errorf("they have format version %d, and this server reads version %d", stored.Version, api.VerdictsVersion)
	case stored.Version > 0 && stored.Version < api.VerdictsVersion:
		// With no lifetime they never stand. They are no problem either, because an upgrade leaves them behind.
		return new(api.Verdicts), nil
	case err != nil || stored.Version != api.VerdictsVersion:
		return nil, errors.New("the annotation " + api.VerdictsAnnotation + " is missing or is not valid")
	case stored.LifetimeSeconds <= 0 || stored.LifetimeSeconds > MaxVerdictLifetime.Seconds():
		return nil, fmt.Errorf("their lifetime is not between 0 and %s", MaxVerdictLifetime)
	case policyListBytes(stored.Policies) > MaxListedPolicyBytes:
		return nil, fmt.Errorf("their list of policies is over %d bytes", MaxListedPolicyBytes)
	}
	findings, findingsErr := parseFindings(stored.Findings)
	sets, setsErr := parseSets(stored.Sets)
	if err := cmp.Or(findingsErr, setsErr, checkCount("checks and scopes", findings.Len()+sets.Len(), MaxListedIDs)); err != nil {
		return nil, err
	}
	return &api.Verdicts{
		Lifetime: parseSeconds(stored.LifetimeSeconds),
		Renewal:  parseSeconds(stored.RenewSeconds),
		Speed: api.CheckSpeed{
			Within:   parseSeconds(stored.WithinSeconds),
			Policies: parsePolicyObjectives(stored.Policies),
			Spacing:  min(max(stored.Spacing, 1), maxSpacing),
		},
		Priority: parseCorefilePriority(stored.Priority),
		Blind:    stored.Blind,
		Findings: findings,
		Sets:     sets,
	}, nil
}

// parseCorefilePriority returns nil for one that cannot be read. It only leads to a warning, so the verdicts stand all the same.
func parseCorefilePriority(text *string) *[]policy.Tier {
	if text == nil || checkGroupList(*text) != nil {
		return nil
	}
	tiers, err := policy.ParsePriority(*text)
	if err != nil {
		return nil
	}
	return &tiers
}

func parseSeconds(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), policy.LongestWithin.Seconds()) * float64(time.Second))
}

func parsePolicyObjectives(stored map[string]float64) map[string]time.Duration {
	if len(stored) == 0 {
		return nil
	}
	objectives := make(map[string]time.Duration, len(stored))
	for name, seconds := range stored {
		objectives[name] = parseSeconds(seconds)
	}
	return objectives
}

// ListedPolicyBytes returns what a policy counts towards MaxListedPolicyBytes: its name, and room for its objective.
func ListedPolicyBytes(name string) int { return len(name) + len(`"":86399.999,`) }

func policyListBytes(stored map[string]float64) int {
	size := 0
	for name := range stored {
		size += ListedPolicyBytes(name)
	}
	return size
}

// maxSpacing keeps a worst case that is worked out from a spacing within a time.Duration.
const maxSpacing = 1000

func parseFindings(stored []api.StoredFinding) (api.Listing[api.Finding], error) {
	findings, ids := make([]api.Finding, len(stored)), make([][]byte, len(stored))
	for i, group := range stored {
		findings[i], ids[i] = group.Finding, group.Checks
		findings[i].Failure = oneShortLine(group.Failure)
		// What a later release has added reads as something that moves nothing.
		if known := slices.Index(api.OpinionNames, group.OpinionName); known >= 0 {
			findings[i].Opinion = api.Opinion(known) //nolint:gosec // there are seven
		}
		if group.Standing != api.Out && group.Standing != api.Returning {
			findings[i].Standing = ""
		}
	}
	return newListing(findings, ids)
}

func parseSets(stored []api.StoredSet) (api.Listing[[]string], error) {
	sets, ids := make([][]string, len(stored)), make([][]byte, len(stored))
	for i, set := range stored {
		if err := checkCount("groups in a set", len(set.Groups), MaxGroups); err != nil {
			return api.Listing[[]string]{}, err
		}
		sets[i], ids[i] = set.Groups, set.Scopes
	}
	return newListing(sets, ids)
}

func newListing[T any](values []T, ids [][]byte) (api.Listing[T], error) {
	if err := checkCount("different findings or sets", len(values), MaxListedValues); err != nil {
		return api.Listing[T]{}, err
	}
	if slices.ContainsFunc(ids, func(list []byte) bool { return len(list)%api.IDBytes != 0 }) {
		return api.Listing[T]{}, errors.New("a list of IDs is cut short")
	}
	return api.NewListing(values, ids), nil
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
