package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

const (
	// settleTime keeps the requests of a start out of an idle rate.
	settleTime = 4 * time.Second
	// loadWindow spans several of the slowest periodic requests, and of the waits after a 429.
	loadWindow = 90 * time.Second
	retryAfter = 30 * time.Second
	// noticePatience is how long a reader is given to notice a fault.
	noticePatience = time.Minute
	noticeInterval = 50 * time.Millisecond
	sightInterval  = 500 * time.Millisecond
)

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// apiLoad is what a reader asked of the API servers during a window.
type apiLoad struct {
	// own and other are in requests a second.
	own, other float64
	// longestGap is the most seconds between two tries of the other cluster.
	longestGap float64
	lostSight  bool
}

// A condition is how the API servers treat a reader while its load is measured.
type condition func(*reader)

func answering(*reader) {}

// throttled leaves the running watches alone, as an API server's flow control does.
func throttled(r *reader) { r.other.proxy.Answer(lab.AllRequests, lab.Throttling(retryAfter)) }

func throttledAtHome(r *reader) { r.own.proxy.Answer(lab.AllRequests, lab.Throttling(retryAfter)) }

func throttledWithoutWatches(r *reader) {
	throttled(r)
	r.other.proxy.BreakRunning(lab.AllRequests)
}

func unavailable(r *reader) {
	r.other.proxy.Answer(lab.AllRequests, lab.Failing(http.StatusServiceUnavailable))
	r.other.proxy.BreakRunning(lab.AllRequests)
}

// loadTrial returns a trial that fills in a reader's load under a condition.
func (a *apiLab) loadTrial(ctx context.Context, b *build, with setting, impose condition, load *apiLoad) func() error {
	measure := func(r *reader) error {
		if err := sleep(ctx, settleTime); err != nil {
			return err
		}
		alarms := r.alarms()
		from := time.Now()
		impose(r)
		if err := sleep(ctx, loadWindow); err != nil {
			return err
		}
		load.other = r.other.rateSince(from)
		load.own = r.own.rateSince(from)
		// A reader tries a failing server either with its watches, or with /livez on behalf of them all.
		load.longestGap = min(r.other.longestGap("dnsrecords", from), r.other.longestGap("livez", from))
		load.lostSight = r.alarms() > alarms
		// A reader that had died would seem very light.
		return a.Crashed()
	}
	return func() error { return a.withReader(ctx, b, with, measure) }
}

func (r *route) rateSince(from time.Time) float64 {
	return float64(len(r.proxy.Arrivals(lab.AllRequests, from))) / time.Since(from).Seconds()
}

func (r *route) longestGap(endpoint string, from time.Time) float64 {
	var longest time.Duration
	last := from
	for _, at := range append(r.proxy.Arrivals(lab.RequestsFor(endpoint), from), time.Now()) {
		longest = max(longest, at.Sub(last))
		last = at
	}
	return longest.Seconds()
}

// apiFault is something that a reader has to notice.
type apiFault struct {
	name     string
	protocol lab.Protocol
	// limit is the target, in seconds.
	limit float64
	// suffer causes the fault and repairs it. It returns the seconds until it was noticed, or +Inf.
	suffer func(ctx context.Context, a *apiLab, r *reader) (float64, error)
}

// A dead cluster has the default grace of 5 s, and a second for the server to act on that.
var (
	refusedConnections = apiFault{"Connections are refused", lab.HTTP2, 6, linkFault(lab.Refusing)}
	silentLink         = apiFault{"The link goes silent", lab.HTTP2, 6, linkFault(lab.Silent)}
	silentHTTP1        = apiFault{"A link with only HTTP/1.1 goes silent", lab.HTTP1, 6, linkFault(lab.Silent)}
	hungRequests       = apiFault{"A proxy answers pings, and hangs every request", lab.HTTP2, 6, hangRequests}
	revokedPermission  = apiFault{"The permission is revoked", lab.HTTP2, 30, revokePermission}
	stalledWatch       = apiFault{"One watch stalls", lab.HTTP2, 30, stallWatch}
)

func linkFault(state lab.LinkState) func(context.Context, *apiLab, *reader) (float64, error) {
	return func(ctx context.Context, a *apiLab, r *reader) (float64, error) {
		alarmed := r.nextAlarm()
		r.other.link.Set(state)
		defer r.other.link.Set(lab.Open)
		return a.secondsUntil(ctx, alarmed)
	}
}

func hangRequests(ctx context.Context, a *apiLab, r *reader) (float64, error) {
	alarmed := r.nextAlarm()
	proxy := r.other.proxy
	proxy.Answer(lab.AllRequests, lab.Hanging())
	proxy.StallRunning(lab.AllRequests)
	seconds, err := a.secondsUntil(ctx, alarmed)
	proxy.Restore()
	proxy.BreakRunning(lab.AllRequests)
	return seconds, err
}

func revokePermission(ctx context.Context, a *apiLab, r *reader) (float64, error) {
	alarmed := r.nextAlarm()
	if err := r.other.revoke(); err != nil {
		return 0, err
	}
	seconds, err := a.secondsUntil(ctx, alarmed)
	return seconds, errors.Join(err, r.other.grant())
}

// stallWatch times a drain that is made just after the running watch of DNSRecords has stalled.
func stallWatch(ctx context.Context, a *apiLab, r *reader) (float64, error) {
	host := int(a.hostsTaken.Add(1) - 1)
	if err := a.Await(ctx, func() error { return r.HasGroups(hostName(host), a.own, a.other) }); err != nil {
		return 0, err
	}
	if err := a.Await(ctx, func() error {
		if r.other.proxy.StallRunning(lab.WatchesOf("dnsrecords")) == 0 {
			return errors.New("no watch of DNSRecords is running")
		}
		return nil
	}); err != nil {
		return 0, err
	}
	if err := a.setDrain(host, true); err != nil {
		return 0, err
	}
	seconds, err := a.secondsUntil(ctx, func() error { return r.HasGroups(hostName(host), a.own) })
	return seconds, errors.Join(err, a.setDrain(host, false))
}

// nextAlarm returns a condition that holds once the reader has logged one more loss.
func (r *reader) nextAlarm() func() error {
	before := r.alarms()
	return func() error {
		if r.alarms() == before {
			return errors.New("it has logged no loss")
		}
		return nil
	}
}

// secondsUntil returns +Inf if noticePatience is not enough.
func (a *apiLab) secondsUntil(ctx context.Context, holds func() error) (float64, error) {
	from := time.Now()
	if a.Poll(ctx, noticeInterval, noticePatience, holds) != nil {
		return math.Inf(1), errors.Join(ctx.Err(), a.Crashed())
	}
	return time.Since(from).Seconds(), nil
}

// faultTrial returns a trial that fills in the time to notice a fault, for each round.
func (a *apiLab) faultTrial(ctx context.Context, b *build, fault apiFault, rounds int, times *series) func() error {
	measure := func(r *reader) error {
		for round := range rounds {
			if err := a.untilInSight(ctx, r); err != nil {
				return fmt.Errorf("%s, round %d: %w", fault.name, round+1, err)
			}
			// The rounds fall at different moments between two heartbeats.
			if err := sleep(ctx, time.Second+time.Duration(round)*700*time.Millisecond); err != nil {
				return err
			}
			seconds, err := fault.suffer(ctx, a, r)
			if err != nil {
				return fmt.Errorf("%s: %w", fault.name, err)
			}
			*times = append(*times, seconds)
		}
		return nil
	}
	return func() error { return a.withReader(ctx, b, setting{protocol: fault.protocol}, measure) }
}

func noticeText(seconds float64) string {
	if math.IsInf(seconds, 1) {
		return fmt.Sprintf("not within %.0f s", noticePatience.Seconds())
	}
	return fmt.Sprintf("%.1f s", seconds)
}
