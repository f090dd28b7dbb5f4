package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

type drainResult struct {
	Version int    `json:"version"`
	Group   string `json:"group"`
	Drained bool   `json:"drained"`
	change
	// Object is the name of the Drain. It is empty for annotations.
	Object    string      `json:"object,omitempty"`
	Until     time.Time   `json:"until,omitzero"`
	By        string      `json:"by,omitempty"`
	OnlyThere []string    `json:"onlyThere,omitempty"`
	Latching  []string    `json:"latching,omitempty"`
	Stop      *fleet.Stop `json:"stop,omitempty"`
}

type drainFlags struct {
	changeFlags
	all, force bool
	duration   time.Duration
	reason     string
	except     []string
}

const drainExample = `  # See which addresses would leave the answers
  kubectl activegroups drain demo-02 --all --dry-run

  # Drain every host for two hours, and wait for the name servers
  kubectl activegroups drain demo-02 --all --for 2h --reason "kernel upgrade" --wait

  # Drain one host
  kubectl activegroups drain demo-02 shop.example.com`

const undrainExample = `  # Lift the drain of every host, and wait for the name servers
  kubectl activegroups undrain demo-02 --all --wait

  # Lift it for one host
  kubectl activegroups undrain demo-02 shop.example.com`

func (a *app) drainCommand(drained bool) *cobra.Command {
	var flags drainFlags
	cmd := &cobra.Command{
		Use:               "undrain GROUP [HOST...|--all]",
		Short:             "Let a drained group serve again",
		Example:           undrainExample,
		ValidArgsFunction: a.completeNames(true),
		Args: func(cmd *cobra.Command, args []string) error {
			namesHosts := len(args) > 1
			switch {
			case len(args) == 0 || flags.all == namesHosts:
				return errors.New("give a group, and then either hosts or --all")
			case len(flags.except) > 0 && !flags.all:
				return errors.New("--except needs --all")
			case cmd.Flags().Changed("for") && flags.duration <= 0:
				return errors.New("--for needs a time above zero, such as 2h")
			case utf8.RuneCountInString(flags.reason) > v1alpha1.MaxNoteLength:
				return fmt.Errorf("--reason has at most %d characters", v1alpha1.MaxNoteLength)
			}
			return object.CheckGroup(object.AsTyped(args[0]))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			drain := fleet.Drain{Group: object.AsTyped(args[0]), Drained: drained, All: flags.all, Force: flags.force, Except: canonicalSet(flags.except)}
			return a.drain(cmd.Context(), drain, args[1:], flags)
		},
	}
	flags.addTo(cmd, false)
	if !drained {
		cmd.Flags().BoolVar(&flags.all, "all", false, "Every host")
		return cmd
	}
	cmd.Use = "drain GROUP [HOST...|--all]"
	cmd.Example = drainExample
	cmd.Short = "Take a group out of the answers, unless it is the last healthy one"
	cmd.Flags().BoolVar(&flags.all, "all", false, "Every host, later ones too; with -n, those that the namespace has now")
	cmd.Flags().BoolVar(&flags.force, "force", false, "Drain even if no other group is known to be healthy")
	cmd.Flags().DurationVar(&flags.duration, "for", 0, "End the drain by itself after this time")
	cmd.Flags().StringVar(&flags.reason, "reason", "", "Why the group is drained, for status to show")
	cmd.Flags().StringSliceVar(&flags.except, "except", nil, "Hosts that --all leaves out; *.NAME is every host below NAME")
	return cmd
}

func canonicalSet(names []string) object.Hosts {
	var hosts object.Hosts
	for _, name := range names {
		hosts = append(hosts, dnsutil.Canonical(strings.TrimSpace(name)))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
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
		return errNoNameServers
	}
	drain.Group, _ = s.all.Roster().Meant(drain.Group)
	warnings := s.chooseForm(ctx, &drain, flags)
	plan, err := drain.Plan(s.Fleet, s.all, hosts)
	// Whoever waits is about to stop a cluster, so a wrong name must not look like success.
	if err == nil && flags.wait && plan.IsAhead && s.Find(drain.Group) == nil {
		err = fmt.Errorf("refused, and nothing was written: %s; leave out --wait to drain it ahead of time", plan.Warnings[0])
	}
	if err == nil && drain.AsObject {
		err = s.checkDrainObject(ctx, hosts)
	}
	if err != nil {
		return s.withUnreachable(err)
	}

	r := &drainResult{
		Version:   report.Version,
		Group:     drain.Group,
		Drained:   drain.Drained,
		change:    change{DryRun: flags.dryRun, Hosts: plan.Effects, WrittenTo: []string{}},
		Object:    plan.ObjectName(),
		Until:     drain.Until,
		By:        drain.By,
		OnlyThere: plan.OnlyThere,
		Latching:  plan.Latching,
	}
	r.Warnings = slices.Concat(warnings, plan.Warnings)
	var ttl time.Duration
	if flags.waits() {
		ttl = s.servedTTL(ctx, &plan.Preview)
	}
	if !flags.dryRun {
		plan.Apply(ctx, s.Fleet)
		for _, c := range s.Reachable() {
			r.WrittenTo = append(r.WrittenTo, c.Name)
		}
	}
	r.Unreachable = s.unreachable()
	err = a.printAround(r, func() (err error) {
		if len(s.Reachable()) == 0 {
			return errors.New("no cluster could be written: " + strings.Join(r.Unreachable, "; "))
		}
		if !flags.waits() || plan.IsAhead {
			return nil
		}
		r.Cached, err = s.waitUntilServed(ctx, &plan.Preview, flags.timeout, ttl)
		if err == nil && drain.Drained {
			r.Stop = new(plan.Stop(s.Fleet))
		}
		return err
	})
	return cmp.Or(err, s.partialError())
}

// chooseForm makes a drain a Drain object if annotations cannot hold it.
func (s *snapshot) chooseForm(ctx context.Context, drain *fleet.Drain, flags drainFlags) (warnings []string) {
	if !drain.Drained {
		return nil
	}
	coversLaterHosts := drain.All && s.Namespace == ""
	if drain.All && !coversLaterHosts {
		warnings = append(warnings, "with -n, hosts that are made later are not drained")
	}
	if coversLaterHosts || flags.duration > 0 || flags.reason != "" {
		drain.AsObject, drain.Reason, drain.By = true, flags.reason, s.Caller(ctx)
	}
	if flags.duration > 0 {
		drain.Until = fromNow(flags.duration)
	}
	return warnings
}

// checkDrainObject refuses a Drain that some name server would not obey.
func (s *snapshot) checkDrainObject(ctx context.Context, hosts fleet.Hosts) error {
	obstacles := s.WhyNoDrainObject(ctx, s.heard, hosts)
	if len(obstacles) == 0 {
		return nil
	}
	return fmt.Errorf("refused, and nothing was written: this takes a Drain, but %s. To drain by annotations, "+
		"name the hosts or give -n with --all, and leave out --for and --reason", strings.Join(obstacles, "; "))
}

func (r *drainResult) printText(t *textWriter) {
	r.printPreview(t)
	lasts := "lasts"
	if r.DryRun {
		lasts = "would last"
	}
	if r.Object != "" && r.Until.IsZero() {
		t.line("Drain %s %s until undrain.", r.Object, lasts)
	} else if r.Object != "" {
		t.line("Drain %s %s until %s.", r.Object, lasts, r.Until.Format(time.RFC3339))
	}
	if len(r.OnlyThere) > 0 {
		t.line("These hosts have no other group, and stay in %s: %s", r.Group, strings.Join(r.OnlyThere, ", "))
	}
	if len(r.Latching) > 0 {
		t.line("The drain latches these hosts, which return only with `kubectl activegroups promote %s HOST`: %s",
			r.Group, strings.Join(r.Latching, ", "))
	}
}

func (r *drainResult) printOutcome(t *textWriter) {
	r.change.printOutcome(t)
	switch {
	case r.Stop == nil:
	case !r.Stop.Safe:
		t.line("It is NOT safe to stop %s: %s.", r.Group, strings.Join(r.Stop.Obstacles, "; "))
	case len(r.Stop.NameServers) > 0:
		t.line("After that it is safe to stop %s. The name server in %s stops with it, so some lookups will be slower.",
			r.Group, commaList(r.Stop.NameServers))
	default:
		t.line("After that it is safe to stop %s.", r.Group)
	}
}
