package sim

import (
	"strconv"
	"time"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// The requests by which name servers read and write ballots, and what an etcd restore does to those.

// backupTime is when each cluster's etcd is backed up: after the first latch, and before any fault.
const backupTime = 12 * time.Second

type backup struct {
	latches []kube.Change[*object.Latch]
	ballot  *object.Ballot
}

func (c *cluster) backUp() { c.backup = backup{c.store.clone().latches, c.ballot} }

func (w *world) restore(name string) {
	c := w.clusterNamed(name)
	w.referee.noteChange()
	c.ballot = c.backup.ballot
	w.write(c, objects{latches: c.backup.latches})
}

// ask makes one request. serve runs at the API server, and done when its reply, or the lack of one, reaches the process.
func (p *program) ask(c *cluster, timeout time.Duration, serve func(), done func(failure string)) {
	began := p.now
	fail := func() {
		wait := timeout
		if p.isRefusedBy(c) {
			wait = 0
		}
		p.at(began+wait, func() { done("no answer") })
	}
	p.after(p.apiDelay(c), func() {
		if !p.reachesAPI(c) {
			fail()
			return
		}
		serve()
		p.after(p.apiDelay(c), func() {
			if p.reachesAPI(c) {
				done("")
			} else {
				fail()
			}
		})
	})
}

func (p *program) poll(name string) {
	c := p.clusterNamed(name)
	var ballot *object.Ballot
	p.ask(c, policy.FenceTime-policy.PollInterval, func() { ballot = c.ballot }, func(failure string) {
		p.step(engine.Polled(name, ballot, failure))
	})
}

func (p *program) writeBallot(ballot *object.Ballot) {
	c := p.cluster
	refusal := ""
	serve := func() {
		hasChanged := (c.ballot == nil && ballot.ResourceVersion != "") || (c.ballot != nil && c.ballot.ResourceVersion != ballot.ResourceVersion)
		switch {
		case p.fault(Leases, c, "") != nil:
			refusal = "forbidden"
		case !hasChanged:
			p.storeBallot(ballot)
		}
	}
	p.ask(c, policy.FenceTime, serve, func(failure string) { p.step(engine.BallotWritten(failure + refusal)) })
}

// storeBallot takes a ballot through its stored form.
func (r *replica) storeBallot(ballot *object.Ballot) {
	r.revision++
	var lease kube.Header
	var err error
	lease.Metadata.ResourceVersion = strconv.Itoa(r.revision)
	if lease.Metadata.Annotations, err = ballot.Annotations(); err == nil {
		r.cluster.ballot, err = object.ParseBallot(&lease)
	}
	if err != nil {
		panic(err) // the product cannot read what it writes
	}
	r.turns = append(r.turns, r.now)
	r.tell("%s writes the ballot of %v: %s", r.name, ballot.Known, lease.Metadata.Annotations[object.BallotAnnotation])
}
