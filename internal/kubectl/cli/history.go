package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

// hostsPerRow is how many of a folded entry's hosts are named in the table.
const hostsPerRow = 2

type historyResult struct {
	Version int `json:"version"`
	// Transitions has the oldest first.
	Transitions []report.Transition `json:"transitions"`
	Unreachable []string            `json:"unreachable"`

	// host is the one that was asked for, if any.
	host string
}

func (a *app) historyCommand() *cobra.Command {
	var since string
	cmd := &cobra.Command{
		Use:   "history [HOST]",
		Short: "Show past failovers, outages, drains and promotions",
		Long: `Show each change of a group's state that the name servers have stored, oldest first.

The clusters' histories are merged, so each event is shown once. The same change of
many hosts is one entry: name a host to see its own times and causes.`,
		Example: `  # All that happened in the last two hours
  kubectl activegroups history --since 2h

  # One host, from the start of an incident
  kubectl activegroups history shop.example.com --since 2026-03-01T09:00:00Z

  # Every host of every entry, for a post-mortem
  kubectl activegroups history -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := parseSince(since, time.Now())
			if err != nil {
				return err
			}
			host := ""
			if len(args) > 0 {
				host = string(report.NewSearch(args[0]))
			}
			return a.showHistory(cmd.Context(), host, from)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "Only what is newer than a duration, such as 90m, or a time in RFC 3339")
	return cmd
}

// parseSince returns the zero time for no text.
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	return time.Time{}, usageError("--since is a duration such as 90m or 48h, or a time such as 2026-03-01T09:00:00Z, not %q", text)
}

func (a *app) showHistory(ctx context.Context, host string, from time.Time) error {
	f, err := a.connect()
	if err != nil {
		return err
	}
	entries, without := f.ReadHistory(ctx)
	unread := []string{}
	for _, c := range f.Clusters {
		if c.Err != nil {
			unread = append(unread, fmt.Sprintf("cluster %s: %v", c.Name, c.Err))
		}
	}
	var absent []string
	for _, name := range without {
		absent = append(absent, fmt.Sprintf("cluster %s has no ConfigMap %s/%s; if it runs a name server, "+
			"install this release's chart or overlay there, or deploy/existing after a migration",
			name, f.ServerNamespace, report.HistoryConfigMapName))
	}
	if len(unread)+len(absent) == len(f.Clusters) {
		return errors.New("no history could be read: " + strings.Join(slices.Concat(unread, absent), "; "))
	}
	for _, text := range absent {
		a.note(text)
	}
	host = hostIn(entries, host)
	if suggestion := suggestHost(entries, host); suggestion != "" {
		a.note("the history has no host " + host + suggestion)
	}

	found := historyResult{Version: report.Version, Transitions: selectEntries(entries, host, from), Unreachable: unread, host: host}
	if err := a.print(found); err != nil {
		return err
	}
	if len(unread) > 0 {
		return exitError{errors.New("the result is partial: " + strings.Join(unread, "; ")), exitPartial}
	}
	return nil
}

// hostIn returns the host that answers for a name, or the wildcard host directly below it, or else the name.
func hostIn(entries report.History, name string) string {
	exists := func(host string) bool {
		return slices.ContainsFunc(entries, func(entry report.Transition) bool { return entry.HasHost(host) })
	}
	if name != "" && !exists(name) && exists("*."+name) {
		return "*." + name
	}
	return cmp.Or(report.Search(name).Host(exists), name)
}

// suggestHost returns the near names for a host that no entry has, or "".
func suggestHost(entries report.History, host string) string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Hosts...)
	}
	if host == "" || slices.Contains(names, host) {
		return ""
	}
	slices.Sort(names)
	return fleet.SuggestHost(host, slices.Compact(names))
}

func selectEntries(entries report.History, host string, from time.Time) []report.Transition {
	selected := []report.Transition{}
	for _, entry := range entries {
		// The hosts of a cloud provider's zone have that as their scope.
		concernsHost := host == "" || entry.HasHost(host) || entry.Scope == host
		if entry.HasHost(host) {
			entry = entry.Of(host)
		}
		if concernsHost && !entry.End().Before(from) {
			selected = append(selected, entry)
		}
	}
	return selected
}

func (r historyResult) printText(t *textWriter) {
	if len(r.Transitions) == 0 {
		t.line("No transition of %s is stored for that time.", cmp.Or(r.host, "any host"))
		return
	}
	t.row("TIME", "EVENT", "HOSTS", "GROUPS", "ACTIVE AFTER", "BY", "TOOK", "CAUSE")
	for _, entry := range r.Transitions {
		var groups []string
		for _, group := range entry.Groups {
			groups = append(groups, group.String())
		}
		t.row(entry.Time.UTC().Format(time.RFC3339), string(entry.Kind), hostsCell(entry), strings.Join(groups, ", "),
			commaList(entry.After), cmp.Or(entry.By, "-"), tookCell(entry.Timing), causeCell(entry))
	}
	if r.host != "" {
		r.printTimings(t)
	}
}

func (r historyResult) printTimings(t *textWriter) {
	timed := slices.DeleteFunc(slices.Clone(r.Transitions), func(entry report.Transition) bool { return entry.Timing == nil })
	if len(timed) == 0 {
		return
	}
	clock := func(at time.Time) string {
		if at.IsZero() {
			return "-"
		}
		return at.UTC().Format("2006-01-02T15:04:05.0Z07:00")
	}
	t.line("")
	t.row("FIRST FAILED CHECK", "DECISION", "LAST CACHED ANSWER", "TOOK")
	for _, entry := range timed {
		t.row(clock(entry.Timing.FirstFailure), clock(entry.Timing.Decision), clock(entry.Timing.CacheExpiry), tookCell(entry.Timing))
	}
}

// tookCell takes nil too.
func tookCell(timing *report.Timing) string {
	if timing == nil || timing.Seconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f s, %s", timing.Seconds, timing.Verdict())
}

func hostsCell(entry report.Transition) string {
	named := entry.Hosts[:min(len(entry.Hosts), hostsPerRow)]
	if others := len(entry.Hosts) - len(named); others > 0 {
		return fmt.Sprintf("%s and %d more", commaList(named), others)
	}
	return commaList(named)
}

func causeCell(entry report.Transition) string {
	cause := entry.Why
	if len(entry.OtherCauses) > 0 {
		cause += " (some hosts had another cause)"
	}
	if span := entry.End().Sub(entry.Time).Round(time.Second); span > 0 {
		cause += fmt.Sprintf(" (the hosts changed over %s)", span)
	}
	if entry.Omitted > 0 {
		cause += fmt.Sprintf(" (flapping: %d earlier ones like it are not kept)", entry.Omitted)
	}
	return cause
}
