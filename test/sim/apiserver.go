package sim

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const (
	// silenceNoticedAfter is how long a client takes to miss a heartbeat.
	silenceNoticedAfter = 2500 * time.Millisecond
	// longestBackoff is how long a client may take to try a failed API again.
	longestBackoff = 2 * time.Second
)

// objects is all that an API server holds, or one batch of changes to that.
type objects struct {
	records  []kube.Change[*object.Record]
	probes   []kube.Change[*object.Probe]
	verdicts []kube.Change[*object.Verdicts]
	policies []kube.Change[*object.Policy]
	drains   []kube.Change[*object.Drain]
	latches  []kube.Change[*object.Latch]
}

func one[T any](key kube.Key, object T) []kube.Change[T] {
	return []kube.Change[T]{{Key: key, Object: object}}
}

// apply leaves a deleted object as an entry with none, so that a watch which resumes learns of it.
func (o *objects) apply(changes objects) {
	o.records = merged(o.records, changes.records)
	o.probes = merged(o.probes, changes.probes)
	o.verdicts = merged(o.verdicts, changes.verdicts)
	o.policies = merged(o.policies, changes.policies)
	o.drains = merged(o.drains, changes.drains)
	o.latches = merged(o.latches, changes.latches)
}

func merged[T any](held, changes []kube.Change[T]) []kube.Change[T] {
	for _, change := range changes {
		if i := slices.IndexFunc(held, func(old kube.Change[T]) bool { return old.Key == change.Key }); i >= 0 {
			held[i] = change
		} else {
			held = append(held, change)
		}
	}
	return held
}

func (o *objects) clone() (copied objects) {
	copied.apply(*o)
	return copied
}

// write stores changes in a cluster, and sends them to its watches.
func (w *world) write(c *cluster, changes objects) {
	c.store.apply(changes)
	for _, l := range c.links {
		l.send(changes)
	}
}

// writeEverywhere is GitOps: each cluster gets the changes as soon as its API works.
func (w *world) writeEverywhere(changes objects) {
	for _, c := range w.clusters {
		if !c.isWitness {
			w.writeWhenPossible(c, changes)
		}
	}
}

func (w *world) writeWhenPossible(c *cluster, changes objects) {
	c.unwritten = append(c.unwritten, changes)
	w.retryWrites(c)
}

func (w *world) retryWrites(c *cluster) {
	for len(c.unwritten) > 0 && w.apiWorks(c) {
		w.write(c, c.unwritten[0])
		c.unwritten = c.unwritten[1:]
	}
}

// apiDelay draws the time that a write or an event takes.
func (w *world) apiDelay(c *cluster) time.Duration {
	if w.how(API, c, "") == "slow" {
		return w.between(50*time.Millisecond, 140*time.Millisecond)
	}
	return w.between(time.Millisecond, 20*time.Millisecond)
}

// link is one process's watches on one cluster.
type link struct {
	*replica
	process *process
	to      *cluster

	// health is what the process was last told, and known all the objects.
	health kube.Health
	known  objects
	// flows is set while changes get through. Otherwise a stall keeps them in heldBack, and a failure loses them.
	flows    bool
	heldBack []objects
	// lastArrival keeps the changes in order.
	lastArrival time.Duration
	// changes tells a step that was planned before the latest fault or repair to do nothing.
	changes int
	works   bool
}

func (l *link) send(changes objects) {
	switch {
	case !l.flows:
	case l.isStalled(l.to):
		l.heldBack = append(l.heldBack, changes)
	default:
		l.lastArrival = max(l.lastArrival, l.now+l.apiDelay(l.to))
		l.at(l.lastArrival, func() { l.deliver(changes) })
	}
}

func (l *link) deliver(changes objects) {
	if l.process.running {
		l.known.apply(changes)
		l.process.program.take(l.to.name, changes, l.health)
	}
}

// followFaults breaks or mends the watches.
func (l *link) followFaults() {
	if works := l.reachesAPI(l.to); works != l.works || l.changes == 0 {
		l.works = works
		l.changes++
		l.flows, l.heldBack = false, nil
		if works {
			l.planConnect()
		} else {
			l.planFailure()
		}
	}
	if !l.isStalled(l.to) {
		heldBack := l.heldBack
		l.heldBack = nil
		for _, changes := range heldBack {
			l.send(changes)
		}
	}
}

func (l *link) unlessOvertaken(wait time.Duration, step func()) {
	changes := l.changes
	l.at(max(l.now+wait, l.lastArrival), func() {
		if l.changes == changes {
			step()
		}
	})
}

func (l *link) planConnect() {
	wait := l.apiDelay(l.to)
	if l.health.Failing() {
		wait = l.between(wait, longestBackoff)
	}
	l.unlessOvertaken(wait, func() {
		l.flows = true
		l.health = kube.Health{Synced: true}
		l.deliver(l.to.store.clone())
	})
}

func (l *link) planFailure() {
	wait := silenceNoticedAfter
	if l.isRefusedBy(l.to) {
		wait = l.apiDelay(l.to)
	}
	l.unlessOvertaken(wait, func() {
		if l.health.Failing() {
			return
		}
		l.health.FailingSince, l.health.Reason = l.time(), "no answer"
		var standIns objects
		if stored := l.process.stored; stored != nil && !l.health.Synced && stored.objects[l.to.index] != nil {
			l.health.Synced, l.health.Stored = true, true
			standIns = *stored.objects[l.to.index]
		}
		l.deliver(standIns)
	})
}
