package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
)

// transferLoops are the numbers of clients that transfer the zone without a pause. The first is the baseline.
var transferLoops = []int{0, 4, 32}

// failoversPerRound is how many hosts fail and recover for each server and each number of loops.
const failoversPerRound = 3

// transferServer is a server that allows transfers, and what was measured on it.
type transferServer struct {
	*server
	// delays has, by number of loops, each round's median milliseconds from a probe write to the A answer.
	delays map[int]series
	// alone has each round's seconds for one transfer with no other running.
	alone series
}

func (b *bench) transfers(ctx context.Context) error {
	progress("Measuring failovers during zone transfers")
	var servers []*transferServer
	for _, binary := range b.builds() {
		s, err := binary.start(b.large, func(s *lab.Server) string {
			return s.ActiveGroups() + s.Kuadrant() + "\ntransfer {\nto *\n}"
		})
		if err != nil {
			return err
		}
		defer s.Kill()
		servers = append(servers, &transferServer{server: s, delays: map[int]series{}})
	}
	for _, s := range servers {
		if err := s.untilAnswering(ctx); err != nil {
			return err
		}
	}
	for range *rounds {
		for _, s := range servers {
			if err := s.measureRound(ctx); err != nil {
				return fmt.Errorf("%w\n%s", err, s.Tail())
			}
		}
	}
	b.reportTransfers(servers)
	return nil
}

func (b *bench) reportTransfers(servers []*transferServer) {
	ours := servers[0]
	for _, loops := range transferLoops[1:] {
		slowdown := func(s *transferServer) float64 { return s.delays[loops].over(s.delays[0]) }
		times := func(s *transferServer) string {
			return fmt.Sprintf("%.0f ms against %.0f", s.delays[loops].median(), s.delays[0].median())
		}
		peer := ofPeer(servers, func(s *transferServer) string { return fmt.Sprintf("%.1f× (%s)", slowdown(s), times(s)) })
		measure := fmt.Sprintf("Probe write to A answer, %d hosts, %d AXFR loops against none", b.large.hosts, loops)
		// All transfers together may take half of the core.
		b.results.add(measure, "%.1f×", slowdown(ours), 2, times(ours), peer)
	}
	b.results.add(fmt.Sprintf("One AXFR, %d hosts", b.large.hosts), "%.2f s", ours.alone.median(), 2, "",
		ofPeer(servers, func(s *transferServer) string { return fmt.Sprintf("%.2f s", s.alone.median()) }))
	b.results.add(fmt.Sprintf("Peak memory through transfers, %d hosts", b.large.hosts), "%.0f MiB",
		ours.mebibytes("VmHWM"), 300, "the highest of all rounds",
		ofPeer(servers, func(s *transferServer) string { return fmt.Sprintf("%.0f MiB", s.mebibytes("VmHWM")) }))
}

func (s *transferServer) measureRound(ctx context.Context) error {
	started := time.Now()
	if err := s.transfer(ctx, func() {}); err != nil {
		return err
	}
	s.alone = append(s.alone, time.Since(started).Seconds())

	for _, loops := range transferLoops {
		stop := s.keepTransferring(ctx, loops)
		delays, errFailovers := s.timeFailovers(ctx)
		if err := cmp.Or(errFailovers, stop()); err != nil {
			return err
		}
		s.delays[loops] = append(s.delays[loops], delays.median())
		progress("%s, %d AXFR loops: %.0f ms", s.Name, loops, delays)
		// The server finishes the transfers whose clients have hung up.
		if err := s.untilIdle(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// timeFailovers fails and recovers some hosts, and returns the milliseconds from each write to the A answer.
func (s *server) timeFailovers(ctx context.Context) (series, error) {
	var delays series
	for range failoversPerRound {
		host := rand.IntN(s.fleet.hosts)
		for _, healthy := range []bool{false, true} {
			written := time.Now()
			if err := s.fleet.patchProbe(host, healthy); err != nil {
				return nil, err
			}
			follows := func() error { return s.addressFollows(host, healthy) }
			if err := s.fleet.lab.Poll(ctx, time.Millisecond, 10*time.Minute, follows); err != nil {
				return nil, err
			}
			delays = append(delays, milliseconds(time.Since(written)))
		}
	}
	return delays, nil
}

// keepTransferring returns once each loop has asked for its first transfer. stop hangs up on them all.
func (s *server) keepTransferring(ctx context.Context, loops int) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	var failure atomic.Pointer[error]
	var asked, running sync.WaitGroup
	asked.Add(loops)
	for range loops {
		hasAsked := sync.OnceFunc(asked.Done)
		running.Go(func() {
			defer hasAsked()
			for ctx.Err() == nil {
				if err := s.transfer(ctx, hasAsked); err != nil && ctx.Err() == nil {
					failure.Store(&err)
					return
				}
			}
		})
	}
	asked.Wait()
	return func() error {
		cancel()
		running.Wait()
		if err := failure.Load(); err != nil {
			return *err
		}
		return nil
	}
}

// transfer reads one AXFR. It does not parse the records, which would take the API servers' core.
func (s *server) transfer(ctx context.Context, asked func()) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", s.Port()))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	if err := (&dns.Conn{Conn: conn}).WriteMsg(new(dns.Msg).SetAxfr(dns.Fqdn(lab.Zone))); err != nil {
		return err
	}
	asked()
	// With no more queries to read, the server hangs up after the last record.
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		return err
	}
	size, err := io.Copy(io.Discard, conn)
	if err != nil {
		return err
	}
	const leastBytesPerHost = 100
	if size < int64(leastBytesPerHost*s.fleet.hosts) {
		return errors.New("a transfer was refused or cut short")
	}
	return nil
}
