package engine

import (
	"context"
	"reflect"
	"time"
	"weak"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// speedInterval is how often the speed of the checks is worked out. After a change that reads every host. It moves no traffic.
const speedInterval = 2 * time.Second

// followSpeed runs beside the loop, and tells the step how fast the checks are.
func (l *loop) followSpeed(ctx context.Context) {
	ticker := time.NewTicker(speedInterval)
	defer ticker.Stop()
	var told object.Spacings
	var loads []health.Loads
	// loadsFrom is weak, so that it keeps no old result in memory.
	var loadsFrom weak.Pointer[result.Result]
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if latest := l.results.Latest(); latest != loadsFrom.Value() {
			loads, loadsFrom = takeovers(latest), weak.Make(latest)
		}
		if spacings := l.checker.Speed(loads); !reflect.DeepEqual(spacings, told) {
			told = spacings
			l.inbox.Put(queued{Event: Spacings(spacings)})
		}
	}
}

// takeovers returns, for each peer, the requests that this server would make in other clusters if that one went silent.
func takeovers(latest *result.Result) []health.Loads {
	// always has those that it makes anyway.
	always, byPeer := health.Loads{}, map[string]health.Loads{}
	for _, cluster := range latest.Clusters {
		if cluster.Name != latest.LocalCluster && len(cluster.CheckSpeeds) > 0 {
			byPeer[cluster.Name] = health.Loads{}
		}
	}
	for host := range latest.Hosts() {
		pace := latest.RulesFor(host).Objective().Pace
		for _, site := range host.Sites {
			loads := byPeer[site.Cluster]
			if loads == nil || pace.IsCheckedFromOutside() {
				loads = always
			}
			for _, reading := range site.Readings {
				if probe := reading.Probe; site.Cluster != latest.LocalCluster && !probe.Request.ConnectOnly {
					loads[health.LoadOf(probe.Request, health.CheckPlan{Pace: pace, Team: probe.Key.Namespace, Elsewhere: true})]++
				}
			}
		}
	}
	all := []health.Loads{always}
	for _, loads := range byPeer {
		for load, n := range always {
			loads[load] += n
		}
		all = append(all, loads)
	}
	return all
}
