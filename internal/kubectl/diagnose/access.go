package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/peering"
)

func (c *checker) checkRoles(ctx context.Context, cluster *fleet.Cluster) {
	namespaces := c.Fleet.Settings.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var reads, writes []authorizationv1.ResourceAttributes
	for _, namespace := range namespaces {
		on := func(verb, resource string) authorizationv1.ResourceAttributes {
			return authorizationv1.ResourceAttributes{Namespace: namespace, Group: "kuadrant.io", Verb: verb, Resource: resource}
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
		c.checkAccount(ctx, cluster, cluster.Server.Account, slices.Concat(reads, writes))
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
	if len(lacks) == 0 {
		return
	}
	finding := Finding{
		Check: "missing-rbac", Cluster: cluster.Name, Problem: fmt.Sprintf("The account %s/%s may not %s", namespace, account, some(lacks)),
		Fix: "Apply your overlay, with deploy/components/namespaced for each namespace. The Deployment has to run as the account kuadrant-coredns.",
	}
	// These roles are cluster-wide, which a namespaced install has chosen not to be.
	if len(c.Fleet.Settings.Namespaces) == 0 {
		finding.Fix = "From a checkout, apply the roles. The Deployment has to run as the account kuadrant-coredns."
		finding.Command = kubectl(cluster, "apply", "-k", "deploy/existing")
	}
	c.add(finding)
}
