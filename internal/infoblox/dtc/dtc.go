// Package dtc mirrors each scope's active set into Infoblox DNS Traffic Control,
// by enabling and disabling servers. It is a consumer of the decision, which never waits for it.
package dtc

import (
	"context"
	"net/url"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/infoblox/election"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
)

const subsystem = "infobloxdtc"

// stopTimeout is how long a shutdown waits for the Lease to be given up.
const stopTimeout = 3 * time.Second

var log = logging.New(subsystem)

// Mode says what is done with a plan.
type Mode string

// The modes.
const (
	DryRun  Mode = "dry-run"
	Approve Mode = "approve"
	Apply   Mode = "apply"
)

// Config is one infobloxdtc stanza.
type Config struct {
	Grid         url.URL
	Installation string
	// Credentials is a directory.
	Credentials string
	Mode        Mode
	Lease       kube.Key
	// Writers has the clusters that write before all others.
	Writers          []string
	Debounce, Resync time.Duration
	// Rate is in requests per second.
	Rate       int
	MinEnabled int
}

// Replica is this process's part in mirroring for one stanza.
type Replica struct {
	mirror *mirror
	// election is nil in a dry run, where every replica only reads.
	election *election.Election

	cancel context.CancelFunc
	// starting is used by whichever comes first, the first decision or Stop.
	starting sync.Once
	stopping sync.Once
	// stopped is closed when the work has ended, or can never start.
	stopped chan struct{}
}

// Start mirrors the results until ctx ends, or until Stop.
func Start(ctx context.Context, config Config, results *result.Feed) *Replica {
	ctx, cancel := context.WithCancel(ctx)
	inSight := func(name string) bool {
		cluster, _ := results.Latest().Cluster(name)
		return cluster.InSight
	}
	isFenced := func(name string) bool {
		latest := results.Latest()
		scope := latest.Scope(name)
		return scope != nil && scope.Decision.IsFenced() && latest.Quorum.Fence.Stops(name, time.Now())
	}
	r := &Replica{mirror: newMirror(ctx, config, inSight, isFenced), cancel: cancel, stopped: make(chan struct{})}
	latest := results.Latest()
	local, _ := latest.Cluster(latest.LocalCluster)
	if config.Mode != DryRun {
		r.election = election.New(election.Config{
			Lease: config.Lease,
			Local: election.Participant{Name: local.Name, API: local.Client},
			Peers: func() []election.Participant { return peersInSight(results.Latest()) },
			Order: config.Writers,
		})
	}
	startCounters(config.Installation)

	results.Follow(ctx, func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			r.mirror.queue.setDecision(change.Name, change.After)
		}
		// Work starts only when every scope's decision is known. Otherwise a scope would look abandoned.
		r.starting.Do(func() { go r.run(ctx, local.Client) })
	})
	return r
}

// Stop ends the work, and waits until the Lease is given up or stopTimeout has passed.
func (r *Replica) Stop() {
	r.stopping.Do(func() {
		r.cancel()
		r.starting.Do(func() { close(r.stopped) })
		select {
		case <-r.stopped:
		case <-time.After(stopTimeout):
			log.Warningf("The Lease %s was not given up within %s, so it has to expire", r.mirror.config.Lease, stopTimeout)
		}
	})
}

func peersInSight(latest *result.Result) []election.Participant {
	var peers []election.Participant
	for _, cluster := range latest.Clusters {
		if cluster.Origin != result.Local && cluster.InSight {
			peers = append(peers, election.Participant{Name: cluster.Name, API: cluster.Client})
		}
	}
	return peers
}

func (r *Replica) run(ctx context.Context, local kube.API) {
	defer close(r.stopped)
	m := r.mirror
	if r.election == nil {
		m.work(ctx)
		return
	}
	r.election.Run(ctx, logRole, func(term context.Context) {
		if m.config.Mode == Approve {
			m.proposer = &proposer{api: local, path: proposal.ConfigMapPath(m.config.Lease), holder: r.election.Identity()}
		}
		m.work(term)
	})
}

func logRole(role election.Role) {
	switch {
	case role.Writes:
		log.Infof("This replica is the writer: %s", role.Why)
	case role.Broken:
		log.Warningf("This replica does not write: %s", role.Why)
	default:
		log.Infof("This replica does not write: %s", role.Why)
	}
}
