package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/diagnose"
	"example.com/coredns-activegroups/internal/view/report"
)

type checkResult struct {
	Version int `json:"version"`
	diagnose.Result
	Unreachable []string `json:"unreachable"`
}

func (a *app) checkCommand() *cobra.Command {
	var parent string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find what would break a failover, and say how to mend it",
		Example: `  # Check both clusters
  kubectl activegroups check --contexts demo-01,demo-02

  # Compare the delegation with what one name server of the parent zone has
  kubectl activegroups check --parent 192.0.2.53`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			hosts, err := s.hosts()
			if err != nil {
				return err
			}
			answers := s.heard.Ask(cmd.Context(), s.nameServers, hosts.Questions())
			s.noteSilentServers(answers)
			found := diagnose.Run(cmd.Context(), diagnose.Input{
				Fleet:       s.Fleet,
				Heard:       s.heard,
				Hosts:       hosts,
				NameServers: s.nameServers,
				Answers:     answers,
				Parent:      parent,
			})
			if err := a.print(checkResult{report.Version, found, s.unreachable()}); err != nil {
				return err
			}
			if len(found.Findings) > 0 {
				return exitError{fmt.Errorf("findings: %d", len(found.Findings)), exitFindings}
			}
			return s.partialError()
		},
	}
	cmd.Flags().StringVar(&parent, "parent", "",
		"A name server of the parent zone, as ADDRESS[:PORT] (default: looked up)")
	return cmd
}

func (r checkResult) printText(t *textWriter) {
	for _, finding := range r.Findings {
		where := ""
		if finding.Cluster != "" {
			where = " in " + finding.Cluster
		}
		t.line("%s%s: %s", finding.Check, where, finding.Problem)
		t.line("  Fix: %s", finding.Fix)
		if finding.Command != "" {
			t.line("    %s", finding.Command)
		}
		t.line("")
	}
	if len(r.Findings) == 0 {
		t.line("No findings.")
	}
	for _, skipped := range r.Skipped {
		t.line("Not checked: %s", skipped)
	}
	for _, failure := range r.Unreachable {
		t.line("%s", labelled(failure))
	}
	var alike namesByText
	for _, host := range r.Losses {
		alike.add(fmt.Sprintf("failover %s. %s", host.Failover, host.Losses), host.Host)
	}
	for _, text := range alike.texts {
		t.line("%s: %s", commaList(alike.names[text]), text)
	}
	if o := r.Objective; o != nil {
		t.line("Objective: %g s, with a check every %g s, a reply limit of %g s, %d failures and TTLs of at most %d s.",
			o.WithinSeconds, o.IntervalSeconds, o.ReplyLimitSeconds, o.Failures, o.MaxTTLSeconds)
	}
	if w := r.WorstCase; w != nil {
		t.line("Worst-case failover: %g s, for %s: %g s to the verdict, %g s of fall, %g s in caches.",
			w.Seconds, w.Host, w.ProbeSeconds, w.FallSeconds, w.TTLSeconds)
		if w.FlooredSeconds > 0 {
			printFloored(t, w.FlooredSeconds)
		}
		if w.Unbounded != "" {
			t.line("Some failures have no such bound: %s.", w.Unbounded)
		}
	}
}
