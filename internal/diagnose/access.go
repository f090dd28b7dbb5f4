package diagnose

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"example.com/coredns-activegroups/internal/fleet"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/peering"
)

// expiresSoon matches the alert.
const expiresSoon = 7 * 24 * time.Hour

// server returns the account and the namespaces of a cluster's name server.
func (c *checker) server(ctx context.Context, cluster *fleet.Cluster) (account string, namespaces []string) {
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					ServiceAccountName string
					Containers         []struct {
						Env []struct{ Name, Value string }
					}
				}
			}
		}
	}
	namespaces = c.Fleet.Settings.Namespaces
	body, err := cluster.REST().Get().AbsPath("/apis/apps/v1/namespaces", c.Fleet.ServerNamespace, "deployments", fleet.ServerName).Do(ctx).Raw()
	if err != nil || json.Unmarshal(body, &deployment) != nil {
		return fleet.ServerName, namespaces
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == "WATCH_NAMESPACES" && len(namespaces) == 0 {
				namespaces = strings.Split(variable.Value, ",")
			}
		}
	}
	return cmp.Or(deployment.Spec.Template.Spec.ServiceAccountName, "default"), namespaces
}

func (c *checker) checkRoles(ctx context.Context, cluster *fleet.Cluster) {
	account, namespaces := c.server(ctx, cluster)
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var reads, writes []authorizationv1.ResourceAttributes
	for _, namespace := range namespaces {
		on := func(verb, resource string) authorizationv1.ResourceAttributes {
			return authorizationv1.ResourceAttributes{Namespace: strings.TrimSpace(namespace), Group: "kuadrant.io", Verb: verb, Resource: resource}
		}
		reads = append(reads, on("list", "dnsrecords"), on("watch", "dnsrecords"), on("list", "dnshealthcheckprobes"), on("watch", "dnshealthcheckprobes"))
		if c.Fleet.Settings.Nudge {
			writes = append(writes, on("patch", "dnsrecords"))
		}
	}
	for _, namespace := range c.Fleet.Settings.PeerSecrets.Namespaces {
		for _, verb := range []string{"list", "watch"} {
			writes = append(writes, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: "secrets"})
		}
	}
	c.checkAccount(ctx, cluster, peering.Account, reads)
	if cluster.HasServer() {
		c.checkAccount(ctx, cluster, account, slices.Concat(reads, writes))
	}
}

func (c *checker) checkAccount(ctx context.Context, cluster *fleet.Cluster, account string, needs []authorizationv1.ResourceAttributes) {
	namespace := c.Fleet.ServerNamespace
	reviews := authorizationclient.NewForConfigOrDie(cluster.Config).SubjectAccessReviews() // the config has made a client already
	var lacks []string
	for _, need := range needs {
		review, err := reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + account,
			Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
			ResourceAttributes: &need,
		}}, metav1.CreateOptions{})
		if err != nil {
			c.skip("missing-rbac of %s: %s: %v", account, cluster.Name, err)
			return
		}
		if !review.Status.Allowed {
			lacks = append(lacks, fmt.Sprintf("%s %s in %s", need.Verb, need.Resource, cmp.Or(need.Namespace, "all namespaces")))
		}
	}
	if len(lacks) > 0 {
		c.add(Finding{
			Check: "missing-rbac", Cluster: cluster.Name, Problem: fmt.Sprintf("The account %s/%s may not %s", namespace, account, some(lacks)),
			Fix:     "From a checkout, apply the roles. The Deployment has to run as the account kuadrant-coredns.",
			Command: kubectl(cluster, "apply", "-k", "deploy/existing"),
		})
	}
}

func (c *checker) checkPeers(ctx context.Context, cluster *fleet.Cluster) {
	secrets, err := peering.Secrets(ctx, c.Fleet, cluster)
	if err != nil {
		c.skip("unverified-tls, token-expiry: %s: %v", cluster.Name, err)
		return
	}
	if files := c.Fleet.Settings.Peers; len(files) > 0 && cluster.HasServer() {
		c.skip("unverified-tls, token-expiry: %s: the files of `peers` are in the pod; its metrics have their expiry", cluster.Name)
		if c.Fleet.Settings.InsecurePeers {
			c.add(Finding{Check: "unverified-tls", Cluster: cluster.Name, Problem: "The Corefile has insecure_peers", Fix: "Give each peer's kubeconfig its CA, and remove the option."})
		}
	}
	const addAgain = "Run `kubectl activegroups peer add` again."
	for _, secret := range secrets {
		config, err := kube.FromSecret(secret.Data["kubeconfig"])
		if err != nil {
			c.add(Finding{Check: "bad-peer", Cluster: cluster.Name, Problem: fmt.Sprintf("Peer Secret %s: %v", secret.Name, err), Fix: addAgain})
			continue
		}
		if !kube.VerifiesTLS(config) {
			c.add(Finding{Check: "unverified-tls", Cluster: cluster.Name, Problem: "Peer Secret " + secret.Name + " does not verify the server's certificate", Fix: addAgain})
		}
		if expiry, ok := kube.TokenExpiry(config.BearerToken); ok && time.Until(expiry) < expiresSoon {
			c.add(Finding{
				Check: "token-expiry", Cluster: cluster.Name, Problem: fmt.Sprintf("The token in peer Secret %s ends at %s", secret.Name, expiry.UTC().Format(time.RFC3339)),
				Fix: "Run `kubectl activegroups peer renew` with both clusters in --contexts, and install deploy/components/renewal.",
			})
		}
	}
}
