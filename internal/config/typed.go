package config

import (
	"fmt"
	"regexp"
	"strings"
)

// These are what an editor or a web page puts in place of a plain quote.
const (
	openingQuotes = "“„«‘‚"
	quotes        = openingQuotes + "”»’"
)

// withoutTypographicQuotes returns a line's words as the lexer would have read them with plain quotes.
// A quote counts only at the start of a word, so an apostrophe within a name stays.
func withoutTypographicQuotes(words []string) ([]string, error) {
	var read []string
	for i := 0; i < len(words); i++ {
		word := words[i]
		if strings.IndexAny(word, openingQuotes) == 0 {
			for word = strings.TrimLeft(word, quotes); !strings.ContainsAny(word, quotes); word += " " + words[i] {
				if i++; i == len(words) {
					return nil, fmt.Errorf("the quote before %.80q is not closed", word)
				}
			}
			word = strings.TrimRight(word, quotes)
		}
		read = append(read, word)
	}
	return read, nil
}

// beforeNextPeer finds commas, semicolons or spaces before another NAME=, or at the end. Others may be part of a file's name.
var beforeNextPeer = regexp.MustCompile(`[,;\s]+([^,;\s=/:]+=|$)`)

// splitPeers returns each NAME=FILE of some arguments, whether spaces or commas separate them.
func splitPeers(args []string) []string {
	lines := beforeNextPeer.ReplaceAllString(strings.Join(args, "\n"), "\n$1")
	return strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' })
}
