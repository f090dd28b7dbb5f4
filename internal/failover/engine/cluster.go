package engine

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
)

// watchedCluster is the watches on one cluster.
type watchedCluster struct {
	name   string
	origin result.Origin

	// isNew is set until the end of the step that has added it.
	isNew bool

	recordsHealth, probesHealth kube.Health
	// isWitness is set for a cluster that has a name server, and has never had Kuadrant.
	isWitness bool
	// watchesOwners is set once the peer's authoritative records are watched. That watch is no part of health.
	watchesOwners bool
	ownersHealth  kube.Health
	// published is no part of health: a cluster whose verdicts cannot be read stays in sight.
	published publishedVerdicts
	rules     ruleWatches
	sight     model.Sight
	// awaitsSecret is set for a peer of which only the name is known, from the stored state.
	awaitsSecret bool
	// leavesAt is set for a peer whose Secret has gone.
	leavesAt time.Time
	// loggedReason is why the log last said that the cluster is out of sight.
	loggedReason string
}

func (c *watchedCluster) health() kube.Health {
	health := c.recordsHealth.And(c.probesHealth)
	if c.isWitness {
		health = c.published.health
	}
	ownReason := health.Reason
	health = health.And(c.rules.entryHealth())
	// The rules are to blame only if the records and the probes can be read.
	health.Reason = cmp.Or(ownReason, health.Reason)
	if c.awaitsSecret && health.Failing() {
		health.Reason = "its Secret has not been read since the start, and is not stored"
	}
	return health
}

// noteWitness tells a witness from a cluster that is watched by mistake, or that has lost its CRDs: those stay out of sight.
func (s *State) noteWitness(c *watchedCluster) {
	was := c.isWitness
	hasServer := len(c.published.leases) > 0 || (c.origin == result.Local && (len(s.clusters) > 1 || len(s.config.PeerSecrets.Namespaces) > 0))
	c.isWitness = !c.recordsHealth.Synced && (was || (c.recordsHealth.NotInstalled && hasServer))
	if c.isWitness && !was {
		s.infof("Cluster %s has no DNSRecord CRD, and so is only a witness", c.name)
	}
}

// addCluster has a cluster watched.
func (s *State) addCluster(peer Peer) *watchedCluster {
	c := &watchedCluster{name: peer.Name, origin: peer.Origin, isNew: true, rules: newRuleWatches()}
	c.published.leases = map[string]*lease{}
	s.clusters[c.name] = c
	s.model.AddCluster(c.name)
	s.quorum.SetCluster(c.name, false, false)
	s.out.Watch = append(s.out.Watch, peer)
	return c
}

func (s *State) removeCluster(c *watchedCluster) {
	s.out.Unwatch = append(s.out.Unwatch, c.name)
	delete(s.clusters, c.name)
	s.model.RemoveCluster(c.name)
	s.quorum.RemoveCluster(c.name)
}

func (s *State) describeClusters() []result.Cluster {
	clusters := make([]result.Cluster, 0, len(s.clusters))
	for _, c := range s.clusters {
		health := c.health()
		clusters = append(clusters, result.Cluster{
			Name:         c.name,
			Origin:       c.origin,
			InSight:      health.Synced && c.sight != model.OutOfSight,
			Failure:      health.Reason,
			FailingSince: health.FailingSince,
			Verdicts:     s.model.StandingVerdicts(c.name),
			Stored:       health.Stored,
			IsWitness:    c.isWitness,
			Reads:        c.rules.reads(),
			CheckSpeeds:  s.checkSpeedsIn(c),
			Priorities:   c.published.priorities(),
		})
	}
	slices.SortFunc(clusters, func(a, b result.Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return clusters
}
