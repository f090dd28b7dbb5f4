package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
)

// The shipped example's objects, and the record that the policy controller makes of them.
const (
	GatewayPath   = "/apis/gateway.networking.k8s.io/v1/namespaces/" + Namespace + "/gateways/ingress-gateway"
	DNSPolicyPath = "/apis/kuadrant.io/v1/namespaces/" + Namespace + "/dnspolicies/ingress-gateway"
	ExampleHost   = "echo." + Zone
	ExampleRecord = "ingress-gateway-http"
)

// Example is the host of the shipped example.
var Example = Host{Name: ExampleHost, Record: ExampleRecord}

const gatewayClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass,
  metadata: {name: openshift-default}, spec: {controllerName: example.com/none}}`

// startPolicyController starts Kuadrant's, and waits until it is reconciling.
func (c *Cluster) startPolicyController(ctx context.Context) error {
	for _, args := range [][]string{
		{"create", "-f", c.lab.tools.policyCRDs},
		{"wait", "--for=condition=Established", "-f", c.lab.tools.policyCRDs},
		{"create", "-f", "-"},
	} {
		if _, err := c.Kubectl(ctx, gatewayClass, args...); err != nil {
			return err
		}
	}
	controller := c.lab.NewProcess(c.Name+"-policy-controller", c.lab.tools.policyController, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	controller.Env = append(thrifty(), "KUBECONFIG="+c.Kubeconfig, "OPERATOR_NAMESPACE=kuadrant-system", "WITH_EXTENSIONS=false")
	return controller.startController(ctx)
}

// ApplyExample applies the shipped example's Gateway, HTTPRoute and DNSPolicy, with the lab's port in its health check. It needs Options.Policies.
func (c *Cluster) ApplyExample(ctx context.Context) error {
	common := filepath.Join(Root(), "deploy/examples/two-clusters/common")
	text, err := os.ReadFile(filepath.Join(common, "dns-policy.yaml"))
	if err != nil {
		return err
	}
	policy := strings.Replace(string(text), "port: 80\n", fmt.Sprintf("port: %d\n", c.lab.AppPort), 1)
	if _, err := c.Kubectl(ctx, policy, "apply", "-f", filepath.Join(common, "gateway.yaml"), "-f", "-"); err != nil {
		return err
	}
	return errors.Join(c.SetGatewayAddresses(c.Gateway), c.SetRoutes(1))
}

// SetGatewayAddresses writes the Gateway's addresses, as a gateway provider would.
func (c *Cluster) SetGatewayAddresses(addresses ...string) error {
	var entries []string
	for _, address := range addresses {
		kind := "IPAddress"
		if _, err := netip.ParseAddr(address); err != nil {
			kind = "Hostname"
		}
		entries = append(entries, fmt.Sprintf(`{"type":%q,"value":%q}`, kind, address))
	}
	return c.Patch(GatewayPath+"/status", `{"status":{"addresses":[%s]}}`, strings.Join(entries, ","))
}

// SetRoutes writes how many routes are attached to each listener, as a gateway provider would.
func (c *Cluster) SetRoutes(attached int) error {
	var gateway struct {
		Spec struct{ Listeners []struct{ Name string } }
	}
	if err := c.Call(http.MethodGet, GatewayPath, nil, &gateway); err != nil {
		return err
	}
	var entries []string
	for _, listener := range gateway.Spec.Listeners {
		entries = append(entries, fmt.Sprintf(`{"name":%q,"attachedRoutes":%d,"supportedKinds":[],"conditions":[]}`, listener.Name, attached))
	}
	return c.Patch(GatewayPath+"/status", `{"status":{"listeners":[%s]}}`, strings.Join(entries, ","))
}

// PublishExample applies the shipped example in every cluster.
func (l *Lab) PublishExample(ctx context.Context) error {
	for _, c := range l.Clusters {
		if err := c.ApplyExample(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sourceOf returns the cluster's source record for a host.
func (c *Cluster) sourceOf(host string) (Record, error) {
	if c.lab.options.Policies && host == ExampleHost {
		return c.Record(ExampleRecord)
	}
	return c.Record(Host{Name: host}.RecordName())
}
