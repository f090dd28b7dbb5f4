// Package objecttest has clusters in memory, for unit tests of what watches them.
// It uses no goroutine and no timer, so it works under testing/synctest.
package objecttest

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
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

// Connect is an object.Connector.
func (c Clusters) Connect(_ context.Context, credentials kube.Credentials) object.Connection {
	if credentials.Secret != "" {
		return c[credentials.Secret[strings.LastIndex(credentials.Secret, "/")+1:]]
	}
	return c[credentials.File]
}

// Cluster is an object.Connection. Its watches ignore their selections.
type Cluster struct {
	Records  Feed[*object.Record]
	Probes   Feed[*object.Probe]
	Secrets  Feed[*object.Secret]
	Verdicts Feed[*object.Verdicts]
	Policies Feed[*object.Policy]
	Drains   Feed[*object.Drain]
	Latches  Feed[*object.Latch]
	// Token may be set before the cluster is used.
	Token kube.TokenClaims

	mu         sync.Mutex
	writes     []kube.Request
	kubeconfig []byte
	writeErr   error
}

// NewCluster returns an empty cluster that has not synced.
func NewCluster() *Cluster { return new(Cluster) }

// Fail makes every watch fail from now on.
func (c *Cluster) Fail(reason string) {
	c.Records.Fail(reason)
	c.Probes.Fail(reason)
	c.Secrets.Fail(reason)
	c.Verdicts.Fail(reason)
	c.Policies.Fail(reason)
	c.Drains.Fail(reason)
	c.Latches.Fail(reason)
}

// Recover makes every watch synced and working.
func (c *Cluster) Recover() {
	c.Records.Recover()
	c.Probes.Recover()
	c.Secrets.Recover()
	c.Verdicts.Recover()
	c.Policies.Recover()
	c.Drains.Recover()
	c.Latches.Recover()
}

// Watches counts the watches that are open.
func (c *Cluster) Watches() int {
	return c.Records.subscribed() + c.Probes.subscribed() + c.Secrets.subscribed() + c.Verdicts.subscribed() +
		c.Policies.subscribed() + c.Drains.subscribed() + c.Latches.subscribed()
}

// Watch implements object.Connection.
func (c *Cluster) Watch(ctx context.Context, watch object.AnyWatch) {
	switch w := watch.(type) {
	case *object.Watch[*object.Record]:
		c.Records.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Probe]:
		c.Probes.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Secret]:
		c.Secrets.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Verdicts]:
		c.Verdicts.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Policy]:
		c.Policies.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Drain]:
		c.Drains.subscribe(ctx, w.Deliver)
	case *object.Watch[*object.Latch]:
		c.Latches.subscribe(ctx, w.Deliver)
	}
}

// LimitBackoff implements object.Connection. These watches never wait.
func (c *Cluster) LimitBackoff(context.Context, time.Duration) {}

// SetKubeconfig implements object.Connection.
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

// TokenClaims implements object.Connection.
func (c *Cluster) TokenClaims() kube.TokenClaims { return c.Token }

// Do implements object.Connection. A read finds nothing, and a write is noted. Only one to a Lease has an effect.
func (c *Cluster) Do(_ context.Context, request kube.Request) ([]byte, error) {
	if request.Method == "" {
		return nil, &kube.StatusError{Code: http.StatusNotFound}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeErr != nil {
		return nil, c.writeErr
	}
	c.writes = append(c.writes, request)
	if strings.Contains(request.Path, "/leases/") {
		return request.Body, c.writeLease(request)
	}
	return request.Body, nil
}

func (c *Cluster) writeLease(request kube.Request) error {
	key := kube.Key{Namespace: object.DefaultServerNamespace, Name: path.Base(request.Path)}
	if request.Method == http.MethodDelete {
		c.Verdicts.Set(key, nil)
		return nil
	}
	verdicts, err := object.Leases.Decode(request.Body)
	c.Verdicts.Set(key, verdicts)
	return err
}

// RefuseWrites makes every write fail with err or, given nil, work again.
func (c *Cluster) RefuseWrites(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeErr = err
}

// Writes returns the requests that were not reads.
func (c *Cluster) Writes() []kube.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}
