// Package verdicts is the consumer that publishes what this server's checks find, in a Lease
// in its own cluster. It writes when there is news, and to keep the Lease fresh.
//
// A verdict that comes late has expired, so the Lease has a lane of its own: a goroutine that waits in no queue.
// It shares only the retry policy and the tally with the other writes.
package verdicts

import (
	"context"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/internal/view/metrics"
)

var log = logging.New("activegroups")

// Config is what a publisher needs.
type Config struct {
	Local object.Connection
	Lease kube.Key
	// Refused is told why the API server refuses the writes, and "" when it accepts them again.
	Refused func(why string)
}

// publisher belongs to the goroutine that writes.
type publisher struct {
	config   Config
	results  *result.Feed
	schedule Schedule
	tally    write.Tally
	refused  bool
}

// Follow publishes until ctx ends.
func Follow(ctx context.Context, results *result.Feed, config Config) {
	news := make(chan struct{}, 1)
	results.Follow(ctx, func(update result.Update) {
		if update.Changed.News {
			select {
			case news <- struct{}{}:
			default:
			}
		}
	})
	p := &publisher{config: config, results: results, tally: write.Tally{Counters: metrics.VerdictWrites}}
	go p.run(ctx, news)
	go deleteAbandonedLeases(ctx, config.Local, config.Lease.Namespace)
}

func (p *publisher) run(ctx context.Context, news <-chan struct{}) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		timer.Stop()
		if at, isDue := p.schedule.Due(); isDue {
			timer.Reset(time.Until(at))
		}
		select {
		case <-ctx.Done():
			return
		case <-news:
			p.schedule.NoteNews()
		case <-timer.C:
			p.publish(ctx)
		}
	}
}

func (p *publisher) publish(ctx context.Context) {
	verdicts := Of(p.results.Latest())
	p.schedule.Begin(verdicts, time.Now())
	body, err := EncodeLease(p.config.Lease.Name, verdicts, time.Now())
	if err == nil {
		// A write that takes longer than this would publish verdicts that have expired.
		writing, cancel := context.WithTimeout(ctx, time.Duration(verdicts.LifetimeSeconds*float64(time.Second)))
		err = writeLease(writing, p.config.Local, p.config.Lease, body)
		cancel()
	}
	if ctx.Err() == nil {
		p.schedule.End(p.report(err), len(body), time.Now())
	}
}

// report counts a write, and says only what is new: a refusal, its end, or the first of a run of failures.
func (p *publisher) report(err error) write.Outcome {
	outcome := write.OutcomeOf(err)
	startsRun := p.tally.Note(outcome, err == nil)
	switch {
	case outcome == write.Done && p.refused:
		p.refused = false
		p.config.Refused("")
	case outcome == write.Refused && !p.refused:
		p.refused = true
		p.config.Refused(err.Error())
	case outcome == write.Failed && startsRun:
		log.Warningf("Cannot publish verdicts in Lease %s, and will keep trying: %v", p.config.Lease, err)
	}
	return outcome
}
