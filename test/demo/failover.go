package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
)

func showFailovers(ctx context.Context, l *lab.Lab) error {
	survivor, failing := l.Clusters[0], l.Clusters[1]
	failures := []struct {
		text  string
		cause func(host string)
	}{
		{"returns 503", failing.App.Fail},
		{"hangs: it accepts requests and never replies", failing.App.Hang},
	}
	for _, failure := range failures {
		fmt.Printf("\n%s's application %s.\n", failing.Name, failure.text)
		failure.cause(lab.AllHosts)
		if err := showChange(ctx, l, survivor); err != nil {
			return err
		}
		if err := showTTL(survivor.Server); err != nil {
			return err
		}
		if err := showProbe(failing); err != nil {
			return err
		}

		fmt.Printf("\n%s's application recovers.\n", failing.Name)
		failing.App.Recover(lab.AllHosts)
		if err := showChange(ctx, l, l.Clusters...); err != nil {
			return err
		}
	}
	return nil
}

// showChange prints how long it takes from now until both name servers answer with just these clusters.
func showChange(ctx context.Context, l *lab.Lab, want ...*lab.Cluster) error {
	began := time.Now()
	if err := l.Await(ctx, l.OnAll(func(s *lab.Server) error { return s.Serves(host, want...) })); err != nil {
		return err
	}
	fmt.Printf("  After %.1f s, both name servers have changed their answers:\n", time.Since(began).Seconds())
	return showAnswers(ctx, l, want...)
}

func showTTL(s *lab.Server) error {
	reply, err := s.Query(host, dns.TypeA)
	if err != nil {
		return err
	}
	if _, err := lab.AddressesOf(reply); err != nil {
		return err
	}
	address := reply.Answer[len(reply.Answer)-1]
	fmt.Printf("  Resolvers follow when their copy expires. Addresses have a TTL of %d s.\n", address.Header().Ttl)
	return nil
}

func showProbe(c *lab.Cluster) error {
	var probe struct{ Status struct{ Healthy bool } }
	if err := c.Call(http.MethodGet, lab.ProbesPath+"/"+c.ProbeName(lab.Example), nil, &probe); err != nil {
		return err
	}
	fmt.Printf("  At this moment, the operator's probe of %s says healthy: %t.\n", c.Name, probe.Status.Healthy)
	return nil
}
