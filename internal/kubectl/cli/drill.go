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

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kubectl/drill"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// A drill's Drain outlives a tool that is killed, so it is kept short.
	usualDrill, longestDrill = time.Minute, time.Hour
	// pastTTL is how much longer than the TTL a drill has to last, to see that the resolvers have left.
	pastTTL = 10 * time.Second
	// wildcardLabel stands in for the star of a wildcard host.
	wildcardLabel = "drill"
)

type drillFlags struct {
	group             string
	resolvers         []string
	observe           bool
	duration, timeout time.Duration
}

func (a *app) drillCommand() *cobra.Command {
	var flags drillFlags
	cmd := &cobra.Command{
		Use:   "drill HOST --group GROUP",
		Short: "Rehearse a failover, and time it as clients see it",
		Long: `Rehearse a failover, and time it as clients see it.

It drains the group with a Drain that ends by itself, even if this tool is killed. Meanwhile
it asks the name servers and your resolvers for the host, and makes the host's health
check at each address that they give. It stops early if the site that took over fails.

With --observe it changes nothing. It waits for a failure that you cause, and times it from
the first failed request. That is the only form for a host with manual failback.`,
		Example: `  # Move the traffic away from demo-01 for a minute
  kubectl activegroups drill shop.example.com --group demo-01 --resolvers 192.0.2.53

  # Time a failure that you cause in another terminal
  kubectl activegroups drill db.example.com --group demo-01 --observe -o json`,
		Annotations:       changesClusters,
		ValidArgsFunction: a.completeNames(false),
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return errors.New("give one host")
			case flags.observe && cmd.Flags().Changed("for"):
				return errors.New("--observe makes no Drain, so it takes --timeout and not --for")
			case !flags.observe && cmd.Flags().Changed("timeout"):
				return errors.New("--timeout needs --observe; --for says how long a Drain lasts")
			case cmd.Flags().Changed("for") && (flags.duration <= 0 || flags.duration > longestDrill):
				return errors.New("--for needs a time above zero, and of at most 1h")
			case flags.timeout <= 0:
				return errors.New("--timeout needs a time above zero, such as 10m")
			case flags.group == "" && !flags.observe:
				return errors.New("give the group to drain, with --group")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.drill(cmd.Context(), args[0], flags) },
	}
	cmd.Flags().StringVar(&flags.group, "group", "", "The group to drain or, with --observe, the one that is to fail (default with --observe: any)")
	cmd.Flags().StringSliceVar(&flags.resolvers, "resolvers", nil, "The resolvers that your clients use, as ADDRESS[:PORT]")
	cmd.Flags().BoolVar(&flags.observe, "observe", false, "Change nothing, and time a failure that you cause")
	cmd.Flags().DurationVar(&flags.duration, "for", 0, "How long the group stays drained (default: 1m, or 10s more than the TTL)")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 10*time.Minute, "How long --observe waits for the failure, and then for the failover")
	return cmd
}

func (a *app) drill(ctx context.Context, name string, flags drillFlags) error {
	a.explained = report.NewSearch(name)
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	names := []string{string(a.explained)}
	if flags.observe {
		names = s.answeringFor(names)
	}
	hosts, err := s.hosts(names...)
	if err != nil {
		return err
	}
	host := hosts[0]
	rehearsal, target, err := s.rehearsalOf(host, flags)
	if err != nil {
		return s.withUnreachable(err)
	}
	rehearsal.Tell = a.note

	r := drillResult{Version: report.Version, Host: host.Name, Group: flags.group, Observed: flags.observe, Request: target.Requests[0].String()}
	if flags.group != "" {
		r.Group, _ = s.all.Roster().Meant(object.AsTyped(flags.group))
		if err := host.CheckServes(r.Group); err != nil {
			return err
		}
		rehearsal.Leaving = host.AddressesOf(r.Group)
	}
	if flags.observe && target.Requests[0].Protocol == v1alpha1.TCP {
		a.note("each request is only " + r.Request + ", so only a failure that stops connections will be seen")
	}
	if flags.observe {
		r.Outcome, err = rehearsal.Observe(ctx, flags.timeout)
	} else {
		err = s.rehearse(ctx, rehearsal, host, flags.duration, &r)
	}
	if err != nil {
		return err
	}
	if err := a.print(r); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.New("the drill was interrupted")
	}
	if len(r.Problems) > 0 {
		return exitError{errors.New("the drill has failed: " + r.Problems[0]), exitFindings}
	}
	return nil
}

// rehearsalOf says what to watch for a host.
func (s *snapshot) rehearsalOf(host fleet.Host, flags drillFlags) (drill.Rehearsal, drill.Target, error) {
	var rehearsal drill.Rehearsal
	target := drill.Target{Name: strings.Replace(host.Name, "*", wildcardLabel, 1)}
	switch {
	case len(s.nameServers) == 0:
		return rehearsal, target, usageError("a drill needs --nameservers, because the address of no kuadrant-coredns LoadBalancer was read")
	case host.Basis != fleet.FromView || host.WorstCase == nil:
		return rehearsal, target, errors.New("a drill needs the view of a name server, and none was had")
	case len(host.Evidence) == 0:
		return rehearsal, target, fmt.Errorf("the name servers do not say how to check %s: "+
			"it has no health check, or they are of an earlier release than this tool", host.Name)
	}
	for _, evidence := range host.Evidence {
		request := evidence.Request
		if request.HasQuery {
			// The view leaves the query out, and the path may fail without it.
			request = report.Request{Address: request.Address, Port: request.Port, Protocol: v1alpha1.TCP}
		}
		target.Requests = append(target.Requests, request)
	}
	rehearsal.Within = time.Duration(host.WorstCase.WithinSeconds * float64(time.Second))
	if worst := host.WorstCase; host.Inputs.Spec.IsVotedOn() && worst.NeedsPerson == "" {
		rehearsal.QuorumWait = policy.Policy{Within: rehearsal.Within}.Objective().FenceWait()
	}
	for _, group := range host.Groups {
		rehearsal.Groups = append(rehearsal.Groups, host.AddressesOf(group.Name))
	}
	target.ReplyLimit = policy.Policy{Within: rehearsal.Within}.Objective().ReplyLimit
	rehearsal.Network = target.Network()
	for _, server := range s.nameServers {
		rehearsal.Sources = append(rehearsal.Sources, drill.Source{Server: server})
	}
	for _, server := range flags.resolvers {
		resolver := drill.Source{Server: strings.TrimSpace(server), IsResolver: true}
		if resolver.Server != "" && !slices.Contains(rehearsal.Sources, resolver) {
			rehearsal.Sources = append(rehearsal.Sources, resolver)
		}
	}
	return rehearsal, target, nil
}

// rehearse runs the drill that has a Drain.
func (s *snapshot) rehearse(ctx context.Context, rehearsal drill.Rehearsal, host fleet.Host, duration time.Duration, r *drillResult) error {
	shortest := time.Duration(policy.Policy{Within: rehearsal.Within}.Objective().MaxTTL)*time.Second + pastTTL
	if duration = cmp.Or(duration, max(usualDrill, shortest)); duration < shortest {
		return usageError("--for has to be at least %s for %s, so that its cached answers run out meanwhile", shortest, host.Name)
	}
	drain := fleet.Drain{Group: r.Group, Reason: "drill", By: s.Caller(ctx), Until: fromNow(duration)}
	plan, err := drain.PlanDrill(s.Fleet, s.all, host)
	if err != nil {
		return s.withUnreachable(err)
	}
	if obstacles := s.WhyNoDrainObject(ctx, s.heard, fleet.Hosts{host}); len(obstacles) > 0 {
		return fmt.Errorf("refused, and nothing was written: a drill takes a Drain, but %s", strings.Join(obstacles, "; "))
	}
	r.Drain, r.Moved = plan.ObjectName(), plan.Hosts.Names()
	if len(r.Moved) > 1 {
		rehearsal.Tell("these hosts move together: " + fleet.FirstFew(r.Moved))
	}
	i := slices.IndexFunc(plan.Effects, func(effect fleet.Effect) bool { return effect.Host == host.Name })
	r.Outcome, err = rehearsal.Drain(ctx, drill.Change{
		Coming: plan.Effects[i].Coming,
		Apply: func(ctx context.Context) (time.Time, error) {
			until := fromNow(duration)
			plan.EndAt(until)
			plan.Apply(ctx, s.Fleet)
			if !s.Complete() {
				return until, errors.New("the Drain was not written everywhere: " + strings.Join(s.unreachable(), "; "))
			}
			rehearsal.Tell(fmt.Sprintf("%s is drained until %s, by Drain %s", r.Group, until.Format(time.RFC3339), r.Drain))
			return until, nil
		},
		Withdraw: func(ctx context.Context) error { return plan.Withdraw(ctx, s.Fleet) },
	})
	return err
}
