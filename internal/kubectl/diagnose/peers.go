package diagnose

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/peering"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

const addAgain = "Run `kubectl activegroups peer add` again."

func (c *checker) checkPeers(ctx context.Context, cluster *fleet.Cluster) {
	secrets, err := c.Fleet.PeerSecrets(ctx, cluster)
	if err != nil {
		c.skip("bad-peer, missing-peer, unverified-tls, token-expiry: %s: %v", cluster.Name, err)
		return
	}
	for _, secret := range secrets {
		c.checkSecret(ctx, cluster, secret)
	}
	settings := cluster.Server.Settings
	if settings == nil {
		return
	}
	if len(settings.Peers) > 0 {
		c.skip("unverified-tls, token-expiry: %s: the files of `peers` are in the pod; its metrics have their expiry",
			cluster.Name)
	}
	if settings.InsecurePeers {
		c.add(Finding{
			Check:   "unverified-tls",
			Cluster: cluster.Name,
			Problem: "The Corefile has insecure_peers",
			Fix:     "Give each peer's kubeconfig its CA, and remove the option.",
		})
	}
	peers := slices.DeleteFunc(slices.Clone(cluster.Peers), func(name string) bool { return name == settings.LocalCluster })
	if others := len(c.Fleet.Clusters) - 1; len(peers) < others {
		c.add(Finding{
			Check:   "missing-peer",
			Cluster: cluster.Name,
			Problem: fmt.Sprintf("The name server watches %d of the %d other clusters", len(peers), others),
			Fix:     "Add the peers. A Corefile of your own needs `peer_secrets`, and this cluster's name after `cluster`.",
			Command: c.peerAddCommand(),
		})
	}
}

func (c *checker) peerAddCommand() string {
	var contexts []string
	for _, cluster := range c.Fleet.Clusters {
		if cluster.Context == "" || cluster.Context == cluster.Name {
			contexts = append(contexts, cluster.Name)
		} else {
			contexts = append(contexts, cluster.Name+"="+cluster.Context)
		}
	}
	words := []string{"kubectl", "activegroups", "peer", "add", "--contexts", strings.Join(contexts, ",")}
	if c.Fleet.ServerNamespace != object.DefaultServerNamespace {
		words = append(words, "--server-namespace", c.Fleet.ServerNamespace)
	}
	return wording.ShellCommand(words...)
}

func (c *checker) checkSecret(ctx context.Context, cluster *fleet.Cluster, secret corev1.Secret) {
	config, err := kube.FromSecret(secret.Data["kubeconfig"])
	if err != nil {
		c.add(Finding{
			Check:   "bad-peer",
			Cluster: cluster.Name,
			Problem: fmt.Sprintf("Peer Secret %s: %v", secret.Name, err),
			Fix:     addAgain,
		})
		return
	}
	if token := kube.ReadTokenClaims(config.BearerToken); token.ExpiresSoon(time.Now()) {
		expiry := token.Expires.UTC().Format(time.RFC3339)
		c.add(Finding{
			Check:   "token-expiry",
			Cluster: cluster.Name,
			Problem: fmt.Sprintf("The token in peer Secret %s ends at %s", secret.Name, expiry),
			Fix: "Run `kubectl activegroups peer renew` with both clusters in --contexts. Then see that the chart's " +
				"renewal.enabled is on, or install deploy/components/renewal.",
		})
	}
	if !kube.VerifiesTLS(config) {
		c.add(Finding{
			Check:   "unverified-tls",
			Cluster: cluster.Name,
			Problem: "Peer Secret " + secret.Name + " does not verify the server's certificate",
			Fix:     addAgain,
		})
		return
	}
	// The Secret may be for a cluster that did not answer, and trying it would cost another timeout.
	if !c.Fleet.Complete() {
		return
	}
	issuer := peering.Issuer{Timeout: cluster.Config.Timeout}
	err = issuer.Try(ctx, secret.Data["kubeconfig"])
	switch {
	case kube.HasCode(err, http.StatusUnauthorized) || peering.IsUntrusted(err):
		c.add(Finding{
			Check:   "bad-peer",
			Cluster: cluster.Name,
			Problem: fmt.Sprintf("Peer Secret %s does not work: %v", secret.Name, err),
			Fix:     addAgain,
		})
	case err != nil:
		c.skip("bad-peer: %s: Secret %s cannot be tried from here: %v", cluster.Name, secret.Name, err)
	}
}
