package main

import (
	"context"
	"errors"
	"net"
	"syscall"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/netns"
)

// death is a way in which the primary's API server, operator, name server and gateway all go at once.
type death interface {
	cause(g *gateway) error
	// undo brings back the API server and the operator.
	undo(ctx context.Context) error
}

// killed leaves every port refusing connections.
type killed struct{ cluster *lab.Cluster }

func (k *killed) cause(g *gateway) error {
	for _, p := range processesOf(k.cluster) {
		p.End(syscall.SIGKILL)
	}
	return g.close()
}

func (k *killed) undo(ctx context.Context) error {
	if err := k.cluster.StartAPI(ctx); err != nil {
		return err
	}
	return k.cluster.StartOperator(ctx)
}

// silenced sends nothing, and drops every packet that is sent to it.
type silenced struct {
	cluster *lab.Cluster
	rules   netns.Rules
}

func (s *silenced) cause(g *gateway) error {
	serverIP, _, err := net.SplitHostPort(s.cluster.Server.Address)
	if err != nil {
		return err
	}
	s.rules, err = netns.Drop(g.ip, serverIP, s.cluster.APIAddress)
	// The rules cannot tell the cluster's own requests from others, so its processes are stopped.
	return errors.Join(err, s.signal(syscall.SIGSTOP))
}

func (s *silenced) undo(context.Context) error {
	return errors.Join(s.rules.Lift(), s.signal(syscall.SIGCONT))
}

func (s *silenced) signal(signal syscall.Signal) error {
	var errs []error
	for _, p := range processesOf(s.cluster) {
		errs = append(errs, p.Signal(signal))
	}
	return errors.Join(errs...)
}

func processesOf(c *lab.Cluster) []*lab.Process {
	return []*lab.Process{c.Server.Process, c.API, c.Operator}
}

// failCluster runs the deaths of the primary one after another. With an error, it returns the trials that were finished.
func (c *clientLab) failCluster(ctx context.Context) ([]*trial, error) {
	deaths := []struct {
		name string
		death
	}{
		{"A dead cluster that drops every packet", &silenced{cluster: c.primary}},
		{"A dead cluster that refuses connections", &killed{cluster: c.primary}},
	}
	var trials []*trial
	for _, next := range deaths {
		for round := range c.stanza.rounds {
			// A new host starts from the operators' usual records, whatever the last death left in them.
			host, g, err := c.publishHost()
			if err != nil {
				return trials, err
			}
			if err := c.untilPrimaryServes(ctx, host, g); err != nil {
				return trials, err
			}
			cause := func() error { return next.cause(g) }
			t := &trial{failure: next.name, round: round, host: host, gateway: g, cause: cause}
			if err := c.runTrial(ctx, t, []*lab.Server{c.standby.Server}); err != nil {
				return trials, err
			}
			trials = append(trials, t)
			if err := c.revive(ctx, next.death); err != nil {
				return trials, err
			}
		}
	}
	return trials, nil
}

// revive undoes a death. It restarts the name servers and the
// resolvers too, because one that still doubts the primary would leave it sooner.
func (c *clientLab) revive(ctx context.Context, d death) error {
	if err := d.undo(ctx); err != nil {
		return err
	}
	for _, s := range c.Servers() {
		if err := s.Restart(ctx); err != nil {
			return err
		}
	}
	for _, r := range c.resolvers {
		if err := r.Restart(ctx); err != nil {
			return err
		}
	}
	return nil
}
