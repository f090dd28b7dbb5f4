package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/resolvers"
)

// The reference DNSPolicy's probe. Its TTL of 60 s is the lab's default.
const (
	referenceInterval  = 30 * time.Second
	referenceThreshold = 2
)

// stanza is a way to configure activegroups.
type stanza struct {
	name, title, line string
	objective         time.Duration
	rounds            int
}

func clientSections(ctx context.Context, results *report) error {
	stanzas := []stanza{
		{name: "within", title: "`within 5s`", line: "within 5s", objective: 5 * time.Second, rounds: *rounds},
		{name: "default", title: "by default", objective: policy.DefaultWithin, rounds: 1},
	}
	for _, s := range stanzas {
		if *onlyStanza != "" && *onlyStanza != s.name {
			continue
		}
		progress("Measuring what clients get, %s", s.title)
		if err := measureClients(ctx, s, results); err != nil {
			return fmt.Errorf("clients, %s: %w", s.title, err)
		}
	}
	return nil
}

// clientLab is two clusters behind real resolvers. The primary alone serves
// until it fails, so every cache holds the address that fails.
type clientLab struct {
	*lab.Lab
	standby, primary *lab.Cluster
	resolvers        []*resolvers.Resolver
	stanza           stanza
	gateways         []*gateway
}

func measureClients(ctx context.Context, s stanza, results *report) error {
	l, err := lab.Start(ctx, resolvers.LabOptions("priority demo-02 demo-01\n"+s.line))
	if err != nil {
		return err
	}
	defer l.Close()
	if err := resolvers.Delegate(ctx, l); err != nil {
		return err
	}
	unbound, errUnbound := resolvers.StartUnbound(ctx, l)
	bind, errBIND := resolvers.StartBIND(ctx, l)
	knot, errKnot := resolvers.StartKnot(ctx, l)
	if err := cmp.Or(errUnbound, errBIND, errKnot); err != nil {
		return err
	}
	cache, err := resolvers.StartClusterDNS(ctx, l, unbound)
	if err != nil {
		return err
	}
	c := &clientLab{Lab: l, standby: l.Clusters[0], primary: l.Clusters[1], stanza: s}
	c.resolvers = []*resolvers.Resolver{unbound, bind, knot, cache}
	defer c.removeGateways()

	// The deaths come first, because every further host slows the cluster's restarts.
	var all []*trial
	for _, fail := range []func(context.Context) ([]*trial, error){c.failCluster, c.failGateways} {
		trials, err := fail(ctx)
		c.reportTimes(trials, results)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, l.Logs("ns"))
		}
		all = append(all, trials...)
	}
	c.reportLost(all, results)
	return nil
}

// failGateways runs all the failures of a gateway, in all rounds, at once. Each has its own host.
func (c *clientLab) failGateways(ctx context.Context) ([]*trial, error) {
	failures := []struct {
		name  string
		cause func(*gateway) error
	}{
		{"503s", (*gateway).return503},
		{"A hang", (*gateway).hang},
		{"A refused port", (*gateway).close},
		{"A gateway that drops every packet", (*gateway).dropPackets},
	}
	var trials []*trial
	for _, failure := range failures {
		for round := range c.stanza.rounds {
			host, g, err := c.publishHost()
			if err != nil {
				return nil, err
			}
			cause := func() error { return failure.cause(g) }
			trials = append(trials, &trial{failure: failure.name, round: round, host: host, gateway: g, cause: cause})
		}
	}
	for _, t := range trials {
		if err := c.untilPrimaryServes(ctx, t.host, t.gateway); err != nil {
			return nil, err
		}
	}

	errs := make([]error, len(trials))
	var wg sync.WaitGroup
	for i, t := range trials {
		wg.Go(func() { errs[i] = c.runTrial(ctx, t, c.Servers()) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return trials, nil
}

// publishHost publishes a new host from both clusters, and returns it with its gateway in the primary.
func (c *clientLab) publishHost() (host string, g *gateway, err error) {
	host = hostName(len(c.gateways))
	g = newGateway(c.Lab, len(c.gateways))
	if err := g.open(); err != nil {
		return "", nil, err
	}
	c.gateways = append(c.gateways, g)
	for cluster, address := range map[*lab.Cluster]string{c.primary: g.ip, c.standby: c.standby.Gateway} {
		record := cluster.Source(lab.Host{Name: host, Address: address, Interval: referenceInterval.String()})
		record.Spec.HealthCheck.FailureThreshold = referenceThreshold
		if err := cluster.Put(record); err != nil {
			return "", nil, err
		}
	}
	return host, g, nil
}

func (c *clientLab) removeGateways() {
	for _, g := range c.gateways {
		g.remove()
	}
}

// untilPrimaryServes waits until both probes of a host pass, and the operators and name servers give only the primary.
func (c *clientLab) untilPrimaryServes(ctx context.Context, host string, g *gateway) error {
	return c.Poll(ctx, 250*time.Millisecond, 2*lab.Patience, func() error {
		return errors.Join(
			probePasses(c.primary, lab.Host{Name: host, Address: g.ip}),
			probePasses(c.standby, lab.Host{Name: host}),
			c.primary.Published(host, g.ip),
			c.standby.Published(host, g.ip),
			c.OnAll(func(s *lab.Server) error { return s.HasAddresses(host, g.ip) })())
	})
}

func probePasses(c *lab.Cluster, host lab.Host) error {
	var probe struct{ Status struct{ Healthy bool } }
	if err := c.Call(http.MethodGet, lab.ProbesPath+"/"+c.ProbeName(host), nil, &probe); err != nil {
		return err
	}
	if !probe.Status.Healthy {
		return fmt.Errorf("%s: the probe of %s does not pass", c.Name, host.Name)
	}
	return nil
}
