package wording

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// mostShown is how many equally near names are worth reading.
const mostShown = 3

// Nearest returns the names that are nearest to a typed one, sorted, if any is near enough.
// Case and punctuation make no difference.
func Nearest(typed string, names []string) []string {
	wanted := lettersAndDigits(typed)
	// In a short name, two edits lead to any other.
	best := 1
	if len(wanted) >= 6 {
		best = 2
	}
	var nearest []string
	for _, name := range names {
		plain := lettersAndDigits(name)
		if max(len(plain)-len(wanted), len(wanted)-len(plain)) > best {
			continue
		}
		distance := levenshtein.ComputeDistance(wanted, plain)
		if distance < best {
			best = distance
			nearest = nil
		}
		if distance == best {
			nearest = append(nearest, name)
		}
	}
	slices.Sort(nearest)
	return nearest[:min(len(nearest), mostShown)]
}

// Suggest returns "; did you mean X?" for the names that are nearest to a typed one, or "".
func Suggest(typed string, names []string) string {
	nearest := Nearest(typed, names)
	if len(nearest) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(nearest, " or ") + "?"
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
