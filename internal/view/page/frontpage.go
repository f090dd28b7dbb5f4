package page

import (
	"fmt"
	"net/http"
	"slices"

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
	// Ready is false until the server's first decision.
	Ready  bool
	System overview
}

func frameOf(view View, o overview, title string) frame {
	return frame{Cluster: view.Result.LocalCluster, Title: title, Ready: view.Result.Ready, System: o}
}

// frontPage shows the whole system.
type frontPage struct {
	frame
	Problems problemList
	// Waits has the first few commands that a person may have to run.
	Waits []*report.Wait
	// Attention has only the outages beside a list that was asked for. MoreCauses counts those that it has no room for.
	Attention  []fold
	MoreCauses int
	// Listed has a page of the list that was asked for or, with none, the first hosts that are fine.
	Listed      fold
	List        pagedList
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

func newFrontPage(view View, o overview, asked listRequest) frontPage {
	p := frontPage{
		frame:       frameOf(view, o, harmSigns[o.Harm]+" "+o.Headline),
		Problems:    problemsOf(view, o),
		Waits:       o.waits,
		Transitions: first(report.NewSearch(asked.Typed).Among(view.Transitions), maxTransitions),
		Sections:    view.Sections,
	}
	troubled := o.causes
	if asked.isMade() {
		p.List = asked.pageOf(o)
		p.Listed = fold{cause: cause{Names: p.List.names}, Rows: rowsOf(view, p.List.shown()), Open: true}
		troubled = slices.DeleteFunc(slices.Clone(troubled), func(c cause) bool { return c.Harm != report.Outage })
	} else if last := len(troubled) - 1; last >= 0 && troubled[last].Harm == report.Fine {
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

func newFold(view View, c cause, rows int) fold {
	return fold{cause: c, Rows: rowsOf(view, first(c.Names, rows)), Open: len(c.Names) <= mostUnfolded}
}

func rowsOf(view View, names []string) []report.Host {
	var rows []report.Host
	for _, name := range names {
		// The overview may be a little older than the result, and the host gone since.
		if host := view.Result.Host(dnsutil.Canonical(name)); host != nil {
			rows = append(rows, view.Host(host))
		}
	}
	return rows
}
