package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/resolvers"
)

const (
	hangingHosts  = 500
	hangObjective = 10 * time.Second
	// memoryLimit is the limit in deploy/base, in MiB.
	memoryLimit = 128
	// healthyTime is how long the hosts are healthy before each hang.
	healthyTime = 5 * time.Second
)

// hangLab has a name server in each of two clusters. The second cluster's application hangs.
type hangLab struct {
	*lab.Lab
	servers []*server
	// These have a value for each round. CPU is in percent of a core, for the busier server.
	shortened, left, requestRate, healthyCPU, hangingCPU series
}

func hangs(ctx context.Context, results *report) error {
	corefile := lab.Corefile{ActiveGroups: "within " + hangObjective.String()}
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true, Corefile: corefile})
	if err != nil {
		return err
	}
	defer l.Close()
	f := newFleet(l, "hangs", hangingHosts, 2)
	f.live = true
	if err := seed(ctx, f); err != nil {
		return err
	}
	h := &hangLab{Lab: l}
	for _, s := range l.Servers() {
		s.Env = []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", memoryLimit)}
		if err := s.Start(ctx); err != nil {
			return err
		}
		h.servers = append(h.servers, &server{Server: s, fleet: f})
	}
	if err := h.untilHealthy(ctx); err != nil {
		return err
	}
	// The first cluster's address has the full TTL, because its checks never fail.
	address, err := resolvers.Lookup(h.servers[0].Address, "demo-01.klb."+hostName(0))
	if err != nil {
		return err
	}
	for range *rounds {
		if err := h.round(ctx); err != nil {
			return fmt.Errorf("hangs: %w\n%s", err, l.Logs("ns"))
		}
	}
	h.report(address.Hdr.Ttl, results)
	return nil
}

func (h *hangLab) round(ctx context.Context) error {
	var requests atomic.Int64
	count := func(http.ResponseWriter, *http.Request) { requests.Add(1) }
	h.Clusters[1].App.Handle(lab.AllHosts, http.HandlerFunc(count))
	if err := h.untilHealthy(ctx); err != nil {
		return err
	}

	requests.Store(0)
	stop := h.meter()
	time.Sleep(healthyTime)
	seconds, cpu := stop()
	h.requestRate = append(h.requestRate, float64(requests.Load())/seconds)
	h.healthyCPU = append(h.healthyCPU, cpu)
	if err := h.allFollow(true); err != nil {
		return fmt.Errorf("a healthy host was taken out: %w", err)
	}

	stop = h.meter()
	shortened, err := h.hang(ctx)
	if err != nil {
		return err
	}
	h.shortened = append(h.shortened, shortened)
	seconds, cpu = stop()
	h.left = append(h.left, seconds)
	h.hangingCPU = append(h.hangingCPU, cpu)
	if err := h.allFollow(false); err != nil {
		return fmt.Errorf("a hung host came back: %w", err)
	}
	return nil
}

// hang returns when every host has left both servers. shortened is the time in
// seconds after which neither gave a hung address with its full TTL.
func (h *hangLab) hang(ctx context.Context) (shortened float64, err error) {
	hungAt := time.Now()
	h.Clusters[1].App.Hang(lab.AllHosts)
	times := make(series, len(h.servers))
	errs := make([]error, len(h.servers))
	var wg sync.WaitGroup
	for i, s := range h.servers {
		wg.Go(func() {
			errShortened := s.untilEveryHost(ctx, s.lacksFullTTL)
			times[i] = time.Since(hungAt).Seconds()
			errLeft := s.untilEveryHost(ctx, func(host int) error { return s.addressFollows(host, false) })
			errs[i] = cmp.Or(errShortened, errLeft)
			progress("%s: the last TTL was shortened after %.2f s, and the last hung host left after %.2f s",
				s.Name, times[i], time.Since(hungAt).Seconds())
		})
	}
	wg.Wait()
	return slices.Max(times), cmp.Or(errs...)
}

// lacksFullTTL returns nil if a host's address in the second cluster has the short TTL, or has left.
func (s *server) lacksFullTTL(host int) error {
	address, err := resolvers.Lookup(s.Address, "demo-02.klb."+hostName(host))
	if err != nil {
		return err
	}
	if address.A.String() == s.fleet.clusters[1].Gateway && address.Hdr.Ttl > policy.FailingTTL {
		return fmt.Errorf("%s still has a TTL of %d s", hostName(host), address.Hdr.Ttl)
	}
	return nil
}

// meter returns a function that gives the time since now, and the busier server's CPU in that time.
func (h *hangLab) meter() func() (seconds, cpuPercent float64) {
	from := time.Now()
	var before series
	for _, s := range h.servers {
		before = append(before, s.cpu())
	}
	return func() (seconds, cpuPercent float64) {
		seconds = time.Since(from).Seconds()
		for i, s := range h.servers {
			cpuPercent = max(cpuPercent, 100*(s.cpu()-before[i])/seconds)
		}
		return seconds, cpuPercent
	}
}

func (h *hangLab) untilHealthy(ctx context.Context) error {
	for _, s := range h.servers {
		if err := s.untilEveryHost(ctx, func(host int) error { return s.addressFollows(host, true) }); err != nil {
			return err
		}
	}
	return nil
}

// untilEveryHost gives each of a few workers a share of the hosts, to wait for one after another.
// One worker would be slow to get through them, and one for each host would load the servers.
func (s *server) untilEveryHost(ctx context.Context, condition func(host int) error) error {
	const workers = 10
	errs := make([]error, workers)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			for host := i; host < s.fleet.hosts && errs[i] == nil; host += workers {
				errs[i] = s.fleet.lab.Poll(ctx, askEvery, lab.Patience, func() error { return condition(host) })
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func (h *hangLab) allFollow(healthy bool) error {
	for _, s := range h.servers {
		for host := range hangingHosts {
			if err := s.follows(host, healthy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *hangLab) report(ttl uint32, results *report) {
	var peak float64
	for _, s := range h.servers {
		peak = max(peak, s.mebibytes("VmHWM"))
	}
	title := fmt.Sprintf("%d hosts hang, `within %s`: ", hangingHosts, hangObjective)
	shortened, left := slices.Max(h.shortened), slices.Max(h.left)
	rounding := policy.CacheRounding.Seconds()
	results.add(title+"the last TTL that was given runs out, plus 1 s", "%.1f s",
		max(shortened+float64(ttl), left+float64(policy.FailingTTL))+rounding, hangObjective.Seconds(),
		fmt.Sprintf("the worst of %d; every TTL was %d s after %.1f s, and the last host left after %.1f s",
			len(h.left), policy.FailingTTL, shortened, left), "")
	results.add(title+"peak memory", "%.0f MiB", peak, memoryLimit, "the higher server, in all rounds", "")
	results.note(title+"CPU until the last has left", "%.0f%% of a core", h.hangingCPU.median(), "the busier server")
	results.note(title+"CPU while healthy", "%.0f%% of a core", h.healthyCPU.median(), "the busier server")
	results.note(title+"requests a second at one cluster's application while healthy", "%.0f", h.requestRate.median(), "from both servers")
}
