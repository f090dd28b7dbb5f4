package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"

	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/test/lab"
)

// bareWatch is the baseline: it sends the time at which client-go delivers each
// change to the second cluster's probes.
func (f *fleet) bareWatch(ctx context.Context) (<-chan time.Time, error) {
	config, err := clientcmd.BuildConfigFromFlags("", f.clusters[1].Kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	probes := client.Resource(schema.GroupVersionResource{Group: "kuadrant.io", Version: "v1alpha1", Resource: "dnshealthcheckprobes"}).Namespace(f.namespace)
	list, err := probes.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	// The server closes a watch that falls behind, so it has to resume.
	watch, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: probes.Watch})
	if err != nil {
		return nil, err
	}
	seen := make(chan time.Time, f.hosts)
	go func() {
		defer close(seen)
		for range watch.ResultChan() {
			seen <- time.Now()
		}
	}()
	return seen, nil
}

// follows returns nil if a host's TXT and addresses follow the second cluster's
// probe.
func (s *server) follows(host int, healthy bool) error {
	groups := s.fleet.clusters[:1]
	if healthy {
		groups = s.fleet.clusters
	}
	if err := s.HasGroups(hostName(host), groups...); err != nil {
		return err
	}
	return s.addressFollows(host, healthy)
}

// addressFollows returns nil if a host's addresses follow the second cluster's probe.
// That cluster's own name shows it in one query, where the host's picks would not.
func (s *server) addressFollows(host int, healthy bool) error {
	gateway := s.fleet.clusters[0].Gateway
	if healthy {
		gateway = s.fleet.clusters[1].Gateway
	}
	reply, err := s.Query("demo-02.klb."+hostName(host), dns.TypeA)
	if err != nil {
		return err
	}
	addresses, err := lab.AddressesOf(reply)
	if err == nil && addresses[0] != gateway {
		err = fmt.Errorf("%s still has %s", hostName(host), addresses[0])
	}
	return err
}

// whenFollowing returns at once, and sends the time at which a host first follows.
func (s *server) whenFollowing(ctx context.Context, host int, healthy bool, every time.Duration) <-chan time.Time {
	at := make(chan time.Time, 1)
	go func() {
		defer close(at)
		if s.fleet.lab.Poll(ctx, every, 10*time.Minute, func() error { return s.follows(host, healthy) }) == nil {
			at <- time.Now()
		}
	}()
	return at
}

// patchProbe sets the verdict of a host's probe in the second cluster, through its API server.
func (f *fleet) patchProbe(host int, healthy bool) error {
	peer := f.clusters[1]
	path := fmt.Sprintf("%s/%s-%s/status", f.path("dnshealthcheckprobes"), label(host), peer.Gateway)
	return peer.Patch(path, `{"status":{"healthy":%t}}`, healthy)
}

var errNoChange = errors.New("the watch or the server never saw the change")

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// latencies has the quantiles of the time from a probe write, in milliseconds.
type latencies struct{ p50, p99 overWatch }

// overWatch is how long the bare watch took, and how much longer the answers did.
type overWatch struct{ watch, extra series }

func (o *overWatch) add(answer, watch float64) {
	o.watch = append(o.watch, watch)
	o.extra = append(o.extra, answer-watch)
}

// total is what the answers took.
func (o *overWatch) total() series {
	total := make(series, len(o.watch))
	for i := range total {
		total[i] = o.watch[i] + o.extra[i]
	}
	return total
}

func (t *turn) measureLatency(ctx context.Context, s *server) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	bare, err := t.fleet.bareWatch(ctx)
	if err != nil {
		return err
	}
	profiled := make(chan error, 1)
	go func() { profiled <- s.profile("profile?seconds=5", "latency.prof") }()
	var answers, watches series
	for range 200 {
		host := rand.IntN(t.fleet.hosts)
		for _, healthy := range []bool{false, true} {
			written := time.Now()
			following := s.whenFollowing(ctx, host, healthy, 300*time.Microsecond)
			if err := t.fleet.patchProbe(host, healthy); err != nil {
				return err
			}
			answered, watched := <-following, <-bare
			if answered.IsZero() || watched.IsZero() {
				return errNoChange
			}
			answers = append(answers, milliseconds(answered.Sub(written)))
			watches = append(watches, milliseconds(watched.Sub(written)))
		}
	}
	t.latency.p50.add(answers.median(), watches.median())
	t.latency.p99.add(answers.quantile(0.99), watches.quantile(0.99))
	progress("From a probe write: %.1f ms to the answers, and %.1f ms to the bare watch", answers.median(), watches.median())
	return <-profiled
}

func (r *report) addLatencies(turns []*turn) {
	add := func(quantile string, of func(*turn) *overWatch) {
		measure := fmt.Sprintf("Probe write to TXT and A answers, %s, %s", quantile, turns[0].fleet)
		extra := figure{measure + ", over a bare watch", "%+.1f ms", func(t *turn) series { return of(t).extra }}
		r.addFigure(extra, turns, 5, fmt.Sprintf("the watch: %.1f ms", of(turns[0]).watch.median()))
		// What is over the watch can be zero or less, so the ratio is of the whole times.
		r.addRatio(figure{measure, "%.1f ms", func(t *turn) series { return of(t).total() }}, turns, 1)
	}
	add("p50", func(t *turn) *overWatch { return &t.latency.p50 })
	add("p99", func(t *turn) *overWatch { return &t.latency.p99 })
}

// traffic asks for random hosts until the function that it returns is called.
func (s *server) traffic(ctx context.Context, hosts int) (stop func() (asked, lost int64)) {
	ctx, cancel := context.WithCancel(ctx)
	var asked, lost atomic.Int64
	var wg sync.WaitGroup
	wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			host := hostName(rand.IntN(hosts))
			reply, err := s.Query(host, dns.TypeA)
			if err == nil {
				_, err = lab.AddressesOf(reply)
			}
			_, errTXT := s.TXT(host)
			if asked.Add(2); err != nil || errTXT != nil {
				lost.Add(1)
				progress("Lost an answer: %v", errors.Join(err, errTXT))
			}
		}
	})
	return func() (int64, int64) {
		cancel()
		wg.Wait()
		return asked.Load(), lost.Load()
	}
}

// setAll turns all the second cluster's probes, and returns how long after the
// bare watch's last event the last answer changed, and how long the watch took.
func (s *server) setAll(ctx context.Context, healthy bool) (behind, took time.Duration, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := s.fleet
	objects := make([]etcdEntry, f.hosts)
	for i := range objects {
		objects[i] = f.probeOf(f.clusters[1], i, healthy)
	}
	bare, err := f.bareWatch(ctx)
	if err != nil {
		return 0, 0, err
	}

	written, following := time.Now(), s.whenFollowing(ctx, f.hosts-1, healthy, 5*time.Millisecond)
	if err := f.store(ctx, objects); err != nil {
		return 0, 0, err
	}
	var watched time.Time
	for range f.hosts {
		watched = <-bare
	}
	answered := <-following
	if answered.IsZero() || watched.IsZero() {
		return 0, 0, errNoChange
	}
	// The last host written has to have been the last to change. The likeliest to be late go first.
	for i := f.hosts - 1; i >= 0; i-- {
		if err := s.follows(i, healthy); err != nil {
			return 0, 0, err
		}
	}
	return answered.Sub(watched), watched.Sub(written), nil
}

// failures is what was seen while all of a cluster's probes failed, and recovered.
type failures struct {
	// behind is in milliseconds after the bare watch, which took watch seconds.
	behind, watch, peak series
	asked, lost         int64
}

func (t *turn) measureFailure(ctx context.Context, s *server) error {
	stop := s.traffic(ctx, t.fleet.hosts)
	behind, took, err := s.setAll(ctx, false)
	if err == nil {
		_, _, err = s.setAll(ctx, true)
	}
	asked, lost := stop()
	if err != nil {
		return err
	}
	f := &t.failure
	f.behind = append(f.behind, milliseconds(behind))
	f.watch = append(f.watch, took.Seconds())
	f.peak = append(f.peak, s.mebibytes("VmHWM"))
	f.asked += asked
	f.lost += lost
	progress("%d hosts failed: the watch took %.1f s, and the answers %+.0f ms more; %.0f MiB",
		t.fleet.hosts, took.Seconds(), milliseconds(behind), s.mebibytes("VmHWM"))
	return nil
}

func (r *report) addFailures(medium, large []*turn) {
	inMedium, inLarge := medium[0].failure, large[0].failure
	measure := fmt.Sprintf("A cluster with %d hosts fails: the last answer, over a bare watch", large[0].fleet.hosts)
	behind := figure{measure, "%+.0f ms", func(t *turn) series { return t.failure.behind }}
	r.addFigure(behind, large, 1000, fmt.Sprintf("the watch: %.1f s", inLarge.watch.median()))
	r.add("Answers lost meanwhile", "%.0f", float64(inMedium.lost+inLarge.lost), 0, fmt.Sprintf("of %d", inMedium.asked+inLarge.asked), "")

	peakWith := func(f *fleet) figure {
		highest := func(t *turn) series { return series{slices.Max(t.failure.peak)} }
		return figure{fmt.Sprint("Peak memory through mass failures, ", f), "%.0f MiB", highest}
	}
	r.addFigure(peakWith(medium[0].fleet), medium, 80, "the highest of all rounds")
	r.addFigure(peakWith(large[0].fleet), large, 300, "the highest of all rounds")
	r.addRatio(peakWith(large[0].fleet), large, 0.6)
}

// nudges fails a cluster once, and lets it recover when every record has been nudged.
func (b *bench) nudges(ctx context.Context, s *server) error {
	failedAt := time.Now()
	if _, _, err := s.setAll(ctx, false); err != nil {
		return err
	}
	if err := b.untilAllNudged(ctx, failedAt); err != nil {
		return err
	}
	_, _, err := s.setAll(ctx, true)
	return err
}

// untilAllNudged reads the rate from the API server's count.
func (b *bench) untilAllNudged(ctx context.Context, failedAt time.Time) error {
	progress("Waiting for every record to be nudged")
	local := b.Clusters[0]
	before, errBefore := local.RecordPatches(ctx)
	from, done := time.Now(), 0
	err := b.Poll(ctx, time.Second, 30*time.Minute, func() error {
		// Nudges come in no order, so this reads each record about once.
		for ; done < b.large.hosts; done++ {
			var record struct{ Metadata lab.Metadata }
			if err := local.Call(http.MethodGet, b.large.path("dnsrecords")+"/"+label(done)+"?resourceVersion=0", nil, &record); err != nil {
				return err
			}
			if !strings.HasPrefix(record.Metadata.Annotations["activegroups/nudge"], local.Name+"#") {
				return fmt.Errorf("%s has not been nudged", label(done))
			}
		}
		return nil
	})
	after, errAfter := local.RecordPatches(ctx)
	if err := cmp.Or(errBefore, err, errAfter); err != nil {
		return err
	}
	b.results.add("Nudges per second, after the first burst", "%.0f", math.Round(max(after-before-write.NudgeRate, 0)/time.Since(from).Seconds()), write.NudgeRate,
		fmt.Sprintf("all %d records were seen nudged %s after the failure", done, time.Since(failedAt).Round(time.Second)), "")
	return nil
}
