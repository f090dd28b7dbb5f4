package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Advertise gives each primary the Service, the ConfigMap and the pod by which the command
// line finds its name server. It returns a $KUBECONFIG with a context for each cluster.
func (l *Lab) Advertise(ctx context.Context) (string, error) {
	var paths []string
	for _, c := range l.WithWitness() {
		paths = append(paths, c.Kubeconfig)
		if c.Server == nil {
			continue
		}
		const metadata = `"metadata":{"name":"kuadrant-coredns","namespace":"kuadrant-coredns"}`
		manifests := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap",%s,"data":{"Corefile":%q}}
			{"apiVersion":"v1","kind":"Service",%[1]s,"spec":{"type":"LoadBalancer","ports":[{"port":%[3]s,"protocol":"UDP"}]}}`,
			metadata, c.Server.Text(), c.Server.Port())
		if c == l.Witness {
			// It is found by the ConfigMap alone, and gives no view.
			manifests, _, _ = strings.Cut(manifests, "\n")
		}
		if _, err := c.Kubectl(ctx, manifests, "apply", "--server-side", "-f", "-"); err != nil {
			return "", err
		}
		if c == l.Witness {
			continue
		}
		const service = "/api/v1/namespaces/" + ServerNamespace + "/services/kuadrant-coredns"
		if err := c.Patch(service+"/status", `{"status":{"loadBalancer":{"ingress":[{"ip":"127.0.0.1"}]}}}`); err != nil {
			return "", err
		}
		if !c.hasServerPod && c.Server.Corefile.Status {
			if err := errors.Join(c.AddServerPod(ctx), c.Patch(service, `{"spec":{"selector":%s}}`, serverLabels)); err != nil {
				return "", err
			}
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator)), nil
}
