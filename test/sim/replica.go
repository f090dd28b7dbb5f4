package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// maxSkew is how far a server's clock may be from the true time.
const maxSkew = 200 * time.Millisecond

// replica is a name server's place in a Deployment. Processes come and go there.
type replica struct {
	*world
	name    string
	cluster *cluster
	index   int
	skew    time.Duration

	// process is nil while none runs.
	process *process
	// pods counts those that have had the place. Each has a Lease of its own.
	pods int
	// stateFile is what the pod has stored, if anything.
	stateFile *stateFile
	// luck is by target: see world.application.
	luck []int
}

// process is one run of the product.
type process struct {
	running bool
	program *program
	// links is by cluster.
	links  []*link
	stored *stateFile
	zone   *zone.Zone
	// latest is nil until the first decision.
	latest *result.Result
	// hasConnected is by target.
	hasConnected []bool
	// writesLatch is by host.
	writesLatch []bool
	chronicle   chronicle
}

// stateFile is what `state` keeps.
type stateFile struct {
	// objects is by cluster. It has nil for one that was never read.
	objects   []*objects
	decisions engine.Stored
}

func (r *replica) time() time.Time { return epoch.Add(r.now + r.skew) }

func (r *replica) isReady() bool {
	return r.process != nil && r.process.latest != nil && !r.process.program.isFrozen
}

func (r *replica) lease() kube.Key {
	return kube.Key{Namespace: object.DefaultServerNamespace, Name: fmt.Sprintf("%s-%d", r.name, r.pods)}
}

// followFaults stops or starts the process, and breaks or mends its watches.
func (r *replica) followFaults() {
	i := slices.IndexFunc(r.faults, func(f *Event) bool { return f.Kind == Restart && r.isNamedBy(f) })
	if i < 0 && !r.isDead(r.cluster) {
		if r.process == nil {
			r.startProcess()
		}
		r.process.program.setFrozen(slices.ContainsFunc(r.faults, func(f *Event) bool { return f.Kind == Freeze && r.isNamedBy(f) }))
		r.process.program.followSecrets()
		for _, l := range r.process.links {
			l.followFaults()
		}
		return
	}
	if r.process != nil {
		r.stopProcess()
	}
	if i >= 0 && r.faults[i].how() == "fresh" {
		r.pods++
		r.stateFile = nil
	}
}

func (r *replica) startProcess() {
	r.luck = make([]int, len(r.targets))
	p := &process{running: true, stored: r.stateFile, hasConnected: make([]bool, len(r.targets)), writesLatch: make([]bool, len(r.hosts))}
	p.chronicle.told = make([][]report.Transition, len(r.hosts))
	p.zone = zone.New(zone.Config{Origin: origin}, zone.NewSerial(), func(zone.Problem) {})
	p.zone.SetFence(func(scope string) bool { return p.latest.Quorum.Fence.Stops(scope, r.time()) })
	r.process = p

	config := r.config
	config.LocalCluster = r.cluster.name
	reorders := func(e Event) bool {
		return e.Kind == Restart && e.how() == "reordered" && e.At <= r.now && r.isNamedBy(&e)
	}
	if slices.ContainsFunc(r.script.Events, reorders) {
		config.Policy.Priority = slices.Clone(config.Policy.Priority)
		slices.Reverse(config.Policy.Priority)
	}
	for _, c := range r.clusters {
		l := &link{replica: r, process: p, to: c}
		p.links = append(p.links, l)
		c.links = append(c.links, l)
		if c != r.cluster && !r.script.has(Secret) {
			config.Peers = append(config.Peers, policy.Peer{Name: c.name, Credentials: kube.Credentials{File: c.name}})
		}
	}
	if r.script.has(Secret) {
		config.PeerSecrets.Namespaces = []string{object.DefaultServerNamespace}
	}
	var decisions engine.Stored
	if p.stored != nil {
		decisions = p.stored.decisions
	}
	p.program = startProgram(r, config, decisions)
}

func (r *replica) stopProcess() {
	p := r.process
	if p.latest != nil {
		r.stateFile = r.store(p)
	}
	p.running = false
	p.program.stop()
	for _, l := range p.links {
		l.to.links = slices.DeleteFunc(l.to.links, func(other *link) bool { return other == l })
	}
	r.process = nil
	r.referee.noteStop(r)
}

// store returns the state file that a process leaves.
func (r *replica) store(p *process) *stateFile {
	file := &stateFile{objects: make([]*objects, len(p.links))}
	file.decisions = engine.Stored{ActiveSets: map[string][]string{}, Latches: map[string]*object.LatchSpec{}}
	for scope := range p.latest.Scopes() {
		file.decisions.ActiveSets[scope.Name] = scope.Decision.Active
		if latch := scope.UnstoredLatch(); latch != nil {
			file.decisions.Latches[scope.Name] = latch
		}
	}
	for i, l := range p.links {
		if !l.health.Synced {
			continue
		}
		kept := l.known.clone()
		kept.verdicts = nil
		for j, probe := range kept.probes {
			if probe.Object != nil {
				kept.probes[j].Object = probeToStore(p.latest, l.to.name, probe.Object)
			}
		}
		file.objects[i] = &kept
	}
	return file
}

// takeResult is the consumers: the zone, the writer of latches, and the history.
func (r *replica) takeResult(latest *result.Result, changes result.Changes) {
	p := r.process
	p.latest = latest
	for _, h := range r.hosts {
		if slices.Contains(changes.Hosts, h.name) {
			r.build(h)
		}
		// The step runs whenever a fence is reached, so no SERVFAIL begins unseen.
		if slices.Contains(changes.Hosts, h.name) || r.referee.seats[r.index].stopped[h.index] != r.isStopped(h) {
			r.answer(h)
		}
		r.planLatch(h)
	}
	r.tellHistory(latest, changes)
}

// nowhere is a client that nothing locates.
type nowhere struct{}

func (nowhere) Locate() (zone.Location, bool) { return zone.Location{}, false }

func (r *replica) isStopped(h *host) bool {
	decided := r.process.latest.Host(h.name)
	return decided != nil && r.process.latest.Stops(decided, r.time())
}

// build builds a host's names.
func (r *replica) build(h *host) {
	p := r.process
	for _, record := range p.links[r.cluster.index].known.records {
		if record.Object != nil && record.Object.RootHost == h.name && record.Object.Authoritative {
			p.zone.SetRecord(record.Key, record.Object)
		}
	}
	p.zone.Steer(steering.Of(p.latest.Decisions, h.name))
	p.zone.Commit()
}

func (r *replica) answerAll() {
	for _, h := range r.hosts {
		r.answer(h)
	}
}

// answer shows the referee what a query gets. A witness gets none.
func (r *replica) answer(h *host) {
	if r.cluster.isWitness {
		return
	}
	reply := r.process.zone.Lookup(h.name, dns.TypeA, nowhere{})
	if reply.Rcode == dns.RcodeServerFailure {
		r.referee.noteServFail(r, h)
		return
	}
	var given answer
	for _, rr := range reply.Answer {
		address := rr.(*dns.A).A.String()
		given.targets = given.targets.with(h.targets[slices.IndexFunc(h.targets, func(t *target) bool { return t.address == address })])
		given.ttl = max(given.ttl, time.Duration(rr.Header().Ttl)*time.Second)
	}
	r.referee.noteAnswer(r, h, given)
}

// planLatch writes a host's latch into the local cluster if that lacks it, and tries again until it has it.
func (r *replica) planLatch(h *host) {
	p := r.process
	if p.writesLatch[h.index] || p.latest.Scope(h.name).UnstoredLatch() == nil {
		return
	}
	p.writesLatch[h.index] = true
	r.after(r.between(10*time.Millisecond, 200*time.Millisecond), func() {
		p.writesLatch[h.index] = false
		if !p.running {
			return
		}
		latch := p.latest.Scope(h.name).UnstoredLatch()
		if r.isReady() && r.reachesAPI(r.cluster) && latch.Beats(r.cluster.store.latchOf(h)) {
			obj := &object.Latch{Key: kube.Key{Name: h.name}, Scope: h.name, Spec: *latch}
			r.tell("%s stores a latch of %s onto %v, with %v out", r.name, h.label, latch.Serving, latch.Out)
			r.write(r.cluster, objects{latches: one(obj.Key, obj)})
		}
		r.planLatch(h)
	})
}

// latchOf returns a host's latch, or nil.
func (o *objects) latchOf(h *host) *object.LatchSpec {
	for _, latch := range o.latches {
		if latch.Object.Scope == h.name {
			return &latch.Object.Spec
		}
	}
	return nil
}

// dial returns how one attempt ends. A connect goes no further than the gateway.
func (r *replica) dial(request object.ProbeRequest) reply {
	t := r.targets[slices.IndexFunc(r.targets, func(t *target) bool {
		return t.address == request.Address && (request.ConnectOnly || t.host.name == request.Hostname)
	})]
	if !request.ConnectOnly {
		return r.request(t)
	}
	ended := r.connectionTo(t)
	for _, behind := range r.targets {
		if behind.address == t.address && ended == passes {
			r.process.hasConnected[behind.index] = true
		}
	}
	return ended
}
