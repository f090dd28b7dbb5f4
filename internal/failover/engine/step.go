// Package engine has the one step from which all decisions come, and the loop around it.
//
// State.Step holds every rule that can move traffic. It does no I/O and reads no clock: it takes events and the time,
// and returns the result, and what to watch, check and log. The loop (loop.go) only fetches events and carries out orders.
package engine

import (
	"fmt"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/quorum"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Origins is where a server comes from.
type Origins struct {
	// OwnLease is where it publishes its verdicts. Other servers' are read from the same namespace.
	OwnLease kube.Key
	// Predecessor has the results of the engine that a reload is replacing, or is nil.
	Predecessor *result.Feed
	// Stored is what was decided before a restart, if that is known.
	Stored Stored
}

// State is all that one server knows.
type State struct {
	config  policy.Config
	origins Origins

	model    *model.Model
	quorum   *quorum.State
	clusters map[string]*watchedCluster
	secrets  peerSecrets
	spacings object.Spacings
	// publishRefusal is why the API server refuses our verdicts, if it does.
	publishRefusal string

	startedAt time.Time
	local     localStart
	// ready is set from the first decision on, and followsGap is as in result.Result.
	ready, followsGap bool
	// clustersChecked is the most that were failing when checks were started before all watches had synced.
	clustersChecked int
	// watchesSettledAt is when every cluster had synced or been given up on.
	watchesSettledAt time.Time

	// last is the latest result that was ready, and stopped what its fence stopped at the last step.
	last    *result.Result
	stopped result.Stopped

	// out is what the present step has to say so far.
	out Output
	// changed is set once the present step has had an event that the result may show.
	changed bool
	// dueAt is when `grace`, some verdicts or a peer's time next run out.
	dueAt time.Time
}

// Output is what follows from a step.
type Output struct {
	// Result is nil if the last one stands. It has no clients for its clusters.
	Result  *result.Result
	Changes result.Changes
	// Unwatch names the clusters that are no peers any more. It comes before Watch.
	Unwatch []string
	// Watch has the clusters that are new, or have a new kubeconfig.
	Watch []Peer
	// WatchOwners names the clusters whose authoritative records are needed too.
	WatchOwners []string
	Checks      []model.CheckOrder
	// Poll names the clusters whose ballots are to be read, and Ballot is the local one to write, or nil.
	Poll   []string
	Ballot *object.Ballot
	Log    []LogLine
	// Next is when the step must run again though nothing happens, or zero.
	Next time.Time
}

// Peer is a cluster to watch, which may be the local one.
type Peer struct {
	Name        string
	Origin      result.Origin
	Credentials kube.Credentials
	// Kubeconfig is for a cluster that comes from a Secret.
	Kubeconfig []byte
}

// LogLine is a line for the log.
type LogLine struct {
	Text      string
	IsWarning bool
}

// NewState returns a server that knows nothing yet. Its first step asks for the watches.
func NewState(config policy.Config, origins Origins, now time.Time) *State {
	ballots := quorum.New(config.LocalCluster, config.Writes)
	s := &State{
		quorum:    ballots,
		config:    config,
		origins:   origins,
		model:     model.New(model.Config{LocalCluster: config.LocalCluster, Policy: config.Policy, Allow: config.Allow, Ballots: ballots}),
		clusters:  map[string]*watchedCluster{},
		secrets:   newPeerSecrets(config),
		startedAt: now,
	}
	s.model.RememberLatches(origins.Stored.Latches)
	s.addCluster(Peer{Name: config.LocalCluster, Origin: result.Local, Credentials: config.LocalCredentials})
	for _, peer := range config.Peers {
		s.addCluster(Peer{Name: peer.Name, Origin: result.FromFile, Credentials: peer.Credentials})
	}
	return s
}

// Step takes in what has happened since the last step.
func (s *State) Step(events []Event, now time.Time) Output {
	for _, event := range events {
		event.applyTo(s, now)
	}
	// Most events are attempts that pass as the last one did, and renewals that say nothing new.
	if !s.ready || s.changed || (!s.dueAt.IsZero() && !now.Before(s.dueAt)) {
		s.updateClusters(now)
	}
	s.countVotes(now)
	if !s.ready || s.changed || s.model.HasWork(now) {
		s.decide(now)
	}
	if s.ready {
		s.out.Next = deadline.Earliest(s.dueAt, s.model.NextDeadline())
	}
	s.vote(now)
	s.out.Checks = s.model.TakeCheckOrders()
	out := s.out
	s.out, s.changed = Output{}, false
	return out
}

// Close returns the orders that stop all checks.
func (s *State) Close() []model.CheckOrder {
	s.model.Close()
	return s.model.TakeCheckOrders()
}

func (s *State) decide(now time.Time) {
	first := !s.ready
	if first {
		retryAt := s.prepareFirstDecision(now)
		if !s.ready {
			s.out.Next = deadline.Earliest(s.dueAt, retryAt)
			if s.changed || s.out.Watch != nil {
				s.out.Result = s.notReady()
			}
			return
		}
		s.followsGap = s.model.FollowsGap(now)
	}

	decisions, changes := s.model.Decide(now)
	s.out.Changes = changes
	s.out.Result = &result.Result{
		Decisions:    decisions,
		LocalCluster: s.config.LocalCluster,
		Clusters:     s.describeClusters(),
		Policy:       s.config.Policy,
		Publishes:    s.config.Writes && s.publishRefusal == "",
		OwnSpacings:  s.spacings,
		Ready:        true,
		FollowsGap:   s.followsGap,
	}
	s.watchOwnersWhereNeeded()
	if first {
		s.out.Changes.News = true
		// From now on this server's own checks speak for it.
		s.model.SetVerdicts(s.config.LocalCluster, s.origins.OwnLease.Name, nil, model.Forgotten)
	}
}

// updateClusters tells the model how well each cluster is seen, and which verdicts stand.
func (s *State) updateClusters(now time.Time) {
	s.dueAt = s.removePeersThatHaveLeft(now)
	for _, c := range s.clusters {
		c.isNew = false
		s.noteWitness(c)
		c.rules.noteMissingLists(c.recordsHealth.Stored)
	}
	s.noteLocalStart(now)
	for _, c := range s.clusters {
		s.dueAt = deadline.Earliest(s.dueAt, s.updateSight(c, now), s.ageVerdicts(c, now))
		s.warnIfVerdictsUnreadable(c)
		s.logUnavailableRules(c)
		s.model.SetOverQuota(c.name, c.health().And(c.published.health).And(c.rules.overQuota()).Refused)
	}
}

func (s *State) infof(format string, args ...any) {
	s.out.Log = append(s.out.Log, LogLine{Text: fmt.Sprintf(format, args...)})
}

func (s *State) warningf(format string, args ...any) {
	s.out.Log = append(s.out.Log, LogLine{Text: fmt.Sprintf(format, args...), IsWarning: true})
}
