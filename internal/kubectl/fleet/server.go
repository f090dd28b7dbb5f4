package fleet

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/kube"
)

// Server is what a cluster shows of its name server.
type Server struct {
	Account string
	// Settings is nil if no Corefile with our stanza could be read.
	Settings *Settings
	// AwaitsAddress is set while its Service is a LoadBalancer that has none.
	AwaitsAddress bool

	corefile  string
	addresses []string
	// podLabels is the selector of the Service.
	podLabels map[string]string
	// watched is the pod's $WATCH_NAMESPACES.
	watched []string
	// pod is the Deployment's template.
	pod corev1.PodSpec
	// These say why the ConfigMap, the Deployment and the Service were not read. They are nil for one that does not exist.
	corefileErr, deploymentErr, serviceErr error
}

// findServer reads the name server's ConfigMap, Deployment and Service. A command goes
// on without them: a secondary has no name server, and the caller may not be allowed to see it.
func (c *Cluster) findServer(ctx context.Context, namespace string) {
	config, err := c.Core.ConfigMaps(namespace).Get(ctx, ServerName, metav1.GetOptions{})
	c.Server.corefileErr = unlessNotFound(err)
	if err == nil {
		c.Server.corefile = config.Data["Corefile"]
	}
	c.readDeployment(ctx, namespace)
	service, err := c.Core.Services(namespace).Get(ctx, ServerName, metav1.GetOptions{})
	c.Server.serviceErr = unlessNotFound(err)
	if err != nil {
		return
	}
	c.Server.podLabels = service.Spec.Selector
	if len(service.Status.LoadBalancer.Ingress) == 0 {
		c.Server.AwaitsAddress = service.Spec.Type == corev1.ServiceTypeLoadBalancer
		return
	}
	ingress := service.Status.LoadBalancer.Ingress[0]
	for _, port := range service.Spec.Ports {
		if port.Protocol == "UDP" {
			address := net.JoinHostPort(cmp.Or(ingress.IP, ingress.Hostname), strconv.Itoa(int(port.Port)))
			c.Server.addresses = append(c.Server.addresses, address)
		}
	}
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) || kube.HasCode(err, http.StatusNotFound) {
		return nil
	}
	return err
}

var deployments = kube.Collection{Prefix: "/apis/apps/v1", Plural: "deployments"}

// deployment is the part of a Deployment that is read.
type deployment struct {
	Spec struct{ Template corev1.PodTemplateSpec }
}

func (c *Cluster) readDeployment(ctx context.Context, namespace string) {
	c.Server.Account = ServerName
	path := deployments.Path(kube.Key{Namespace: namespace, Name: ServerName})
	found, err := kube.Get[deployment](ctx, c.API, path)
	c.Server.deploymentErr = unlessNotFound(err)
	if err != nil {
		return
	}
	pod := found.Spec.Template.Spec
	c.Server.pod = pod
	c.Server.Account = cmp.Or(pod.ServiceAccountName, "default")
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if variable.Name == "WATCH_NAMESPACES" {
				c.Server.watched, _ = config.Namespaces(variable.Value) // the server reports a bad list itself
			}
		}
	}
}

// HasServer reports whether the cluster runs a name server.
func (c *Cluster) HasServer() bool { return c.Server.corefile != "" || len(c.Server.addresses) > 0 }

// LacksServer reports whether the cluster is known to run no name server.
func (c *Cluster) LacksServer() bool {
	return !c.HasServer() && !c.HasVerdicts && c.Server.corefileErr == nil
}

// NameServers returns the addresses of the clusters' LoadBalancer Services.
func (f *Fleet) NameServers() []string {
	var addresses []string
	for _, c := range f.Reachable() {
		addresses = append(addresses, c.Server.addresses...)
	}
	return addresses
}
