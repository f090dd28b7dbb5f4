// Command bench measures the binary against baselines from the same run or,
// with -soak, runs it under queries, churn and reloads.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/netns"
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if err := checkFlags(); err != nil {
		return err
	}
	if *soakFor > 0 {
		return soak(ctx, *soakFor)
	}
	if (wanted("clients") || wantsHangs()) && !netns.Inside() {
		return netns.Enter()
	}
	if err := checkMachine(); err != nil {
		return err
	}

	var results report
	defer results.print()
	// The first six come before the clusters are pinned to a core.
	for _, part := range []struct {
		wanted bool
		run    func(context.Context, *report) error
	}{
		{wanted("clients"), clientSections},
		{wantsHangs(), hangs},
		{wanted("flood"), flood},
		{wanted("gdnsd"), besideGdnsd},
		{wanted("api"), apiLoadAndSight},
		{wanted("fleet"), fiveClusters},
		{wanted("startup", "transfers", "queries", "scrape", "nudges", "latency", "failure", "page"), twoClusters},
		{wanted("clusters"), tenClusters},
	} {
		if !part.wanted {
			continue
		}
		if err := part.run(ctx, &results); err != nil {
			return err
		}
	}
	return nil
}

func checkMachine() error {
	packages := map[string]string{"taskset": "util-linux"}
	if wanted("queries", "scrape", "gdnsd") {
		packages["dnsperf"] = "dnsperf"
	}
	if wanted("gdnsd") {
		packages["gdnsd"] = "gdnsd"
	}
	if wanted("clients") {
		maps.Copy(packages, map[string]string{"unbound": "unbound", "named": "bind9"})
	}
	if wanted("clients") || wantsHangs() {
		packages["nft"] = "nftables"
	}
	for tool, name := range packages {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%w (Debian has it in %s)", err, name)
		}
	}
	if runtime.NumCPU() < 2 {
		return errors.New("the benchmark needs two cores")
	}
	return nil
}

var began = time.Now()

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%6s  %s\n", time.Since(began).Round(time.Second), fmt.Sprintf(format, args...))
}

// bench is two clusters with zones of three sizes, each in its own namespace.
type bench struct {
	*lab.Lab
	small, medium, large *fleet
	ours, peer           *build
	results              *report
}

func twoClusters(ctx context.Context, results *report) error {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()

	b := &bench{Lab: l, results: results}
	b.ours, b.peer, err = findBuilds()
	if err != nil {
		return err
	}
	b.small, b.medium, b.large = newFleet(l, "small", 10, 2), newFleet(l, "medium", *large/10, 2), newFleet(l, "large", *large, 2)
	if err := seedWithPolicies(ctx, b.small, b.medium, b.large); err != nil {
		return err
	}
	if err := pinAllButServers(l); err != nil {
		return err
	}

	if wanted("transfers") {
		if err := b.transfers(ctx); err != nil {
			return fmt.Errorf("transfers: %w", err)
		}
	}
	if wanted("page") {
		if err := b.statusPage(ctx); err != nil {
			return fmt.Errorf("page: %w", err)
		}
	}
	if wanted("scrape") {
		if err := b.scrapes(ctx); err != nil {
			return fmt.Errorf("scrape: %w", err)
		}
	}
	if wanted("queries", "nudges") {
		if err := b.withLargeServer(ctx); err != nil {
			return err
		}
	}
	// These come last, because the nudges section needs records that no earlier failure has annotated.
	if wanted("startup", "latency", "failure") {
		return b.lives(ctx)
	}
	return nil
}

// withLargeServer runs the sections that share one server with the largest zone.
func (b *bench) withLargeServer(ctx context.Context) error {
	// Cross-checks of so many hosts take a quarter of the core, which is no cost of a query.
	withoutChecks := *b.ours
	withoutChecks.options = "verify lost\n"
	s, err := withoutChecks.serve(ctx, b.large)
	if err != nil {
		return err
	}
	defer s.Kill()
	if err := s.untilSettled(ctx); err != nil {
		return err
	}
	for _, section := range []struct {
		name string
		run  func(context.Context, *server) error
	}{{"queries", b.queries}, {"nudges", b.nudges}} {
		if !wanted(section.name) {
			continue
		}
		if err := section.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w\n%s", section.name, err, s.Tail())
		}
	}
	return nil
}
