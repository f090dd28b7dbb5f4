package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

const (
	// holdTime is how long the name servers have to stay agreed.
	holdTime = 10 * time.Second
	// fleetPatience allows for the operators, which back off while a cluster is away.
	fleetPatience = 5 * time.Minute
)

// fiveLab is five primaries with operators and name servers. The last one dies and returns.
type fiveLab struct {
	*lab.Lab
	hosts     []string
	victim    *lab.Cluster
	survivors []*lab.Cluster
	askers    *askers
	results   *report
}

func fiveClusters(ctx context.Context, results *report) error {
	progress("Starting five clusters")
	l, err := lab.Start(ctx, lab.Options{Primaries: 5, NoServers: true, NoOperators: true})
	if err != nil {
		return err
	}
	defer l.Close()
	f := &fiveLab{Lab: l, victim: l.Clusters[4], survivors: l.Clusters[:4], results: results}
	if err := f.run(ctx); err != nil {
		return fmt.Errorf("fleet: %w\n%s", err, l.Logs("ns", "operator"))
	}
	return nil
}

func (f *fiveLab) run(ctx context.Context) error {
	if err := f.startAndPublish(ctx); err != nil {
		return err
	}
	f.askers = newAskers(f.hosts, f.victim.Gateway)
	for _, s := range f.Servers() {
		f.askers.start(ctx, s)
		defer f.askers.stop(s)
	}
	// The losses are worth knowing even if the rest fails.
	defer f.askers.report(f.results)
	if err := f.deathAndReturn(ctx, "killed", f.kill, f.restart); err != nil {
		return err
	}
	return f.deathAndReturn(ctx, "frozen", f.freeze, f.thaw)
}

func (f *fiveLab) startAndPublish(ctx context.Context) error {
	for _, c := range f.Clusters {
		state := filepath.Join(f.Dir, c.Name, "state")
		if err := os.Mkdir(state, 0o700); err != nil {
			return err
		}
		c.Server.Corefile.ActiveGroups = "state " + state
		if err := c.Server.Start(ctx); err != nil {
			return err
		}
	}
	for _, c := range f.Clusters {
		if err := c.StartOperator(ctx); err != nil {
			return err
		}
	}
	for _, name := range []string{"shop", "*.apps"} {
		host := lab.Host{Name: name + "." + lab.Zone, Interval: referenceInterval.String(), FailureThreshold: referenceThreshold}
		if err := f.Publish(host); err != nil {
			return err
		}
		f.hosts = append(f.hosts, host.Name)
	}
	progress("Waiting for the operators to publish %d hosts", len(f.hosts))
	if err := f.untilPublished(ctx, f.Clusters); err != nil {
		return err
	}
	return f.untilAgreed(ctx, f.Clusters)
}

func (f *fiveLab) deathAndReturn(ctx context.Context, how string, die func() error, revive func(context.Context) (time.Time, error)) error {
	title := "One of five clusters is " + how + ": "
	f.askers.stop(f.victim.Server)
	died := time.Now()
	if err := die(); err != nil {
		return err
	}
	agreed, published, err := f.converge(ctx, f.survivors)
	if err != nil {
		return fmt.Errorf("after the cluster was %s: %w", how, err)
	}
	last := f.askers.lastSighting()
	if last.After(agreed) {
		return fmt.Errorf("the dead address was given %s after the name servers had agreed", last.Sub(agreed))
	}
	f.results.note(title+"the last answer with its address", "%.1f s", last.Sub(died).Seconds(), "")
	f.results.note(title+"the other name servers agree", "%.1f s", agreed.Sub(died).Seconds(), "")
	f.results.note(title+"the other operators have unpublished it", "%.1f s", published.Sub(died).Seconds(), "")

	returned, err := revive(ctx)
	if err != nil {
		return err
	}
	f.askers.start(ctx, f.victim.Server)
	agreed, published, err = f.converge(ctx, f.Clusters)
	if err != nil {
		return fmt.Errorf("after the %s cluster returned: %w", how, err)
	}
	title = "It returns: "
	f.results.note(title+"all five name servers have it back", "%.1f s", agreed.Sub(returned).Seconds(), "")
	f.results.note(title+"all five operators have published it", "%.1f s", published.Sub(returned).Seconds(), "")
	return nil
}

// converge returns when the live clusters' name servers came to serve just those clusters, and their operators to publish them.
func (f *fiveLab) converge(ctx context.Context, live []*lab.Cluster) (agreed, published time.Time, err error) {
	err = sideBySide([]func() error{
		func() error {
			defer func() { agreed = time.Now() }()
			return f.untilAgreed(ctx, live)
		},
		func() error {
			defer func() { published = time.Now() }()
			return f.untilPublished(ctx, live)
		},
	})
	if err != nil {
		return agreed, published, err
	}
	for end := time.Now().Add(holdTime); time.Now().Before(end); {
		if err := errors.Join(f.agreed(live), f.answering(live), sleep(ctx, 2*time.Second)); err != nil {
			return agreed, published, fmt.Errorf("the agreement did not hold: %w", err)
		}
	}
	return agreed, published, f.untilPublished(ctx, live)
}

func (f *fiveLab) untilAgreed(ctx context.Context, live []*lab.Cluster) error {
	return f.Poll(ctx, 100*time.Millisecond, fleetPatience, func() error { return f.agreed(live) })
}

func (f *fiveLab) untilPublished(ctx context.Context, live []*lab.Cluster) error {
	return f.Poll(ctx, time.Second, fleetPatience, func() error {
		return f.forEachHost(live, func(c *lab.Cluster, host string) error { return c.Published(host, lab.Gateways(live...)...) })
	})
}

// agreed reads only the TXT records, which is quick enough to be timed.
func (f *fiveLab) agreed(live []*lab.Cluster) error {
	return f.forEachHost(live, func(c *lab.Cluster, host string) error { return c.Server.HasGroups(host, live...) })
}

// answering samples the addresses.
func (f *fiveLab) answering(live []*lab.Cluster) error {
	return f.forEachHost(live, func(c *lab.Cluster, host string) error { return c.Server.HasAddresses(host, lab.Gateways(live...)...) })
}

func (f *fiveLab) forEachHost(clusters []*lab.Cluster, holds func(c *lab.Cluster, host string) error) error {
	for _, c := range clusters {
		for _, host := range f.hosts {
			if err := holds(c, host); err != nil {
				return err
			}
		}
	}
	return nil
}

// kill leaves every port of the victim refusing connections.
func (f *fiveLab) kill() error {
	f.victim.App.Stop()
	for _, p := range processesOf(f.victim) {
		p.Kill()
	}
	return nil
}

// restart returns the time from which the gateway and the API server both answered.
func (f *fiveLab) restart(ctx context.Context) (time.Time, error) {
	if err := f.victim.API.Start(); err != nil {
		return time.Time{}, err
	}
	// It competes with four busy clusters, so it may need longer than at the lab's start.
	ready := func() error { return f.victim.Call(http.MethodGet, "/readyz", nil, nil) }
	if err := f.Poll(ctx, 500*time.Millisecond, fleetPatience, ready); err != nil {
		return time.Time{}, err
	}
	returned := time.Now()
	if err := f.victim.App.Start(); err != nil {
		return returned, err
	}
	return returned, sideBySide([]func() error{
		func() error { return f.victim.Server.Start(ctx) },
		func() error { return f.victim.StartOperator(ctx) },
	})
}

// freeze leaves the victim's connections open, and answers nothing on them.
func (f *fiveLab) freeze() error {
	f.victim.App.Hang(lab.AllHosts)
	return (&silenced{cluster: f.victim}).signal(syscall.SIGSTOP)
}

func (f *fiveLab) thaw(context.Context) (time.Time, error) {
	f.victim.App.Recover(lab.AllHosts)
	return time.Now(), (&silenced{cluster: f.victim}).signal(syscall.SIGCONT)
}
