package config

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/coredns-activegroups/internal/wording"
)

// typography has what an editor puts in place of quotes, hyphens and spaces.
const typography = "“”„‘’«»‐‑–—\u00a0\u200b"

// joinedPeer finds a second NAME=FILE after a comma or a semicolon.
var joinedPeer = regexp.MustCompile(`[,;]([^,;=/]+=)`)

// warningsOn returns what is probably a slip in a stanza that is valid.
func (a *ActiveGroups) warningsOn(stanza Stanza) []string {
	var warnings []string
	for _, line := range stanza.Options {
		for _, arg := range line.Args {
			if warning := a.warningOn(line.Name, arg); warning != "" {
				warnings = append(warnings, fmt.Sprintf("in the Corefile's `%s`, %.300q %s", line.Name, arg, warning))
			}
		}
	}
	return warnings
}

func (a *ActiveGroups) warningOn(option, arg string) string {
	name, file, _ := strings.Cut(arg, "=")
	// A group with such a character is reported as unknown, together with the one that was meant.
	namesGroups := option == "priority" || option == "drain"
	switch {
	case strings.ContainsAny(arg, typography) && !namesGroups:
		return "has a typographic quote, dash or space, which is read as part of it; retype it in plain characters"
	case option != "peers":
		return ""
	case joinedPeer.MatchString(file):
		return fmt.Sprintf("is read as one peer, because spaces separate peers; did you mean `peers %s`?", joinedPeer.ReplaceAllString(arg, " $1"))
	case strings.HasSuffix(file, ",") || strings.HasSuffix(file, ";"):
		return "ends in a character that is read as part of the file's name; spaces alone separate peers"
	case name != a.LocalCluster && wording.SameButForSpelling(name, a.LocalCluster):
		return fmt.Sprintf("is read as a peer, though it is named almost like this cluster; did you mean %s?", a.LocalCluster)
	}
	return ""
}
