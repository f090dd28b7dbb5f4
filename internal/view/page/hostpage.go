package page

import (
	"net/http"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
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
	if p.Host == nil {
		return http.StatusNotFound
	}
	return http.StatusOK
}

func newHostPage(view View, o overview, name string) hostPage {
	p := hostPage{frame: frame{Cluster: view.Result.LocalCluster, Title: name, System: o}, Name: name}
	decided := view.Result.Host(dnsutil.Canonical(name))
	if decided == nil {
		return p
	}
	host := view.Host(decided)
	p.Host = &host
	p.Title = harmSigns[host.Harm()] + " " + name
	p.Rules = view.Result.RulesFor(decided)
	p.Chain = chainOf(decided, host.Withheld)
	p.Timelines = timelinesOf(host, view.Transitions, time.Now())
	return p
}

// FirstAddresses returns those of a group's addresses that the page has room for.
func (hostPage) FirstAddresses(group report.Group) []report.Address {
	return first(group.Addresses, maxAddresses)
}
