package page

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
)

// maxAddresses is for each group of a host's page.
const maxAddresses = 50

// hostPage shows one host.
type hostPage struct {
	frame
	Name string
	// Host is nil if no cluster has it.
	Host      *report.Host
	Rules     policy.Policy
	Chain     chain
	Timelines timelines
}

func (hostPage) templateName() string { return "host.html" }

func (p hostPage) statusCode() int {
	if !p.Ready {
		return http.StatusServiceUnavailable
	}
	if p.Host == nil {
		return http.StatusNotFound
	}
	return http.StatusOK
}

// hostFor returns the host that answers for a name, or nil. A wildcard host is also found by the name that it is under.
func hostFor(latest *result.Result, name report.Search) *result.Host {
	found := name.Host(func(host string) bool { return latest.Host(dnsutil.Canonical(host)) != nil })
	return latest.Host(dnsutil.Canonical(cmp.Or(found, "*."+string(name))))
}

func newHostPage(view View, o overview, name report.Search) hostPage {
	p := hostPage{frame: frameOf(view, o, string(name)), Name: string(name)}
	decided := hostFor(view.Result, name)
	if decided == nil {
		return p
	}
	host := view.Explain(decided)
	p.Host, p.Name = &host, host.Name
	p.Title = harmSigns[host.Harm()] + " " + host.Name
	p.Rules = view.Result.RulesFor(decided)
	p.Chain = chainOf(decided, host.Withheld)
	p.Timelines = timelinesOf(host, view.Transitions, time.Now())
	return p
}

// FirstAddresses returns those of a group's addresses that the page has room for.
func (hostPage) FirstAddresses(group report.Group) []report.Address {
	return first(group.Addresses, maxAddresses)
}

// EvidenceOn returns that on one of a group's addresses. An address has more than one if it has several probes.
func (p hostPage) EvidenceOn(group report.Group, address report.Address) []report.Evidence {
	return slices.DeleteFunc(slices.Clone(p.Host.Evidence), func(e report.Evidence) bool {
		return e.Group != group.Name || e.Request.Address != address.Value
	})
}
