package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/netns"
	"example.com/coredns-activegroups/test/resolvers"
)

// healthyTime is how long the hosts are healthy before each fault. The servers have said how fast they are by then.
const healthyTime = 8 * time.Second

// roomUsed is a metric that an earlier release may lack.
const roomUsed = "coredns_activegroups_room_used_ratio"

// hangCase is a fleet whose second cluster fails for all hosts at once.
type hangCase struct {
	section string
	hosts   int
	// within is zero for the default objective.
	within    time.Duration
	mebibytes int
	https     bool
	// starved leaves the second cluster's server a tenth of its core.
	starved bool
}

var hangCases = []hangCase{
	{section: "hangs", hosts: 1250, within: 10 * time.Second, mebibytes: 128},
	{section: "roomy", hosts: 2500, within: 10 * time.Second, mebibytes: 256},
	{section: "crowded", hosts: 2500, within: 10 * time.Second, mebibytes: 128},
	{section: "https", hosts: 1250, within: 10 * time.Second, mebibytes: 128, https: true},
	{section: "starved", hosts: 750, within: 10 * time.Second, mebibytes: 128, starved: true},
	{section: "default", hosts: 10000, mebibytes: 768},
}

func wantsHangs() bool {
	return slices.ContainsFunc(hangCases, func(c hangCase) bool { return wanted(c.section) })
}

func (c hangCase) objective() policy.Objective { return policy.Policy{Within: c.within}.Objective() }

// hangTurn is what one binary has shown. Each series has a value for each round.
type hangTurn struct {
	hangCase
	fleet   *fleet
	servers []*server
	// hang, drop and freeze are the faults.
	hang, drop, freeze faultTimes
	// healthyCPU is in percent of a core, and peak in MiB.
	healthyCPU series
	peak       float64
}

// faultTimes has the seconds until the last cached answer ran out, and the worst case that was reported before.
type faultTimes struct{ took, reported series }

func hangs(ctx context.Context, results *report) error {
	for _, c := range hangCases {
		if wanted(c.section) {
			if err := c.run(ctx, results); err != nil {
				return fmt.Errorf("%s: %w", c.section, err)
			}
		}
	}
	return nil
}

func (c hangCase) run(ctx context.Context, results *report) error {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	f := newFleet(l, c.section+"-hosts", c.hosts, 2)
	f.live, f.https = true, c.https
	ours, peer, err := findBuilds()
	if err := cmp.Or(err, seed(ctx, f), f.startTLS(), f.putAPIServersLast()); err != nil {
		return err
	}
	var turns []*hangTurn
	for _, b := range listBuilds(ours, peer) {
		b.env = []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", c.mebibytes), "GOMAXPROCS=1"}
		if c.within > 0 {
			b.options = "within " + c.within.String() + "\n"
		}
		t := &hangTurn{hangCase: c, fleet: f}
		switch err := t.take(ctx, b); {
		case err == nil:
			turns = append(turns, t)
		case b == peer:
			// An earlier release may not bear the load, which is a result too.
			results.addRow(row{measure: fmt.Sprintf("%d hosts, %s: the peer", c.hosts, c.section), figure: "failed", baseline: err.Error()})
		default:
			return fmt.Errorf("%s: %w\n%s", b.path, err, l.Logs("server"))
		}
	}
	c.report(turns, results)
	return nil
}

func (t *hangTurn) take(ctx context.Context, b *build) (err error) {
	t.servers, err = b.serveEverywhere(ctx, t.fleet)
	defer retire(ctx, t.servers)
	if err != nil {
		return err
	}
	defer unpin() //nolint:errcheck // it has worked before
	outside, home := t.servers[0], t.servers[1]
	if err := t.giveCoreTo(home); err != nil {
		return err
	}
	if t.starved {
		stop, err := t.starve()
		defer stop()
		if err != nil {
			return err
		}
	}
	for range *rounds {
		if err := t.round(ctx, &t.hang, home, t.hanging("hang")); err != nil {
			return err
		}
		if err := t.round(ctx, &t.drop, home, t.dropping()); err != nil {
			return err
		}
		if t.starved {
			continue
		}
		if err := cmp.Or(t.giveCoreTo(outside), t.round(ctx, &t.freeze, outside, t.hanging("freeze", home.Process, home.Cluster.API)), t.giveCoreTo(home)); err != nil {
			return err
		}
	}
	if used, err := home.Metric(roomUsed); err == nil {
		progress("%d hosts take %.0f%% of the room", t.hosts, 100*used)
	}
	return home.profile("heap?gc=1", t.section+"-heap.prof")
}

// putAPIServersLast keeps the nudges and Events of a mass failure from taking the core that the applications
// share. The healthy one would then miss its reply limit too, and the move would rightly wait for a better place.
func (f *fleet) putAPIServersLast() error {
	for _, c := range f.clusters {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", c.API.PID()))
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())                  // each name is a number
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, id, 10) // the thread may have ended
		}
	}
	return nil
}

// giveCoreTo leaves the other core to all else, the second name server included. So only the server that has to find the fault is measured.
func (t *hangTurn) giveCoreTo(s *server) error {
	return cmp.Or(pinAllButServers(t.fleet.lab), pin(serverCore, s.PID()))
}

// starve has nine busy loops share the measured server's core, as other pods do on a full node.
func (t *hangTurn) starve() (stop func(), err error) {
	var loops []*lab.Process
	stop = func() {
		for _, loop := range loops {
			loop.Kill()
		}
	}
	for i := range 9 {
		loop := t.fleet.lab.NewProcess(fmt.Sprint("loop-", serversStarted, "-", i), "taskset", "--cpu-list", serverCore, "sh", "-c", "while :; do :; done")
		if err := loop.Start(); err != nil {
			return stop, err
		}
		loops = append(loops, loop)
	}
	// The server goes by its last half minute.
	time.Sleep(40 * time.Second)
	return stop, nil
}

// massFault is a way in which the second cluster fails.
type massFault struct {
	name       string
	begin, end func() error
}

// hanging has the application hang, and freezes some processes with it.
func (t *hangTurn) hanging(name string, frozen ...*lab.Process) massFault {
	app := t.fleet.clusters[1].App
	signal := func(signal syscall.Signal) (err error) {
		for _, p := range frozen {
			err = cmp.Or(err, p.Signal(signal))
		}
		return err
	}
	return massFault{
		name:  name,
		begin: func() error { defer app.Hang(lab.AllHosts); return signal(syscall.SIGSTOP) },
		end:   func() error { app.Recover(lab.AllHosts); return signal(syscall.SIGCONT) },
	}
}

// dropping has the gateway drop every packet. The connects find that, so all hosts are acted on at the same moment.
func (t *hangTurn) dropping() massFault {
	var rules netns.Rules
	return massFault{
		name:  "drop",
		begin: func() (err error) { rules, err = netns.Drop(t.fleet.clusters[1].Gateway); return err },
		end:   func() error { return rules.Lift() }, //nolint:gocritic // rules.Lift would take them before begin has made them
	}
}

// round measures how long a server takes to leave the second cluster after a fault.
func (t *hangTurn) round(ctx context.Context, times *faultTimes, s *server, fault massFault) (err error) {
	if err := cmp.Or(s.untilEveryHost(ctx, s.hasFullTTL), t.untilCalm(ctx, s)); err != nil {
		return err
	}
	cpuBefore := s.cpu()
	healthyUntil := time.Now().Add(healthyTime)
	if err := s.profile("profile?seconds=7", t.section+"-healthy.prof"); err != nil {
		return err
	}
	time.Sleep(time.Until(healthyUntil))
	t.healthyCPU = append(t.healthyCPU, 100*(s.cpu()-cpuBefore)/healthyTime.Seconds())
	reported, err := s.Metric(`coredns_activegroups_worst_case_seconds{check="request",host="` + hostName(0))
	if err := cmp.Or(err, t.allFollow(s, true)); err != nil {
		return fmt.Errorf("while all is healthy: %w", err)
	}

	profiled := make(chan error, 1)
	// lab.Get waits for 20 s at most.
	endpoint := fmt.Sprint("profile?seconds=", min(int(t.objective().Within.Seconds())-2, 19))
	go func() { profiled <- s.profile(endpoint, t.section+"-"+fault.name+".prof") }()
	defer func() { err = cmp.Or(err, fault.end()) }()
	if err := fault.begin(); err != nil {
		return err
	}
	took, err := s.untilCachesHaveLeft(ctx)
	times.took, times.reported = append(times.took, took), append(times.reported, reported)
	t.peak = max(t.peak, s.mebibytes("VmHWM"))
	progress("%d hosts, %s: %.1f s, with %.1f s reported; %.0f%% of a core while healthy; %.0f MiB",
		t.hosts, fault.name, took, reported, t.healthyCPU[len(t.healthyCPU)-1], s.mebibytes("VmHWM"))
	if err := cmp.Or(err, <-profiled, t.allFollow(s, false)); err != nil {
		return fmt.Errorf("while the fault lasts: %w", err)
	}
	return nil
}

// untilCalm waits for the nudges and Events of the last round to end. It also starts the server's peak memory afresh,
// because it may have had to share a core until now.
func (t *hangTurn) untilCalm(ctx context.Context, s *server) error {
	api := &server{Server: &lab.Server{Process: s.Cluster.API}, fleet: t.fleet}
	return cmp.Or(api.untilIdle(ctx, time.Second), os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.PID()), []byte("5"), 0))
}

// untilCachesHaveLeft returns the seconds from now until the last TTL that is given with a hung address runs out, plus a resolver's rounding.
func (s *server) untilCachesHaveLeft(ctx context.Context) (float64, error) {
	began := time.Now()
	errShortened := s.untilEveryHost(ctx, s.lacksFullTTL)
	shortened := time.Since(began).Seconds()
	errLeft := s.untilEveryHost(ctx, func(host int) error { return s.addressFollows(host, false) })
	left := time.Since(began).Seconds()
	progress("%s: the last TTL was shortened after %.2f s, and the last hung host left after %.2f s", s.Name, shortened, left)
	return max(shortened+float64(s.fullTTL()), left+float64(policy.FailingTTL)) + policy.CacheRounding.Seconds(), cmp.Or(errShortened, errLeft)
}

// fullTTL goes by the first cluster's address, whose checks never fail.
func (s *server) fullTTL() uint32 {
	address, err := resolvers.Lookup(s.Address, "demo-01.klb."+hostName(0))
	if err != nil {
		return math.MaxInt32
	}
	return address.Hdr.Ttl
}

// hasFullTTL returns nil if a host's address in the second cluster is answered, and is not in doubt.
func (s *server) hasFullTTL(host int) error {
	address, err := resolvers.Lookup(s.Address, "demo-02.klb."+hostName(host))
	if err == nil && (address.A.String() != s.fleet.clusters[1].Gateway || address.Hdr.Ttl <= policy.FailingTTL) {
		err = fmt.Errorf("%s has %s", hostName(host), address)
	}
	return err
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

// untilEveryHost has each worker wait for one host after another. One worker for each host would load the server.
func (s *server) untilEveryHost(ctx context.Context, condition func(host int) error) error {
	return s.forEveryHost(func(host int) error {
		return s.fleet.lab.Poll(ctx, 100*time.Millisecond, 2*lab.Patience, func() error { return condition(host) })
	})
}

// forEveryHost gives each worker a share of the hosts. Going through a share adds to the time that is measured, so shares are small.
func (s *server) forEveryHost(do func(host int) error) error {
	const workers = 125
	errs := make([]error, workers)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			for host := i; host < s.fleet.hosts && errs[i] == nil; host += workers {
				errs[i] = do(host)
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func (t *hangTurn) allFollow(s *server, healthy bool) error {
	return s.forEveryHost(func(host int) error { return s.addressFollows(host, healthy) })
}

func (c hangCase) report(turns []*hangTurn, results *report) {
	title := fmt.Sprintf("%d hosts, within %s, %s: ", c.hosts, c.objective().Within, c.section)
	add := func(measure, format string, limit float64, from string, of func(*hangTurn) float64) {
		results.add(title+measure, format, of(turns[0]), limit, from, ofPeer(turns, func(t *hangTurn) string { return fmt.Sprintf(format, of(t)) }))
	}
	addFault := func(name string, of func(*hangTurn) faultTimes) {
		limit := c.objective().Within.Seconds()
		if c.starved {
			limit = slices.Min(of(turns[0]).reported)
		}
		add(name, "%.1f s", limit, "the worst round", func(t *hangTurn) float64 { return slices.Max(of(t).took) })
		add(name+", against the reported worst case", "%.2f×", 1, fmt.Sprintf("%.1f s", of(turns[0]).reported.median()), func(t *hangTurn) (worst float64) {
			for i, took := range of(t).took {
				worst = max(worst, took/of(t).reported[i])
			}
			return worst
		})
	}
	addFault("all hang", func(t *hangTurn) faultTimes { return t.hang })
	addFault("the gateway drops every packet", func(t *hangTurn) faultTimes { return t.drop })
	if c.starved {
		return
	}
	addFault("the peer freezes", func(t *hangTurn) faultTimes { return t.freeze })
	add("peak memory", "%.0f MiB", float64(c.mebibytes), "the highest of all rounds", func(t *hangTurn) float64 { return t.peak })
	add("CPU while healthy", "%.0f%% of a core", 25, "", func(t *hangTurn) float64 { return t.healthyCPU.median() })
}
