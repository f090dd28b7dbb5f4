package cli

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

type peerListResult struct {
	Version     int          `json:"version"`
	Peers       []fleet.Peer `json:"peers"`
	Unreachable []string     `json:"unreachable"`
}

func (a *app) peerListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Show each cluster's peers, with their API's address and their token's expiry",
		Example: "  kubectl activegroups peer list --contexts demo-01,demo-02",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listPeers(cmd.Context()) },
	}
}

func (a *app) listPeers(ctx context.Context) error {
	f, err := a.connect()
	if err != nil {
		return err
	}
	f.LoadServers(ctx)
	peers := readPeers(ctx, f)
	s := &snapshot{Fleet: f}
	if len(peers) == 0 && len(f.Reachable()) == 0 {
		return s.withUnreachable(errors.New("no cluster could be read"))
	}
	if f.Settings.Note != "" {
		a.note(f.Settings.Note)
	}
	if err := a.print(peerListResult{Version: report.Version, Peers: peers, Unreachable: s.unreachable()}); err != nil {
		return err
	}
	return s.partialError()
}

// readPeers returns the peers of all clusters. A cluster whose peers cannot all be read counts as unread from then on.
func readPeers(ctx context.Context, f *fleet.Fleet) []fleet.Peer {
	var mu sync.Mutex
	byCluster := map[string][]fleet.Peer{}
	f.Each(func(c *fleet.Cluster) error {
		peers, err := f.ListPeers(ctx, c)
		mu.Lock()
		defer mu.Unlock()
		byCluster[c.Name] = peers
		return err
	})
	all := []fleet.Peer{}
	for _, c := range f.Clusters {
		all = append(all, byCluster[c.Name]...)
	}
	return all
}

func (r peerListResult) printText(t *textWriter) {
	if len(r.Peers) == 0 {
		t.line("No cluster that was read has a peer.")
		return
	}
	t.row("CLUSTER", "PEER", "FROM", "API", "EXPIRES", "NOTE")
	for _, peer := range r.Peers {
		t.row(peer.Cluster, peer.Name, peer.From+" "+peer.Location, cmp.Or(peer.API, "-"), expiryText(peer.Expires), peer.Note)
	}
}

func expiryText(expires time.Time) string {
	switch {
	case expires.IsZero():
		return "-"
	case expires.Before(time.Now()):
		return expires.UTC().Format(time.RFC3339) + " (expired)"
	}
	return expires.UTC().Format(time.RFC3339)
}
