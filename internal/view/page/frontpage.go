package page

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/view/report"
)

// A page of every host would be slow to make and of no use to read.
const (
	maxCauses = 20
	// maxTroubledRows is shared among the causes.
	maxTroubledRows = 60
	maxListedRows   = 30
	maxTransitions  = 20
	// mostUnfolded is the longest list that is open at first.
	mostUnfolded = 3
	// mostListedUnfolded is the same for the hosts that are fine.
	mostListedUnfolded = 8
)

// frame is what every page has.
type frame struct {
	// Cluster is the one that the server runs in.
	Cluster string
	Title   string
	System  overview
}

// frontPage shows the whole system.
type frontPage struct {
	frame
	// Filter is what the reader typed.
	Filter   string
	Problems problemList
	// Waits has the first few commands that a person may have to run.
	Waits []*report.Wait
	// Attention is empty during a search. MoreCauses counts those that it has no room for.
	Attention  []fold
	MoreCauses int
	// Listed has the hosts that match the search or, without one, those that are fine.
	Listed      fold
	Transitions []report.Transition
	Sections    []Section
}

// problemList is lines about the clusters or the settings, rather than about one host's traffic.
type problemList struct {
	Lines []string
	Open  bool
}

// fold is a list of hosts that the reader can open and close.
type fold struct {
	cause
	// Rows describes the first of Names.
	Rows []report.Host
	Open bool
}

func (frontPage) templateName() string { return "front.html" }

func (frontPage) statusCode() int { return http.StatusOK }

func newFrontPage(view View, o overview, typed string) frontPage {
	filter := newFilter(typed)
	p := frontPage{
		frame:       frame{Cluster: view.Result.LocalCluster, Title: harmSigns[o.Harm] + " " + o.Headline, System: o},
		Filter:      strings.TrimSpace(typed),
		Problems:    problemsOf(view, o),
		Waits:       o.waits,
		Transitions: first(filter.transitions(view), maxTransitions),
		Sections:    view.Sections,
	}
	if p.Filter != "" {
		p.Listed = newFold(view, cause{Names: o.search(filter)}, maxListedRows)
		p.Listed.Open = true
		return p
	}

	troubled := o.causes
	if last := len(troubled) - 1; last >= 0 && troubled[last].Harm == report.Fine {
		p.Listed = newFold(view, troubled[last], maxListedRows)
		p.Listed.Open = len(p.Listed.Names) <= mostListedUnfolded
		troubled = troubled[:last]
	}
	shown := first(troubled, maxCauses)
	p.MoreCauses = len(troubled) - len(shown)
	for _, c := range shown {
		p.Attention = append(p.Attention, newFold(view, c, maxTroubledRows/len(shown)))
	}
	return p
}

func problemsOf(view View, o overview) problemList {
	var lines []string
	if o.lagging > 0 {
		lines = append(lines, fmt.Sprintf("cluster %s: the operator has been behind the decision for over a minute, for %s",
			view.Result.LocalCluster, report.CountHosts(o.lagging)))
	}
	lines = append(lines, o.problems...)
	return problemList{Lines: lines, Open: len(lines) <= mostUnfolded}
}

// search returns the hosts that match, those that need attention first.
func (o overview) search(filter Filter) []string {
	var names []string
	for _, c := range o.causes {
		for _, name := range c.Names {
			if filter.matchesHost(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func newFold(view View, c cause, rows int) fold {
	f := fold{cause: c, Open: len(c.Names) <= mostUnfolded}
	for _, name := range first(c.Names, rows) {
		// The overview may be a little older than the result, and the host gone since.
		if host := view.Result.Host(dnsutil.Canonical(name)); host != nil {
			f.Rows = append(f.Rows, view.Host(host))
		}
	}
	return f
}
