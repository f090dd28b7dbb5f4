package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

// readingCost compares a name server's whole start with what reflectors spend on only reading the same objects.
func (a *apiLab) readingCost(ctx context.Context, ours, peer *build, results *report) error {
	f, err := a.seedTenClusterObjects(ctx, *large/10)
	if err != nil {
		return err
	}
	costs := make([]cost, 3, 4)
	if peer != nil {
		costs = append(costs, cost{})
	}
	for range *rounds {
		err := errors.Join(costs[0].measure(ctx, ours, f), a.reflectOnce(ctx, f, false, &costs[1]), a.reflectOnce(ctx, f, true, &costs[2]))
		if err == nil && peer != nil {
			err = costs[3].measure(ctx, peer, f)
		}
		if err != nil {
			return err
		}
	}
	var cpu, peak []string
	for _, c := range costs {
		cpu = append(cpu, fmt.Sprintf("%.2f s (%.1f×)", c.cpu.median(), c.cpu.over(costs[0].cpu)))
		peak = append(peak, fmt.Sprintf("%.0f MiB (%.1f×)", c.peak.median(), c.peak.over(costs[0].peak)))
	}
	reportReflectors(results, fmt.Sprintf("CPU to read %d objects, %d MiB", f.objects, f.bytes>>20), cpu)
	reportReflectors(results, "peak memory for that", peak)
	return nil
}

// seedTenClusterObjects fills one cluster with the objects that it would have as one of ten.
func (a *apiLab) seedTenClusterObjects(ctx context.Context, hosts int) (*fleet, error) {
	f := newFleet(a.Lab, "one-of-ten", hosts, 2)
	f.clusters = slices.Clone(f.clusters)
	for number := 3; number <= 10; number++ {
		// The templates need only a cluster's name and address.
		f.clusters = append(f.clusters, &lab.Cluster{Name: fmt.Sprintf("demo-%02d", number), Gateway: fmt.Sprintf("127.0.%d.80", number)})
	}
	sources, authoritative, err := f.templates()
	if err != nil {
		return nil, err
	}
	f.clusters = f.clusters[:1]

	progress("Writing %d hosts of ten clusters into one", hosts)
	if _, err := a.own.Kubectl(ctx, "", "create", "namespace", f.namespace); err != nil {
		return nil, err
	}
	var objects []etcdEntry
	for i := range hosts {
		objects = append(objects, f.host(i, sources, authoritative)...)
	}
	f.objects = len(objects)
	for _, o := range objects {
		f.bytes += len(o.Value)
	}
	if err := f.store(ctx, objects); err != nil {
		return nil, err
	}
	// A list with no version is answered only once the API server's cache has caught up.
	return f, a.Poll(ctx, time.Second, 10*time.Minute, func() error {
		return errors.Join(
			a.own.Call(http.MethodGet, f.path("dnsrecords")+"?limit=1", nil, nil),
			a.own.Call(http.MethodGet, f.path("dnshealthcheckprobes")+"?limit=1", nil, nil))
	})
}

func (a *apiLab) reflectOnce(ctx context.Context, f *fleet, trims bool, c *cost) error {
	kubeconfig, err := os.ReadFile(a.own.CredentialsFile(a.own))
	if err != nil {
		return err
	}
	p, err := a.newReflectors(fmt.Sprint("reader-", a.readers.Add(1)), string(kubeconfig), []string{f.namespace}, false)
	if err != nil {
		return err
	}
	// The tuned timing is left out, because its limit on a request would cut a long first list short again and again.
	p.Command = append(p.Command, fmt.Sprint("-reflect-trims=", trims))
	p.Command = append([]string{"taskset", "--cpu-list", serverCore}, p.Command...)
	if err := p.Start(); err != nil {
		return err
	}
	defer p.Kill()
	if err := p.Await(ctx, func() error { return hasLogged(p, reflectorsSynced) }); err != nil {
		return err
	}
	meter := &server{Server: &lab.Server{Process: p}}
	c.cpu = append(c.cpu, meter.cpu())
	c.peak = append(c.peak, meter.mebibytes("VmHWM"))
	return nil
}
