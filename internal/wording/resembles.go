package wording

import (
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
)

// wordOrNumber matches a run of letters, or a number without its leading zeros.
var wordOrNumber = regexp.MustCompile(`\pL+|[1-9][0-9]*`)

// Resembles reports whether a typed name could be a slip for another, and not just the next of a series.
// The two may differ in case, punctuation and leading zeros, and by one mistyped letter in a word of four or more.
// So demo-1 and dmeo-01 resemble demo-01, but demo-03 does not, and neither does site-b resemble site-a.
func Resembles(typed, name string) bool {
	typedParts := wordOrNumber.FindAllString(strings.ToLower(typed), -1)
	nameParts := wordOrNumber.FindAllString(strings.ToLower(name), -1)
	if len(typedParts) != len(nameParts) {
		return strings.Join(typedParts, "") == strings.Join(nameParts, "")
	}
	slips := 0
	for i, part := range typedParts {
		switch {
		case part == nameParts[i]:
		case isMistyped(part, nameParts[i]):
			slips++
		default:
			return false
		}
	}
	return slips <= 1
}

// isMistyped reports whether two words differ by one letter, or by the order of two.
func isMistyped(typed, word string) bool {
	const shortestWord = 4
	isNumber := func(part string) bool { return part[0] <= '9' }
	if isNumber(typed) || isNumber(word) || max(len(typed), len(word)) < shortestWord {
		return false
	}
	for i := 1; i < len(typed); i++ {
		if typed[:i-1]+typed[i:i+1]+typed[i-1:i]+typed[i+1:] == word {
			return true
		}
	}
	return levenshtein.ComputeDistance(typed, word) == 1
}
