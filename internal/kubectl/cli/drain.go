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

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// pollInterval is how often a command that waits looks again.
const pollInterval = 250 * time.Millisecond

type drainResult struct {
	Version int    `json:"version"`
	Group   string `json:"group"`
	Drained bool   `json:"drained"`
	DryRun  bool   `json:"dryRun"`
	// Hosts are the hosts as the change leaves them.
	Hosts []fleet.Effect `json:"hosts"`
	// WrittenTo has the clusters that now hold the change.
	WrittenTo   []string `json:"writtenTo"`
	Unreachable []string `json:"unreachable"`
}

type drainFlags struct {
	all, dryRun, wait bool
	timeout           time.Duration
}

func (a *app) drainCommand(drained bool) *cobra.Command {
	var flags drainFlags
	cmd := &cobra.Command{
		Use:               "undrain GROUP [HOST...|--all]",
		Short:             "Let a drained group serve again",
		ValidArgsFunction: a.completeNames(true),
		Args: func(_ *cobra.Command, args []string) error {
			namesHosts := len(args) > 1
			if len(args) == 0 || flags.all == namesHosts {
				return errors.New("give a group, and then either hosts or --all")
			}
			return policy.CheckGroup(args[0])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.drain(cmd.Context(), fleet.Drain{Group: args[0], Drained: drained}, args[1:], flags)
		},
	}
	if drained {
		cmd.Use = "drain GROUP [HOST...|--all]"
		cmd.Short = "Take a group out of the answers, unless it is the last healthy one"
	}
	cmd.Flags().BoolVar(&flags.all, "all", false, "Every host that exists now")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "Only show which addresses would go or come")
	cmd.Flags().BoolVar(&flags.wait, "wait", false, "Return when every name server agrees")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "How long to --wait")
	return cmd
}

func (a *app) drain(ctx context.Context, drain fleet.Drain, names []string, flags drainFlags) error {
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	hosts, err := s.hosts(names...)
	if err != nil {
		return err
	}
	if flags.wait && len(s.nameServers) == 0 {
		return usageError("--wait needs --nameservers, because no kuadrant-coredns LoadBalancer was found")
	}
	plan, err := drain.Plan(s.Fleet, s.decided, hosts)
	if err != nil {
		return s.withUnreachable(err)
	}
	if !drain.Drained && slices.Contains(s.Settings.Policy.Drain, drain.Group) {
		a.note(fmt.Sprintf("the Corefile also drains %s, and has to be changed too", drain.Group))
	}

	r := drainResult{
		Version:   report.Version,
		Group:     drain.Group,
		Drained:   drain.Drained,
		DryRun:    flags.dryRun,
		Hosts:     plan.Effects,
		WrittenTo: []string{},
	}
	if !flags.dryRun {
		plan.Apply(ctx, s.Fleet)
		for _, c := range s.Reachable() {
			r.WrittenTo = append(r.WrittenTo, c.Name)
		}
	}
	r.Unreachable = s.unreachable()
	if err := a.print(r); err != nil {
		return err
	}
	if len(s.Reachable()) == 0 {
		return errors.New("no cluster could be written: " + strings.Join(r.Unreachable, "; "))
	}
	if flags.wait && !flags.dryRun {
		err = s.waitUntilServed(ctx, plan, flags.timeout)
	}
	return cmp.Or(err, s.partialError())
}

func (s *snapshot) waitUntilServed(ctx context.Context, plan *fleet.Plan, timeout time.Duration) error {
	deadline := time.After(timeout)
	for {
		err := plan.CheckServed(s.ask(ctx, plan.Hosts))
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("the change is written, but after %s %w", timeout, err)
		case <-time.After(pollInterval):
		}
	}
}

func (r drainResult) printText(t *textWriter) {
	t.row("HOST", "ACTIVE BEFORE", "ACTIVE AFTER", "GOING", "COMING")
	for _, effect := range r.Hosts {
		t.row(effect.Host, commaList(effect.Before), commaList(effect.After),
			commaList(effect.Going), commaList(effect.Coming))
	}
	t.line("")
	if r.DryRun {
		t.line("Dry run: nothing was written.")
	} else {
		t.line("Written to: %s", commaList(r.WrittenTo))
	}
	for _, failure := range r.Unreachable {
		t.line("Unreachable, so run this again later: %s", failure)
	}
}
