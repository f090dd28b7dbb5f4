package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

// soak fails if an answer is lost, or if the live heap or the goroutines grow.
func soak(ctx context.Context, duration time.Duration) error {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	f := newFleet(l, "soak", 1000, 2)
	sources, authoritative, err := f.templates()
	if err := cmp.Or(err, seed(ctx, f)); err != nil {
		return err
	}
	s := &server{Server: l.Clusters[0].Server, fleet: f}
	if err := s.Start(ctx); err != nil {
		return err
	}

	stop := s.traffic(ctx, f.hosts)
	var heap, goroutines series
	var passing []etcdEntry
	changes := 0
	for end, cycle := time.Now().Add(duration), 0; time.Now().Before(end); cycle++ {
		// A host with a new name comes, the one before goes, and probes turn.
		for range 50 {
			leaving := passing
			for i := range leaving {
				leaving[i].Value = nil
			}
			changes++
			passing = f.host(f.hosts+changes, sources, authoritative)
			turned := f.probeOf(f.clusters[rand.IntN(2)], rand.IntN(f.hosts), rand.IntN(2) == 0)
			if err := f.store(ctx, append(slices.Concat(leaving, passing), turned)); err != nil {
				return err
			}
			time.Sleep(100 * time.Millisecond)
		}
		// It is measured before the reload, when the last one's leftovers have long been freed.
		_, errGC := lab.Get("http://" + s.PprofAddress + "/debug/pprof/heap?gc=1")
		live, errHeap := s.Metric("go_memstats_heap_alloc_bytes ")
		count, errCount := s.Metric("go_goroutines")
		heap, goroutines = append(heap, live/(1<<20)), append(goroutines, count)

		// Every other reload changes an option, and so builds a new engine and zone.
		s.Corefile.ActiveGroups = fmt.Sprint("ttl ", 5+cycle/2%5)
		if err := cmp.Or(errGC, errHeap, errCount, s.Reload(ctx)); err != nil {
			return err
		}
		if cycle%10 == 0 {
			progress("%.1f MiB live, %.0f MiB resident, %.0f goroutines", live/(1<<20), s.mebibytes("VmRSS"), count)
			if err := s.profile("heap?gc=1", fmt.Sprint("soak-", cycle, ".prof")); err != nil {
				return err
			}
		}
	}
	asked, lost := stop()

	// The first quarter is the warm-up.
	quarter := max(len(heap)/4, 1)
	early := func(s series) float64 { return s[len(s)/4:][:quarter].median() }
	late := func(s series) float64 { return s[len(s)-quarter:].median() }
	fmt.Printf("%d queries, %d lost; %d hosts added and removed; %d reloads\n", asked, lost, changes, len(heap))
	fmt.Printf("Second quarter to last: %.1f to %.1f MiB live, %.0f to %.0f goroutines; peak %.0f MiB resident\n",
		early(heap), late(heap), early(goroutines), late(goroutines), s.mebibytes("VmHWM"))
	if lost > 0 || late(heap) > 1.1*early(heap) || late(goroutines) > 1.2*early(goroutines) {
		return errors.New("an answer was lost, or the server grew")
	}
	return nil
}
