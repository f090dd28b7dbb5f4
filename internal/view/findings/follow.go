package findings

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/report"
)

var log = logging.New("activegroups")

const (
	// shortestPause folds a burst of changes into one survey.
	shortestPause = 250 * time.Millisecond
	// pausePerWork lengthens the pause after a long survey, so that surveys take a twentieth of a core at most.
	pausePerWork = 19
	// objectiveInterval is how often all hosts are held against their objectives. That depends on
	// the zones as well as on the result, and at the first result the zones may not have started.
	objectiveInterval = 5 * time.Second
)

// Config is what a watcher needs beside the results.
type Config struct {
	// Serving says how the hosts are answered at the time.
	Serving func() report.ServingFunc
	// Surveyed is given each survey. It may be nil.
	Surveyed func(*result.Result, *Survey)
}

// Watcher keeps the list of findings current, and logs each new one.
type Watcher struct {
	surveyed, missed atomic.Pointer[[]report.Finding]
}

// Follow returns a watcher that follows results until ctx ends.
func Follow(ctx context.Context, results *result.Feed, config Config) *Watcher {
	w := new(Watcher)
	w.surveyed.Store(new([]report.Finding))
	w.missed.Store(new([]report.Finding))
	results.Follow(ctx, func(update result.Update) {
		began := time.Now()
		survey := Take(update.Result, began)
		found := survey.Findings()
		logNew(*w.surveyed.Swap(&found), found)
		if config.Surveyed != nil {
			config.Surveyed(update.Result, survey)
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(shortestPause, pausePerWork*time.Since(began))):
		}
	})
	go w.watchObjectives(ctx, results, config.Serving)
	return w
}

// Findings returns the list.
func (w *Watcher) Findings() []report.Finding {
	return slices.Concat(*w.missed.Load(), *w.surveyed.Load())
}

func logNew(before, after []report.Finding) {
	logged := make(map[report.Finding]bool, len(before))
	for _, f := range before {
		logged[f] = true
	}
	for _, f := range after {
		switch {
		case logged[f]:
		case f.Cluster == "":
			log.Warningf("%s%s", f, whatToDo(f))
		default:
			log.Warningf("In %s%s", f, whatToDo(f))
		}
	}
}

func whatToDo(f report.Finding) string {
	if f.Command == "" {
		return ""
	}
	return ". " + f.Fix + " Then run: " + f.Command
}

// watchObjectives logs only when the first host starts to miss its objective, and when the last stops.
func (w *Watcher) watchObjectives(ctx context.Context, results *result.Feed, serving func() report.ServingFunc) {
	ticker := time.NewTicker(objectiveInterval)
	defer ticker.Stop()
	var missedWithin time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		misses := report.Missed(results.Latest(), serving())
		found := missedObjective(misses)
		w.missed.Store(&found)
		switch {
		case len(misses) > 0 && missedWithin == 0:
			missedWithin = misses[0].Within
			log.Warning(found[0].Problem)
		case len(misses) == 0 && missedWithin > 0:
			log.Infof("`within %s` is met for every host", missedWithin)
			missedWithin = 0
		}
	}
}

func missedObjective(misses []report.Miss) []report.Finding {
	if len(misses) == 0 {
		return nil
	}
	first := misses[0]
	text := fmt.Sprintf("`within %s` is not met; hosts that miss it: %d. The first is %s: %s",
		first.Within, len(misses), dnsutil.Display(first.Host), first.Why)
	return []report.Finding{{Check: ObjectiveMissed, Problem: text, Fix: "Mend the cause, or state a longer objective."}}
}
