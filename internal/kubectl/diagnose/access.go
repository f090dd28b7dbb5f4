package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/peering"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// permission is one verb on one resource.
type permission = authorizationv1.ResourceAttributes

func (c *checker) checkRoles(ctx context.Context, cluster *fleet.Cluster) {
	peerNeeds, serverNeeds := neededPermissions(c.Fleet.Settings, c.Fleet.ServerNamespace)
	peerRuleNeeds, serverRuleNeeds := rulePermissions(cluster, c.Fleet.Settings, c.Fleet.ServerNamespace)
	peerNeeds = append(peerNeeds, peerRuleNeeds...)
	serverNeeds = append(serverNeeds, serverRuleNeeds...)
	c.checkAccount(ctx, cluster, peering.Account, peerNeeds)
	if cluster.HasServer() {
		c.checkAccount(ctx, cluster, cluster.Server.Account, serverNeeds)
	}
}

// neededPermissions returns what the peer account and the name server's own account must be allowed.
func neededPermissions(settings fleet.Settings, serverNamespace string) (peer, server []permission) {
	var serverOnly []permission
	for _, namespace := range watchedNamespaces(settings) {
		peer = append(peer, listAndWatch(namespace, "kuadrant.io", "dnsrecords")...)
		peer = append(peer, listAndWatch(namespace, "kuadrant.io", "dnshealthcheckprobes")...)
		if settings.Nudge {
			patch := permission{Namespace: namespace, Group: "kuadrant.io", Verb: "patch", Resource: "dnsrecords"}
			serverOnly = append(serverOnly, patch)
		}
	}
	if settings.Writes {
		const group = "coordination.k8s.io"
		peer = append(peer, listAndWatch(serverNamespace, group, "leases")...)
		for _, verb := range []string{"create", "patch", "delete"} {
			serverOnly = append(serverOnly, permission{Namespace: serverNamespace, Group: group, Verb: verb, Resource: "leases"})
		}
	}
	if settings.Writes {
		for _, verb := range []string{"get", "patch"} {
			store := permission{Namespace: serverNamespace, Verb: verb, Resource: "configmaps", Name: report.HistoryConfigMapName}
			serverOnly = append(serverOnly, store)
		}
	}
	for _, namespace := range settings.PeerSecrets.Namespaces {
		serverOnly = append(serverOnly, listAndWatch(namespace, "", "secrets")...)
	}
	return peer, slices.Concat(peer, serverOnly)
}

// rulePermissions returns what the two accounts need for those of this project's kinds that a cluster has installed.
func rulePermissions(cluster *fleet.Cluster, settings fleet.Settings, serverNamespace string) (peer, server []permission) {
	const group = v1alpha1.Group
	var serverOnly []permission
	if cluster.Policies.Installed {
		for _, namespace := range watchedNamespaces(settings) {
			peer = append(peer, listAndWatch(namespace, group, object.Policies.Plural)...)
			if settings.Writes {
				serverOnly = append(serverOnly, permission{
					Namespace: namespace, Group: group, Verb: "update", Resource: object.Policies.Plural, Subresource: "status",
				})
			}
		}
	}
	// An install that is limited to some namespaces has no cluster-wide role, which Drains would need.
	if cluster.Drains.Installed && len(settings.Namespaces) == 0 {
		peer = append(peer, listAndWatch(metav1.NamespaceAll, group, object.Drains.Plural)...)
		if settings.Writes {
			status := permission{Group: group, Verb: "update", Resource: object.Drains.Plural, Subresource: "status"}
			serverOnly = append(serverOnly, status)
		}
	}
	if cluster.Latches.Installed {
		peer = append(peer, listAndWatch(serverNamespace, group, object.Latches.Plural)...)
		for _, verb := range []string{"get", "create", "update"} {
			write := permission{Namespace: serverNamespace, Group: group, Verb: verb, Resource: object.Latches.Plural}
			serverOnly = append(serverOnly, write)
		}
	}
	return peer, slices.Concat(peer, serverOnly)
}

func watchedNamespaces(settings fleet.Settings) []string {
	if len(settings.Namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return settings.Namespaces
}

func listAndWatch(namespace, group, resource string) []permission {
	return []permission{
		{Namespace: namespace, Group: group, Verb: "list", Resource: resource},
		{Namespace: namespace, Group: group, Verb: "watch", Resource: resource},
	}
}

// missingPermissions asks a cluster which of needs a service account lacks, and describes each.
func missingPermissions(
	ctx context.Context, cluster *fleet.Cluster, namespace, account string, needs []permission,
) ([]string, error) {
	client, err := authorizationclient.NewForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, need := range needs {
		question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + account,
			Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
			ResourceAttributes: &need,
		}}
		review, err := client.SubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			where := cmp.Or(need.Namespace, "all namespaces")
			missing = append(missing, fmt.Sprintf("%s %s in %s", need.Verb, path.Join(need.Resource, need.Subresource, need.Name), where))
		}
	}
	return missing, nil
}

func (c *checker) checkAccount(ctx context.Context, cluster *fleet.Cluster, account string, needs []permission) {
	namespace := c.Fleet.ServerNamespace
	missing, err := missingPermissions(ctx, cluster, namespace, account, needs)
	if err != nil {
		c.skip("missing-rbac of %s: %s: %v", account, cluster.Name, err)
		return
	}
	if len(missing) == 0 {
		return
	}
	finding := Finding{
		Check:   "missing-rbac",
		Cluster: cluster.Name,
		Problem: fmt.Sprintf("The account %s/%s may not %s", namespace, account, fleet.FirstFew(missing)),
	}
	finding.Fix, finding.Command = c.restoreRoles(cluster)
	c.add(finding)
}

// restoreRoles says how to get the shipped roles into a cluster, with a command if one is safe for this install.
// The roles in deploy/existing are cluster-wide, and bound to the accounts of the default namespace.
// Applied over an install in another namespace, they would take its bindings away.
func (c *checker) restoreRoles(cluster *fleet.Cluster) (fix, command string) {
	const account = "The Deployment has to run as the account kuadrant-coredns."
	switch {
	case len(c.Fleet.Settings.Namespaces) > 0:
		return "Repeat `helm upgrade` with each namespace in watchNamespaces, or apply your overlay, " +
			"with deploy/components/namespaced for each namespace. " + account, ""
	case c.Fleet.ServerNamespace != object.DefaultServerNamespace:
		return "Repeat `helm upgrade`, or apply your overlay. " + account, ""
	default:
		return "With Helm, repeat `helm upgrade`. Otherwise apply the roles, from a checkout. " + account,
			kubectlCommand(cluster, "apply", "-k", "deploy/existing")
	}
}
