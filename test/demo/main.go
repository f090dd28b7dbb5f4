// Command demo shows three failovers in the lab or, with -keep, leaves the lab running.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/coredns-activegroups/test/lab"
)

const (
	host      = lab.ExampleHost
	objective = "within 10s"
)

func main() {
	keep := flag.Bool("keep", false, "keep the lab running until Ctrl-C")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *keep)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err == nil:
	case interrupted:
		fmt.Fprintln(os.Stderr, "Interrupted; the lab is gone.")
		os.Exit(1)
	default:
		fmt.Fprintln(os.Stderr, "Failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) error {
	corefile := lab.Corefile{ActiveGroups: objective, Status: true, DefaultRise: true}
	l, err := lab.Start(ctx, lab.Options{Progress: os.Stdout, Corefile: corefile, Policies: true, Routes: !keep})
	if err != nil {
		return err
	}
	defer l.Close()

	err = publish(ctx, l)
	if err == nil && keep {
		return stayUp(ctx, l)
	}
	if err == nil {
		err = showFailovers(ctx, l)
	}
	if err == nil {
		err = showDeadLoadBalancer(ctx, l)
	}
	if err != nil && l.Crashed() == nil {
		return fmt.Errorf("%w\n%s", err, l.Logs("ns", "operator"))
	}
	return err
}

func publish(ctx context.Context, l *lab.Lab) error {
	fmt.Printf("Applying the Gateway and the DNSPolicy of deploy/examples/two-clusters, for %s\n", host)
	fmt.Printf("  The name servers have `%s`.\n", objective)
	if err := l.PublishExample(ctx); err != nil {
		return err
	}
	if err := l.Await(ctx, func() error { return l.Published(host, l.Clusters...) }); err != nil {
		return err
	}
	fmt.Println("\nBoth clusters are healthy.")
	return showAnswers(ctx, l, l.Clusters...)
}

func showAnswers(ctx context.Context, l *lab.Lab, clusters ...*lab.Cluster) error {
	if err := l.Await(ctx, l.OnAll(func(s *lab.Server) error { return s.Serves(host, clusters...) })); err != nil {
		return err
	}
	for _, s := range l.Servers() {
		text, err := s.TXT(host)
		if err != nil {
			return err
		}
		addresses, err := s.Addresses(host)
		if err != nil {
			return err
		}
		fmt.Printf("  %s  TXT %-38q A %v\n", s.Name, text, addresses)
	}
	return nil
}

func stayUp(ctx context.Context, l *lab.Lab) error {
	kubeconfig, err := l.Advertise(ctx)
	if err != nil {
		return err
	}
	fmt.Println("\nOpen a status page:")
	for _, s := range l.Servers() {
		fmt.Printf("  http://%s/    # %s\n", s.StatusAddress, s.Name)
	}
	fmt.Println("\nAsk the name servers:")
	for _, s := range l.Servers() {
		fmt.Printf("  dig @127.0.0.1 -p %s +short TXT %s\n", s.Port(), lab.TXTName(host))
		fmt.Printf("  dig @127.0.0.1 -p %s +short A %s\n", s.Port(), host)
	}
	fmt.Println("\nFail and recover an application:")
	for _, c := range l.Clusters {
		fmt.Printf("  curl -X POST %s/fail       # %s returns 503\n", c.App.URL(), c.Name)
		fmt.Printf("  curl -X POST %s/hang       # %s never replies\n", c.App.URL(), c.Name)
		fmt.Printf("  curl -X POST %s/recover\n", c.App.URL())
	}
	fmt.Printf("\nOperate it:\n  export KUBECONFIG=%s\n", kubeconfig)
	for _, command := range []string{"status", "drain demo-02 --all --wait", "undrain demo-02 --all --wait"} {
		fmt.Printf("  %s --contexts demo-01,demo-02 %s\n", lab.Bin("kubectl-activegroups"), command)
	}
	fmt.Println("\nLook inside:")
	for _, c := range l.Clusters {
		fmt.Printf("  %s --kubeconfig %s -n %s get dnspolicies,dnsrecords,dnshealthcheckprobes\n", l.Kubectl(), c.Kubeconfig, lab.Namespace)
	}
	first := l.Servers()[0]
	fmt.Printf("  curl -s http://%s/metrics | grep activegroups\n  tail -f %s/%s.log\n", first.MetricsAddress, l.Dir, first.Name)
	fmt.Println("\nThe lab is running. Ctrl-C stops it and removes its files.")

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
			if err := l.Crashed(); err != nil {
				return err
			}
		}
	}
}
