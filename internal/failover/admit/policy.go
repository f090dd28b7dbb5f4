package admit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Policies admits FailoverPolicies.
var Policies = &kube.Resource[*api.Policy]{
	Collection: api.Policies,
	NewWire:    func() kube.Wire[*api.Policy] { return new(policyWire) },
	Optional:   true,
	Quota:      policyQuota,
}

// longestDelay bounds fall and rise. A longer one is taken for a slip in the unit.
const longestDelay = 24 * time.Hour

type policyWire struct {
	kube.Header
	Spec json.RawMessage `json:"spec"`
}

// Slim implements kube.Wire.
func (w *policyWire) Slim() *api.Policy {
	created, _ := time.Parse(time.RFC3339, w.Metadata.CreationTimestamp) // a policy with no time is the oldest
	object := &api.Policy{Key: w.Key(), Created: created.UTC(), Generation: w.Metadata.Generation}
	spec, err := readPolicySpec(w.Spec)
	if err != nil {
		object.Refusal = shortReason(err.Error())
		return object
	}
	object.Spec = spec
	return object
}

func readPolicySpec(data json.RawMessage) (policy.Spec, error) {
	written, err := decodeSpec[v1alpha1.FailoverPolicySpec](data)
	if err != nil {
		return policy.Spec{}, err
	}
	if len(written.Hosts) == 0 {
		return policy.Spec{}, errors.New("spec.hosts: it is empty")
	}
	hosts, hostsErr := readHosts(written.Hosts)
	priority, priorityErr := readPriority(written.Priority)
	within, withinErr := readDuration(written.Within, policy.ShortestWithin, policy.LongestWithin)
	fall, fallErr := readDuration(written.Fall, 0, longestDelay)
	rise, riseErr := readDuration(written.Rise, 0, longestDelay)
	lastResort, lastResortErr := readLastResort(written.LastResort)

	spec := policy.Spec{
		Hosts:      hosts,
		Together:   written.Together,
		Priority:   priority,
		Manual:     written.Failback == v1alpha1.FailbackManual,
		Require:    policy.Require(written.Require),
		Fall:       fall,
		Rise:       rise,
		LastResort: lastResort,
	}
	if within != nil {
		spec.Within = *within
	}
	return spec, cmp.Or(
		inField("spec.hosts", hostsErr),
		inField("spec.priority", priorityErr),
		inField("spec.failback", checkWord(written.Failback, v1alpha1.FailbackAutomatic, v1alpha1.FailbackManual)),
		inField("spec.within", withinErr),
		inField("spec.require", checkWord(spec.Require, policy.RequireAll, policy.RequireMost, policy.RequireAny)),
		inField("spec.fall", fallErr),
		inField("spec.rise", riseErr),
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

func readPriority(written []v1alpha1.Tier) ([]policy.Tier, error) {
	if err := checkCount("tiers", len(written), v1alpha1.MaxTiers); err != nil {
		return nil, err
	}
	var tiers []policy.Tier
	listed := map[string]bool{}
	for _, names := range written {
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

// readDuration returns nil for a field that is not set.
func readDuration(text string, shortest, longest time.Duration) (*time.Duration, error) {
	if text == "" {
		return nil, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < shortest || duration > longest {
		return nil, fmt.Errorf("%.40q is not a duration from %s to %.0fh", text, shortest, longest.Hours())
	}
	return &duration, nil
}

func readLastResort(entries []string) ([]string, error) {
	if err := checkCount("entries", len(entries), v1alpha1.MaxAddresses); err != nil {
		return nil, err
	}
	var targets []string
	for _, entry := range entries {
		target := keptName(api.CanonicalAddress(entry))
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
