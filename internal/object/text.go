package object

import (
	"fmt"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

var recentNames, _ = lru.New[string, string](256) // only a size below 1 is an error

// longestReason bounds the text of a refusal, which may quote its input.
const longestReason = 600

// checkLength rejects a text of more than limit bytes. what is the subject of the error's sentence.
func checkLength(what, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(text), limit)
	}
	return nil
}

// checkCount rejects more than limit things.
func checkCount(things string, count, limit int) error {
	if count > limit {
		return fmt.Errorf("it has %d %s, and the limit is %d", count, things, limit)
	}
	return nil
}

// keptName returns a name or an identifier as a slim object may keep it. That is a copy, because
// a part of a string keeps the whole in memory.
func keptName(name string) string { return strings.Clone(cutName(name)) }

// sharedName is keptName for a name that many objects have, such as a group. They get the same copy.
func sharedName(name string) string {
	if shared, known := recentNames.Get(name); known {
		return shared
	}
	kept := keptName(name)
	recentNames.Add(kept, kept)
	return kept
}

// cutName cuts a name that is too long. It stays too long.
func cutName(name string) string {
	if len(name) > MaxNameBytes {
		return name[:MaxNameBytes] + "..."
	}
	return name
}

// shortReason cuts the middle out of a long reason. That is where it quotes its input.
func shortReason(reason string) string {
	if len(reason) <= longestReason {
		return reason
	}
	const half = longestReason / 2
	return strings.ToValidUTF8(reason[:half]+"..."+reason[len(reason)-half:], "")
}
