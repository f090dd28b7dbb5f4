package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

// cost is what starting takes in each round.
type cost struct{ cpu, peak series }

func (c *cost) measure(ctx context.Context, b *build, f *fleet) error {
	s, err := b.serve(ctx, f)
	if err != nil {
		return err
	}
	defer s.Kill()
	if err := s.untilIdle(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	c.cpu, c.peak = append(c.cpu, s.cpu()), append(c.peak, s.mebibytes("VmHWM"))
	progress("Started with %d hosts in %d clusters: %.2f s of CPU, %.0f MiB", f.hosts, len(f.clusters), s.cpu(), s.mebibytes("VmHWM"))
	return s.profile("heap?gc=1", "start-"+f.namespace+".prof")
}

func (b *bench) startUp(ctx context.Context) error {
	var medium, large, peer cost
	for range *rounds {
		if err := cmp.Or(medium.measure(ctx, b.ours, b.medium), large.measure(ctx, b.ours, b.large)); err != nil {
			return err
		}
		// A peer gets only the middle size, because Kuadrant's plugin is quadratic.
		if b.peer != nil {
			if err := peer.measure(ctx, b.peer, b.medium); err != nil {
				return err
			}
		}
	}
	var peerCPU, peerPeak string
	if b.peer != nil {
		peerCPU, peerPeak = fmt.Sprintf("%.2f s", peer.cpu.median()), fmt.Sprintf("%.0f MiB", peer.peak.median())
	}
	b.results.add(fmt.Sprintf("Start-up CPU, %d hosts", b.medium.hosts), "%.2f s", medium.cpu.median(), 2, "", peerCPU)
	b.results.add(fmt.Sprintf("Start-up CPU, %d hosts against %d", b.large.hosts, b.medium.hosts), "%.1f×", large.cpu.over(medium.cpu), 12,
		fmt.Sprintf("%.1f s", large.cpu.median()), "")
	b.results.add(fmt.Sprintf("Peak memory at start-up, %d hosts", b.medium.hosts), "%.0f MiB", medium.peak.median(), 80, "", peerPeak)
	b.results.add(fmt.Sprintf("Peak memory at start-up, %d hosts", b.large.hosts), "%.0f MiB", large.peak.median(), 300, "", "")
	return nil
}

func tenClusters(ctx context.Context, results *report) error {
	progress("Starting ten clusters")
	if err := unpin(); err != nil {
		return err
	}
	l, err := lab.Start(ctx, lab.Options{Primaries: 10, NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	ours, err := inspect(lab.Bin("coredns"))
	if err != nil {
		return err
	}
	hosts := *large / 20
	one, two, ten := newFleet(l, "one-host", 1, 2), newFleet(l, "two", hosts, 2), newFleet(l, "ten", hosts, 10)
	if err := cmp.Or(seed(ctx, one, two, ten), pinAllButServers(l)); err != nil {
		return err
	}

	var floor, small, big cost
	for range *rounds {
		if err := cmp.Or(floor.measure(ctx, ours, one), small.measure(ctx, ours, two), big.measure(ctx, ours, ten)); err != nil {
			return err
		}
	}
	// What an empty server costs is taken off, or it would flatter the ratio.
	growth := func(floor, small, big series) float64 {
		return (big.median() - floor.median()) / (small.median() - floor.median())
	}
	objects := float64(ten.objects) / float64(two.objects)
	from := fmt.Sprintf("%d hosts; %.1f× the objects, %.1f× the bytes", hosts, objects, float64(ten.bytes)/float64(two.bytes))
	results.add("Ten clusters against two, start-up CPU", "%.1f×", growth(floor.cpu, small.cpu, big.cpu), objects, from, "")
	results.add("Ten clusters against two, peak memory", "%.1f×", growth(floor.peak, small.peak, big.peak), objects, from, "")
	return nil
}
