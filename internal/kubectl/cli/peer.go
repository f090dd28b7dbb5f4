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
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/peering"
	"example.com/coredns-activegroups/internal/view/report"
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
	// LifetimeSeconds is what the token was granted, if it says.
	LifetimeSeconds int64  `json:"lifetimeSeconds,omitempty"`
	Error           string `json:"error,omitempty"`
}

type peerFlags struct {
	lifetime, before time.Duration
	// hasBefore is set if --before is on the command line.
	hasBefore bool
	apiURL    string
}

func (a *app) peerCommand() *cobra.Command {
	var flags peerFlags
	add := &cobra.Command{
		Use:   "add [PEER...]",
		Short: "Give each cluster in --contexts a read-only kubeconfig for the others, or for each PEER",
		Example: `  # Make each cluster a peer of the other
  kubectl activegroups peer add --contexts demo-01,demo-02

  # Give the URL at which pods reach one peer's API
  kubectl activegroups peer add demo-02 --api-url https://api.example.com:6443`,
		Annotations: changesClusters,
		RunE:        func(cmd *cobra.Command, args []string) error { return a.addPeers(cmd.Context(), args, flags) },
	}
	add.Flags().StringVar(&flags.apiURL, "api-url", "",
		"The URL at which name servers reach the one PEER's API; it is tried from here too "+
			"(default: the kubeconfig's)")
	renew := &cobra.Command{
		Use:   "renew",
		Short: "Replace the peer tokens that expire soon",
		Example: `  # Replace the tokens that have less than a week left
  kubectl activegroups peer renew --before 168h`,
		Annotations: changesClusters,
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.hasBefore = cmd.Flags().Changed("before")
			return a.renewPeers(cmd.Context(), flags)
		},
	}
	renew.Flags().DurationVar(&flags.before, "before", kube.LongestRenewalMargin,
		"Renew tokens that have less than this left; unless given, it is at most two thirds of a token's lifetime")

	peer := commandGroup("peer", "Manage the credentials with which name servers watch each other's clusters")
	peer.PersistentFlags().DurationVar(&flags.lifetime, "duration", 30*24*time.Hour,
		"The lifetime to ask for; a cluster may grant less")
	peer.Example = `  kubectl activegroups peer add --contexts demo-01,demo-02
  kubectl activegroups peer list`
	peer.AddCommand(add, renew, a.peerListCommand(), a.peerRemoveCommand())
	return peer
}

// peerWork changes the peer Secrets of one cluster.
type peerWork func(peering.Issuer, *fleet.Cluster) ([]peerSecret, error)

// runPeerWork runs work for each cluster that answers, and prints what it did.
func (a *app) runPeerWork(ctx context.Context, f *fleet.Fleet, flags peerFlags, work peerWork) error {
	if flags.lifetime < 10*time.Minute {
		return usageError("--duration is at least 10m")
	}
	f.LoadServers(ctx)

	r := peerResult{Version: report.Version, Secrets: []peerSecret{}}
	issuer := peering.Issuer{Namespace: f.ServerNamespace, Lifetime: flags.lifetime, Timeout: f.Clusters[0].Config.Timeout}
	for _, c := range f.Reachable() {
		if where := f.PeerSelection(c); where.Doubt != "" {
			a.note(fmt.Sprintf("%s: the peer Secrets are taken to be those in %s with %s: %s",
				c.Name, where.Namespace, where.Selector, where.Doubt))
		}
		secrets, err := work(issuer, c)
		c.Err = err
		r.Secrets = append(r.Secrets, secrets...)
	}
	s := &snapshot{Fleet: f}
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
	return s.partialError()
}

func failedSecret(cluster *fleet.Cluster, peer string, err error) peerSecret {
	return peerSecret{Cluster: cluster.Name, Peer: peer, Action: "failed", Error: err.Error()}
}

func secretWithToken(cluster *fleet.Cluster, peer, action string, token kube.TokenClaims) peerSecret {
	return peerSecret{
		Cluster:         cluster.Name,
		Peer:            peer,
		Action:          action,
		Expires:         token.Expires,
		LifetimeSeconds: int64(token.Lifetime().Seconds()),
	}
}

func (a *app) addPeers(ctx context.Context, names []string, flags peerFlags) error {
	f, err := a.connect()
	if err != nil {
		return err
	}
	if err := a.checkPeersToAdd(f, names, flags); err != nil {
		return err
	}
	return a.runPeerWork(ctx, f, flags, func(issuer peering.Issuer, cluster *fleet.Cluster) ([]peerSecret, error) {
		var secrets []peerSecret
		for _, peer := range f.Reachable() {
			wanted := len(names) == 0 || slices.Contains(names, peer.Name)
			if wanted && peer != cluster {
				secret := addSecret(ctx, issuer, f.PeerSelection(cluster), cluster, peer, flags.apiURL)
				a.noteShortLifetime(secret, flags.lifetime)
				secrets = append(secrets, secret)
			}
		}
		return secrets, nil
	})
}

// noteShortLifetime says so if a peer granted less than was asked.
func (a *app) noteShortLifetime(secret peerSecret, asked time.Duration) {
	granted := time.Duration(secret.LifetimeSeconds) * time.Second
	// An API server may read its clock twice for one token.
	if granted == 0 || asked-granted < time.Minute {
		return
	}
	a.note(fmt.Sprintf("%s granted %s a token for %s, not the %s asked for; "+
		"renew it several times within that, as deploy/components/renewal does each hour",
		secret.Peer, secret.Cluster, granted, asked))
}

func (a *app) checkPeersToAdd(f *fleet.Fleet, names []string, flags peerFlags) error {
	if len(f.Clusters) < 2 {
		return usageError("--contexts needs at least two clusters")
	}
	if flags.apiURL != "" && len(names) != 1 {
		return usageError("--api-url needs exactly one PEER")
	}
	for _, name := range names {
		if f.Find(name) == nil {
			return usageError("%q is not in --contexts%s", name, fleet.SuggestAmong(name, f.Names()))
		}
	}
	for _, c := range f.Clusters {
		if len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
			return usageError("%q cannot name a Secret; give the cluster's name with --contexts NAME=CONTEXT", c.Name)
		}
		if c.Config.Insecure {
			a.note("your own connection to " + c.Name + " is not verified, " +
				"so compare the CA in its Secret with one that you trust")
		}
	}
	return nil
}

// addSecret gives a cluster a Secret with which to watch a peer.
func addSecret(
	ctx context.Context, issuer peering.Issuer, where fleet.SecretSelection, cluster, peer *fleet.Cluster, apiURL string,
) peerSecret {
	kubeconfig, token, err := issuer.Kubeconfig(ctx, peer, apiURL)
	if err != nil {
		return failedSecret(cluster, peer.Name, err)
	}
	if err := issuer.Store(ctx, cluster, where, peer.Name, kubeconfig); err != nil {
		return failedSecret(cluster, peer.Name, err)
	}
	return secretWithToken(cluster, peer.Name, "added", token)
}

func (a *app) renewPeers(ctx context.Context, flags peerFlags) error {
	f, err := a.connect()
	if err != nil {
		return err
	}
	return a.runPeerWork(ctx, f, flags, func(issuer peering.Issuer, cluster *fleet.Cluster) ([]peerSecret, error) {
		r := renewer{fleet: f, issuer: issuer, margin: flags.renewalMargin}
		return r.renewAll(ctx, cluster)
	})
}

// renewalMargin returns how long before its expiry a token is to be renewed.
func (f peerFlags) renewalMargin(token kube.TokenClaims) time.Duration {
	if f.hasBefore {
		return f.before
	}
	return token.RenewalMargin()
}

// renewer replaces the tokens that have no more than their margin left.
type renewer struct {
	fleet  *fleet.Fleet
	issuer peering.Issuer
	margin func(kube.TokenClaims) time.Duration
}

// renewAll works on all of a cluster's peer Secrets at once, so that silent peers cost one timeout in all.
func (r renewer) renewAll(ctx context.Context, cluster *fleet.Cluster) ([]peerSecret, error) {
	secrets, err := r.fleet.PeerSecrets(ctx, cluster)
	if err != nil {
		return nil, err
	}
	results := make([]peerSecret, len(secrets))
	var wg sync.WaitGroup
	for i := range secrets {
		wg.Go(func() { results[i] = r.renew(ctx, cluster, &secrets[i]) })
	}
	wg.Wait()
	return results, nil
}

func (r renewer) renew(ctx context.Context, cluster *fleet.Cluster, secret *corev1.Secret) peerSecret {
	config, err := kube.FromSecret(secret.Data["kubeconfig"])
	if err != nil {
		return failedSecret(cluster, secret.Name, err)
	}
	token := kube.ReadTokenClaims(config.BearerToken)
	if token.Expires.IsZero() || time.Until(token.Expires) > r.margin(token) {
		return secretWithToken(cluster, secret.Name, "kept", token)
	}
	peer := r.reachablePeer(secret.Name)
	renewed, err := r.issuer.Renew(ctx, cluster, secret, peer)
	if err != nil && peer == nil && time.Now().After(token.Expires) {
		err = fmt.Errorf("%w; the token has expired and cannot renew itself, so run `peer renew` with %s in --contexts",
			err, secret.Name)
	}
	if err != nil {
		return failedSecret(cluster, secret.Name, err)
	}
	return secretWithToken(cluster, secret.Name, "renewed", renewed)
}

// reachablePeer returns the cluster of that name if it is in --contexts and answers, or else nil.
func (r renewer) reachablePeer(name string) *fleet.Cluster {
	peer := r.fleet.Find(name)
	if peer == nil || peer.Err != nil {
		return nil
	}
	return peer
}

func (r peerResult) printText(t *textWriter) {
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
