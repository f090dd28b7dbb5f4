package config

import (
	"regexp"
	"strings"

	"example.com/coredns-activegroups/internal/wording"
)

// retyped returns a line's words as the lexer would have read them, had they been typed in plain characters.
func retyped(words []string) []string {
	var read []string
	isInQuotes := false
	for _, word := range words {
		plain := wording.Plain(word)
		wasInQuotes := isInQuotes
		if plain != word || isInQuotes {
			isInQuotes = isInQuotes != (strings.Count(plain, `"`)%2 == 1)
			plain = strings.ReplaceAll(plain, `"`, "")
		}
		if wasInQuotes {
			read[len(read)-1] += " " + plain
		} else {
			read = append(read, plain)
		}
	}
	return read
}

// beforeNextPeer finds a comma or a semicolon before another NAME=, or at the end. Others may be part of a file's name.
var beforeNextPeer = regexp.MustCompile(`[,;]\s*([^,;=/:]+=|$)`)

// splitPeers returns each NAME=FILE of some arguments, whether spaces or commas separate them.
func splitPeers(args []string) (peers []string) {
	for _, arg := range args {
		peers = append(peers, strings.FieldsFunc(beforeNextPeer.ReplaceAllString(arg, "\n$1"), func(r rune) bool { return r == '\n' })...)
	}
	return peers
}
