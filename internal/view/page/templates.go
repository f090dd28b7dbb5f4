package page

import (
	"html/template"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// maxLines is for each list of text from elsewhere, such as problems or a section's rows.
const maxLines = 100

// Each state and each harm has a sign and a word, so that colour only repeats them.
var (
	stateSigns = map[decide.State]string{
		decide.Active: "●", decide.LastResort: "▲", decide.Standby: "○", decide.Drained: "■", decide.Latched: "◆",
		decide.Unhealthy: "✕", decide.OutOfSight: "?",
	}
	harmSigns = map[report.Harm]string{report.Fine: "✓", report.Unchecked: "?", report.Degraded: "▲", report.Outage: "✕"}
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"stateSign": func(state decide.State) string { return stateSigns[state] },
	"harmSign":  func(harm report.Harm) string { return harmSigns[harm] },
	"kindHarm":  harmOfKind,
	"hosts":     report.CountHosts,
	"region":    describeRegion,
	"id":        url.QueryEscape,
	"join":      func(words []string) string { return strings.Join(words, ", ") },
	"clock":     func(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05 MST") },
	"span":      func(from, to time.Time) string { return duration.HumanDuration(to.Sub(from)) },
	"ago":       func(t time.Time) string { return duration.HumanDuration(time.Since(t)) },
	"minus":     func(a, b int) int { return a - b },

	"firstNames": func(names []string) []string { return first(names, 3) },
	"firstLines": func(lines []string) []string { return first(lines, maxLines) },
	"firstRows":  func(rows []Row) []Row { return first(rows, maxLines) },
}).ParseFS(assets, "*.html"))

func first[T any](values []T, n int) []T { return values[:min(len(values), n)] }

func harmOfKind(kind report.TransitionKind) report.Harm {
	switch kind {
	case report.KindOutage:
		return report.Outage
	case report.KindFailover, report.KindFailure:
		return report.Degraded
	default:
		return report.Fine
	}
}

func describeRegion(region string) string {
	if region == object.AnyRegion {
		return "any other region"
	}
	return "region " + region
}
