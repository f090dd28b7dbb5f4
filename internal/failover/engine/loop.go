package engine

import (
	"context"
	"net/http"
	"time"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
)

var log = logging.New("activegroups")

// Checker makes the attempts of direct checks.
type Checker interface {
	// Start and Stop are called in pairs.
	Start(object.ProbeRequest, health.CheckPlan)
	Stop(object.ProbeRequest, health.CheckPlan)
	// Listen calls ended, which must not block, for each attempt until ctx ends.
	Listen(ctx context.Context, ended func(health.Attempt))
	// Speed says how fast checks are, and would be with each of some loads in other clusters.
	Speed(peers []health.Loads) object.Spacings
}

// Inputs is all that an engine takes from outside.
type Inputs struct {
	Origins
	Connect object.Connector
	Checker Checker
}

// loop belongs to its goroutine. Others reach it only through the inbox.
type loop struct {
	config    policy.Config
	namespace string
	connect   object.Connector
	checker   Checker
	results   *result.Feed
	inbox     *kube.Inbox[queued]

	state *State
	peers map[string]*watches
}

// watches is those on one cluster.
type watches struct {
	object.Connection
	watchOwners func()
	stop        context.CancelFunc
	isStopped   bool
	// ballot is the last that was read. Only one poll runs at a time.
	ballot *object.Ballot
}

// queued is an event, and the watches that it came from, if any.
type queued struct {
	Event
	from *watches
}

// Handle is the way into a running engine. Any goroutine may use it.
type Handle struct{ inbox *kube.Inbox[queued] }

// SetPublishRefusal passes on a PublishRefusal.
func (h Handle) SetPublishRefusal(why string) { h.inbox.Put(queued{Event: PublishRefusal(why)}) }

// Start decides until ctx ends, and publishes to results. The last result stays
// there afterwards, because queries still come during a shutdown.
func Start(ctx context.Context, config policy.Config, inputs Inputs, results *result.Feed) Handle {
	l := &loop{
		config:    config,
		namespace: inputs.OwnLease.Namespace,
		connect:   inputs.Connect,
		checker:   inputs.Checker,
		results:   results,
		inbox:     kube.NewInbox[queued](),
		state:     NewState(config, inputs.Origins, time.Now()),
		peers:     map[string]*watches{},
	}
	l.checker.Listen(ctx, func(attempt health.Attempt) { l.inbox.Put(queued{Event: Attempted(attempt)}) })
	l.step(ctx)
	if len(config.PeerSecrets.Namespaces) > 0 {
		object.Secrets.Watch(ctx, l.peers[config.LocalCluster], config.PeerSecrets, func(update kube.Update[*object.Secret]) {
			l.inbox.Put(queued{Event: Secrets(update)})
		})
	}
	go l.run(ctx)
	go l.followSpeed(ctx)
	return Handle{l.inbox}
}

func (l *loop) run(ctx context.Context) {
	defer func() { l.order(l.state.Close()) }()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.inbox.Ready():
		case <-timer.C:
		}
		if next := l.step(ctx); next.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(next))
		}
	}
}

// step runs the step on all that has happened, and carries out what it says. It returns Output.Next.
func (l *loop) step(ctx context.Context) time.Time {
	var events []Event
	for _, item := range l.inbox.Take() {
		if item.from == nil || !item.from.isStopped {
			events = append(events, item.Event)
		}
	}
	out := l.state.Step(events, time.Now())

	for _, line := range out.Log {
		if line.IsWarning {
			log.Warning(line.Text)
		} else {
			log.Info(line.Text)
		}
	}
	for _, name := range out.Unwatch {
		l.peers[name].stop()
		l.peers[name].isStopped = true
		delete(l.peers, name)
	}
	for _, peer := range out.Watch {
		l.watch(ctx, peer)
	}
	for _, name := range out.WatchOwners {
		l.peers[name].watchOwners()
	}
	if out.Result != nil {
		for i, cluster := range out.Result.Clusters {
			out.Result.Clusters[i].Client = l.peers[cluster.Name].Connection
		}
		l.results.Publish(out.Result, out.Changes)
	}
	l.order(out.Checks)
	for _, name := range out.Poll {
		go l.poll(ctx, name, l.peers[name])
	}
	if out.Ballot != nil {
		go l.writeBallot(ctx, l.peers[l.config.LocalCluster], out.Ballot)
	}
	return out.Next
}

func (l *loop) poll(ctx context.Context, cluster string, w *watches) {
	// A later reply would be of little use, and the next poll may find a better connection.
	ctx, cancel := context.WithTimeout(ctx, policy.FenceTime-policy.PollInterval)
	defer cancel()
	ballot, err := object.ReadBallot(ctx, w, l.namespace, w.ballot)
	w.ballot = ballot
	l.inbox.Put(queued{Event: Polled(cluster, ballot, kube.Describe(err)), from: w})
}

func (l *loop) writeBallot(ctx context.Context, local kube.API, ballot *object.Ballot) {
	ctx, cancel := context.WithTimeout(ctx, policy.FenceTime)
	defer cancel()
	err := object.WriteBallot(ctx, local, l.namespace, ballot)
	if kube.HasCode(err, http.StatusConflict) {
		err = nil
	}
	l.inbox.Put(queued{Event: BallotWritten(kube.Describe(err))})
}

func (l *loop) order(orders []model.CheckOrder) {
	for _, order := range orders {
		if order.Stop {
			l.checker.Stop(order.Request, order.Plan)
		} else {
			l.checker.Start(order.Request, order.Plan)
		}
	}
}

func (l *loop) watch(ctx context.Context, peer Peer) {
	if w := l.peers[peer.Name]; w != nil {
		// The watches go on, so a renewed token leaves the peer in sight.
		w.SetKubeconfig(peer.Kubeconfig)
		return
	}
	watched := kube.Selection{Namespaces: l.config.Namespaces}
	records := kube.Selection{Namespaces: l.config.Namespaces, Zones: l.config.ServedZones}
	if peer.Origin != result.Local {
		peer.Credentials.RequireTLS = !l.config.InsecurePeers
		// A peer's authoritative records are large, and only its own name server uses them.
		records.Labels = object.AuthoritativeLabel + "!=true"
	}

	ctx, stop := context.WithCancel(ctx)
	w := &watches{Connection: l.connect(ctx, peer.Credentials), stop: stop}
	l.peers[peer.Name] = w
	w.LimitBackoff(ctx, l.config.Grace)
	if peer.Origin == result.FromSecret {
		w.SetKubeconfig(peer.Kubeconfig)
	}
	object.Records.Watch(ctx, w, records, toInbox(l, w, peer.Name, Records))
	object.Probes.Watch(ctx, w, watched, toInbox(l, w, peer.Name, Probes))
	object.Leases.Watch(ctx, w, object.VerdictsIn(l.namespace), toInbox(l, w, peer.Name, Verdicts))
	object.Drains.Watch(ctx, w, kube.Selection{}, toInbox(l, w, peer.Name, Drains))
	object.Latches.Watch(ctx, w, kube.Selection{Namespaces: []string{l.namespace}}, toInbox(l, w, peer.Name, Latches))
	object.Policies.Watch(ctx, w, watched, toInbox(l, w, peer.Name, Policies))
	w.watchOwners = func() {
		// It names no zone, so none of the records' endpoints are kept.
		owners := kube.Selection{Namespaces: l.config.Namespaces, Labels: object.AuthoritativeLabel + "=true," + object.ZoneLabel}
		object.Records.Watch(ctx, w, owners, toInbox(l, w, peer.Name, Owners))
	}
}

// toInbox returns a function that passes a watch's updates to the loop.
func toInbox[T any](l *loop, from *watches, cluster string, event func(string, kube.Update[T]) Event) func(kube.Update[T]) {
	return func(update kube.Update[T]) { l.inbox.Put(queued{Event: event(cluster, update), from: from}) }
}
