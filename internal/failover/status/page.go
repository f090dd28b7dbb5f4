package status

import (
	"html/template"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// A page of every host would be slow to send and of no use to read.
const (
	maxRows        = 100
	maxTransitions = 30
)

// Each state has a sign and a word, so that colour only repeats them.
var signs = map[decide.State]string{
	decide.Active: "●", decide.LastResort: "▲", decide.Standby: "○", decide.Drained: "■", decide.Unhealthy: "✕", decide.OutOfSight: "?",
}

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"sign":  func(state decide.State) string { return signs[state] },
	"join":  func(words []string) string { return strings.Join(words, ", ") },
	"clock": func(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05 MST") },
	"span":  func(from, to time.Time) string { return duration.HumanDuration(to.Sub(from)) },

	"firstLines":   firstRows[string],
	"firstChanges": firstRows[Change],
}).ParseFS(assets, "page.html"))

func firstRows[T any](rows []T) []T { return rows[:min(len(rows), maxRows)] }

type page struct {
	Report
	Filter string
	// Total, Troubled and Matching count hosts.
	Total, Troubled, Matching int
	Columns                   []string
}

func newPage(report Report, filter string) page {
	p := page{Filter: filter, Total: len(report.Hosts)}
	for _, h := range report.Hosts {
		if h.urgency() > 0 {
			p.Troubled++
		}
	}
	p.Report = report.filtered(filter)
	p.Matching = len(p.Hosts)
	p.Hosts, p.Transitions = firstRows(p.Hosts), p.Transitions[:min(len(p.Transitions), maxTransitions)]
	for _, h := range p.Hosts {
		for _, group := range h.Groups {
			p.Columns = append(p.Columns, group.Name)
		}
	}
	slices.Sort(p.Columns)
	p.Columns = slices.Compact(p.Columns)
	return p
}

// Group returns the host's group of that name, or nil.
func (h Host) Group(name string) *Group {
	if i := slices.IndexFunc(h.Groups, func(g Group) bool { return g.Name == name }); i >= 0 {
		return &h.Groups[i]
	}
	return nil
}
