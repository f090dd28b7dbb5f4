package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

// healthyRequests compares what one cluster's application gets from a name server in each of ten clusters, and of two.
func healthyRequests(ctx context.Context, l *lab.Lab, builds []*build, results *report) error {
	const hosts = 20
	two, ten := newFleet(l, "two-live", hosts, 2), newFleet(l, "ten-live", hosts, 10)
	two.live, ten.live = true, true
	if err := seed(ctx, two, ten); err != nil {
		return err
	}
	var ratios []float64
	var from []string
	for _, b := range builds {
		shipped := build{path: b.path, options: "within 10s\n", env: []string{"GOMEMLIMIT=128MiB"}}
		var rates series
		for _, f := range []*fleet{ten, two} {
			rate, err := shipped.requestRate(ctx, f)
			if err != nil {
				return err
			}
			rates = append(rates, rate)
		}
		ratios, from = append(ratios, rates[0]/rates[1]), append(from, fmt.Sprintf("%.1f a second against %.1f", rates[0], rates[1]))
	}
	results.add("Requests that a healthy application gets, ten clusters against two", "%.2f×", ratios[0], 1.2, from[0],
		ofPeer(ratios, func(ratio float64) string { return fmt.Sprintf("%.2f× (%s)", ratio, from[1]) }))
	return nil
}

func (b *build) requestRate(ctx context.Context, f *fleet) (float64, error) {
	const counting = 10 * time.Second
	servers, err := b.serveEverywhere(ctx, f)
	defer retire(ctx, servers)
	if err != nil {
		return 0, err
	}
	var requests atomic.Int64
	f.clusters[0].App.Handle(lab.AllHosts, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	// Until the servers have all started, each also checks for those that are late.
	time.Sleep(2 * counting)
	before := requests.Load()
	time.Sleep(counting)
	rate := float64(requests.Load()-before) / counting.Seconds()
	if used, err := servers[0].Metric(roomUsed); err == nil {
		progress("%s take %.2f%% of the room", f, 100*used)
	}
	return rate, nil
}
