package sim

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Everyday edits, by which Kuadrant and GitOps tools delete objects and make them again.

// recordPhase is where a source record is in its life.
type recordPhase uint8

const (
	// whole has its status and its probes.
	whole recordPhase = iota
	terminating
	absent
	// bare has been made again, and the operator has yet to take it up.
	bare
)

// sourceRecord is one host's source record in one cluster.
type sourceRecord struct {
	phase recordPhase
	// generation counts the records that have had the name.
	generation int
}

// deleteRecords is the policy controller when a listener has lost its route.
func (w *world) deleteRecords(event *Event) {
	for _, c := range w.clusters {
		for _, h := range w.hosts {
			isNamed := (event.Target == c.name || event.Target == all) && (event.Part == "" || event.Part == h.label)
			if isNamed && !c.isWitness && c.sources[h.index].phase == whole && w.apiWorks(c) {
				c.sources[h.index].phase = terminating
				w.writeRecords(c, h)
				w.after(w.between(0, time.Second), func() { w.deleteProbes(c, h) })
			}
		}
	}
}

// whenThen runs a step once a condition holds.
func (w *world) whenThen(holds func() bool, step func()) {
	if holds() {
		step()
	} else {
		w.after(w.between(50*time.Millisecond, 500*time.Millisecond), func() { w.whenThen(holds, step) })
	}
}

func (w *world) operatorWorks(c *cluster) bool { return w.operatorRuns(c) && w.apiWorks(c) }

func (w *world) deleteProbes(c *cluster, h *host) {
	w.whenThen(func() bool { return w.operatorWorks(c) }, func() {
		for _, t := range h.targets {
			if t.cluster == c {
				t.probe.written = nil
				w.write(c, objects{probes: one[*object.Probe](t.probe.status.Key, nil)})
			}
		}
		w.after(w.between(time.Second, 7*time.Second), func() { w.replaceRecord(c, h) })
	})
}

// replaceRecord waits for every primary to let go of the record, and then for the route.
func (w *world) replaceRecord(c *cluster, h *host) {
	source := &c.sources[h.index]
	enter := func(phase recordPhase) {
		source.phase = phase
		w.referee.noteChange()
		w.writeRecords(c, h)
	}
	allLetGo := func() bool {
		return !slices.ContainsFunc(w.clusters, func(primary *cluster) bool { return !primary.isWitness && !w.operatorWorks(primary) })
	}
	takeUp := func() {
		enter(whole)
		for _, t := range h.targets {
			if t.cluster == c {
				t.probe.failures, t.probe.status.Counting = 0, false
				t.probe.status.Verdict, t.probe.status.Failure, t.probe.status.CannotConnect = object.Unknown, "", false
				w.writeProbe(t)
				w.runProbe(t, source.generation)
			}
		}
	}
	w.whenThen(allLetGo, func() {
		enter(absent)
		w.whenThen(func() bool { return w.fault(Record, c, h.label) == nil && w.apiWorks(c) }, func() {
			source.generation++
			enter(bare)
			w.after(w.between(10*time.Millisecond, time.Second), func() { w.whenThen(func() bool { return w.operatorWorks(c) }, takeUp) })
		})
	})
}

func (w *world) prunePolicy(event *Event) {
	w.writeEverywhere(objects{policies: one[*object.Policy](policyKey, nil)})
	if event.For > 0 {
		w.after(event.For, func() { w.writeEverywhere(w.policyObjects()) })
	}
}

func (s *Script) has(kind Kind) bool {
	return slices.ContainsFunc(s.Events, func(event Event) bool { return event.Kind == kind })
}

// lacksSecretOf reports whether the server's cluster has no Secret for another.
func (r *replica) lacksSecretOf(c *cluster) bool {
	return slices.ContainsFunc(r.faults, func(f *Event) bool {
		return f.Kind == Secret && f.Target == c.name && (len(f.Words) == 0 || slices.Contains(f.Words, r.cluster.name))
	})
}

// followSecrets tells a server which of its peers have a Secret now.
func (p *program) followSecrets() {
	if !p.script.has(Secret) {
		return
	}
	update := kube.Update[*object.Secret]{Health: kube.Health{Synced: true}}
	for _, c := range p.clusters {
		exists := !p.lacksSecretOf(c)
		if exists == p.hasSecret[c.name] {
			continue
		}
		p.hasSecret[c.name] = exists
		change := kube.Change[*object.Secret]{Key: kube.Key{Name: c.name}}
		if exists {
			change.Object = new(object.Secret)
		}
		update.Changes = append(update.Changes, change)
	}
	p.step(engine.Secrets(update))
}

// watchAnew has a link list its cluster for a peer that the server has only just got.
func (p *program) watchAnew(name string) {
	delete(p.told, name)
	for _, l := range p.process.links {
		if l.to.name == name && l.health != (kube.Health{}) {
			p.after(p.apiDelay(l.to), func() { l.deliver(l.known.clone()) })
		}
	}
}
