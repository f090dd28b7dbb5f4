package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/wording"
)

// This file finds the steps of docs/quickstart.md that have yet to be taken. Kuadrant's own set-up is
// looked at only where the records do not show that it works, because few people may read it.

// setupOrder has the findings that come first, in the order in which an install meets them.
var setupOrder = []string{
	"no-name-server", "no-address", "missing-peer", "old-operator", "no-group", "no-cluster-secret", "no-provider-secret", "no-host", "delegation",
}

func compareFindings(a, b Finding) int {
	step := func(f Finding) int {
		if i := slices.Index(setupOrder, f.Check); i >= 0 {
			return i
		}
		return len(setupOrder)
	}
	return cmp.Or(cmp.Compare(step(a), step(b)), cmp.Compare(a.Check, b.Check))
}

// Kuadrant's names.
const (
	operatorNamespace   = "kuadrant-system"
	operatorSettings    = "dns-operator-controller-env"
	operatorDeployment  = "dns-operator-controller-manager"
	clusterSecretLabel  = "kuadrant.io/multicluster-kubeconfig=true" //nolint:gosec // it is a label
	providerSecretLabel = "kuadrant.io/default-provider=true"        //nolint:gosec // it is a label
)

func (c *checker) checkSetup(ctx context.Context, cluster *fleet.Cluster) {
	if cluster.Server.AwaitsAddress {
		c.add(Finding{
			Check: "no-address", Cluster: cluster.Name,
			Problem: "The name server's Service has no address yet, so no client can ask it",
			Fix:     "Wait for the load balancer, or read in the Service's events what it lacks.",
			Command: kubectlCommand(cluster, "-n", c.Fleet.ServerNamespace, "describe", "service", fleet.ServerName),
		})
	}
	if isOnlyAVoter(cluster) {
		return
	}
	isNew := len(cluster.Records) == 0
	// A cluster with hosts and no name server is a secondary.
	if isNew && cluster.LacksServer() {
		c.add(Finding{
			Check: "no-name-server", Cluster: cluster.Name,
			Problem: "It has no name server in the namespace " + c.Fleet.ServerNamespace,
			Fix:     "Write values.yaml as docs/quickstart.md does, and install the chart from the top of a clone.",
			Command: c.helmCommand(cluster, "--install", "--create-namespace", "-f", "values.yaml", "--set-string", "cluster="+cluster.Name),
		})
	}
	if isNew {
		c.checkOperatorSettings(ctx, cluster)
	}
	if isNew || cluster.HasServer() {
		c.checkClusterSecrets(ctx, cluster)
		c.checkProviderSecrets(ctx, cluster)
	}
	isSource := func(record *fleet.Record) bool { return !record.Authoritative }
	if c.Fleet.Namespace != "" || slices.ContainsFunc(cluster.Records, isSource) {
		return
	}
	// A cluster with no Gateway for any of the hosts may be meant only to answer for them.
	if gateway := c.likelyGateway(ctx, cluster); len(c.Hosts) == 0 || gateway != noGateway {
		c.add(noHost(cluster, gateway))
	}
}

// isOnlyAVoter includes a witness in a cluster that happens to have Kuadrant.
func isOnlyAVoter(cluster *fleet.Cluster) bool {
	settings := cluster.Server.Settings
	return cluster.IsWitness || (len(cluster.Records) == 0 && settings != nil && !settings.ServesZone)
}

func (c *checker) helmCommand(cluster *fleet.Cluster, flags ...string) string {
	words := []string{"helm", "upgrade", "activegroups", "./deploy", "-n", c.Fleet.ServerNamespace}
	if cluster.Context != "" {
		words = append(words, "--kube-context", cluster.Context)
	}
	return wording.ShellCommand(append(words, flags...)...)
}

func (c *checker) checkOperatorSettings(ctx context.Context, cluster *fleet.Cluster) {
	settings, err := cluster.Core.ConfigMaps(operatorNamespace).Get(ctx, operatorSettings, metav1.GetOptions{})
	if err != nil {
		c.skip("no-group: %s has no record yet, and its operator's settings cannot be read: %v", cluster.Name, err)
	} else if settings.Data["GROUP"] == "" {
		c.add(noGroup(cluster, "The operator's ConfigMap has no GROUP, so it would ignore the TXT"))
	}
}

func noGroup(cluster *fleet.Cluster, problem string) Finding {
	patch := fmt.Sprintf(`{"data":{"GROUP":%q}}`, cluster.Name)
	return Finding{
		Check: "no-group", Cluster: cluster.Name, Problem: problem, Fix: setGroup(cluster),
		Command: kubectlCommand(cluster, "-n", operatorNamespace, "patch", "configmap", operatorSettings, "--type", "merge", "--patch", patch) +
			" && " + kubectlCommand(cluster, "-n", operatorNamespace, "rollout", "restart", "deployment", operatorDeployment),
	}
}

// labelledSecrets looks in every namespace, because the operator may run in any.
func (c *checker) labelledSecrets(ctx context.Context, cluster *fleet.Cluster, check, label string) (secrets []corev1.Secret, wereRead bool) {
	list, err := cluster.Core.Secrets("").List(ctx, metav1.ListOptions{LabelSelector: label})
	if err != nil {
		c.skip("%s: %s: %v", check, cluster.Name, err)
		return nil, false
	}
	return list.Items, true
}

func (c *checker) checkClusterSecrets(ctx context.Context, cluster *fleet.Cluster) {
	others := slices.DeleteFunc(c.Fleet.Reachable(), func(other *fleet.Cluster) bool { return other == cluster || isOnlyAVoter(other) })
	if !slices.ContainsFunc(others, c.mayBeUnread) {
		return
	}
	secrets, wereRead := c.labelledSecrets(ctx, cluster, "no-cluster-secret", clusterSecretLabel)
	if !wereRead || len(secrets) >= len(others) {
		return
	}
	for _, other := range others {
		if !slices.ContainsFunc(secrets, func(secret corev1.Secret) bool { return secret.Name == other.Name || secret.Name == other.Context }) {
			c.add(Finding{
				Check: "no-cluster-secret", Cluster: cluster.Name,
				Problem: "The operator has no cluster secret named " + other.Name + ", so it cannot publish that cluster's addresses",
				Fix:     "Make one with Kuadrant's kubectl plugin, which writes to the current context.",
				Command: wording.ShellCommand("kubectl", "config", "use-context", cmp.Or(cluster.Context, cluster.Name)) + " && " +
					wording.ShellCommand("kubectl", "kuadrant-dns", "add-cluster-secret", "--context", cmp.Or(other.Context, other.Name),
						"--name", other.Name, "--namespace", operatorNamespace),
			})
		}
	}
}

// mayBeUnread reports whether a cluster's records leave it open that some other cluster's operator does not read them.
func (c *checker) mayBeUnread(cluster *fleet.Cluster) bool {
	primaries := 0
	for _, other := range c.Fleet.Reachable() {
		if other != cluster && other.HasServer() && !isOnlyAVoter(other) {
			primaries++
		}
	}
	isDelegated := func(r *fleet.Record) bool { return r.Delegated }
	isReadByAll := func(r *fleet.Record) bool { return len(r.Primaries) >= primaries }
	return len(cluster.Records) == 0 || (slices.ContainsFunc(cluster.Records, isDelegated) && !slices.ContainsFunc(cluster.Records, isReadByAll))
}

func (c *checker) checkProviderSecrets(ctx context.Context, cluster *fleet.Cluster) {
	var needing []string
	for _, record := range cluster.Records {
		if record.Delegated && !record.Deleting && !slices.Contains(needing, record.Key.Namespace) {
			needing = append(needing, record.Key.Namespace)
		}
	}
	// Where a zone has records, a namespace that lacks a Secret is more likely to be one that may not publish.
	if slices.ContainsFunc(cluster.Records, func(r *fleet.Record) bool { return r.Zone != "" }) || (len(needing) == 0 && len(cluster.Records) > 0) {
		return
	}
	secrets, wereRead := c.labelledSecrets(ctx, cluster, "no-provider-secret", providerSecretLabel)
	if !wereRead {
		return
	}
	if len(needing) == 0 && len(secrets) == 0 {
		needing = []string{c.likelyGateway(ctx, cluster).Namespace}
	}
	lacking := slices.DeleteFunc(needing, func(namespace string) bool {
		return slices.ContainsFunc(secrets, func(secret corev1.Secret) bool { return secret.Namespace == namespace })
	})
	if len(lacking) == 0 {
		return
	}
	// Helm replaces a list, and would delete the Secrets that the new one leaves out.
	listed := slices.Clone(lacking)
	for _, secret := range secrets {
		if secret.Annotations["meta.helm.sh/release-namespace"] == c.Fleet.ServerNamespace {
			listed = append(listed, secret.Namespace)
		}
	}
	slices.Sort(listed)
	c.add(Finding{
		Check: "no-provider-secret", Cluster: cluster.Name,
		Problem: "There is no default provider Secret in " + fleet.FirstFew(lacking) + ", so the operator puts no host from there into the zone",
		Fix:     "Have the chart write it, and put the same list into providerSecret.namespaces in values.yaml.",
		Command: c.helmCommand(cluster, "--reuse-values", "--set-string", "providerSecret.namespaces={"+strings.Join(listed, ",")+"}"),
	})
}

var gateways = kube.Collection{Prefix: "/apis/gateway.networking.k8s.io/v1", Plural: "gateways"}

// noGateway has words for the reader to replace.
var noGateway = kube.Key{Namespace: "NAMESPACE", Name: "GATEWAY"}

type gateway struct {
	kube.Header
	Spec struct{ Listeners []struct{ Hostname string } }
}

// likelyGateway returns one that listens for one of the hosts or, while there are none, the cluster's only one.
func (c *checker) likelyGateway(ctx context.Context, cluster *fleet.Cluster) kube.Key {
	list, err := kube.Get[struct{ Items []gateway }](ctx, cluster.API, gateways.Path(kube.Key{}))
	if err != nil {
		return noGateway
	}
	hosts := c.Hosts.Names()
	for _, found := range list.Items {
		for _, listener := range found.Spec.Listeners {
			if slices.Contains(hosts, listener.Hostname) || (len(hosts) == 0 && len(list.Items) == 1) {
				return found.Key()
			}
		}
	}
	return noGateway
}

func noHost(cluster *fleet.Cluster, gateway kube.Key) Finding {
	const form = `{"apiVersion":"kuadrant.io/v1","kind":"DNSPolicy","metadata":{"name":%[1]q},"spec":{"delegate":true,` +
		`"targetRef":{"group":"gateway.networking.k8s.io","kind":"Gateway","name":%[1]q},` +
		`"healthCheck":{"protocol":"HTTP","port":80,"path":"/health","interval":"5s","failureThreshold":2}}}`
	return Finding{
		Check: "no-host", Cluster: cluster.Name,
		Problem: "It has no source record. Kuadrant makes one for each listener that has a route and an address, on a Gateway that has a DNSPolicy",
		Fix:     "If your Gateway has no DNSPolicy, give it this one, with your own port and path.",
		Command: wording.ShellCommand("echo", fmt.Sprintf(form, gateway.Name)) + " | " + kubectlCommand(cluster, "-n", gateway.Namespace, "create", "-f", "-"),
	}
}
