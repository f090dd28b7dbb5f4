package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

type removalResult struct {
	Version int  `json:"version"`
	DryRun  bool `json:"dryRun"`
	// Refused is set if nothing was removed for want of --force.
	Refused bool          `json:"refused"`
	Hosts   []fleet.Loss  `json:"hosts"`
	Peers   []removedPeer `json:"peers"`
	// Cleared counts the records whose status has lost the peers' entries or, after a dry run or a refusal, would.
	Cleared int `json:"cleared"`
	// Ballots names the clusters whose ballots have lost the peers as voters or, after a dry run or a refusal, would.
	Ballots     []string `json:"ballots,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	Unreachable []string `json:"unreachable"`
}

type removedPeer struct {
	fleet.Peer
	// Action is removed, failed or, after a dry run or a refusal, kept.
	Action string `json:"action"`
	Error  string `json:"error,omitempty"`
}

type removalFlags struct{ dryRun, force bool }

func (a *app) peerRemoveCommand() *cobra.Command {
	var flags removalFlags
	cmd := &cobra.Command{
		Use:   "remove PEER...",
		Short: "Have the name servers stop watching each PEER, which may be dead, and clear its operator's entries",
		Example: `  # See what the removal does to hosts
  kubectl activegroups peer remove demo-03 --dry-run

  # Remove a cluster that is gone, although some hosts had no other
  kubectl activegroups peer remove demo-03 --force`,
		Annotations:       changesClusters,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completePeers,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removePeers(cmd.Context(), args, flags) },
	}
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "Only show what would be removed, and what that does to hosts")
	cmd.Flags().BoolVar(&flags.force, "force", false, "Remove a peer even if it alone serves a host, or holds its latch")
	return cmd
}

func (a *app) removePeers(ctx context.Context, names []string, flags removalFlags) error {
	if *a.kube.Namespace != "" {
		return usageError("a peer is removed for the hosts of every namespace, so leave out -n")
	}
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	if forbidden := s.Forbidden(); len(forbidden) > 0 && !flags.force {
		return errors.New("refused, and nothing was written: the latches and policies are needed, but " +
			strings.Join(forbidden, "; "))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	peers := readPeers(ctx, s.Fleet)
	if len(s.Reachable()) == 0 {
		return s.withUnreachable(errors.New("no cluster's peers could be read"))
	}
	removal, err := s.PlanRemoval(s.all, peers, names)
	if err != nil && fleet.AreAllGone(peers, names) {
		return a.finishRemoval(ctx, s, names, flags, err)
	}
	if err != nil {
		return s.withUnreachable(err)
	}
	var refusal error
	if !flags.force {
		refusal = removal.Guard()
	}

	others := s.without(removal)
	r := removalResult{
		Version:     report.Version,
		DryRun:      flags.dryRun,
		Refused:     refusal != nil,
		Hosts:       removal.Hosts,
		Warnings:    removalWarnings(removal, names),
		Unreachable: others.unreachable(),
	}
	clearErr := r.clearEntries(ctx, others, r.DryRun || r.Refused)
	for _, peer := range removal.Peers {
		r.Peers = append(r.Peers, s.removePeer(ctx, peer, r.DryRun || r.Refused))
	}
	// This comes last, because a name server that still has the peer's Secret would list it again.
	var votersErr error
	r.Ballots, votersErr = others.RemoveVoters(ctx, names, r.DryRun || r.Refused)
	if err := a.print(r); err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	if slices.ContainsFunc(r.Peers, func(peer removedPeer) bool { return peer.Error != "" }) {
		return errors.New("some name servers go on watching the peer")
	}
	return cmp.Or(votersErr, clearErr, others.partialError())
}

// clearEntries takes what the peers' operators have written out of the records of the clusters that stay.
// Whoever cannot tell which entries those are can still remove a peer, so only a failed write is an error.
func (r *removalResult) clearEntries(ctx context.Context, staying *snapshot, keep bool) error {
	leftovers, err := staying.Leftovers(ctx)
	if err != nil {
		r.Warnings = append(r.Warnings, "the departed operator's entries are not cleared, so run this again once they can be: "+err.Error())
	}
	for _, leftover := range leftovers {
		if !keep {
			if err := leftover.Clear(ctx); err != nil {
				return exitError{fmt.Errorf("the departed operator's entries are not all cleared, so run this again: %w", err), exitPartial}
			}
		}
		r.Cleared++
	}
	return nil
}

// finishRemoval is for a peer that no cluster watches any more, and whose entries may still be there.
func (a *app) finishRemoval(ctx context.Context, s *snapshot, names []string, flags removalFlags, unknownPeer error) error {
	r := removalResult{Version: report.Version, DryRun: flags.dryRun, Hosts: []fleet.Loss{}, Peers: []removedPeer{}, Unreachable: s.unreachable()}
	clearErr := r.clearEntries(ctx, s, flags.dryRun)
	r.Warnings = append([]string{unknownPeer.Error()}, r.Warnings...)
	var votersErr error
	r.Ballots, votersErr = s.RemoveVoters(ctx, names, flags.dryRun)
	if r.Cleared == 0 && clearErr == nil && len(r.Ballots) == 0 {
		return s.withUnreachable(errors.New(strings.Join(r.Warnings, "; ")))
	}
	return cmp.Or(a.print(r), votersErr, clearErr)
}

// without returns the clusters that stay. Nothing is written to a removed peer, so it is no failure if that is dead.
func (s *snapshot) without(removal *fleet.Removal) *snapshot {
	isRemoved := func(c *fleet.Cluster) bool { return removal.Removes(c.Name) }
	return &snapshot{Fleet: &fleet.Fleet{
		Clusters:        slices.DeleteFunc(slices.Clone(s.Clusters), isRemoved),
		ServerNamespace: s.ServerNamespace,
		LeftOut:         slices.DeleteFunc(slices.Clone(s.LeftOut), removal.Removes),
	}}
}

func (s *snapshot) removePeer(ctx context.Context, peer fleet.Peer, keep bool) removedPeer {
	if peer.From == fleet.FromCorefile {
		return removedPeer{Peer: peer, Action: "failed", Error: "take it out of `peers` in this cluster's Corefile"}
	}
	if keep {
		return removedPeer{Peer: peer, Action: "kept"}
	}
	if err := s.DeleteSecret(ctx, peer); err != nil {
		return removedPeer{Peer: peer, Action: "failed", Error: err.Error()}
	}
	return removedPeer{Peer: peer, Action: "removed"}
}

func removalWarnings(removal *fleet.Removal, names []string) []string {
	var warnings []string
	for _, name := range names {
		if slices.Contains(removal.Unread, name) {
			warnings = append(warnings, name+" was not read, so its hosts are those that the other clusters show")
		} else {
			warnings = append(warnings, name+" still answers, and its operator writes its entries again for as long as it runs")
		}
		warnings = append(warnings, "a name server in "+name+" goes on answering with its own view, "+
			"so take it out of the delegation; the peer's tokens stay valid until they expire or are revoked")
	}
	return warnings
}

func (r removalResult) printText(t *textWriter) {
	if len(r.Hosts) == 0 {
		t.line("No host loses a group.")
	} else {
		t.row("HOST", "LOSES", "LEFT WITH", "EFFECT")
	}
	for _, loss := range r.Hosts {
		t.row(loss.Host, commaList(loss.Lost), commaList(loss.Left), describeLoss(loss))
	}
	t.line("")
	t.row("CLUSTER", "PEER", "FROM", "ACTION")
	for _, peer := range r.Peers {
		action := peer.Action
		if peer.Error != "" {
			action += ": " + peer.Error
		}
		t.row(peer.Cluster, peer.Name, peer.From+" "+peer.Location, action)
	}
	t.line("")
	if r.DryRun || r.Refused {
		t.line("DNSRecords with a status entry to clear: %d.", r.Cleared)
	} else {
		t.line("DNSRecords whose status entry was cleared: %d.", r.Cleared)
	}
	if len(r.Ballots) > 0 && (r.DryRun || r.Refused) {
		t.line("It would stop being a voter in: %s.", commaList(r.Ballots))
	} else if len(r.Ballots) > 0 {
		t.line("It is no longer a voter in: %s.", commaList(r.Ballots))
	}
	if r.DryRun {
		t.line("Dry run: nothing was written.")
	}
	for _, warning := range r.Warnings {
		t.line("Warning: %s.", warning)
	}
}

func describeLoss(loss fleet.Loss) string {
	switch {
	case len(loss.Left) == 0:
		return "no other cluster that was read has it"
	case loss.HoldsLatch:
		return "the peer holds its latch; promote another group first"
	case loss.OnlyServer:
		return "no other group is known to serve it"
	case len(loss.Left) == 1:
		return "stays served, with no group to fail over to"
	}
	return "stays served"
}

func (a *app) completePeers(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	f, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	f.LoadServers(cmd.Context())
	var names []string
	for _, peer := range readPeers(cmd.Context(), f) {
		names = append(names, peer.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}
