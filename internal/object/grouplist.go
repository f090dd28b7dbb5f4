package object

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const maxGroupLength = 63

// CheckGroup rejects a name that the operator could not read back from the TXT.
func CheckGroup(name string) error {
	if name == "" || len(name) > maxGroupLength {
		return fmt.Errorf("%.80q is not a name of 1 to %d characters", name, maxGroupLength)
	}
	for _, r := range name {
		if !fitsTXT(r) {
			return fmt.Errorf("%q holds %q, which the active-groups TXT cannot carry", name, r)
		}
	}
	return nil
}

func fitsTXT(r rune) bool {
	const separators = `;&,="' `
	return unicode.IsPrint(r) && r != unicode.ReplacementChar && !strings.ContainsRune(separators, r)
}

// SplitGroups reads a comma-separated list as a sorted set. It does not check the names.
func SplitGroups(list string) []string {
	var groups []string
	for field := range strings.SplitSeq(list, ",") {
		if group := strings.TrimSpace(field); group != "" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// AsTyped returns groups' names without quotes, which none can hold, and with plain hyphens and spaces.
func AsTyped(text string) string { return plainCharacters.Replace(text) }

// plainCharacters undoes what an editor or a web page does to a name.
var plainCharacters = strings.NewReplacer(
	`"`, "", "'", "", "“", "", "”", "", "„", "", "«", "", "»", "", "‘", "", "’", "", "‚", "",
	"‐", "-", "‑", "-", "–", "-", "—", "-", "−", "-", "\u00a0", " ", "\u200b", "", "\ufeff", "",
)

// ParseGroups reads GROUP[,GROUP...], as a person has typed it, into a sorted set.
func ParseGroups(list string) ([]string, error) {
	groups := SplitGroups(AsTyped(list))
	for _, group := range groups {
		if err := CheckGroup(group); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// FormatPriority writes tiers as ParsePriority reads them.
func FormatPriority(tiers []Tier) string {
	words := make([]string, len(tiers))
	for i, tier := range tiers {
		words[i] = strings.Join(tier, ",")
	}
	return strings.Join(words, " ")
}

// ParsePriority reads tiers separated by spaces, each GROUP[,GROUP...].
func ParsePriority(text string) ([]Tier, error) {
	var tiers []Tier
	listed := map[string]bool{}
	for field := range strings.FieldsSeq(AsTyped(text)) {
		// "a, b" could mean one tier or two.
		if strings.HasPrefix(field, ",") || strings.HasSuffix(field, ",") {
			return nil, fmt.Errorf("%.80q has a stray comma: commas join a tier's groups, and spaces separate tiers", field)
		}
		tier, err := ParseGroups(field)
		if err != nil {
			return nil, err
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
