// Package kubetest has clusters in memory, for unit tests of what watches them.
// It uses no goroutine and no timer, so it works under testing/synctest.
package kubetest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Clusters has clusters by name. The credentials for one are a kubeconfig file, or a Secret, of that name.
type Clusters map[string]*Cluster

// NewClusters returns empty clusters that have synced.
func NewClusters(names ...string) Clusters {
	clusters := Clusters{}
	for _, name := range names {
		clusters[name] = NewCluster()
		clusters[name].Recover()
	}
	return clusters
}

// Connect is an api.Connector.
func (c Clusters) Connect(_ context.Context, credentials kube.Credentials) api.Connection {
	if credentials.Secret != "" {
		return c[credentials.Secret[strings.LastIndex(credentials.Secret, "/")+1:]]
	}
	return c[credentials.File]
}

// Cluster is an api.Connection. Its watches ignore their selections.
type Cluster struct {
	Records Feed[*api.Record]
	Probes  Feed[*api.Probe]
	Secrets Feed[*api.Secret]

	mu         sync.Mutex
	writes     []kube.Request
	kubeconfig []byte
}

// NewCluster returns an empty cluster that has not synced.
func NewCluster() *Cluster { return new(Cluster) }

// Fail makes every watch fail from now on.
func (c *Cluster) Fail(reason string) {
	c.Records.Fail(reason)
	c.Probes.Fail(reason)
	c.Secrets.Fail(reason)
}

// Recover makes every watch synced and working.
func (c *Cluster) Recover() {
	c.Records.Recover()
	c.Probes.Recover()
	c.Secrets.Recover()
}

// Watches counts the watches that are open.
func (c *Cluster) Watches() int {
	return c.Records.subscribed() + c.Probes.subscribed() + c.Secrets.subscribed()
}

// WatchRecords implements api.Connection.
func (c *Cluster) WatchRecords(ctx context.Context, _ kube.Selection, deliver func(kube.Update[*api.Record])) {
	c.Records.subscribe(ctx, deliver)
}

// WatchProbes implements api.Connection.
func (c *Cluster) WatchProbes(ctx context.Context, _ kube.Selection, deliver func(kube.Update[*api.Probe])) {
	c.Probes.subscribe(ctx, deliver)
}

// WatchSecrets implements api.Connection.
func (c *Cluster) WatchSecrets(ctx context.Context, _ kube.Selection, deliver func(kube.Update[*api.Secret])) {
	c.Secrets.subscribe(ctx, deliver)
}

// SetKubeconfig implements api.Connection.
func (c *Cluster) SetKubeconfig(kubeconfig []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kubeconfig = kubeconfig
}

// Kubeconfig returns what SetKubeconfig was last given.
func (c *Cluster) Kubeconfig() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.kubeconfig)
}

// TokenExpiry implements api.Connection.
func (c *Cluster) TokenExpiry() (time.Time, bool) { return time.Time{}, false }

// Do implements api.Connection. A read finds nothing, and a write is only noted.
func (c *Cluster) Do(_ context.Context, request kube.Request) ([]byte, error) {
	if request.Method == "" {
		return nil, &kube.StatusError{Code: http.StatusNotFound}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, request)
	return request.Body, nil
}

// Writes returns the requests that were not reads.
func (c *Cluster) Writes() []kube.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}
