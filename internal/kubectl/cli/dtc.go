package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// writerSilence is when a writer counts as dead. It allows for a wrong clock here.
const writerSilence = time.Minute

type dtcResult struct {
	Version int `json:"version"`
	// Plans has one for each writer. Only a partition makes more than one.
	Plans       []writerPlan `json:"plans"`
	Unreachable []string     `json:"unreachable"`
}

type writerPlan struct {
	Cluster string `json:"cluster"`
	proposal.Proposal

	cluster *fleet.Cluster
}

type approvalResult struct {
	Version int `json:"version"`
	proposal.Outcome
	Changes []proposal.Change `json:"changes"`
}

func (a *app) dtcCommand() *cobra.Command {
	var name string
	var timeout time.Duration
	lease := func() kube.Key { return kube.Key{Namespace: a.serverNamespace, Name: name} }

	plan := &cobra.Command{
		Use: "plan", Short: "Show the changes to Infoblox DTC that await approval", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, plans, err := a.findPlans(cmd.Context(), lease())
			if err != nil {
				return err
			}
			var failing error
			if slices.ContainsFunc(plans, func(p writerPlan) bool { return len(p.Failures) > 0 }) {
				failing = exitError{errors.New("the writer has failures, so changes may be missing"), exitFindings}
			}
			return cmp.Or(a.print(dtcResult{report.Version, plans, s.unreachable()}), failing, s.partial())
		},
	}
	approve := &cobra.Command{
		Use: "approve ID", Short: "Approve a plan, and wait until it is applied", Args: cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.approve(cmd.Context(), lease(), args[0], timeout)
		},
	}
	approve.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the outcome")

	cmd := commandGroup("dtc", "Review and approve changes to Infoblox DTC")
	cmd.PersistentFlags().StringVar(&name, "lease", proposal.DefaultLease.Name, "The name of the Lease in --server-namespace, if the Corefile sets one")
	cmd.AddCommand(plan, approve)
	return cmd
}

func (a *app) findPlans(ctx context.Context, lease kube.Key) (*session, []writerPlan, error) {
	f, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	var plans []writerPlan
	f.Each(func(c *fleet.Cluster) error {
		held, err := get[proposal.Lease](ctx, c, proposal.LeasePath(lease))
		if apierrors.IsNotFound(err) || err == nil && (!held.Claims() || time.Since(held.Spec.Renewed.Time) > writerSilence) {
			return nil
		} else if err != nil {
			return err
		}
		posted, err := getProposal(ctx, c, lease)
		if mu.Lock(); err == nil && posted.Holder == held.Spec.Holder {
			plans = append(plans, writerPlan{c.Name, posted, c})
		}
		mu.Unlock()
		return err
	})
	s := &session{Fleet: f}
	if len(plans) == 0 {
		reason := fmt.Sprintf("none of these clusters has a writer in `mode approve` with the Lease %s; name every cluster in --contexts", lease)
		return nil, nil, errors.New(strings.Join(append([]string{reason}, s.unreachable()...), "; "))
	}
	slices.SortFunc(plans, func(a, b writerPlan) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return s, plans, nil
}

func get[T proposal.Lease | proposal.ConfigMap](ctx context.Context, c *fleet.Cluster, path string) (object T, err error) {
	body, err := c.REST().Get().AbsPath(path).MaxRetries(0).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	return object, err
}

func getProposal(ctx context.Context, c *fleet.Cluster, lease kube.Key) (posted proposal.Proposal, err error) {
	mailbox, err := get[proposal.ConfigMap](ctx, c, proposal.ConfigMapPath(lease))
	if err == nil && mailbox.Data.Plan != "" {
		err = json.Unmarshal([]byte(mailbox.Data.Plan), &posted)
	}
	if err != nil {
		return posted, fmt.Errorf("ConfigMap %s: %w", lease, err)
	}
	return posted, nil
}

func (a *app) approve(ctx context.Context, lease kube.Key, id string, timeout time.Duration) error {
	_, plans, err := a.findPlans(ctx, lease)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(plans, func(p writerPlan) bool { return p.ID == id && id != "" })
	if i < 0 {
		return fmt.Errorf("plan %q does not await approval: it is stale or done; see `dtc plan`", id)
	}
	var patch proposal.ConfigMap
	patch.Data.Approved = id
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	if err := plans[i].cluster.REST().Patch(types.MergePatchType).AbsPath(proposal.ConfigMapPath(lease)).Body(body).Do(ctx).Error(); err != nil {
		return fmt.Errorf("cluster %s: %w", plans[i].Cluster, err)
	}

	switch result, err := awaitOutcome(ctx, plans[i], lease, timeout); {
	case err != nil:
		return err
	case result == proposal.Applied:
		return a.print(approvalResult{report.Version, proposal.Outcome{ID: id, Result: result}, plans[i].Changes})
	case result == proposal.Failed:
		return fmt.Errorf("plan %s was not applied in full: see the writer's log in cluster %s, and `dtc plan` for what is left", id, plans[i].Cluster)
	}
	return fmt.Errorf("plan %s is stale: the decision, the grid or the writer has changed; see `dtc plan`", id)
}

func awaitOutcome(ctx context.Context, plan writerPlan, lease kube.Key, timeout time.Duration) (proposal.Result, error) {
	deadline := time.After(timeout)
	for {
		switch current, err := getProposal(ctx, plan.cluster, lease); {
		case err != nil:
			return "", fmt.Errorf("plan %s is approved, but its outcome is unknown: %w", plan.ID, err)
		case current.Previous.ID == plan.ID:
			return current.Previous.Result, nil
		case current.ID != plan.ID:
			return proposal.Stale, nil
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-deadline:
			return "", fmt.Errorf("plan %s is approved, but after %s the writer in cluster %s has not finished it", plan.ID, timeout, plan.Cluster)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (r dtcResult) printText(t *text) {
	for _, plan := range r.Plans {
		for _, failure := range plan.Failures {
			t.line("Failure in %s: %s", plan.Cluster, failure)
		}
		if plan.ID == "" {
			t.line("The writer in %s has nothing to approve for installation %s.", plan.Cluster, plan.Installation)
			continue
		}
		t.line("Plan %s for installation %s, from the writer in %s:", plan.ID, plan.Installation, plan.Cluster)
		printChanges(t, plan.Changes)
		t.line("To apply it, run this again with `dtc approve %s`.", plan.ID)
	}
}

func (r approvalResult) printText(t *text) {
	printChanges(t, r.Changes)
	t.line("Plan %s is %s.", r.ID, r.Result)
}

func printChanges(t *text, changes []proposal.Change) {
	t.row("SCOPE", "ACTION", "SERVER", "ON MEMBERS", "WHY")
	for _, change := range changes {
		t.row(change.Scope, string(change.Action), change.Server, list(change.Members), change.Why)
	}
	t.line("")
}
