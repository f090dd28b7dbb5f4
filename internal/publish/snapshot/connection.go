package snapshot

import (
	"context"
	"path"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Connector returns a connector whose watches are stored, and start from what was stored. config names the clusters.
func (k *Keeper) Connector(connect object.Connector, config policy.Config) object.Connector {
	return func(ctx context.Context, credentials kube.Credentials) object.Connection {
		return connection{Connection: connect(ctx, credentials), keeper: k, cluster: clusterOf(credentials, config)}
	}
}

// clusterOf returns the name under which a cluster's objects are stored. It stays the same when a kubeconfig moves.
func clusterOf(credentials kube.Credentials, config policy.Config) string {
	credentials.RequireTLS = false
	if credentials == config.LocalCredentials {
		return config.LocalCluster
	}
	if credentials.Secret != "" {
		return path.Base(credentials.Secret)
	}
	for _, peer := range config.Peers {
		if credentials == peer.Credentials {
			return peer.Name
		}
	}
	// A zone may be read with a kubeconfig of its own. No cluster's name holds an equals sign.
	return "kubeconfig=" + credentials.File + ":" + credentials.Context
}

// connection stores what its watches bring.
type connection struct {
	object.Connection
	keeper  *Keeper
	cluster string
}

func (c connection) Watch(ctx context.Context, watch object.AnyWatch) {
	switch w := watch.(type) {
	case *object.Watch[*object.Record]:
		track(ctx, c, w, nil)
	case *object.Watch[*object.Probe]:
		track(ctx, c, w, withCheckedVerdict)
	case *object.Watch[*object.Secret]:
		track(ctx, c, w, nil)
	case *object.Watch[*object.Policy]:
		track(ctx, c, w, nil)
	case *object.Watch[*object.Drain]:
		track(ctx, c, w, nil)
	case *object.Watch[*object.Latch]:
		track(ctx, c, w, nil)
	}
	c.Connection.Watch(ctx, watch)
}
