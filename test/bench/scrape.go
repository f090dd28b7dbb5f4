package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
)

// scraped is a server that has the plugins of deploy/base/Corefile, and what its scrapes cost.
type scraped struct {
	*pair
	page string
	// took and cpuUsed are the milliseconds of one scrape in each round.
	took, cpuUsed series
	// slowestAnswer is in milliseconds, during a scrape. slowestWithout is over the same time with no scrape.
	slowestAnswer, slowestWithout series
	// peakBefore and peakAfter are the server's peak memory before its first scrape, and after those that were timed.
	peakBefore, peakAfter float64
}

// scrapes measures a scrape of the largest zone, and queries to a server that is being scraped.
func (b *bench) scrapes(ctx context.Context) error {
	progress("Starting servers with the shipped Corefile's plugins")
	servers, err := b.startScraped()
	for _, s := range servers {
		defer s.Kill()
	}
	if err != nil {
		return err
	}
	for _, s := range servers {
		if err := s.untilAnswering(ctx); err != nil {
			return err
		}
	}

	progress("Measuring scrapes")
	var loads []*load
	for _, s := range servers {
		if err := s.measureScrapes(ctx); err != nil {
			return err
		}
		s.whoami.meanwhile, s.chain.meanwhile = s.scrape, s.scrape
		s.whoami.isNeverIdle, s.chain.isNeverIdle = true, true
		loads = append(loads, s.whoami, s.chain)
	}
	if err := measure(ctx, loads...); err != nil {
		return err
	}
	b.reportScrapes(servers)
	return servers[0].chain.profile(ctx, "shipped.prof")
}

// startScraped starts a server of each build. With an error it returns those that have started.
func (b *bench) startScraped() ([]*scraped, error) {
	file, err := b.queryFile("scraped", b.large, addressQuery)
	if err != nil {
		return nil, err
	}
	inQueryPath := func(s *lab.Server) string { return "errors\nprometheus " + s.MetricsAddress + "\nmetadata\n" }
	var servers []*scraped
	for _, binary := range b.builds() {
		others := fmt.Sprintf("health %s\nready %s\nreload\n", b.Address(), b.Address())
		p, err := binary.startPair(b.large, file, inQueryPath, others)
		if err != nil {
			return servers, err
		}
		servers = append(servers, &scraped{pair: p})
	}
	return servers, nil
}

// scrape asks for gzip, as Prometheus does.
func (s *scraped) scrape() error {
	page, err := lab.Get("http://" + s.MetricsAddress + "/metrics")
	if err != nil {
		return fmt.Errorf("%s (the peer: %t): %w\n%s", s.Name, s.isPeer, err, s.Tail())
	}
	s.page = page
	return nil
}

func (s *scraped) measureScrapes(ctx context.Context) error {
	s.peakBefore = s.mebibytes("VmHWM")
	for range *rounds {
		if err := s.untilIdle(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		before, began := s.cpu(), time.Now()
		if err := s.scrape(); err != nil {
			return err
		}
		took := time.Since(began)
		s.took = append(s.took, milliseconds(took))
		s.cpuUsed = append(s.cpuUsed, 1000*(s.cpu()-before))

		during, err1 := s.slowestAnswerDuring(s.scrape)
		without, err2 := s.slowestAnswerDuring(func() error {
			time.Sleep(took)
			return nil
		})
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		s.slowestAnswer = append(s.slowestAnswer, during)
		s.slowestWithout = append(s.slowestWithout, without)
	}
	s.peakAfter = s.mebibytes("VmHWM")
	return nil
}

// slowestAnswerDuring asks one query a millisecond while work runs, and returns the longest wait in milliseconds.
func (s *server) slowestAnswerDuring(work func() error) (float64, error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	var slowest time.Duration
	for {
		asked := time.Now()
		if _, err := s.Query(hostName(0), dns.TypeA); err != nil {
			return 0, errors.Join(err, <-done)
		}
		slowest = max(slowest, time.Since(asked))
		select {
		case err := <-done:
			return milliseconds(slowest), err
		case <-time.After(time.Millisecond):
		}
	}
}

func (b *bench) reportScrapes(servers []*scraped) {
	b.results.add("The slowest answer during a scrape", "%.1f ms", servers[0].slowestAnswer.median(), 20,
		fmt.Sprintf("%.1f ms with none", servers[0].slowestWithout.median()),
		ofPeer(servers, func(s *scraped) string { return fmt.Sprintf("%.1f ms", s.slowestAnswer.median()) }))
	for _, measure := range []struct {
		name     string
		describe func(*scraped) (figure, from string)
	}{
		{fmt.Sprintf("CPU per query, chain against `whoami`, shipped plugins, %d hosts, scraped", b.large.hosts), func(s *scraped) (string, string) {
			return fmt.Sprintf("%.2f×", s.chain.over(s.whoami)), s.chain.against(s.whoami)
		}},
		{"A scrape's size", func(s *scraped) (string, string) {
			count := strings.Count(s.page, "\n") - strings.Count("\n"+s.page, "\n#")
			return fmt.Sprintf("%d KiB", len(s.page)/1024), fmt.Sprintf("%d series", count)
		}},
		{"A scrape's time", func(s *scraped) (string, string) {
			return fmt.Sprintf("%.0f ms", s.took.median()), fmt.Sprintf("%.0f ms of CPU", s.cpuUsed.median())
		}},
		{"Peak memory through scrapes", func(s *scraped) (string, string) {
			return fmt.Sprintf("%.0f MiB", s.peakAfter), fmt.Sprintf("%.0f MiB before the first", s.peakBefore)
		}},
	} {
		figure, from := measure.describe(servers[0])
		peer := ofPeer(servers, func(s *scraped) string {
			figure, from := measure.describe(s)
			return figure + " (" + from + ")"
		})
		b.results.addRow(row{measure: measure.name, figure: figure, baseline: from, peer: peer})
	}
}
