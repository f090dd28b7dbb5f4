package lab

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
)

// Cluster is one cluster of the lab.
type Cluster struct {
	Name      string
	Secondary bool
	// Gateway is the application's address. It also answers on SpareGateway.
	Gateway, SpareGateway string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	API      *Process
	Operator *Process
	App      *App
	// Server is nil in a secondary.
	Server *Server
	// Links lead from this cluster to each API, its own too, by cluster name.
	// Storage leads from its API to etcd. Both need Options.Links.
	Links   map[string]*Link
	Storage *Link
	// EventsStorage needs Options.EventsLink.
	EventsStorage *Link
	// Routes needs Options.Routes.
	Routes *Routes

	// APIAddress is the API server's own address, past any link.
	APIAddress string

	lab        *Lab
	adminToken string
	signingKey *ecdsa.PrivateKey
	client     *http.Client

	hasServerPod bool
}

func (l *Lab) newCluster(number int, secondary bool) *Cluster {
	c := &Cluster{
		Name:         fmt.Sprintf("demo-%02d", number),
		Secondary:    secondary,
		Gateway:      fmt.Sprintf("127.0.%d.80", number),
		SpareGateway: fmt.Sprintf("127.0.%d.81", number),
		Links:        map[string]*Link{},
		APIAddress:   l.Address(),
		lab:          l,
	}
	if l.options.Routes {
		c.Routes = newRoutes()
	}
	c.App = c.NewApp(c.Gateway, c.SpareGateway)
	c.Operator = l.NewProcess(c.Name + "-operator")
	c.Operator.routes = c.Routes
	if !secondary {
		c.Server = c.NewServer(fmt.Sprintf("ns%d", number), l.options.Corefile)
	}
	return c
}

// Others returns every other cluster.
func (c *Cluster) Others() []*Cluster {
	var others []*Cluster
	for _, other := range c.lab.Clusters {
		if other != c {
			others = append(others, other)
		}
	}
	return others
}

// Peers returns every other cluster that a name server watches.
func (c *Cluster) Peers() []*Cluster {
	return slices.DeleteFunc(slices.Clone(c.lab.WithWitness()), func(other *Cluster) bool { return other == c })
}

// RouteTo returns the address at which this cluster's clients reach an API.
func (c *Cluster) RouteTo(target *Cluster) string {
	if link := c.Links[target.Name]; link != nil {
		return link.Address
	}
	return target.APIAddress
}

// accounts is what a cluster has before our own manifests are applied. The
// remote account is the one that Kuadrant's operators use in each other's clusters.
const accounts = `
{apiVersion: v1, kind: Namespace, metadata: {name: api-gateway}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kuadrant-coredns}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kuadrant-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: dns-operator-remote-cluster, namespace: kuadrant-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dns-operator-remote-cluster}
rules:
  - {apiGroups: [kuadrant.io], resources: [dnsrecords], verbs: [get, list, watch]}
  - {apiGroups: [kuadrant.io], resources: [dnsrecords/status], verbs: [get, patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: dns-operator-remote-cluster}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dns-operator-remote-cluster}
subjects: [{kind: ServiceAccount, name: dns-operator-remote-cluster, namespace: kuadrant-system}]
`

func (c *Cluster) install(ctx context.Context) error {
	args, kinds := []string{"apply", "--server-side", "-f", "-"}, []string{}
	if c != c.lab.Witness {
		args, kinds = append(args, "-f", c.lab.tools.crds), []string{RecordsPath, ProbesPath}
	}
	if _, err := c.Kubectl(ctx, accounts, args...); err != nil {
		return err
	}
	if err := c.ApplyRoles(ctx); err != nil {
		return err
	}
	if err := c.ApplyCRDs(ctx); err != nil {
		return err
	}
	return c.awaitServed(ctx, kinds...)
}

// ApplyCRDs applies the CRDs that the project ships, and waits until their kinds are served.
func (c *Cluster) ApplyCRDs(ctx context.Context) error {
	if _, err := c.Kubectl(ctx, "", "apply", "--server-side", "-k", filepath.Join(Root(), "deploy/crds")); err != nil {
		return err
	}
	const prefix = "/apis/activegroups.internal/v1alpha1/"
	return c.awaitServed(ctx, prefix+"failoverpolicies", prefix+"drains", prefix+"failoverlatches")
}

func (c *Cluster) awaitServed(ctx context.Context, paths ...string) error {
	return c.API.Await(ctx, func() error {
		var errs []error
		for _, path := range paths {
			errs = append(errs, c.Call(http.MethodGet, path, nil, nil))
		}
		return errors.Join(errs...)
	})
}

// ApplyRoles applies the accounts and roles that the project ships.
func (c *Cluster) ApplyRoles(ctx context.Context) error {
	_, err := c.Kubectl(ctx, "", "apply", "--server-side", "--force-conflicts", "-k", filepath.Join(Root(), "deploy/base/rbac"))
	return err
}

func (c *Cluster) connect(context.Context) (err error) {
	if c.lab.options.Links {
		for _, target := range c.lab.WithWitness() {
			c.Links[target.Name], err = c.lab.NewLink(target.APIAddress)
			if err != nil {
				return err
			}
		}
	}
	if !c.Secondary {
		if err := c.writeServerCredentials(); err != nil {
			return err
		}
	}
	return c.App.Start()
}

func (c *Cluster) startServer(ctx context.Context) error {
	if c.Server == nil {
		return nil
	}
	return c.Server.Start(ctx)
}
