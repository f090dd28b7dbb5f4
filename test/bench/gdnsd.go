package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/resolvers"
)

// Both have the quickest checks that they allow with two failures to a verdict. Each has its default rule for a return.
const (
	gdnsdConfig = `options => { listen => %s, run_dir => %[2]s/run, state_dir => %[2]s/state, udp_threads => 1, tcp_threads => 1 }
service_types => { app => { plugin => http_status, vhost => "%[3]s:%[4]d", url_path => /health, port => %[4]d, interval => 2, timeout => 1, down_thresh => 2 } }
plugins => { simplefo => { app => { service_types => app, primary => %s, secondary => %s } } }
`
	gdnsdZone = `@ SOA ns1 hostmaster 1 7200 1800 259200 60
@ NS ns1
ns1 A 127.0.0.1
%s 5 DYNA simplefo!app
`
	partialFailureTime = 45 * time.Second
)

// contender is a name server that answers for one host with the second cluster, for as long as that works.
type contender struct {
	*server
	leaves series
	moves  float64
}

func (c *contender) address() (string, error) {
	record, err := resolvers.Lookup(c.Address, hostName(0))
	if err != nil {
		return "", err
	}
	return record.A.String(), nil
}

func (c *contender) untilAnswers(ctx context.Context, cluster *lab.Cluster) error {
	return c.fleet.lab.Poll(ctx, askEvery, 5*time.Minute, func() error {
		address, err := c.address()
		if err == nil && address != cluster.Gateway {
			err = fmt.Errorf("%s answers with %s", c.Name, address)
		}
		return err
	})
}

// besideGdnsd has both servers watch the same application at the same time.
func besideGdnsd(ctx context.Context, results *report) error {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	f := newFleet(l, "beside", 1, 2)
	if err := seed(ctx, f); err != nil {
		return err
	}
	ours, err := (&build{path: lab.Bin("coredns"), options: "within 5s\npriority demo-02 demo-01\n", defaultRise: true}).serve(ctx, f)
	if err != nil {
		return err
	}
	theirs, err := startGdnsd(f)
	if err != nil {
		return err
	}
	both := []*contender{{server: ours}, {server: theirs}}
	if err := cmp.Or(compareCPU(ctx, both, results), timeHangs(ctx, both), countMoves(ctx, both)); err != nil {
		return fmt.Errorf("%w\n%s", err, theirs.Tail())
	}
	results.note("Beside gdnsd: the time to leave an application that hangs", "%.1f s", both[0].leaves.median(), fmt.Sprintf("gdnsd: %.1f s", both[1].leaves.median()))
	results.note(fmt.Sprintf("Beside gdnsd: moves in %s in which half the requests fail", partialFailureTime), "%.0f", both[0].moves, fmt.Sprintf("gdnsd: %.0f", both[1].moves))
	return nil
}

func startGdnsd(f *fleet) (*server, error) {
	directory, address := filepath.Join(f.lab.Dir, "gdnsd"), f.lab.Address()
	config := fmt.Sprintf(gdnsdConfig, address, directory, hostName(0), f.lab.AppPort, f.clusters[1].Gateway, f.clusters[0].Gateway)
	s := &lab.Server{Process: f.lab.NewProcess("gdnsd", "taskset", "--cpu-list", serverCore, "gdnsd", "-c", directory, "start"), Address: address}
	return &server{Server: s, fleet: f}, cmp.Or(
		os.MkdirAll(filepath.Join(directory, "zones"), 0o755),
		os.WriteFile(filepath.Join(directory, "config"), []byte(config), 0o644),
		os.WriteFile(filepath.Join(directory, "zones", lab.Zone), fmt.Appendf(nil, gdnsdZone, label(0)), 0o644),
		s.Process.Start(),
	)
}

// untilBothAnswer returns the seconds that each took.
func untilBothAnswer(ctx context.Context, both []*contender, cluster *lab.Cluster) (series, error) {
	began, took, errs := time.Now(), make(series, len(both)), make([]error, len(both))
	var wg sync.WaitGroup
	for i, c := range both {
		wg.Go(func() {
			errs[i] = c.untilAnswers(ctx, cluster)
			took[i] = time.Since(began).Seconds()
		})
	}
	wg.Wait()
	return took, cmp.Or(errs...)
}

func compareCPU(ctx context.Context, both []*contender, results *report) error {
	f := both[0].fleet
	file, err := f.lab.WriteFile("beside", addressQuery(hostName(0))+"\n")
	if _, errUp := untilBothAnswer(ctx, both, f.clusters[1]); cmp.Or(err, errUp) != nil {
		return cmp.Or(err, errUp)
	}
	ours, theirs := both[0].load(file), both[1].load(file)
	if err := cmp.Or(pin(otherCore, os.Getpid()), measure(ctx, ours, theirs), unpin()); err != nil {
		return err
	}
	results.note("Beside gdnsd: CPU per query", "%.1f×", ours.over(theirs), ours.against(theirs))
	return nil
}

func timeHangs(ctx context.Context, both []*contender) error {
	clusters := both[0].fleet.clusters
	for range *rounds {
		// The hang begins at any moment between two checks.
		time.Sleep(rand.N(2 * time.Second))
		clusters[1].App.Hang(lab.AllHosts)
		took, err := untilBothAnswer(ctx, both, clusters[0])
		clusters[1].App.Recover(lab.AllHosts)
		if _, errBack := untilBothAnswer(ctx, both, clusters[1]); cmp.Or(err, errBack) != nil {
			return cmp.Or(err, errBack)
		}
		for i, c := range both {
			c.leaves = append(c.leaves, took[i])
		}
	}
	return nil
}

func countMoves(ctx context.Context, both []*contender) error {
	failing := both[0].fleet.clusters[1]
	failing.App.Handle(lab.AllHosts, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader([]int{http.StatusOK, http.StatusServiceUnavailable}[rand.IntN(2)])
	}))
	last := []string{failing.Gateway, failing.Gateway}
	for end := time.Now().Add(partialFailureTime); time.Now().Before(end) && ctx.Err() == nil; time.Sleep(askEvery) {
		for i, c := range both {
			address, err := c.address()
			if err != nil {
				return err
			}
			if address != last[i] {
				c.moves, last[i] = c.moves+1, address
			}
		}
	}
	return ctx.Err()
}
