package main

import (
	"context"
	"fmt"

	"example.com/coredns-activegroups/test/lab"
)

func showDeadLoadBalancer(ctx context.Context, l *lab.Lab) error {
	survivor, failing := l.Clusters[0], l.Clusters[1]
	fmt.Printf("\n%s's load balancer dies: its gateway works only from inside the cluster.\n", failing.Name)
	insideBefore := failing.Routes.Connects(failing.Gateway)
	failing.StopLoadBalancer()
	err := showChange(ctx, l, survivor)
	// These show the fault itself, so they are also worth having when traffic has not moved.
	fmt.Printf("  Meanwhile %s has failed %d times to connect to %s, and %s has connected %d times.\n",
		survivor.Name, survivor.Routes.Connects(failing.Gateway).Unrouted, failing.Gateway,
		failing.Name, failing.Routes.Connects(failing.Gateway).Routed-insideBefore.Routed)
	if err != nil {
		return err
	}
	if err := showProbe(failing); err != nil {
		return err
	}

	fmt.Printf("\n%s's load balancer is repaired.\n", failing.Name)
	failing.StartLoadBalancer()
	return showChange(ctx, l, l.Clusters...)
}
