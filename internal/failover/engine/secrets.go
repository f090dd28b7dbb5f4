package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// peerSecrets is the Secrets that hold peers' kubeconfigs.
type peerSecrets struct {
	health kube.Health
	// byName has every Secret, also those that did not become peers.
	byName map[string]*object.Secret
}

func newPeerSecrets(config policy.Config) peerSecrets {
	hasNone := len(config.PeerSecrets.Namespaces) == 0
	return peerSecrets{health: kube.Health{Synced: hasNone}, byName: map[string]*object.Secret{}}
}

func (s *State) updatePeers(update kube.Update[*object.Secret], now time.Time) {
	if update.Health.Failing() && update.Health.Reason != s.secrets.health.Reason {
		s.warningf("Cannot watch peer_secrets, so the peers stay as they are: %s", update.Health.Reason)
	}
	s.secrets.health = update.Health

	changed := map[string]bool{}
	for _, change := range update.Changes {
		name := change.Key.Name
		changed[name] = true
		if change.Object == nil {
			s.forgetSecret(name, now)
		} else {
			s.secrets.byName[name] = change.Object
		}
	}
	s.useSecrets(changed)
}

// useSecrets tries every Secret, because a removal may have made room for one that was over the limit.
func (s *State) useSecrets(changed map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(s.secrets.byName)) {
		err := s.useSecret(name, changed[name])
		if err != nil && changed[name] {
			s.warningf("Secret %s is ignored as a peer: %v", name, err)
		}
	}
}

// forgetSecret leaves the peer watched for a while, because a Secret is often deleted only to be made again.
func (s *State) forgetSecret(name string, now time.Time) {
	delete(s.secrets.byName, name)
	if c := s.clusters[name]; c != nil && c.origin == result.FromSecret && c.leavesAt.IsZero() {
		s.infof("The Secret of peer %s has gone; for %s the peer is still watched, and gives way only within its tier", name, policy.StandingTime)
		c.leavesAt = now.Add(policy.StandingTime)
		s.model.SetLeaving(name, true)
	}
}

// removePeersThatHaveLeft returns when the next one is to be removed, or zero.
func (s *State) removePeersThatHaveLeft(now time.Time) (next time.Time) {
	before := len(s.clusters)
	for _, c := range s.clusters {
		if c.leavesAt.IsZero() || now.Before(c.leavesAt) {
			next = deadline.Earliest(next, c.leavesAt)
			continue
		}
		s.infof("Peer %s is removed with its Secret", c.name)
		s.removeCluster(c)
	}
	if len(s.clusters) < before {
		s.changed = true
		s.useSecrets(nil)
	}
	return next
}

// useSecret adds the peer that a Secret describes, or gives that peer its new kubeconfig.
func (s *State) useSecret(name string, changed bool) error {
	secret := s.secrets.byName[name]
	known := s.clusters[name]
	peers := len(s.clusters) - 1
	switch {
	case strings.EqualFold(name, s.config.LocalCluster):
		// One set of Secrets may serve every cluster.
		return nil
	case secret.Refusal != "":
		return errors.New(secret.Refusal)
	case known != nil && known.origin != result.FromSecret:
		return errors.New("`peers` has an entry of that name")
	case known != nil:
		if changed {
			s.out.Watch = append(s.out.Watch, Peer{Name: name, Origin: result.FromSecret, Kubeconfig: secret.Kubeconfig})
			known.awaitsSecret = false
		}
		if !known.leavesAt.IsZero() {
			s.infof("The Secret of peer %s is back", name)
			known.leavesAt = time.Time{}
			s.model.SetLeaving(name, false)
		}
		return nil
	case peers >= object.MaxPeers:
		return fmt.Errorf("the limit is %d peers", object.MaxPeers)
	}
	// Engines that read the same Secret share one connection.
	secretID := fmt.Sprintf("%+v %s/%s", s.config.LocalCredentials, s.config.PeerSecrets.Namespaces[0], name)
	added := s.addCluster(Peer{Name: name, Origin: result.FromSecret, Credentials: kube.Credentials{Secret: secretID}, Kubeconfig: secret.Kubeconfig})
	added.awaitsSecret = s.secrets.health.Stored
	return nil
}
