package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// peerSecrets is the Secrets that hold peers' kubeconfigs.
type peerSecrets struct {
	health kube.Health
	// kubeconfigs has every Secret, also those that are refused as peers.
	kubeconfigs map[string][]byte
}

func (e *Engine) watchPeerSecrets(ctx context.Context, local *kube.Client) {
	if len(e.config.PeerSecrets.Namespaces) == 0 {
		e.secrets.health.Synced = true
		return
	}
	e.secrets.kubeconfigs = map[string][]byte{}
	api.Secrets.Watch(ctx, local, e.config.PeerSecrets, func(update kube.Update[*api.Secret]) {
		e.inbox.Put(func() { e.onSecrets(ctx, update) })
	})
}

func (e *Engine) onSecrets(ctx context.Context, update kube.Update[*api.Secret]) {
	if update.Health.Failing() && update.Health.Reason != e.secrets.health.Reason {
		log.Warningf("Cannot watch peer_secrets, so the peers stay as they are: %s", update.Health.Reason)
	}
	e.secrets.health = update.Health

	changed := map[string]bool{}
	for _, change := range update.Changes {
		name := change.Key.Name
		if changed[name] = true; change.Object != nil {
			e.secrets.kubeconfigs[name] = change.Object.Kubeconfig
			continue
		}
		delete(e.secrets.kubeconfigs, name)
		if c := e.clusters[name]; c != nil && c.secret {
			log.Infof("Peer %s is removed with its Secret", name)
			e.removeCluster(c)
		}
	}
	// All are tried, because a removal may have made room for one that was refused.
	for _, name := range slices.Sorted(maps.Keys(e.secrets.kubeconfigs)) {
		if err := e.adoptSecret(ctx, name, changed[name]); err != nil && changed[name] {
			log.Warningf("Secret %s is ignored as a peer: %v", name, err)
		}
	}
}

func (e *Engine) adoptSecret(ctx context.Context, name string, changed bool) error {
	kubeconfig := e.secrets.kubeconfigs[name]
	switch c := e.clusters[name]; {
	case name == e.config.Cluster:
		return nil
	case c != nil && !c.secret:
		return errors.New("`peers` has an entry of that name")
	case c != nil:
		// The watches go on, so a renewed token leaves the peer in sight.
		if changed {
			c.client.SetKubeconfig(kubeconfig)
		}
		return nil
	case len(e.clusters) > MaxPeers:
		return fmt.Errorf("the limit is %d peers", MaxPeers)
	}
	if err := decide.CheckGroup(name); err != nil {
		return err
	}
	id := fmt.Sprintf("%+v %s/%s", e.config.Local, e.config.PeerSecrets.Namespaces[0], name)
	e.addCluster(ctx, name, kube.Source{Secret: id}, kubeconfig)
	return nil
}
