package page

import (
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
)

// Filter is what a reader typed after ?host=, in lower case and without a final dot.
type Filter string

func newFilter(typed string) Filter {
	return Filter(dnsutil.Display(strings.ToLower(strings.TrimSpace(typed))))
}

// MatchesScope reports whether the reader wants to see a scope. A scope never has a wildcard label.
func (f Filter) MatchesScope(scope string) bool {
	return strings.Contains(scope, strings.TrimPrefix(string(f), "*."))
}

func (f Filter) matchesHost(name string) bool { return strings.Contains(name, string(f)) }

// transitions returns those that the reader wants to see, with only the hosts that match.
func (f Filter) transitions(view View) []report.Transition {
	matching := []report.Transition{}
	for _, t := range view.Transitions {
		switch {
		case f == "":
			matching = append(matching, t)
		case t.Mentions(string(f)):
			matching = append(matching, f.narrow(t, view.Result))
		}
	}
	return matching
}

// narrow leaves a folded transition with the hosts that match, and the scope of the first of those.
func (f Filter) narrow(t report.Transition, latest *result.Result) report.Transition {
	var hosts []string
	for _, name := range t.Hosts {
		if f.matchesHost(name) {
			hosts = append(hosts, name)
		}
	}
	if len(hosts) == 0 {
		return t
	}
	t.Hosts = hosts
	if f.MatchesScope(t.Scope) {
		return t
	}
	t.Scope = strings.TrimPrefix(hosts[0], "*.")
	if host := latest.Host(dnsutil.Canonical(hosts[0])); host != nil {
		t.Scope = dnsutil.Display(host.Scope())
	}
	return t
}
