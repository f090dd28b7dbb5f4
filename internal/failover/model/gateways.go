package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/object"
)

// probeKind is all that a host with no probe learns from another host's probe of the same address.
type probeKind struct {
	port             int
	interval         time.Duration
	failureThreshold int
	cannotConnect    bool
}

func kindOf(probe *object.Probe) probeKind {
	return probeKind{probe.Request.Port, probe.Interval, probe.FailureThreshold, probe.CannotConnect}
}

// compare puts the lowest port first, and there the quickest probe.
func (k probeKind) compare(other probeKind) int {
	return cmp.Or(
		cmp.Compare(k.port, other.port),
		cmp.Compare(k.interval, other.interval),
		cmp.Compare(k.failureThreshold, other.failureThreshold),
	)
}

// gatewayKey has the namespace, so that one team's probes say nothing about another team's hosts.
type gatewayKey string

func gatewayKeyOf(namespace, address string) gatewayKey { return gatewayKey(namespace + "/" + address) }

// gateway is what a cluster's probes of one address have in common.
type gateway struct {
	// kinds counts the probes by kind.
	kinds counts[probeKind]

	// sumUp sets the rest.
	// first is the kind that a connect to the gateway copies. Every server chooses the same.
	first probeKind
	// down is set if none of the probes can connect.
	down bool
	// summedUp is false until then.
	summedUp bool
}

// countProbe counts a probe at its gateway or, with n = -1, takes it out again.
func (c *cluster) countProbe(probe *object.Probe, n int) {
	if probe.Refusal != "" {
		return
	}
	key := gatewayKeyOf(probe.Key.Namespace, probe.Request.Address)
	g := c.gateways[key]
	if g == nil {
		g = &gateway{kinds: counts[probeKind]{}}
		c.gateways[key] = g
	}
	g.kinds.add(kindOf(probe), n)
	c.changedGateways[key] = struct{}{}
}

// sumUpChangedGateways returns those at which stand-ins have to change.
func (c *cluster) sumUpChangedGateways() (changed []gatewayKey) {
	if len(c.changedGateways) == 0 {
		return nil
	}
	for key := range c.changedGateways {
		g := c.gateways[key]
		if len(g.kinds) == 0 {
			delete(c.gateways, key)
			changed = append(changed, key)
		} else if g.sumUp() {
			changed = append(changed, key)
		}
	}
	c.changedGateways = map[gatewayKey]struct{}{}
	return changed
}

// sumUp reports whether the gateway's stand-ins have to change. The gateway must have a probe.
func (g *gateway) sumUp() (changed bool) {
	kinds := slices.Collect(maps.Keys(g.kinds))
	first := slices.MinFunc(kinds, probeKind.compare)
	down := !slices.ContainsFunc(kinds, func(kind probeKind) bool { return !kind.cannotConnect })
	changed = !g.summedUp || first.compare(g.first) != 0 || down != g.down
	g.first, g.down, g.summedUp = first, down, true
	return changed
}

// connect returns a connect with no address, at a port that the gateway's probes use.
func (g *gateway) connect() object.Probe {
	return object.Probe{
		Request:          object.ProbeRequest{Port: g.first.port, ConnectOnly: true},
		Interval:         g.first.interval,
		FailureThreshold: g.first.failureThreshold,
	}
}
