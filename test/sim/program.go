package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/snapshot"
	"example.com/coredns-activegroups/internal/publish/verdicts"
	"example.com/coredns-activegroups/internal/publish/write"
)

// program stands in for the loops around the product's step. It has no rule of its own.
type program struct {
	*replica
	running bool
	// isFrozen is set while the process gets no CPU, and backlog has what it does next.
	isFrozen bool
	backlog  []func()
	state    *engine.State
	// told is the health that each cluster's watches last reported.
	told map[string]kube.Health
	// hasSecret is what the server was last told of its peers' Secrets.
	hasSecret map[string]bool
	// wakeAt is when a step is planned, or zero.
	wakeAt time.Duration
	checks map[object.ProbeRequest]*scheduledCheck

	schedule verdicts.Schedule
	// writeAt is when a write of the Lease is planned, and writing is set during one.
	writeAt time.Duration
	writing bool
	// encoded is the result that the last write had. A renewal of the same result is not encoded again.
	encoded *result.Result
	content object.StoredVerdicts
	decoded *object.Verdicts

	// traced has what the trace last said of each address.
	traced map[string]string
}

func startProgram(r *replica, config policy.Config, stored engine.Stored) *program {
	p := &program{replica: r, running: true, told: map[string]kube.Health{}, checks: map[object.ProbeRequest]*scheduledCheck{}, traced: map[string]string{}}
	p.hasSecret = map[string]bool{}
	p.state = engine.NewState(config, engine.Origins{OwnLease: r.lease(), Stored: stored}, r.time())
	p.step()
	return p
}

func (p *program) stop() { p.running = false }

// setFrozen stops the process, or lets it go on. The first thing that it then does is to answer a query.
func (p *program) setFrozen(isFrozen bool) {
	if isFrozen == p.isFrozen {
		return
	}
	if p.isFrozen = isFrozen; isFrozen {
		p.referee.noteStop(p.replica)
		return
	}
	if p.isReady() {
		p.answerAll()
	}
	backlog := p.backlog
	p.backlog = nil
	for _, task := range backlog {
		task()
	}
}

// take passes on what a cluster's watches bring.
func (p *program) take(cluster string, changes objects, health kube.Health) {
	isNews := health != p.told[cluster]
	p.told[cluster] = health
	// Leases are not stored.
	ofLeases := health
	ofLeases.Synced, ofLeases.Stored = health.Synced && !health.Stored, false

	var events []engine.Event
	events = withUpdate(events, engine.Records, cluster, changes.records, health, isNews)
	events = withUpdate(events, engine.Probes, cluster, changes.probes, health, isNews)
	events = withUpdate(events, engine.Policies, cluster, changes.policies, health, isNews)
	events = withUpdate(events, engine.Drains, cluster, changes.drains, health, isNews)
	events = withUpdate(events, engine.Latches, cluster, changes.latches, health, isNews)
	events = withUpdate(events, engine.Verdicts, cluster, changes.verdicts, ofLeases, isNews)
	p.step(events...)
}

func withUpdate[T any](
	events []engine.Event, event func(string, kube.Update[T]) engine.Event, cluster string, changes []kube.Change[T], health kube.Health, isNews bool,
) []engine.Event {
	if len(changes) == 0 && !isNews {
		return events
	}
	return append(events, event(cluster, kube.Update[T]{Changes: changes, Health: health}))
}

func (p *program) step(events ...engine.Event) {
	if !p.running {
		return
	}
	if p.isFrozen {
		p.backlog = append(p.backlog, func() { p.step(events...) })
		return
	}
	out := p.state.Step(events, p.time())
	// The orders of different requests come in no fixed order, and a history has to be the same each time.
	slices.SortStableFunc(out.Checks, func(a, b model.CheckOrder) int {
		return cmp.Or(cmp.Compare(a.Request.Address, b.Request.Address), cmp.Compare(a.Request.Hostname, b.Request.Hostname))
	})
	for _, order := range out.Checks {
		p.carryOut(order)
	}
	for _, peer := range out.Watch {
		if peer.Credentials.Secret != "" {
			p.watchAnew(peer.Name)
		}
	}
	for _, name := range out.Poll {
		p.poll(name)
	}
	if out.Ballot != nil {
		p.writeBallot(out.Ballot)
	}
	if out.Result != nil && out.Result.Ready {
		p.takeResult(out.Result, out.Changes)
		p.traceReadings(out.Changes)
	}
	if out.Changes.News && p.config.Writes {
		p.schedule.NoteNews()
		p.planWrite()
	}
	if !out.Next.IsZero() {
		p.planOnce(&p.wakeAt, out.Next, func() { p.step() })
	}
}

// planOnce runs a task at a time, unless planned says that it will have run by then.
func (p *program) planOnce(planned *time.Duration, when time.Time, task func()) {
	at := max(p.now+when.Sub(p.time()), p.now)
	if when.IsZero() {
		at = p.now
	}
	if *planned != 0 && *planned <= at {
		return
	}
	*planned = at
	var run func()
	run = func() {
		switch {
		case p.isFrozen:
			p.backlog = append(p.backlog, run)
		case *planned == at && p.running:
			*planned = 0
			task()
		}
	}
	p.at(at, run)
}

func (p *program) planWrite() {
	if at, isDue := p.schedule.Due(); isDue && !p.writing {
		p.planOnce(&p.writeAt, at, p.writeLease)
	}
}

func (p *program) writeLease() {
	if latest := p.process.latest; latest != p.encoded {
		p.encoded, p.content = latest, verdicts.Of(latest)
		body, err := verdicts.EncodeLease(p.lease().Name, p.content, p.time())
		if err == nil {
			p.decoded, err = object.Leases.Decode(body)
		}
		if err != nil {
			panic(err) // the product cannot read what it writes
		}
	}
	written := *p.decoded
	written.Renewed = p.time()
	p.schedule.Begin(p.content, p.time())
	p.writing = true
	p.after(p.apiDelay(p.cluster), func() {
		if !p.running {
			return
		}
		outcome := write.Done
		switch {
		case !p.reachesAPI(p.cluster):
			outcome = write.Failed
		case p.fault(Leases, p.cluster, "") != nil:
			outcome = write.Refused
		default:
			p.write(p.cluster, objects{verdicts: one(p.lease(), &written)})
		}
		p.writing = false
		p.schedule.End(outcome, 0, p.time())
		p.planWrite()
	})
}

// traceReadings tells which row of the rule each address has now.
func (p *program) traceReadings(changes result.Changes) {
	if p.trace == nil {
		return
	}
	for _, h := range p.hosts {
		decided := p.process.latest.Host(h.name)
		if decided == nil || !slices.Contains(changes.Hosts, h.name) {
			continue
		}
		checks := decided.Checks
		for _, site := range decided.Sites {
			for _, reading := range site.Readings {
				own := checks[0].Tally.Finding()
				checks = checks[1:]
				subject := p.name + " reads " + h.label + " at " + reading.Probe.Request.Address
				text := fmt.Sprintf("%s, shaky %t, own opinion %s: %s", reading.Level, reading.Shaky, own.Opinion, reading.Row.When)
				if p.traced[subject] != text {
					p.traced[subject] = text
					p.tell("  %s: %s", subject, text)
				}
			}
		}
	}
}

// probeToStore returns a probe as the state file has it.
func probeToStore(latest *result.Result, cluster string, probe *object.Probe) *object.Probe {
	for host := range latest.Hosts() {
		for _, site := range host.Sites {
			for _, reading := range site.Readings {
				if site.Cluster == cluster && reading.Probe.Key == probe.Key {
					return snapshot.ProbeToStore(reading)
				}
			}
		}
	}
	return probe
}
