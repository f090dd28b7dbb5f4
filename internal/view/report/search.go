package report

import (
	"net/url"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// Search is a host's name, or a part of one, in lower case and without a final dot.
type Search string

// NewSearch reads what a person has typed or pasted. Of a URL it takes the host.
func NewSearch(typed string) Search {
	typed = strings.ToLower(strings.TrimSpace(typed))
	_, address, hasScheme := strings.Cut(typed, "://")
	if !hasScheme {
		address = typed
	}
	// The path is left out, because one that is not escaped would be refused.
	address, _, _ = strings.Cut(address, "/")
	if parsed, err := url.Parse("//" + address); err == nil && parsed.Hostname() != "" {
		typed = parsed.Hostname()
	}
	return Search(dnsutil.Display(typed))
}

// Finds reports whether the search is a part of a host's name, or a name under a wildcard host.
func (s Search) Finds(host string) bool {
	parent, isWildcard := strings.CutPrefix(host, "*")
	return strings.Contains(host, string(s)) || (isWildcard && strings.HasSuffix(string(s), parent))
}

// Host returns the host that answers for the name: the one of that name, or else the closest wildcard. It is "" if there is none.
func (s Search) Host(exists func(host string) bool) string {
	if exists(string(s)) {
		return string(s)
	}
	for _, parent, found := strings.Cut(string(s), "."); found; _, parent, found = strings.Cut(parent, ".") {
		if exists("*." + parent) {
			return "*." + parent
		}
	}
	return ""
}

// FindsScope reports whether the search is a part of a scope's name. A scope never has a wildcard label.
func (s Search) FindsScope(scope string) bool {
	return strings.Contains(scope, strings.TrimPrefix(string(s), "*."))
}

// Among returns the transitions that the search finds, as they were for the hosts that it finds. It is never nil, and has no gaps.
func (s Search) Among(transitions []Transition) []Transition {
	found := []Transition{}
	if s == "" {
		return slices.DeleteFunc(append(found, transitions...), isGap)
	}
	for _, t := range transitions {
		hosts := slices.DeleteFunc(slices.Clone(t.Hosts), func(host string) bool { return !s.Finds(host) })
		if len(hosts) > 0 {
			found = append(found, t.Only(hosts))
		} else if !isGap(t) && s.FindsScope(t.Scope) {
			found = append(found, t)
		}
	}
	return found
}
