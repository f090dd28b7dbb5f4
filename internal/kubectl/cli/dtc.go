package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

// writerSilence is how long after its last renewal of the Lease a writer counts as dead.
// It is generous, because this machine's clock may differ from the cluster's.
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
	// Cluster is that of the writer.
	Cluster string `json:"cluster"`
}

func (a *app) dtcCommand() *cobra.Command {
	var name string
	var timeout time.Duration

	plan := &cobra.Command{
		Use: "plan", Short: "Show the changes to Infoblox DTC that await approval", Args: cobra.NoArgs,
		Example: "  kubectl activegroups dtc plan --contexts demo-01,demo-02",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.showPlans(cmd.Context(), a.lease(name)) },
	}
	approve := &cobra.Command{
		Use: "approve ID", Short: "Approve a plan, and wait until it is applied", Args: cobra.ExactArgs(1),
		Example: `  # Approve the plan with the ID that "dtc plan" showed
  kubectl activegroups dtc approve 5d41402abc4b`,
		Annotations:       changesClusters,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.approve(cmd.Context(), a.lease(name), args[0], timeout)
		},
	}
	approve.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the outcome")

	cmd := commandGroup("dtc", "Review and approve changes to Infoblox DTC")
	cmd.Example = plan.Example
	cmd.PersistentFlags().StringVar(&name, "lease", proposal.DefaultLease.Name,
		"The name of the Lease in --server-namespace, if the Corefile sets one")
	cmd.AddCommand(plan, approve)
	return cmd
}

func (a *app) lease(name string) kube.Key { return kube.Key{Namespace: a.serverNamespace, Name: name} }

func (a *app) findPlans(ctx context.Context, lease kube.Key) (*snapshot, []writerPlan, error) {
	f, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	var plans []writerPlan
	f.Each(func(c *fleet.Cluster) error {
		plan, err := readWriterPlan(ctx, c, lease)
		if plan != nil {
			mu.Lock()
			defer mu.Unlock()
			plans = append(plans, *plan)
		}
		return err
	})
	s := &snapshot{Fleet: f}
	if len(f.Reachable()) == 0 {
		return nil, nil, s.withUnreachable(errors.New("no cluster could be read"))
	}
	if len(plans) == 0 {
		return nil, nil, s.withUnreachable(fmt.Errorf(
			"none of these clusters has a writer in `mode approve` with the Lease %s; name every cluster in --contexts", lease))
	}
	slices.SortFunc(plans, func(a, b writerPlan) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return s, plans, nil
}

// readWriterPlan returns what a cluster's writer proposes, or nil if it has no live writer that proposes.
func readWriterPlan(ctx context.Context, c *fleet.Cluster, lease kube.Key) (*writerPlan, error) {
	held, err := kube.Get[proposal.Lease](ctx, c.API, proposal.LeasePath(lease))
	if kube.HasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if !held.Claims() || time.Since(held.Spec.Renewed.Time) > writerSilence {
		return nil, nil
	}
	posted, err := getProposal(ctx, c, lease)
	if err != nil {
		return nil, err
	}
	if posted.Holder != held.Spec.Holder {
		return nil, nil // an earlier writer left it
	}
	return &writerPlan{Cluster: c.Name, Proposal: posted, cluster: c}, nil
}

func getProposal(ctx context.Context, c *fleet.Cluster, lease kube.Key) (posted proposal.Proposal, err error) {
	stored, err := kube.Get[proposal.ConfigMap](ctx, c.API, proposal.ConfigMapPath(lease))
	if err == nil && stored.Data.Plan != "" {
		err = json.Unmarshal([]byte(stored.Data.Plan), &posted)
	}
	if err != nil {
		return posted, fmt.Errorf("ConfigMap %s: %w", lease, err)
	}
	return posted, nil
}

func (a *app) showPlans(ctx context.Context, lease kube.Key) error {
	s, plans, err := a.findPlans(ctx, lease)
	if err != nil {
		return err
	}
	if err := a.print(dtcResult{Version: report.Version, Plans: plans, Unreachable: s.unreachable()}); err != nil {
		return err
	}
	if slices.ContainsFunc(plans, func(p writerPlan) bool { return len(p.Failures) > 0 }) {
		return exitError{errors.New("the writer has failures, so changes may be missing"), exitFindings}
	}
	return s.partialError()
}

func (a *app) approve(ctx context.Context, lease kube.Key, id string, timeout time.Duration) error {
	_, plans, err := a.findPlans(ctx, lease)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(plans, func(p writerPlan) bool { return p.ID == id })
	if i < 0 || id == "" {
		return fmt.Errorf("plan %q does not await approval: it is stale or done; see `dtc plan`", id)
	}
	plan := plans[i]

	var patch proposal.ConfigMap
	patch.Data.Approved = id
	if err := kube.Patch(ctx, plan.cluster.API, proposal.ConfigMapPath(lease), patch); err != nil {
		return fmt.Errorf("cluster %s: %w", plan.Cluster, err)
	}

	result, err := awaitOutcome(ctx, plan, lease, timeout)
	if err != nil {
		return err
	}
	switch result {
	case proposal.Applied:
		outcome := proposal.Outcome{ID: id, Result: result}
		return a.print(approvalResult{Version: report.Version, Outcome: outcome, Changes: plan.Changes, Cluster: plan.Cluster})
	case proposal.Failed:
		return fmt.Errorf("plan %s was not applied in full: "+
			"see the writer's log in cluster %s, and `dtc plan` for what is left", id, plan.Cluster)
	default:
		return fmt.Errorf("plan %s is stale: the decision, the grid or the writer has changed; see `dtc plan`", id)
	}
}

func awaitOutcome(ctx context.Context, plan writerPlan, lease kube.Key, timeout time.Duration) (proposal.Result, error) {
	deadline := time.After(timeout)
	for {
		current, err := getProposal(ctx, plan.cluster, lease)
		switch {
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
			return "", fmt.Errorf("plan %s is approved, but after %s the writer in cluster %s has not finished it",
				plan.ID, timeout, plan.Cluster)
		case <-time.After(pollInterval):
		}
	}
}

func (r dtcResult) printText(t *textWriter) {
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

func (r approvalResult) printText(t *textWriter) {
	printChanges(t, r.Changes)
	t.line("Plan %s is %s.", r.ID, r.Result)
	t.line("Written to: %s", r.Cluster)
}

func printChanges(t *textWriter, changes []proposal.Change) {
	t.row("SCOPE", "ACTION", "SERVER", "ON MEMBERS", "WHY")
	for _, change := range changes {
		t.row(change.Scope, string(change.Action), change.Server, commaList(change.Members), change.Why)
	}
	t.line("")
}
