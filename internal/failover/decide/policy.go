// Package decide holds the rules that turn observations into an active set.
// Its functions are pure: the same observations, policy, previous result and
// time always give the same result, and no result is changed afterwards.
package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Require says how many of a site's probes must pass.
type Require string

// The values of the `require` option.
const (
	RequireAll Require = "all"
	RequireAny Require = "any"
)

// Policy is what the Corefile says about deciding.
type Policy struct {
	Require    Require
	Fall, Rise time.Duration
	Priority   []Tier
	Drain      []string
}

// Tier is the groups that share a priority.
type Tier []string

const maxGroupLength = 63

// CheckGroup rejects a name that the operator could not read back from the TXT.
func CheckGroup(name string) error {
	if name == "" || len(name) > maxGroupLength {
		return fmt.Errorf("%.80q is not a name of 1 to %d characters", name, maxGroupLength)
	}
	for _, r := range name {
		if strings.ContainsRune(`;&,="' `, r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar {
			return fmt.Errorf("%q holds %q, which the active-groups TXT cannot carry", name, r)
		}
	}
	return nil
}

// ParseGroups reads GROUP[,GROUP...] into a sorted set.
func ParseGroups(list string) ([]string, error) {
	var groups []string
	for group := range strings.SplitSeq(list, ",") {
		if group = strings.TrimSpace(group); group == "" {
			continue
		}
		if err := CheckGroup(group); err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// ParsePriority reads tiers separated by spaces, each GROUP[,GROUP...].
func ParsePriority(text string) ([]Tier, error) {
	var tiers []Tier
	for field := range strings.FieldsSeq(text) {
		// "a, b" could mean one tier or two.
		if strings.HasPrefix(field, ",") || strings.HasSuffix(field, ",") {
			return nil, fmt.Errorf("%.80q has a stray comma: commas join a tier's groups, and spaces separate tiers", field)
		}
		tier, err := ParseGroups(field)
		if err != nil {
			return nil, err
		}
		for _, group := range tier {
			if tierOf(tiers, group) < len(tiers) {
				return nil, fmt.Errorf("%q is in two tiers", group)
			}
		}
		tiers = append(tiers, tier)
	}
	return tiers, nil
}

// tierOf puts unlisted groups in a last tier of their own.
func tierOf(tiers []Tier, group string) int {
	if i := slices.IndexFunc(tiers, func(t Tier) bool { return slices.Contains(t, group) }); i >= 0 {
		return i
	}
	return len(tiers)
}
