package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/pluginutil/corefile"
)

// Server is what a cluster shows of its name server.
type Server struct {
	Account string
	// Settings is nil if no Corefile with our stanza could be read.
	Settings *Settings

	corefile  string
	addresses []string
	// watched is the pod's $WATCH_NAMESPACES.
	watched []string
}

// findServer passes over errors: a secondary has no name server, and the caller
// may not be allowed to see it.
func (c *Cluster) findServer(ctx context.Context, namespace string) {
	if config, err := c.Core.ConfigMaps(namespace).Get(ctx, ServerName, metav1.GetOptions{}); err == nil {
		c.Server.corefile = config.Data["Corefile"]
	}
	c.readDeployment(ctx, namespace)
	service, err := c.Core.Services(namespace).Get(ctx, ServerName, metav1.GetOptions{})
	if err != nil || len(service.Status.LoadBalancer.Ingress) == 0 {
		return
	}
	ingress := service.Status.LoadBalancer.Ingress[0]
	for _, port := range service.Spec.Ports {
		if port.Protocol == "UDP" {
			c.Server.addresses = append(c.Server.addresses, net.JoinHostPort(cmp.Or(ingress.IP, ingress.Hostname), strconv.Itoa(int(port.Port))))
		}
	}
}

func (c *Cluster) readDeployment(ctx context.Context, namespace string) {
	var deployment struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	c.Server.Account = ServerName
	body, err := c.REST().Get().AbsPath("/apis/apps/v1/namespaces", namespace, "deployments", ServerName).Do(ctx).Raw()
	if err != nil || json.Unmarshal(body, &deployment) != nil {
		return
	}
	pod := deployment.Spec.Template.Spec
	c.Server.Account = cmp.Or(pod.ServiceAccountName, "default")
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if variable.Name == "WATCH_NAMESPACES" {
				c.Server.watched, _ = corefile.Namespaces(variable.Value) // the server reports a bad list itself
			}
		}
	}
}

// HasServer reports whether the cluster runs a name server.
func (c *Cluster) HasServer() bool { return c.Server.corefile != "" || len(c.Server.addresses) > 0 }

// NameServers returns the addresses of the clusters' LoadBalancer Services.
func (f *Fleet) NameServers() []string {
	var addresses []string
	for _, c := range f.Reachable() {
		addresses = append(addresses, c.Server.addresses...)
	}
	return addresses
}
