package main

import (
	"context"
	"fmt"
)

// turn is what one binary has shown with one fleet. Each series has a value for each round.
//
// The binaries take turns, each with a new server, so that one's direct checks
// and garbage collection never share the core with the other.
type turn struct {
	build *build
	fleet *fleet
	start cost
	// latency and failure stay empty where those sections do not run.
	latency latencies
	failure failures
}

// step is something that is measured in a turn, once the server has started.
type step func(*turn, context.Context, *server) error

// turnsOf returns a turn for each build: ours, and then the peer's if there is one.
func turnsOf(builds []*build, f *fleet) []*turn {
	var turns []*turn
	for _, b := range builds {
		turns = append(turns, &turn{build: b, fleet: f})
	}
	return turns
}

// takeTurns runs all the rounds.
func takeTurns(ctx context.Context, turns []*turn, steps ...step) error {
	for range *rounds {
		for _, t := range turns {
			if err := t.take(ctx, steps); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *turn) take(ctx context.Context, steps []step) error {
	s, err := t.build.serve(ctx, t.fleet)
	if err != nil {
		return err
	}
	defer s.Kill()
	for _, measure := range append([]step{(*turn).measureStart}, steps...) {
		if err := measure(t, ctx, s); err != nil {
			return fmt.Errorf("%s: %w\n%s", t.build.path, err, s.Tail())
		}
	}
	return s.profile("heap?gc=1", "heap-"+t.fleet.namespace+".prof")
}

// figure is one row's worth of a turn. format has one verb.
type figure struct {
	measure, format string
	of              func(*turn) series
}

// addFigure reports the median of ours, which may be at most limit, beside the peer's.
func (r *report) addFigure(f figure, turns []*turn, limit float64, baseline string) {
	r.add(f.measure, f.format, f.of(turns[0]).median(), limit, baseline, ofPeer(turns, f.describe))
}

// addRatio reports ours against the peer's, of which it may be at most limit. With no peer it does nothing.
func (r *report) addRatio(f figure, turns []*turn, limit float64) {
	if len(turns) < 2 {
		return
	}
	ours, peer := turns[0], turns[1]
	r.add(f.measure+", against the peer", "%.2f×", f.of(ours).over(f.of(peer)), limit, f.describe(ours), f.describe(peer))
}

func (f figure) describe(t *turn) string { return fmt.Sprintf(f.format, f.of(t).median()) }

// lives runs the sections that follow a server from its start: startup, latency and failure.
func (b *bench) lives(ctx context.Context) error {
	var withMedium, withLarge []step
	if wanted("latency") {
		withLarge = append(withLarge, (*turn).measureLatency)
	}
	if wanted("failure") {
		withMedium = append(withMedium, (*turn).measureFailure)
		withLarge = append(withLarge, (*turn).measureFailure)
	}
	medium, large := turnsOf(b.builds(), b.medium), turnsOf(b.builds(), b.large)
	if wanted("startup", "failure") {
		if err := takeTurns(ctx, medium, withMedium...); err != nil {
			return err
		}
	}
	if err := takeTurns(ctx, large, withLarge...); err != nil {
		return err
	}

	if wanted("startup") {
		b.results.addStarts(medium, large)
	}
	if wanted("latency") {
		b.results.addLatencies(large)
	}
	if wanted("failure") {
		b.results.addFailures(medium, large)
	}
	return nil
}
