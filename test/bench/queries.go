package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

// load is one kind of query to one server.
type load struct {
	server *server
	file   string
	// seconds and queries are the present round's so far.
	seconds, queries float64
	// microseconds is the server's CPU per query in each round.
	microseconds series
}

func (b *bench) queryFile(name string, line func() string) (string, error) {
	var lines strings.Builder
	for range 100000 {
		lines.WriteString(line() + "\n")
	}
	return b.WriteFile(name, lines.String())
}

var noErrors = regexp.MustCompile(`Response codes:\s+NOERROR (\d+) \(100`)

func (l *load) run(ctx context.Context, seconds string) error {
	before := l.server.cpu()
	output, err := exec.CommandContext(ctx, "dnsperf", "-s", "127.0.0.1", "-p", l.server.Port(), "-d", l.file, "-l", seconds, "-q", "64").CombinedOutput()
	answered := noErrors.FindSubmatch(output)
	if err != nil || answered == nil {
		return fmt.Errorf("dnsperf had other replies than NOERROR, or failed (%w):\n%s", err, output)
	}
	// A garbage collection that the load began is its cost, and must not run into the next one's turn.
	if err := l.server.untilIdle(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	count, err := strconv.ParseFloat(string(answered[1]), 64)
	l.seconds, l.queries = l.seconds+l.server.cpu()-before, l.queries+count
	return err
}

// round gives the loads short turns, because a virtual machine's speed drifts
// within seconds.
func round(ctx context.Context, loads []*load) error {
	const turns, seconds = 12, "0.5"
	for range turns {
		for _, l := range loads {
			if err := l.run(ctx, seconds); err != nil {
				return err
			}
		}
	}
	for _, l := range loads {
		l.microseconds = append(l.microseconds, l.seconds/l.queries*1e6)
		l.seconds, l.queries = 0, 0
	}
	return nil
}

func (b *bench) queries(ctx context.Context, large *server) error {
	progress("Measuring CPU per query")
	few, err1 := b.queryFile("few", func() string { return hostName(rand.IntN(b.small.hosts)) + " A" })
	many, err2 := b.queryFile("many", func() string { return hostName(rand.IntN(b.large.hosts)) + " A" })
	texts, err3 := b.queryFile("texts", func() string { return lab.TXTName(hostName(rand.IntN(b.small.hosts))) + " TXT" })
	floor, err4 := b.ours.start(b.small, func(*lab.Server) string { return "whoami" })
	small, err5 := b.ours.serve(ctx, b.small)
	if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	defer floor.Kill()
	defer small.Kill()

	whoami, chain, txt, spread := &load{server: floor, file: few}, &load{server: small, file: few}, &load{server: small, file: texts}, &load{server: large, file: many}
	loads, peer := []*load{whoami, chain, txt, spread}, &load{file: few}
	if b.peer != nil {
		var err error
		peer.server, err = b.peer.serve(ctx, b.small)
		if err != nil {
			return err
		}
		defer peer.server.Kill()
		loads = append(loads, peer)
	}
	for range *rounds {
		if err := round(ctx, loads); err != nil {
			return err
		}
	}

	against := func(l, baseline *load) string {
		return fmt.Sprintf("%.1f µs against %.1f", l.microseconds.median(), baseline.microseconds.median())
	}
	peerChain := ""
	if b.peer != nil {
		peerChain = fmt.Sprintf("%.2f×", peer.microseconds.over(whoami.microseconds))
	}
	b.results.add("CPU per query, four-step chain, against `whoami`", "%.2f×", chain.microseconds.over(whoami.microseconds), 1.3, against(chain, whoami), peerChain)
	b.results.add("CPU per query, active-groups TXT, against `whoami`", "%.2f×", txt.microseconds.over(whoami.microseconds), 1.1, against(txt, whoami), "")
	b.results.add(fmt.Sprintf("CPU per query, chain, %d hosts against %d", b.large.hosts, b.small.hosts), "%.2f×",
		spread.microseconds.over(chain.microseconds), 1.2, against(spread, chain), "")

	if *profiles == "" {
		return nil
	}
	profiled := make(chan error)
	go func() { profiled <- large.profile("profile?seconds=5", "queries.prof") }()
	return cmp.Or(spread.run(ctx, "6"), <-profiled)
}
