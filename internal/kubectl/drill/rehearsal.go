package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// baselineTime is more than the first queries and requests can take.
	baselineTime = 30 * time.Second
	// returnTime is how long the name servers get to give a group's addresses, which may have a small weight.
	returnTime = 15 * time.Second
)

// Rehearsal is one drill.
type Rehearsal struct {
	Network Network
	Sources []Source
	// Leaving has the addresses of the group that is to lose the traffic. It is empty if any group may.
	Leaving []string
	// Groups has the addresses of each group.
	Groups [][]string
	// Within is the host's objective, and QuorumWait what the voters may take on top of it.
	Within, QuorumWait time.Duration
	// Tell is given each step as it is taken.
	Tell func(string)
}

// Outcome is how a drill went.
type Outcome struct {
	Report
	// StoppedEarly says why the Drain was taken back before its time, if it was.
	StoppedEarly string `json:"stoppedEarly,omitempty"`
	// Returned is set if a name server was seen to give the group's addresses again after the Drain.
	Returned bool `json:"returned,omitempty"`
}

// Change is the Drain of a drill.
type Change struct {
	// Coming has the addresses that are to take over, and that are not answered yet.
	Coming []string
	// Apply writes it, and returns when it ends by itself.
	Apply    func(context.Context) (until time.Time, err error)
	Withdraw func(context.Context) error
}

func (r Rehearsal) isLeaving(address string) bool { return slices.Contains(r.Leaving, address) }
func (r Rehearsal) isOther(address string) bool   { return !r.isLeaving(address) }

// start returns a watch of a host that all sources answer for, and whose addresses all work from here.
// Otherwise the times would mean nothing, and a site's failure could not be told from this machine's.
func (r Rehearsal) start(ctx context.Context, ahead []string) (*Watch, error) {
	w := Start(ctx, r.Network, r.Sources, ahead)
	w.Until(ctx, time.Now().Add(baselineTime), (*Log).HasBaseline)
	isGiven := func(log *Log) bool {
		at, _ := log.LastGiven(r.Leaving)
		return len(r.Leaving) == 0 || !at.IsZero() || len(log.Silent()) > 0
	}
	var obstacles []string
	if !w.Until(ctx, time.Now().Add(returnTime), isGiven) {
		obstacles = []string{"no name server gives this machine the group's addresses, as with a weight of 0 or another region"}
	}
	w.Read(func(log *Log) {
		obstacles = append(obstacles, log.Silent()...)
		for _, failure := range log.Failing(func(string) bool { return true }) {
			obstacles = append(obstacles, failure.String())
		}
	})
	if ctx.Err() != nil {
		obstacles = []string{"it was interrupted"}
	}
	if len(obstacles) > 0 {
		w.Stop()
		return nil, errors.New("the drill has not begun, and nothing was written: " + strings.Join(obstacles, "; "))
	}
	return w, nil
}

// Drain makes a change, and watches until it ends or the other site fails. It then takes the change back.
func (r Rehearsal) Drain(ctx context.Context, change Change) (Outcome, error) {
	w, err := r.start(ctx, slices.Concat(r.Leaving, change.Coming))
	if err != nil {
		return Outcome{}, err
	}
	defer w.Stop()

	start := time.Now()
	until, err := change.Apply(ctx)
	if err != nil {
		return Outcome{}, errors.Join(err, r.withdraw(ctx, change, until))
	}
	var outcome Outcome
	// A name server whose clock is ahead ends the Drain a little sooner, and that is no failure.
	w.Until(ctx, until.Add(-time.Second), r.stopsEarly(&outcome.StoppedEarly))
	w.Read(func(log *Log) { outcome.Report = log.Report(start, r.Leaving, r.Within, 0) })
	if ctx.Err() != nil {
		outcome.StoppedEarly = "it was interrupted"
	}
	if outcome.StoppedEarly != "" {
		// Whoever had not left yet has not had the time to.
		outcome.Seconds, outcome.Problems = 0, []string{"it was stopped early, because " + outcome.StoppedEarly}
	}

	withdrawn := time.Now()
	if err := r.withdraw(ctx, change, until); err != nil {
		outcome.Problems = append(outcome.Problems, err.Error())
		return outcome, nil
	}
	outcome.Returned = w.Until(ctx, time.Now().Add(returnTime), func(log *Log) bool {
		at, _ := log.LastGiven(r.Leaving)
		return at.After(withdrawn)
	})
	if !outcome.Returned && ctx.Err() == nil {
		outcome.Problems = append(outcome.Problems, fmt.Sprintf("no name server gave the group's addresses again within %s of the Drain's end", returnTime))
	}
	return outcome, nil
}

// stopsEarly returns the condition on which a Drain is taken back, which sets why.
func (r Rehearsal) stopsEarly(why *string) func(*Log) bool {
	hadLeft := false
	return func(log *Log) bool {
		hasLeft := log.NameServersHaveLeft(r.Leaving)
		if failures := log.Failing(r.isOther); len(failures) > 0 {
			*why = failures[0].String()
		} else if hadLeft && !hasLeft {
			*why = "the name servers no longer give only the other site's addresses"
		}
		hadLeft = hasLeft
		return *why != ""
	}
}

// withdraw works after an interrupt too.
func (r Rehearsal) withdraw(ctx context.Context, change Change, until time.Time) error {
	if err := change.Withdraw(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the Drain could not be deleted everywhere, and ends by itself at %s: %w", until.Format(time.RFC3339), err)
	}
	r.Tell("the Drain is deleted")
	return nil
}

// Observe waits for requests to fail, and then until no source gives the failed addresses. Each wait takes at most timeout.
func (r Rehearsal) Observe(ctx context.Context, timeout time.Duration) (Outcome, error) {
	w, err := r.start(ctx, r.Leaving)
	if err != nil {
		return Outcome{}, err
	}
	defer w.Stop()
	r.Tell("all is well, and is being watched: cause the failure now")

	seen := failureSeen{Rehearsal: r}
	for seen.start.IsZero() && w.Until(ctx, time.Now().Add(timeout), seen.hasBegun) {
		r.Tell(fmt.Sprintf("at %s, %s", seen.start.UTC().Format(time.RFC3339), seen.first))
		w.Until(ctx, time.Now().Add(timeout), seen.hasEnded)
	}
	var outcome Outcome
	w.Read(func(log *Log) {
		outcome.Report = log.Report(seen.start, seen.failed, r.Within, r.QuorumWait)
		for _, failure := range log.Failing(func(address string) bool { return !slices.Contains(seen.failed, address) }) {
			outcome.Problems = slices.Insert(outcome.Problems, 0, "the other site fails too: "+failure.String())
		}
	})
	if seen.start.IsZero() && ctx.Err() == nil {
		outcome.Problems = append(outcome.Problems, fmt.Sprintf("no failure was seen to last within %s", timeout))
	}
	return outcome, nil
}

// failureSeen follows a failure that a person causes.
type failureSeen struct {
	Rehearsal
	// start is zero until requests fail, and again if they pass before any name server has left the addresses.
	start  time.Time
	first  Failure
	failed []string
}

func (f *failureSeen) failing(log *Log) []Failure {
	return log.Failing(func(address string) bool {
		if len(f.Leaving) > 0 || f.start.IsZero() {
			return len(f.Leaving) == 0 || f.isLeaving(address)
		}
		// The first address to fail has said which group it is.
		isTheirs := func(group []string) bool {
			return slices.Contains(group, address) && slices.Contains(group, f.first.Address)
		}
		return address == f.first.Address || slices.ContainsFunc(f.Groups, isTheirs)
	})
}

func (f *failureSeen) hasBegun(log *Log) bool {
	failures := f.failing(log)
	if len(failures) > 0 {
		f.start, f.first, f.failed = failures[0].Since, failures[0], []string{failures[0].Address}
	}
	return len(failures) > 0
}

func (f *failureSeen) hasEnded(log *Log) bool {
	failures := f.failing(log)
	for _, failure := range failures {
		if !slices.Contains(f.failed, failure.Address) {
			f.failed = append(f.failed, failure.Address)
		}
	}
	lastGiven, _ := log.LastGiven(f.failed)
	// An address that fails at times is still failing, as far as the name servers are concerned.
	if len(failures) == 0 && lastGiven.Sub(log.lastFailure(f.failed)) > f.Within {
		f.Tell("the requests pass again, and nothing has moved: waiting for another failure")
		f.start, f.failed = time.Time{}, nil
		return true
	}
	others := log.Failing(func(address string) bool { return !slices.Contains(f.failed, address) })
	return (len(others) > 0 && time.Since(others[0].Since) > f.Within) || log.AllHaveLeft(f.failed, time.Now())
}
