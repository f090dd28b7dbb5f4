// Package process owns all that the plugins share within one process, and
// connects those parts to each other. No other package keeps a pool.
//
// Each part is kept by its configuration for as long as some server block holds
// it. A reload takes what it needs before the old configuration lets go, so
// whatever did not change keeps running.
package process

import (
	"context"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/machine"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/snapshot"
	"example.com/coredns-activegroups/internal/view/metrics"
	"example.com/coredns-activegroups/internal/view/page"
	"example.com/coredns-activegroups/internal/zone"
)

// Shared is this process's parts. CoreDNS gives a plugin's setup no other way to reach them.
var Shared = New()

// Parts is everything that outlives a reload.
type Parts struct {
	// Starts runs each plugin's work in each server block.
	Starts Starts
	// Room is the memory for the watched objects.
	Room *kube.Room

	// These are fields so that tests can run without a network.
	connect    object.Connector
	newChecker func(context.Context) engine.Checker

	clients Pool[kube.Credentials, *kube.Client]
	feeds   Pool[feedKey, object.Subscribe]

	// checkers has at most one, so that direct checks keep their history and share one rate limit.
	checkers      Pool[struct{}, engine.Checker]
	keepers       Pool[snapshot.Place, *snapshot.Keeper]
	failovers     Pool[string, *Failover]
	statusServers page.Servers

	zones Pool[followerKey, *runningZone]
	// serials is by zone name, so that a serial outlives a change to its zone's options.
	serials Pool[string, *zone.Serial]

	infobloxReplicas Pool[followerKey, *infobloxReplica]
}

// New returns parts of which none is running.
func New() *Parts {
	p := &Parts{Room: kube.NewRoom(machine.RoomForObjects(machine.Memory), object.HostBytes)}
	// Giving up a Lease takes the local cluster's client, which closes when the work of activegroups ends.
	p.Starts.BeforeExit = p.stopInfobloxReplicas
	p.connect = p.connectToAPI
	p.newChecker = func(ctx context.Context) engine.Checker {
		meter := machine.NewCPUMeter()
		cpu := func() float64 { return meter.Share() * machine.LeftByCollector(p.Room.Use()) }
		capacity := check.Capacity{Memory: machine.Memory, OpenFiles: machine.OpenFiles(), CPU: cpu}
		return check.New(ctx, capacity, metrics.CountCheck)
	}
	return p
}
