// Package dtc mirrors each scope's active set into Infoblox DNS Traffic Control,
// by enabling and disabling servers. It runs beside the engine, which never waits for it.
package dtc

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	clog "github.com/coredns/coredns/plugin/pkg/log"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/infoblox/election"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/pluginutil/shared"
)

const subsystem = "infobloxdtc"

var log = clog.NewWithPlugin(subsystem)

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

type replicaKey struct {
	config string
	engine *engine.Engine
}

var replicas shared.Pool[replicaKey, *replica]

// replica is this process's part in mirroring for one stanza.
type replica struct {
	mirror *mirror
	// election is nil in a dry run, where every replica only reads.
	election *election.Election
}

// Start mirrors the engine's decisions until ctx ends. A reload that changes
// neither stanza does not disturb it.
func Start(ctx context.Context, config Config, source *engine.Engine) {
	replicas.Acquire(ctx, replicaKey{fmt.Sprintf("%#v", config), source}, func(ctx context.Context) *replica {
		inSight := func(name string) bool {
			return slices.ContainsFunc(source.Clusters(), func(c engine.ClusterView) bool { return c.Name == name && c.InSight })
		}
		r := &replica{mirror: newMirror(config, inSight)}
		local := clustersWhere(source, func(c engine.ClusterView) bool { return c.Origin == engine.Local })[0]
		if config.Mode != DryRun {
			r.election = election.New(election.Config{Lease: config.Lease, Local: local, Order: config.Writers, Peers: func() []election.Cluster {
				return clustersWhere(source, func(c engine.ClusterView) bool { return c.Origin != engine.Local && c.InSight })
			}})
		}
		startCounters(config.Installation)
		source.FollowScopes(ctx, func(scope string, d *decide.Decision) { r.mirror.agenda.decided(scope, d, time.Now()) })
		source.ExtendReport(ctx, func(report *status.Report) { report.DTC = append(report.DTC, r.report()) })
		go r.run(ctx, source.Synced(), local.API)
		return r
	})
}

func clustersWhere(source *engine.Engine, keep func(engine.ClusterView) bool) []election.Cluster {
	var clusters []election.Cluster
	for _, c := range source.Clusters() {
		if keep(c) {
			clusters = append(clusters, election.Cluster{Name: c.Name, API: c.API})
		}
	}
	return clusters
}

func (r *replica) run(ctx context.Context, synced <-chan struct{}, local kube.API) {
	select {
	case <-ctx.Done():
		return
	case <-synced:
	}
	m := r.mirror
	if r.election == nil {
		m.work(ctx)
		return
	}
	r.election.Run(ctx, logRole, func(term context.Context) {
		if m.config.Mode == Approve {
			m.approvals = &approvals{api: local, path: MailboxPath(m.config.Lease), holder: r.election.Identity()}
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

func (r *replica) report() status.DTC {
	report := r.mirror.board.read()
	report.Installation, report.Role = r.mirror.config.Installation, "a dry run only reads"
	if r.election != nil {
		role := r.election.Role()
		if report.Writer, report.Role = role.Writes, role.Why; role.Broken {
			report.Failures = append(report.Failures, role.Why)
		}
	}
	return report
}
