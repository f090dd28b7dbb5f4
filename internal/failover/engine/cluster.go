package engine

import (
	"context"
	"time"

	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// MaxPeers is the most peers that one server watches.
const MaxPeers = 63

// cluster is the watches on one cluster.
type cluster struct {
	name   string
	client *kube.Client
	stop   context.CancelFunc
	// secret is true for a peer that came from a Secret.
	secret bool

	records, probes kube.Health
	sight           model.Sight
	logged          string
}

func (c *cluster) health() kube.Health { return c.records.And(c.probes) }

// addCluster starts watching. kubeconfig is for a source that is a Secret.
func (e *Engine) addCluster(ctx context.Context, name string, source kube.Source, kubeconfig []byte) *cluster {
	records := kube.Selection{Namespaces: e.config.Namespaces}
	if name != e.config.Cluster {
		source.RequireTLS = !e.config.InsecurePeers
		records.Labels = api.AuthoritativeLabel + "!=true"
	}
	ctx, stop := context.WithCancel(ctx)
	c := &cluster{name: name, client: kube.Connect(ctx, source), stop: stop, secret: source.Secret != ""}
	if c.secret {
		c.client.SetKubeconfig(kubeconfig)
	}
	e.clusters[name] = c
	e.model.AddCluster(name)

	api.Records.Watch(ctx, c.client, records, relay(e, c, &c.records, e.model.SetRecord))
	api.Probes.Watch(ctx, c.client, kube.Selection{Namespaces: e.config.Namespaces}, relay(e, c, &c.probes, e.model.SetProbe))
	return c
}

// relay returns a subscriber that moves a feed's updates onto the engine's loop.
func relay[T any](e *Engine, c *cluster, health *kube.Health, set func(string, kube.Key, T)) func(kube.Update[T]) {
	return func(update kube.Update[T]) {
		e.inbox.Put(func() {
			if e.clusters[c.name] != c {
				return
			}
			*health = update.Health
			for _, change := range update.Changes {
				set(c.name, change.Key, change.Object)
			}
		})
	}
}

func (e *Engine) removeCluster(c *cluster) {
	c.stop()
	delete(e.clusters, c.name)
	e.model.RemoveCluster(c.name)
}

// mayNeedChecks reports whether a cluster is failing, and the local one can say what to check.
func (e *Engine) mayNeedChecks() bool {
	for _, c := range e.clusters {
		if c.sight >= model.Fading {
			return e.clusters[e.config.Cluster].health().Synced
		}
	}
	return false
}

// updateSight returns when the cluster's `grace` runs out, if it is running.
func (e *Engine) updateSight(c *cluster, now time.Time) (deadline time.Time) {
	health, was := c.health(), c.sight
	switch lostAt := health.FailingSince.Add(e.config.Grace); {
	case !health.Failing() && health.Synced:
		c.sight = model.InSight
	case was == model.Lost || health.Failing() && !now.Before(lostAt):
		// Only being whole again brings a lost cluster back.
		c.sight = model.Lost
	case health.Failing():
		c.sight, deadline = model.Fading, lostAt
	default:
		c.sight = model.Awaited
	}
	e.model.SetSight(c.name, c.sight, health.Synced)
	c.logSight(was, health.Reason)
	return deadline
}

func (c *cluster) logSight(was model.Sight, reason string) {
	switch {
	case c.sight == model.InSight && was != model.InSight:
		log.Infof("Cluster %s is in sight", c.name)
		c.logged = ""
	case c.sight == model.Lost && (was != model.Lost || reason != c.logged && reason != ""):
		log.Warningf("Cluster %s is out of sight: %s", c.name, reason)
		c.logged = reason
	case c.sight == model.Fading && was != model.Fading:
		log.Warningf("Cluster %s is not answering, and its last state stands: %s", c.name, reason)
	}
}
