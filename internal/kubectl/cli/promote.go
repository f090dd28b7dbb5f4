package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

type promoteResult struct {
	Version int    `json:"version"`
	Group   string `json:"group"`
	change
	Counter int64  `json:"counter"`
	Forced  bool   `json:"forced"`
	By      string `json:"by,omitempty"`
	// Out has the groups that stay out until they are promoted.
	Out []string `json:"out,omitempty"`
	// MakeSure has what the person answers for.
	MakeSure []string `json:"makeSure"`
}

func (a *app) promoteCommand() *cobra.Command {
	var flags changeFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "promote GROUP HOST",
		Short: "Give a group the traffic of a host with manual failback, and of all that go together with it",
		Example: `  # See what would move
  kubectl activegroups promote demo-01 db.example.com --dry-run

  # Fail back to demo-01
  kubectl activegroups promote demo-01 db.example.com`,
		ValidArgsFunction: a.completeNames(true),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a group and one host")
			}
			return object.CheckGroup(object.AsTyped(args[0]))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.promote(cmd.Context(), fleet.Promote{Group: object.AsTyped(args[0]), Force: force}, args[1], flags)
		},
	}
	flags.addTo(cmd, true)
	cmd.Flags().BoolVar(&force, "force", false, "Promote the group even if it is unhealthy, or no view shows that it is healthy")
	return cmd
}

func (a *app) promote(ctx context.Context, promote fleet.Promote, name string, flags changeFlags) error {
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	hosts, err := s.hosts(name)
	if err != nil {
		return err
	}
	if flags.waits() && len(s.nameServers) == 0 {
		return usageError("%w; --wait=false does without", errNoNameServers)
	}
	promote.Group, _ = s.all.Roster().Meant(promote.Group)
	promote.By = s.Caller(ctx)
	promotion, err := promote.Plan(s.Fleet, s.all, hosts[0])
	if err != nil {
		return s.withUnreachable(err)
	}

	r := &promoteResult{
		Version:  report.Version,
		Group:    promote.Group,
		change:   change{DryRun: flags.dryRun, Hosts: promotion.Effects, WrittenTo: []string{}},
		Counter:  promotion.Counter,
		Forced:   promotion.Forced,
		By:       promote.By,
		Out:      promotion.Out,
		MakeSure: promotion.MakeSure,
	}
	r.Warnings = s.promotionWarnings()
	var ttl time.Duration
	if flags.waits() {
		ttl = s.servedTTL(ctx, &promotion.Preview)
	}
	partial := s.partialError()
	if !flags.dryRun {
		promotion.Apply(ctx, s.Fleet)
		for _, c := range s.Reachable() {
			if c.Latches.Installed {
				r.WrittenTo = append(r.WrittenTo, c.Name)
			}
		}
	}
	r.Unreachable = s.unreachable()
	err = a.printAround(r, func() (err error) {
		wasOvertaken := func(c *fleet.Cluster) bool { return errors.Is(c.Err, fleet.ErrOvertaken) }
		switch {
		case flags.dryRun:
		case slices.ContainsFunc(s.Clusters, wasOvertaken):
			err = fleet.ErrOvertaken
		case len(r.WrittenTo) == 0:
			err = s.withUnreachable(errors.New("no cluster could be written"))
		case flags.wait:
			s.leaveOutSilentServers()
			r.Cached, err = s.waitUntilServed(ctx, &promotion.Preview, flags.timeout, ttl)
		}
		return err
	})
	return cmp.Or(err, s.partialError(), partial)
}

// promotionWarnings says which clusters cannot hold a promotion. A witness has it from the others.
func (s *snapshot) promotionWarnings() []string {
	var warnings []string
	for _, c := range s.Reachable() {
		if !c.Latches.Installed && !c.IsWitness {
			warnings = append(warnings, c.Name+" lacks the FailoverLatch CRD, so it cannot hold the promotion")
		}
	}
	return warnings
}

func (r *promoteResult) printText(t *textWriter) {
	r.printPreview(t)
	if r.Forced {
		t.line("%s is not known to be healthy. Every other group stays out until it is.", r.Group)
	}
	if len(r.Out) > 0 {
		t.line("Latched out until promoted: %s", commaList(r.Out))
	}
	for _, sure := range r.MakeSure {
		t.line("Make sure that %s.", sure)
	}
}
