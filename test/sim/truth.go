package sim

import (
	"slices"
	"time"
)

// This file says what is really true at the present moment. It follows from the faults in force.

const (
	// An application that flaps works and fails in turn. It never works for as long as a run of passes takes.
	flapWorks, flapFails = 3 * time.Second, 12 * time.Second
	// longestLuck bounds the passes in a row that one caller gets from an application that fails in part.
	// A longer run would be a recovery, for all that anyone could tell.
	longestLuck = 8
)

// fault returns the first fault of a kind that is in force for a cluster, or nil. part is "" to match any.
func (w *world) fault(kind Kind, c *cluster, part string) *Event {
	for _, f := range w.faults {
		if f.Kind == kind && (f.Target == c.name || f.Target == all) && (f.Part == "" || part == "" || f.Part == part) {
			return f
		}
	}
	return nil
}

// how returns the first word of such a fault, or "".
func (w *world) how(kind Kind, c *cluster, part string) string {
	if f := w.fault(kind, c, part); f != nil {
		return f.how()
	}
	return ""
}

func (w *world) isDead(c *cluster) bool { return w.fault(Cluster, c, "") != nil }

func (w *world) apiWorks(c *cluster) bool {
	how := w.how(API, c, "")
	return !w.isDead(c) && (how == "" || how == "slow")
}

func (r *replica) isNamedBy(f *Event) bool {
	return f.Target == r.name || f.Target == r.cluster.name || f.Target == all
}

// isCut reports whether a replica's packets for a cluster's "api" or "gateway" are dropped.
// A cut from a whole cluster leaves the paths within that cluster alone.
func (r *replica) isCut(what string, to *cluster) bool {
	return slices.ContainsFunc(r.faults, func(f *Event) bool {
		if f.Kind != Cut || !r.isNamedBy(f) || (f.how() != what && f.how() != "both") {
			return false
		}
		if to == r.cluster && f.Target != r.name {
			return false
		}
		return f.Words[1] == to.name || f.Words[1] == all
	})
}

func (r *replica) isStalled(c *cluster) bool {
	return slices.ContainsFunc(r.faults, func(f *Event) bool { return f.Kind == Stall && r.isNamedBy(f) && f.Words[0] == c.name })
}

func (r *replica) reachesAPI(c *cluster) bool { return r.apiWorks(c) && !r.isCut("api", c) }

// isRefusedBy reports whether a request to an API that does not work fails at once.
func (r *replica) isRefusedBy(c *cluster) bool {
	return !r.isCut("api", c) && (r.how(API, c, "") == "refuses" || r.how(Cluster, c, "") == "refuses")
}

// reply is how a request ends.
type reply uint8

const (
	passes reply = iota
	refused
	dropped
	hangs
	// slow passes, a little after the reply limit.
	slow
	returns503
	returns404
	returns403
	failsInTLS
)

func (r reply) connects() bool { return r != refused && r != dropped }

// connection returns passes if a connection from a cluster is accepted. from is nil for a client.
func (w *world) connection(from *cluster, t *target) reply {
	switch {
	case w.how(Cluster, t.cluster, "") == "refuses", w.how(Gateway, t.cluster, t.number) == "refuses":
		return refused
	case w.how(Cluster, t.cluster, "") == "drops", w.how(Gateway, t.cluster, t.number) == "drops":
		return dropped
	case from != t.cluster && w.fault(Balancer, t.cluster, t.number) != nil:
		return dropped
	case from == t.cluster && w.fault(Hairpin, t.cluster, t.number) != nil:
		return dropped
	}
	return passes
}

func (r *replica) connectionTo(t *target) reply {
	if r.isCut("gateway", t.cluster) {
		return dropped
	}
	return r.connection(r.cluster, t)
}

// application returns what the application does with one request. luck counts the caller's passes in a row.
func (w *world) application(t *target, luck *int) reply {
	if w.isDead(t.cluster) {
		return hangs
	}
	f := w.fault(App, t.cluster, t.host.label)
	if f == nil {
		return passes
	}
	fails := true
	switch f.how() {
	case "404":
		return returns404
	case "hangs":
		return hangs
	case "slow":
		return slow
	case "50%", "hangs-50%":
		fails = *luck >= longestLuck || w.random.IntN(100) < 50
	case "80%":
		fails = *luck >= longestLuck || w.random.IntN(100) < 80
	case "flaps":
		fails = (w.now-f.At)%(flapFails+flapWorks) < flapFails
	case "overloads":
		fails = w.referee.hasClients(t)
	}
	if fails {
		*luck = 0
		if f.how() == "hangs-50%" {
			return hangs
		}
		return returns503
	}
	*luck++
	return passes
}

// request returns how a replica's check ends.
func (r *replica) request(t *target) reply {
	if connection := r.connectionTo(t); connection != passes {
		return connection
	}
	firewall := r.how(Firewall, t.cluster, "")
	if firewall == "403" && !r.isDead(t.cluster) {
		return returns403
	}
	ended := r.application(t, &r.luck[t.index])
	// A gateway that passes TLS through to an application that hangs leaves the handshake hanging.
	if firewall == "tls" && ended != hangs {
		return failsInTLS
	}
	return ended
}

// quality is what an address is worth to clients, worst first.
type quality uint8

const (
	unreachable quality = iota
	failing
	onlySlow
	// patchy works for some requests, or at some times.
	patchy
	good
)

func (w *world) quality(t *target) quality {
	if w.connection(nil, t) != passes {
		return unreachable
	}
	if w.isDead(t.cluster) {
		return failing
	}
	switch w.how(App, t.cluster, t.host.label) {
	case "":
		return good
	case "slow":
		return onlySlow
	case "503", "404", "hangs":
		return failing
	}
	return patchy
}
