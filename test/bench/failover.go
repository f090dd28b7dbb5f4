package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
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

	"example.com/coredns-activegroups/internal/failover/nudge"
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

func (b *bench) latency(ctx context.Context, s *server) error {
	progress("Measuring the time from a probe write to the answers")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	bare, err := b.large.bareWatch(ctx)
	if err != nil {
		return err
	}
	quantiles := []float64{0.5, 0.99}
	extra, baseline := make([]series, len(quantiles)), make([]series, len(quantiles))
	for range *rounds {
		var answers, watches series
		for range 100 {
			host := rand.IntN(b.large.hosts)
			for _, healthy := range []bool{false, true} {
				written := time.Now()
				following := s.whenFollowing(ctx, host, healthy, 300*time.Microsecond)
				if err := b.large.patchProbe(host, healthy); err != nil {
					return err
				}
				answered, watched := <-following, <-bare
				if answered.IsZero() || watched.IsZero() {
					return errNoChange
				}
				answers, watches = append(answers, milliseconds(answered.Sub(written))), append(watches, milliseconds(watched.Sub(written)))
			}
		}
		for i, q := range quantiles {
			extra[i], baseline[i] = append(extra[i], answers.quantile(q)-watches.quantile(q)), append(baseline[i], watches.quantile(q))
		}
	}
	for i, q := range quantiles {
		b.results.add(fmt.Sprintf("Probe write to TXT and A answers, p%.0f, %d hosts, over a bare watch", q*100, b.large.hosts), "%+.1f ms",
			extra[i].median(), 5, fmt.Sprintf("the watch: %.1f ms", baseline[i].median()), "")
	}
	return nil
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
	objects := make([]object, f.hosts)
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

func (b *bench) massFailure(ctx context.Context, s *server) error {
	medium, err := b.ours.serve(ctx, b.medium)
	if err != nil {
		return err
	}
	stopMedium := medium.traffic(ctx, b.medium.hosts)
	for range *rounds {
		_, _, errFail := medium.setAll(ctx, false)
		_, _, errRecover := medium.setAll(ctx, true)
		if err := cmp.Or(errFail, errRecover); err != nil {
			return err
		}
	}
	_, lostMedium := stopMedium()
	b.results.add(fmt.Sprintf("Peak memory through mass failures, %d hosts", b.medium.hosts), "%.0f MiB", medium.mebibytes("VmHWM"), 80, "the highest of all rounds", "")
	medium.Kill()

	stop := s.traffic(ctx, b.large.hosts)
	var behind, took series
	for i := range *rounds {
		if i > 0 {
			if _, _, err := s.setAll(ctx, true); err != nil {
				return err
			}
		}
		failedAt := time.Now()
		late, all, err := s.setAll(ctx, false)
		if err != nil {
			return err
		}
		behind, took = append(behind, milliseconds(late)), append(took, all.Seconds())
		progress("%d hosts failed: the watch took %.1f s, and the answers %+.0f ms more", b.large.hosts, all.Seconds(), milliseconds(late))
		// Later failures would find this one's annotations.
		if i == 0 {
			if err := b.nudges(ctx, failedAt); err != nil {
				return err
			}
		}
	}
	asked, lost := stop()
	b.results.add(fmt.Sprintf("A cluster with %d hosts fails: the last answer, over a bare watch", b.large.hosts), "%+.0f ms", behind.median(), 1000,
		fmt.Sprintf("the watch: %.1f s", took.median()), "")
	b.results.add("Answers lost meanwhile", "%.0f", float64(lost+lostMedium), 0, fmt.Sprintf("of %d", asked), "")
	b.results.add(fmt.Sprintf("Peak memory through mass failures, %d hosts", b.large.hosts), "%.0f MiB", s.mebibytes("VmHWM"), 300, "the highest of all rounds", "")
	return nil
}

// nudges waits until every local record has been nudged, and reads the rate from the API server's count.
func (b *bench) nudges(ctx context.Context, failedAt time.Time) error {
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
	b.results.add("Nudges per second, after the first burst", "%.0f", math.Round(max(after-before-nudge.Rate, 0)/time.Since(from).Seconds()), nudge.Rate,
		fmt.Sprintf("all %d records were seen nudged %s after the failure", done, time.Since(failedAt).Round(time.Second)), "")
	return nil
}
