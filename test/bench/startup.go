package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/test/lab"
)

// cost is what starting takes.
type cost struct {
	// cpu is until the server answers. settledCPU and peak go on until it has settled, so they have its first direct checks too.
	cpu, settledCPU, peak series
}

// measureStart is for a server that has just begun to answer.
func (t *turn) measureStart(ctx context.Context, s *server) error {
	c := &t.start
	answering := s.cpu()
	if err := s.untilSettled(ctx); err != nil {
		return err
	}
	settled, peak := s.cpu(), s.mebibytes("VmHWM")
	c.cpu = append(c.cpu, answering)
	c.settledCPU = append(c.settledCPU, settled)
	c.peak = append(c.peak, peak)
	if err := s.profile("allocs", "start-"+s.fleet.namespace+".prof"); err != nil {
		return err
	}
	progress("%s started with %s: %.2f s of CPU, %.2f s until settled, %.0f MiB", t.build.path, s.fleet, answering, settled, peak)
	return nil
}

func startFigures(f *fleet) (cpu, settledCPU, peak figure) {
	cpu = figure{fmt.Sprint("Start-up CPU, ", f), "%.2f s", func(t *turn) series { return t.start.cpu }}
	settledCPU = figure{fmt.Sprint("CPU until settled, ", f), "%.2f s", func(t *turn) series { return t.start.settledCPU }}
	peak = figure{fmt.Sprint("Peak memory at start-up, ", f), "%.0f MiB", func(t *turn) series { return t.start.peak }}
	return cpu, settledCPU, peak
}

func (r *report) addStarts(medium, large []*turn) {
	mediumCPU, _, mediumPeak := startFigures(medium[0].fleet)
	largeCPU, _, largePeak := startFigures(large[0].fleet)
	r.addFigure(mediumCPU, medium, 2, "")
	r.add(fmt.Sprintf("Start-up CPU, %d hosts against %d", large[0].fleet.hosts, medium[0].fleet.hosts), "%.1f×",
		large[0].start.cpu.over(medium[0].start.cpu), 12, largeCPU.describe(large[0]), "")
	r.addRatio(largeCPU, large, 1)
	r.addFigure(mediumPeak, medium, 80, "")
	r.addFigure(largePeak, large, 300, "")
	r.addRatio(largePeak, large, 1)
}

func tenClusters(ctx context.Context, results *report) error {
	ours, peer, err := findBuilds()
	if err != nil {
		return err
	}
	progress("Starting ten clusters")
	if err := unpin(); err != nil {
		return err
	}
	l, err := lab.Start(ctx, lab.Options{Primaries: 10, NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	if err := healthyRequests(ctx, l, listBuilds(ours, peer), results); err != nil {
		return err
	}
	hosts := *large / 20
	oneHost, twoOfTen, allTen := newFleet(l, "one-host", 1, 2), newFleet(l, "two", hosts, 2), newFleet(l, "ten", hosts, 10)
	if err := cmp.Or(seedWithPolicies(ctx, oneHost, twoOfTen, allTen), pinAllButServers(l)); err != nil {
		return err
	}

	floor, two, ten := &turn{build: ours, fleet: oneHost}, &turn{build: ours, fleet: twoOfTen}, turnsOf(listBuilds(ours, peer), allTen)
	if err := takeTurns(ctx, append([]*turn{floor, two}, ten...)); err != nil {
		return err
	}
	cpu, settledCPU, peak := startFigures(allTen)
	results.addRatio(cpu, ten, 0.6)
	results.addRatio(peak, ten, 0.75)
	results.note(settledCPU.measure, settledCPU.format, ten[0].start.settledCPU.median(), "with the stored state and the first direct checks")

	objects := float64(allTen.objects) / float64(twoOfTen.objects)
	bytes := float64(allTen.bytes) / float64(twoOfTen.bytes)
	addGrowth := func(measure string, f figure) {
		// What an empty server costs is taken off, or it would flatter the ratio.
		empty := f.of(floor).median()
		if slices.Min(f.of(two)) <= slices.Max(f.of(floor)) {
			// The divisor would be noise, and a negative ratio would pass for a good one.
			results.addRow(row{measure: measure, figure: "not measured", baseline: "two clusters cost no more than an empty server: raise -hosts"})
			return
		}
		growth := (f.of(ten[0]).median() - empty) / (f.of(two).median() - empty)
		from := fmt.Sprintf("%s against %s; %.1f× the objects, %.1f× the bytes", f.describe(ten[0]), f.describe(two), objects, bytes)
		results.add(measure, "%.1f×", growth, objects, from, "")
	}
	addGrowth("Ten clusters against two, start-up CPU", cpu)
	addGrowth("Ten clusters against two, peak memory", peak)
	return nil
}
