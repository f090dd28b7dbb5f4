package sim

import (
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// The DNS Operator, as far as the name servers see it.

const (
	operatorConnectLimit = 3 * time.Second
	reconcileInterval    = time.Second
	operatorLag          = 3 * time.Second
	recordTTL            = 60
)

// operatorProbe is the operator's memory of one probe.
type operatorProbe struct {
	status         object.Probe
	failures, luck int
	// written is what the cluster's API has.
	written *object.Probe
}

func (w *world) operatorRuns(c *cluster) bool {
	return !w.isDead(c) && w.how(Operator, c, "") != "dead"
}

func (w *world) startOperator(c *cluster) {
	for _, h := range w.hosts {
		w.writeRecords(c, h)
	}
	for _, t := range w.targets {
		if t.cluster != c {
			continue
		}
		t.probe.status = object.Probe{
			Key: kube.Key{Namespace: namespace, Name: t.host.label + "-" + t.address}, UID: t.host.label + t.address, Owner: t.host.label,
			Request:  probeRequest(t.host, t.address),
			Interval: w.script.ProbeInterval, FailureThreshold: w.script.ProbeThreshold, Verdict: object.Passing,
		}
		w.writeProbe(t)
		w.after(w.between(0, w.script.ProbeInterval), func() { w.runProbe(t, 0) })
	}
	w.reconcile(c)
}

func probeRequest(h *host, address string) object.ProbeRequest {
	return object.ProbeRequest{Address: address, Hostname: h.name, Path: "/health", Port: 80}
}

// runProbe makes one request. It has no limit on the reply, so a hang holds it up, and changes nothing.
// generation is that of the probe's record.
func (w *world) runProbe(t *target, generation int) {
	if t.cluster.sources[t.host.index].generation != generation {
		return
	}
	ended := w.connection(t.cluster, t)
	if ended == passes {
		ended = w.application(t, &t.probe.luck)
	}
	if ended == hangs || !w.operatorRuns(t.cluster) {
		w.after(w.between(time.Second, 2*time.Second), func() { w.runProbe(t, generation) })
		return
	}
	took := w.between(time.Millisecond, 10*time.Millisecond)
	if ended == dropped {
		took = operatorConnectLimit
	}
	w.after(took, func() {
		t.probe.count(ended)
		w.writeProbe(t)
		w.after(w.script.ProbeInterval, func() { w.runProbe(t, generation) })
	})
}

func (p *operatorProbe) count(ended reply) {
	status := &p.status
	if ended == passes || ended == slow {
		p.failures = 0
		status.Verdict, status.Failure, status.CannotConnect, status.Counting = object.Passing, "", false, false
		return
	}
	p.failures++
	if status.Verdict != object.Failing && p.failures <= status.FailureThreshold {
		status.Counting = true
		return
	}
	status.Verdict, status.Failure, status.CannotConnect, status.Counting = object.Failing, "failed", !ended.connects(), false
}

func (w *world) writeProbe(t *target) {
	p := &t.probe
	if t.cluster.sources[t.host.index].phase != whole {
		return
	}
	isFirst := p.written == nil
	if !isFirst && (*p.written == p.status || !w.operatorRuns(t.cluster) || !w.apiWorks(t.cluster)) {
		return
	}
	p.written = new(p.status)
	changes := objects{probes: one(p.status.Key, p.written)}
	if !isFirst && w.how(Operator, t.cluster, "") == "lags" {
		written := p.written
		w.after(operatorLag, func() {
			if p.written == written {
				w.writeWhenPossible(t.cluster, changes)
			}
		})
		return
	}
	w.write(t.cluster, changes)
}

// reconcile reads the TXT from one of the cluster's name servers, as the operator does when it is nudged.
func (w *world) reconcile(c *cluster) {
	wait := reconcileInterval
	if w.how(Operator, c, "") == "lags" {
		wait += operatorLag
	}
	w.after(wait, func() { w.reconcile(c) })

	i := slices.IndexFunc(c.replicas, (*replica).isReady)
	if i < 0 || !w.operatorRuns(c) || !w.apiWorks(c) {
		return
	}
	for _, h := range w.hosts {
		scope := c.replicas[i].process.latest.Scope(h.name)
		if scope != nil && !slices.Equal(scope.Decision.Active, c.publishedSets[h.index]) {
			c.publishedSets[h.index] = scope.Decision.Active
			w.writeRecords(c, h)
		}
	}
}

// writeRecords writes a host's source record, and the authoritative record with the active groups' addresses.
func (w *world) writeRecords(c *cluster, h *host) {
	active := c.publishedSets[h.index]
	source := &object.Record{
		Key: kube.Key{Namespace: namespace, Name: h.label}, UID: fmt.Sprint(c.name, h.label, c.sources[h.index].generation),
		RootHost: h.name, Group: c.name, OwnerID: c.name,
		ZoneDomain: h.name, ActiveGroups: active, HasHealthCheck: true, Delegated: true, Accepted: true,
	}
	object.SetEndpoints(source, []object.Endpoint{addressEndpoint(h, h.addressesIn(c.name))})
	changes := objects{records: one(source.Key, source)}
	switch c.sources[h.index].phase {
	case terminating:
		source.Deleting = true
		source.Unprobed = &object.Probe{Request: probeRequest(h, ""), Interval: w.script.ProbeInterval, FailureThreshold: w.script.ProbeThreshold}
	case absent:
		changes.records[0].Object = nil
	case bare:
		source.Group, source.OwnerID, source.ZoneDomain, source.ActiveGroups, source.Accepted = "", "", "", nil, false
	}
	if len(active) > 0 {
		merged := authoritativeRecord(c, h, active)
		changes.records = append(changes.records, kube.Change[*object.Record]{Key: merged.Key, Object: merged})
	}
	w.write(c, changes)
}

func authoritativeRecord(c *cluster, h *host, active []string) *object.Record {
	var addresses []string
	ownership := object.Endpoint{Name: "kuadrant-owners-" + h.name, Type: "TXT"}
	for _, group := range active {
		for _, address := range h.addressesIn(group) {
			addresses = append(addresses, address)
			ownership.Targets = append(ownership.Targets,
				fmt.Sprintf("heritage=external-dns,external-dns/group=%s,external-dns/owner=%[1]s,external-dns/targets=%s", group, address))
		}
	}
	record := &object.Record{
		Key: kube.Key{Namespace: namespace, Name: "authoritative-" + h.label}, UID: "authoritative" + c.name + h.label,
		RootHost: h.name, Zone: origin, Authoritative: true,
	}
	object.SetEndpoints(record, []object.Endpoint{addressEndpoint(h, addresses), ownership})
	return record
}

func addressEndpoint(h *host, addresses []string) object.Endpoint {
	return object.Endpoint{Name: h.name, Type: "A", TTL: recordTTL, Targets: addresses}
}

func (h *host) addressesIn(cluster string) []string {
	var addresses []string
	for _, t := range h.targets {
		if t.cluster.name == cluster {
			addresses = append(addresses, t.address)
		}
	}
	return addresses
}
