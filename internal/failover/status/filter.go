package status

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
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

// apply removes the hosts and transitions that the reader does not want to see, in place.
func (f Filter) apply(r *report.Report) {
	r.Hosts = slices.DeleteFunc(r.Hosts, func(h report.Host) bool { return !strings.Contains(h.Name, string(f)) })
	r.Transitions = slices.DeleteFunc(r.Transitions, func(t report.Transition) bool { return !f.MatchesScope(t.Scope) })
}
