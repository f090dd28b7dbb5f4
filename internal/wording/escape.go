// Package wording helps to word messages. It makes text from a cluster, a gateway or a grid safe
// to show, and finds the names that a mistyped one probably stands for.
//
// Text is escaped where it leaves the program, so that no field can be forgotten.
package wording

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns text as one line of valid, printable UTF-8. Everything else is
// written as in a Go string: a newline as \n, a terminal's escape as \x1b, a
// right-to-left override as \u202e, and a byte that is not UTF-8 as \xff.
//
// Backslashes are kept, so text that is already quoted or escaped does not change.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnprintable) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		case isUnprintable(r):
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			escaped.WriteRune(r)
		}
		text = text[size:]
	}
	return escaped.String()
}

// EscapeEach returns a copy of texts with Escape applied to each.
func EscapeEach(texts []string) []string {
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = Escape(text)
	}
	return escaped
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }
