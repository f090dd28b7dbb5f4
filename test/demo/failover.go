package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

func showFailover(ctx context.Context, l *lab.Lab) error {
	survivor, failing := l.Clusters[0], l.Clusters[1]

	fmt.Printf("\n%s's application now returns 503.\n", failing.Name)
	if err := measure(ctx, l, failing, func() { failing.App.Fail(lab.AllHosts) }, survivor); err != nil {
		return err
	}
	if err := showAnswers(ctx, l, "After the failover:", survivor); err != nil {
		return err
	}

	fmt.Printf("\n%s's application recovers.\n", failing.Name)
	if err := measure(ctx, l, failing, func() { failing.App.Recover(lab.AllHosts) }, l.Clusters...); err != nil {
		return err
	}
	return showAnswers(ctx, l, "After the recovery:", l.Clusters...)
}

// measure makes a change to one cluster's application, and prints how long each
// answer took from the moment that a bare watch saw the probe's new verdict.
func measure(ctx context.Context, l *lab.Lab, changing *lab.Cluster, change func(), want ...*lab.Cluster) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verdicts, err := changing.WatchVerdicts(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	change()
	verdict, err := awaitVerdict(verdicts, len(want) == len(l.Clusters))
	if err != nil {
		return err
	}
	fmt.Printf("  The operator's probe gave its verdict after %s. From that verdict:\n", verdict.Sub(began).Round(100*time.Millisecond))

	type timing struct {
		what      string
		condition func() error
		took      time.Duration
		err       error
	}
	var timings []*timing
	for _, s := range l.Servers() {
		timings = append(timings,
			&timing{what: s.Name + " TXT", condition: func() error { return s.HasGroups(host, want...) }},
			&timing{what: s.Name + " A", condition: func() error { return s.HasAddresses(host, lab.Gateways(want...)...) }})
	}
	var wg sync.WaitGroup
	for _, t := range timings {
		wg.Go(func() {
			t.err = l.Poll(ctx, time.Millisecond, lab.Patience, t.condition)
			t.took = time.Since(verdict)
		})
	}
	wg.Wait()
	operators := &timing{what: "the operators' own records", err: l.Await(ctx, func() error { return l.Published(host, want...) })}
	operators.took = time.Since(verdict)

	for _, t := range append(timings, operators) {
		if t.err != nil {
			return t.err
		}
		fmt.Printf("    %-27s %7.1f ms\n", t.what, float64(t.took)/float64(time.Millisecond))
	}
	fmt.Printf("  (An A time includes the %d queries that it takes to see every pick.)\n", lab.Samples)
	return nil
}

func awaitVerdict(verdicts <-chan lab.Verdict, healthy bool) (time.Time, error) {
	for verdict := range verdicts {
		if verdict.Healthy == healthy {
			return verdict.Seen, nil
		}
	}
	return time.Time{}, errors.New("the probe gave no verdict")
}
