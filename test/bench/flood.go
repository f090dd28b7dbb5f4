package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

const teamHosts, floodHosts = 200, 14_000

// flood has one namespace of a peer take in far more hosts than fit, beside those of a team that has to stay served.
func flood(ctx context.Context, results *report) error {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return err
	}
	defer l.Close()
	team := newFleet(l, "team", teamHosts, 2)
	if err := seed(ctx, team); err != nil {
		return err
	}
	b := &build{path: lab.Bin("coredns"), env: []string{"WATCH_NAMESPACES=team,flood", "GOMEMLIMIT=128MiB"}}
	s, err := b.start(team, func(s *lab.Server) string { return "prometheus " + s.MetricsAddress + "\n" + b.shippedStanzas(team, s) })
	if err != nil {
		return err
	}
	if err := cmp.Or(s.untilAnswering(ctx), pinAllButServers(l), floodPeer(ctx, newFleet(l, "flood", floodHosts, 2))); err != nil {
		return err
	}
	defer unpin() //nolint:errcheck // it has worked before
	if err := s.untilRoomIsSteady(ctx); err != nil {
		return err
	}
	if err := s.forEveryHost(func(host int) error { return s.addressFollows(host, true) }); err != nil {
		return fmt.Errorf("the team has lost a host: %w\n%s", err, s.Tail())
	}
	title := fmt.Sprintf("%d hosts in one namespace of a peer: ", floodHosts)
	results.add(title+"peak memory", "%.0f MiB", s.mebibytes("VmHWM"), 128, "", "")

	team.clusters[1].App.Hang(hostName(0))
	began := time.Now()
	if err := l.Poll(ctx, askEvery, 2*lab.Patience, func() error { return s.addressFollows(0, false) }); err != nil {
		return err
	}
	results.add(title+"another namespace's host leaves after a hang", "%.1f s", time.Since(began).Seconds(), 28, "the default objective, less the caches' part", "")
	return s.profile("heap?gc=1", "flood-heap.prof")
}

// floodPeer writes a fleet's hosts into its second cluster alone, under names that the team does not have.
func floodPeer(ctx context.Context, f *fleet) error {
	sources, _, err := f.templates()
	if err != nil {
		return err
	}
	peer := f.clusters[1]
	var objects []etcdEntry
	for i := teamHosts; i < teamHosts+f.hosts; i++ {
		objects = append(objects, f.stamp(sources[1], "dnsrecords", peer, i), f.probeOf(peer, i, true))
	}
	return f.store(ctx, objects)
}

// untilRoomIsSteady waits until the room is over-full, and no more is asked of it.
func (s *server) untilRoomIsSteady(ctx context.Context) error {
	var last float64
	return s.fleet.lab.Poll(ctx, 10*time.Second, 5*time.Minute, func() error {
		before := last
		used, err := s.Metric(roomUsed)
		if last = used; err == nil && (used <= 1 || used != before) {
			err = fmt.Errorf("%.0f%% of the room is asked for", 100*used)
		}
		progress("%.0f%% of the room is asked for, in %.0f MiB", 100*used, s.mebibytes("VmRSS"))
		return err
	})
}
