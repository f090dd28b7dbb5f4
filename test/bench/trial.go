package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

const (
	// warmUp lets caches fill and the name servers exchange verdicts before a failure.
	warmUp = 3 * time.Second
	// afterCheck lets both name servers' checks pass, which come at about the same time.
	afterCheck = 50 * time.Millisecond
	// phaseSpan is what the rounds' failures are spread over. It covers a check interval and a TTL of `within 5s`.
	phaseSpan = time.Second
)

// trial is one failure of one host, and what clients got.
type trial struct {
	failure string
	round   int
	host    string
	gateway *gateway
	cause   func() error

	failedAt time.Time
	// viaResolvers is in the order of the lab's resolvers. The direct clients ask name servers, and show where time goes.
	viaResolvers, direct []*client
}

// runTrial causes a failure, and waits until all clients have moved. survivors are the name servers that outlive it.
func (c *clientLab) runTrial(ctx context.Context, t *trial, survivors []*lab.Server) error {
	for _, r := range c.resolvers {
		t.viaResolvers = append(t.viaResolvers, &client{asks: r.Name, address: r.Address, host: t.host, failing: t.gateway.ip})
	}
	for _, s := range survivors {
		t.direct = append(t.direct, &client{asks: s.Name, address: s.Address, host: t.host, failing: t.gateway.ip})
	}
	clients := slices.Concat(t.viaResolvers, t.direct)
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, client := range clients {
		wg.Go(func() { client.run(ctx) })
	}

	time.Sleep(warmUp)
	if err := c.untilPhase(ctx, t); err != nil {
		return err
	}
	if err := onEach(clients, (*client).hasOnlyFailing); err != nil {
		return err
	}
	t.failedAt = time.Now()
	if err := t.cause(); err != nil {
		return err
	}
	err := c.Poll(ctx, 250*time.Millisecond, 5*time.Minute, func() error { return onEach(clients, (*client).hasMoved) })
	if err != nil {
		return fmt.Errorf("%s: %w", t.failure, err)
	}

	var times []string
	for _, client := range clients {
		times = append(times, fmt.Sprintf("%s %.2f s", client.asks, t.secondsTo(client.sightings().lastFailing)))
	}
	progress("%s, round %d: %s", t.failure, t.round+1, strings.Join(times, ", "))
	return nil
}

// untilPhase waits for a trial's moment to fail. The first round's is just after
// the gateway has passed, which leaves the longest wait for the next attempt.
func (c *clientLab) untilPhase(ctx context.Context, t *trial) error {
	from := time.Now()
	if err := c.Await(ctx, func() error { return t.gateway.checkedSince(from) }); err != nil {
		return err
	}
	time.Sleep(afterCheck + phaseSpan*time.Duration(t.round)/time.Duration(c.stanza.rounds))
	return nil
}

func onEach(clients []*client, condition func(*client) error) error {
	var errs []error
	for _, c := range clients {
		errs = append(errs, condition(c))
	}
	return errors.Join(errs...)
}

func (t *trial) secondsTo(moment time.Time) float64 { return moment.Sub(t.failedAt).Seconds() }

// reportTimes adds the worst round of each failure, for each resolver.
func (c *clientLab) reportTimes(trials []*trial, results *report) {
	// The rounds of a failure follow each other.
	for rounds := range slices.Chunk(trials, c.stanza.rounds) {
		var answered, expired float64
		for _, t := range rounds {
			for _, client := range t.direct {
				answered = max(answered, t.secondsTo(client.sightings().lastFailing))
				expired = max(expired, t.secondsTo(client.sightings().lastExpiry))
			}
		}
		for i, resolver := range c.resolvers {
			var worst, slowest float64
			for _, t := range rounds {
				seen := t.viaResolvers[i].sightings()
				worst = max(worst, t.secondsTo(seen.lastFailing))
				slowest = max(slowest, seen.slowest.Seconds())
			}
			measure := fmt.Sprintf("%s, %s: the last failed address from %s", rounds[0].failure, c.stanza.title, resolver.Name)
			from := fmt.Sprintf("the worst of %d; the name servers: %.1f s, their last TTL: %.1f s; the slowest reply: %.1f s",
				len(rounds), answered, expired, slowest)
			results.add(measure, "%.1f s", worst, c.stanza.objective.Seconds(), from, "")
		}
	}
}

func (c *clientLab) reportLost(trials []*trial, results *report) {
	for i, resolver := range c.resolvers {
		var asked, lost int
		for _, t := range trials {
			seen := t.viaResolvers[i].sightings()
			asked += seen.asked
			lost += seen.lost
		}
		measure := fmt.Sprintf("Queries to %s that got no address, %s", resolver.Name, c.stanza.title)
		results.add(measure, "%.0f", float64(lost), 0, fmt.Sprintf("of %d", asked), "")
	}
}
