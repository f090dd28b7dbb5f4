package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// Policies is the kind FailoverPolicy.
var Policies = &Kind[*Policy]{
	Resource: &kube.Resource[*Policy]{
		Collection: kube.Collection{Prefix: ownPrefix, Plural: "failoverpolicies"},
		NewWire:    func() kube.Wire[*Policy] { return new(policyWire) },
		Optional:   true,
		Quota: &kube.Quota[*Policy]{
			BytesIfLarge: policyBytesIfLarge,
			SlotBytes:    1 << 10,
			Ordinary:     kube.Allowance{Namespace: 10_000, Cluster: 25_000},
			Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
		},
	},
	Store:   writePolicy,
	restore: func(p *Policy, notes storedNotes) { p.Refusal = cmp.Or(notes.Refusal, p.Refusal) },
}

// Policy is a FailoverPolicy.
type Policy struct {
	Key     kube.Key
	Created time.Time
	Spec    PolicySpec
	// Generation is for the status alone. It differs between clusters, and is not part of the stored state.
	Generation int64
	// Refusal says why the policy is ignored, if it is.
	Refusal string
}

// Equal implements kube.Object.
func (p *Policy) Equal(other *Policy) bool { return reflect.DeepEqual(p, other) }

// PolicySpec is a policy's spec as it was written, in one spelling: its lists are sorted sets, and its names
// and durations are canonical. So a new field needs code here only if some of its values have to be refused.
type PolicySpec v1alpha1.FailoverPolicySpec

// IsManual reports whether the policy has `failback: Manual`.
func (s *PolicySpec) IsManual() bool { return s.Failback == v1alpha1.FailbackManual }

// FailoverInForce returns `failover`, or its default.
func (s *PolicySpec) FailoverInForce() v1alpha1.Failover {
	if s.IsManual() {
		return cmp.Or(s.Failover, v1alpha1.FailoverQuorum)
	}
	return cmp.Or(s.Failover, v1alpha1.FailoverAutomatic)
}

// IsVotedOn reports whether it takes a majority of the voters to make a latch.
func (s *PolicySpec) IsVotedOn() bool {
	return s.IsManual() && s.FailoverInForce() != v1alpha1.FailoverAutomatic
}

// NeedsVoters reports whether the policy's rules depend on who the voters are.
func (s *PolicySpec) NeedsVoters() bool {
	return s.IsVotedOn() || s.FailoverInForce() == v1alpha1.FailoverQuorum
}

// SetsPace reports whether the policy bears on how often its hosts are checked.
func (s *PolicySpec) SetsPace() bool { return s.Within != "" || s.Fall != "" }

// These are the same in the Corefile as in a policy.
type (
	// Tier is the groups that share a priority.
	Tier = v1alpha1.Tier
	// Require says how many of a site's addresses must be up.
	Require = v1alpha1.Require
)

// The values of Require.
const (
	RequireAll  = v1alpha1.RequireAll
	RequireMost = v1alpha1.RequireMost
	RequireAny  = v1alpha1.RequireAny
)

const (
	// ShortestWithin is the shortest objective that can be met.
	ShortestWithin = 5 * time.Second
	// LongestWithin is more than anyone means, so a longer one is taken for a slip in the unit.
	LongestWithin = 24 * time.Hour
)

// longestDelay bounds fall and rise. A longer one is taken for a slip in the unit.
const longestDelay = 24 * time.Hour

type policyWire struct {
	kube.Header
	Spec json.RawMessage `json:"spec"`
}

// Slim implements kube.Wire.
func (w *policyWire) Slim() *Policy {
	created, _ := time.Parse(time.RFC3339, w.Metadata.CreationTimestamp) // a policy with no time is the oldest
	policy := &Policy{Key: w.Key(), Created: created.UTC(), Generation: w.Metadata.Generation}
	spec, err := decodeSpec[PolicySpec](w.Spec)
	if err == nil {
		err = spec.admit()
	}
	if err != nil {
		policy.Refusal = shortReason(err.Error())
		return policy
	}
	policy.Spec = spec
	return policy
}

// admit checks the spec, and gives it its one spelling.
func (s *PolicySpec) admit() error {
	if len(s.Hosts) == 0 {
		return errors.New("spec.hosts: it is empty")
	}
	if s.Failback == v1alpha1.FailbackAutomatic {
		s.Failback = ""
	}
	if s.Failover == (&PolicySpec{Failback: s.Failback}).FailoverInForce() {
		s.Failover = ""
	}
	var hostsErr, priorityErr, lastResortErr error
	s.Hosts, hostsErr = readHosts(s.Hosts)
	s.Priority, priorityErr = readPriority(s.Priority)
	s.LastResort, lastResortErr = readLastResort(s.LastResort)
	return cmp.Or(
		inField("spec.hosts", hostsErr),
		inField("spec.priority", priorityErr),
		inField("spec.failback", checkWord(s.Failback, v1alpha1.FailbackAutomatic, v1alpha1.FailbackManual)),
		inField("spec.failover", checkWord(s.Failover, v1alpha1.FailoverAutomatic, v1alpha1.FailoverQuorum, v1alpha1.FailoverManual)),
		inField("spec.healthCheck", admitHealthCheck(s.HealthCheck)),
		inField("spec.within", admitDuration(&s.Within, ShortestWithin, LongestWithin)),
		inField("spec.require", checkWord(s.Require, RequireAll, RequireMost, RequireAny)),
		inField("spec.fall", admitDuration(&s.Fall, 0, longestDelay)),
		inField("spec.rise", admitDuration(&s.Rise, 0, longestDelay)),
		inField("spec.lastResort", lastResortErr),
	)
}

// checkWord rejects a word that is set, and is not one of those allowed.
func checkWord[T ~string](word T, allowed ...T) error {
	if word != "" && !slices.Contains(allowed, word) {
		return fmt.Errorf("%.40q is not one of %v", word, allowed)
	}
	return nil
}

func readPriority(written []Tier) ([]Tier, error) {
	if err := checkCount("tiers", len(written), v1alpha1.MaxTiers); err != nil {
		return nil, err
	}
	var tiers []Tier
	listed := map[string]bool{}
	for _, names := range written {
		for i, name := range names {
			names[i] = AsTyped(name)
		}
		tier, err := readGroups(names, v1alpha1.MaxTierGroups)
		if err != nil {
			return nil, err
		}
		if len(tier) == 0 {
			return nil, errors.New("a tier is empty")
		}
		for _, group := range tier {
			if listed[group] {
				return nil, fmt.Errorf("%q is in two tiers", group)
			}
			listed[group] = true
		}
		tiers = append(tiers, tier)
	}
	return tiers, nil
}

func admitDuration(text *v1alpha1.Duration, shortest, longest time.Duration) error {
	if *text == "" {
		return nil
	}
	duration, err := time.ParseDuration(string(*text))
	if err != nil || duration < shortest || duration > longest {
		return fmt.Errorf("%.40q is not a duration from %s to %.0fh", *text, shortest, longest.Hours())
	}
	*text = v1alpha1.Duration(duration.String())
	return nil
}

func readLastResort(entries []string) ([]string, error) {
	if err := checkCount("entries", len(entries), v1alpha1.MaxAddresses); err != nil {
		return nil, err
	}
	var targets []string
	for _, entry := range entries {
		target := keptName(CanonicalAddress(entry))
		switch {
		case isIPAddress(target):
		case !isTargetName(target):
			return nil, fmt.Errorf("%.260q is neither an IP address nor a host name", entry)
		case len(entries) > 1:
			return nil, fmt.Errorf("the name %q has to be the only entry", entry)
		}
		targets = append(targets, target)
	}
	slices.Sort(targets)
	return slices.Compact(targets), nil
}

// isIPAddress is false for the forms that no A or AAAA record should carry.
func isIPAddress(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Zone() == "" && !ip.Is4In6()
}

// isTargetName wants a last label that starts with a letter, so that a mistyped address is not taken for a name.
func isTargetName(name string) bool {
	labels := strings.Split(dnsutil.Display(name), ".")
	last := labels[len(labels)-1]
	return checkPlainName(name) == nil && len(labels) > 1 && 'a' <= last[0] && last[0] <= 'z'
}

func policyBytesIfLarge(policy *Policy) int {
	size := sizeOfTexts(policy.Spec.Hosts)
	for _, tier := range policy.Spec.Priority {
		size += sizeOfTexts(tier)
	}
	if check := policy.Spec.HealthCheck; check != nil {
		size += len(check.Path) + len(check.Service)
	}
	return ifOver(size, ordinaryBytes)
}

func writePolicy(out io.Writer, key kube.Key, policy *Policy) error {
	stored := ruleOf(key, policy.Refusal, policy.Spec)
	stored.Metadata.Created = policy.Created
	return WriteLine(out, stored)
}
