package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/peering"
)

type peerResult struct {
	Version     int          `json:"version"`
	Secrets     []peerSecret `json:"secrets"`
	Unreachable []string     `json:"unreachable"`
}

type peerSecret struct {
	Cluster string `json:"cluster"`
	Peer    string `json:"peer"`
	// Action is added, renewed, kept or failed.
	Action  string    `json:"action"`
	Expires time.Time `json:"expires,omitzero"`
	Error   string    `json:"error,omitempty"`
}

type peerFlags struct {
	lifetime, before time.Duration
	apiURL           string
}

func (a *app) peerCommand() *cobra.Command {
	var flags peerFlags
	add := &cobra.Command{
		Use:   "add [PEER...]",
		Short: "Give each cluster in --contexts a read-only kubeconfig for the others, or for each PEER",
		RunE:  func(cmd *cobra.Command, args []string) error { return a.addPeers(cmd.Context(), args, flags) },
	}
	add.Flags().StringVar(&flags.apiURL, "api-url", "", "The URL at which name servers reach the one PEER's API; it is tried from here too (default: the kubeconfig's)")
	renew := &cobra.Command{
		Use:   "renew",
		Short: "Replace the peer tokens that expire soon",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.renewPeers(cmd.Context(), flags) },
	}
	renew.Flags().DurationVar(&flags.before, "before", 15*24*time.Hour, "Renew tokens that have less than this left")

	peer := commandGroup("peer", "Manage the credentials with which name servers watch each other's clusters")
	peer.PersistentFlags().DurationVar(&flags.lifetime, "duration", 30*24*time.Hour, "The lifetime to ask for; a cluster may grant less")
	peer.AddCommand(add, renew)
	return peer
}

// peers runs work for each cluster that answers, and prints what it did.
func (a *app) peers(ctx context.Context, f *fleet.Fleet, flags peerFlags, work func(peering.Issuer, *fleet.Cluster) ([]peerSecret, error)) error {
	if flags.lifetime < 10*time.Minute {
		return usageError("--duration is at least 10m")
	}
	f.Each(func(c *fleet.Cluster) error { return c.REST().Get().AbsPath("/api").MaxRetries(0).Do(ctx).Error() })

	r, s := peerResult{Version: report.Version, Secrets: []peerSecret{}}, &session{Fleet: f}
	issuer := peering.Issuer{Namespace: f.ServerNamespace, Lifetime: flags.lifetime, Timeout: f.Clusters[0].Config.Timeout}
	for _, c := range f.Reachable() {
		var secrets []peerSecret
		secrets, c.Err = work(issuer, c)
		r.Secrets = append(r.Secrets, secrets...)
	}
	r.Unreachable = s.unreachable()
	if err := a.print(r); err != nil {
		return err
	}
	if slices.ContainsFunc(r.Secrets, func(s peerSecret) bool { return s.Error != "" }) {
		return errors.New("some Secrets were left as they were")
	}
	if len(f.Reachable()) == 0 {
		return errors.New(strings.Join(r.Unreachable, "; "))
	}
	return s.partial()
}

func outcome(in *fleet.Cluster, peer, action string, expires time.Time, err error) peerSecret {
	if err != nil {
		return peerSecret{Cluster: in.Name, Peer: peer, Action: "failed", Error: err.Error()}
	}
	return peerSecret{Cluster: in.Name, Peer: peer, Action: action, Expires: expires}
}

func (a *app) addPeers(ctx context.Context, names []string, flags peerFlags) error {
	f, err := a.connect()
	switch {
	case err != nil:
		return err
	case len(f.Clusters) < 2:
		return usageError("--contexts needs at least two clusters")
	case flags.apiURL != "" && len(names) != 1:
		return usageError("--api-url needs exactly one PEER")
	}
	for _, name := range names {
		if !slices.ContainsFunc(f.Clusters, func(c *fleet.Cluster) bool { return c.Name == name }) {
			return usageError("%q is not in --contexts", name)
		}
	}
	for _, c := range f.Clusters {
		if len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
			return usageError("%q cannot name a Secret; give the cluster's name with --contexts NAME=CONTEXT", c.Name)
		}
		if c.Config.Insecure {
			fmt.Fprintf(a.errOut, "note: your own connection to %s is not verified, so compare the CA in its Secret with one that you trust\n", c.Name)
		}
	}

	return a.peers(ctx, f, flags, func(issuer peering.Issuer, in *fleet.Cluster) (secrets []peerSecret, _ error) {
		for _, peer := range f.Reachable() {
			if peer == in || len(names) > 0 && !slices.Contains(names, peer.Name) {
				continue
			}
			kubeconfig, expires, err := issuer.Kubeconfig(ctx, peer, flags.apiURL)
			if err == nil {
				err = issuer.Store(ctx, in, peer.Name, kubeconfig)
			}
			secrets = append(secrets, outcome(in, peer.Name, "added", expires, err))
		}
		return secrets, nil
	})
}

func (a *app) renewPeers(ctx context.Context, flags peerFlags) error {
	f, err := a.connect()
	if err != nil {
		return err
	}
	return a.peers(ctx, f, flags, func(issuer peering.Issuer, in *fleet.Cluster) ([]peerSecret, error) {
		secrets, err := f.PeerSecrets(ctx, in)
		results := make([]peerSecret, len(secrets))
		var wg sync.WaitGroup
		for i, secret := range secrets {
			wg.Go(func() {
				config, err := kube.FromSecret(secret.Data["kubeconfig"])
				if err != nil {
					results[i] = outcome(in, secret.Name, "", time.Time{}, err)
					return
				}
				expires, ends := kube.TokenExpiry(config.BearerToken)
				if !ends || time.Until(expires) > flags.before {
					results[i] = outcome(in, secret.Name, "kept", expires, nil)
					return
				}
				var peer *fleet.Cluster
				if at := slices.IndexFunc(f.Reachable(), func(c *fleet.Cluster) bool { return c.Name == secret.Name }); at >= 0 {
					peer = f.Reachable()[at]
				}
				expires, err = issuer.Renew(ctx, in, &secret, peer)
				results[i] = outcome(in, secret.Name, "renewed", expires, err)
			})
		}
		wg.Wait()
		return results, err
	})
}

func (r peerResult) printText(t *text) {
	if len(r.Secrets) == 0 {
		t.line("No peer Secret.")
		return
	}
	t.row("CLUSTER", "PEER", "ACTION", "EXPIRES")
	for _, s := range r.Secrets {
		detail := s.Error
		if !s.Expires.IsZero() {
			detail = s.Expires.UTC().Format(time.RFC3339)
		}
		t.row(s.Cluster, s.Peer, s.Action, detail)
	}
}
