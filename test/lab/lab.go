// Package lab runs clusters on loopback from real parts: etcd, kube-apiserver,
// Kuadrant's controllers, our binary and a small application. It needs Linux, for the
// whole of 127.0.0.0/8.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Names that every lab uses.
const (
	Zone            = "k.example.com"
	Namespace       = "api-gateway"
	ServerNamespace = "kuadrant-coredns"
)

// Options shape a lab. The zero value is two primary clusters.
type Options struct {
	Primaries int
	// Secondaries have an operator, but no name server.
	Secondaries int
	// Witness adds a cluster that has a name server, and no Kuadrant.
	Witness bool
	// NoOperators and NoServers leave those parts for the caller to start, or not.
	NoOperators, NoServers bool
	// AppPort, if set, is the port of the applications. A low one needs a network namespace.
	AppPort int
	// Policies runs Kuadrant's policy controller, which makes source records of Gateways and DNSPolicies.
	Policies bool
	// Links puts a proxy that can fail between each cluster's clients and each API.
	Links bool
	// Routes lets a cluster's name servers and operator lose their route to an address. It needs Linux 5.5.
	Routes bool
	// EventsLink gives each API a second link to etcd, for its Events alone.
	EventsLink bool
	// APIFlags are more flags for every API server.
	APIFlags []string
	// Hosts, if set, is the /etc/hosts of the operators and the name servers.
	Hosts string
	// Zones, if set, are served and published in place of Zone. They have to be at or under it.
	Zones []string
	// Requeue replaces the operators' 15 minutes between unprompted reconciles.
	Requeue string
	// Corefile is what every server starts with.
	Corefile Corefile
	Progress io.Writer
}

// Lab is a running lab.
type Lab struct {
	Dir      string
	Clusters []*Cluster
	// Witness needs Options.Witness, and is not among Clusters.
	Witness *Cluster
	// AppPort is the port of every cluster's application.
	AppPort int
	// Etcd is the address of the store, in which each cluster has its name as a prefix.
	Etcd string

	options Options
	tools   tools
	// serverPrefix comes before each name server's command.
	serverPrefix []string

	mu        sync.Mutex
	processes []*Process
	replicas  []*Server
	cleanups  []func()
}

// Start builds a lab. Whatever it has started is stopped again if it fails.
func Start(ctx context.Context, options Options) (*Lab, error) {
	found, err := findTools()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "activegroups-lab-")
	if err != nil {
		return nil, err
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	options.Primaries = cmp.Or(options.Primaries, 2)

	l := &Lab{Dir: dir, options: options, tools: found}
	if err := l.start(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context) error {
	l.AppPort = cmp.Or(l.options.AppPort, l.Port())
	if l.options.Hosts != "" {
		prefix, err := l.loopbackResolver(ctx, "servers", l.options.Hosts)
		if err != nil {
			return err
		}
		l.serverPrefix = prefix
	}
	for i := range l.options.Primaries + l.options.Secondaries {
		l.Clusters = append(l.Clusters, l.newCluster(i+1, i >= l.options.Primaries))
	}
	if l.options.Witness {
		l.Witness = l.newCluster(len(l.Clusters)+1, false)
	}
	steps := []struct {
		text          string
		skip          bool
		needsKuadrant bool
		run           func(*Cluster, context.Context) error
	}{
		{"a kube-apiserver for each cluster", false, false, (*Cluster).createAPI},
		{"Kuadrant's CRDs, accounts and roles", false, false, (*Cluster).install},
		{"the applications and links", false, false, (*Cluster).connect},
		{"the name servers", l.options.NoServers, false, (*Cluster).startServer},
		{"the DNS Operators", l.options.NoOperators, true, (*Cluster).StartOperator},
		{"Kuadrant's policy controllers", !l.options.Policies, true, (*Cluster).startPolicyController},
	}

	fmt.Fprintln(l.options.Progress, "Starting etcd")
	if err := l.startEtcd(ctx); err != nil {
		return err
	}
	for _, step := range steps {
		if step.skip {
			continue
		}
		fmt.Fprintln(l.options.Progress, "Starting", step.text)
		clusters := l.WithWitness()
		if step.needsKuadrant {
			clusters = l.Clusters
		}
		errs := make([]error, len(clusters))
		var wg sync.WaitGroup
		for i, c := range clusters {
			wg.Go(func() { errs[i] = step.run(c, ctx) })
		}
		wg.Wait()
		if err := cmp.Or(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) startEtcd(ctx context.Context) error {
	l.Etcd = l.Address()
	clients, peers := "http://"+l.Etcd, "http://"+l.Address()
	etcd := l.NewProcess("etcd", l.tools.etcd,
		"--data-dir", filepath.Join(l.Dir, "etcd"), "--quota-backend-bytes", "8000000000",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	etcd.Env = thrifty()
	if err := etcd.Start(); err != nil {
		return err
	}
	return etcd.Await(ctx, func() error { _, err := Get(clients + "/health"); return err })
}

// WithWitness returns the clusters, and the witness if there is one.
func (l *Lab) WithWitness() []*Cluster {
	if l.Witness == nil {
		return l.Clusters
	}
	return append(slices.Clone(l.Clusters), l.Witness)
}

// Servers returns each primary cluster's first name server.
func (l *Lab) Servers() []*Server {
	var servers []*Server
	for _, c := range l.Clusters {
		if c.Server != nil {
			servers = append(servers, c.Server)
		}
	}
	return servers
}

// Close stops everything, and removes the lab's files.
func (l *Lab) Close() {
	l.mu.Lock()
	processes, cleanups := l.processes, l.cleanups
	l.processes, l.cleanups = nil, nil
	l.mu.Unlock()

	for _, p := range slices.Backward(processes) {
		p.Kill()
	}
	for _, cleanup := range cleanups {
		cleanup()
	}
	_ = os.RemoveAll(l.Dir) // a leftover temporary directory harms nothing
}

func (l *Lab) onClose(cleanup func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanups = append(l.cleanups, cleanup)
}

func (l *Lab) allProcesses() []*Process {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.processes)
}

func (l *Lab) allReplicas() []*Server {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.replicas)
}

// Crashed returns an error, with its log, for each part that has ended by itself.
func (l *Lab) Crashed() error {
	var errs []error
	for _, p := range l.allProcesses() {
		errs = append(errs, p.crashed())
	}
	return errors.Join(errs...)
}

// Logs returns the ends of the logs of the parts whose names hold one of words.
func (l *Lab) Logs(words ...string) string {
	var text strings.Builder
	for _, p := range l.allProcesses() {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(p.Name, word) }) {
			text.WriteString(p.Tail())
		}
	}
	return text.String()
}

// Patience is how long Await waits. It is generous: it finds hangs, not slowness.
const Patience = 90 * time.Second

// Await waits until condition returns nil. It gives up at once if a part crashes.
func (l *Lab) Await(ctx context.Context, condition func() error) error {
	return l.Poll(ctx, 25*time.Millisecond, Patience, condition)
}

// Poll is Await with its times given.
func (l *Lab) Poll(ctx context.Context, every, patience time.Duration, condition func() error) error {
	deadline := time.After(patience)
	for {
		err := condition()
		if err == nil {
			return nil
		}
		if crash := l.Crashed(); crash != nil {
			return crash
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("after %s: %w", patience, err)
		case <-time.After(every):
		}
	}
}

// WriteFile replaces a file in the lab's directory in one step, and returns its path.
func (l *Lab) WriteFile(name, content string) (string, error) {
	path := filepath.Join(l.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return "", err
	}
	return path, os.Rename(path+".new", path)
}
