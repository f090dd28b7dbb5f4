package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
)

const serverCore, otherCore = "0", "1"

// pinAllButServers moves the clusters, and this process with what it starts, to the other core.
func pinAllButServers(l *lab.Lab) error { return pin(otherCore, append(l.PIDs(), os.Getpid())...) }

func unpin() error { return pin(serverCore+","+otherCore, os.Getpid()) }

func pin(cores string, pids ...int) error {
	for _, pid := range pids {
		if output, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", cores, strconv.Itoa(pid)).CombinedOutput(); err != nil {
			return fmt.Errorf("taskset: %w: %s", err, output)
		}
	}
	return nil
}

// build is a binary of this project's server.
type build struct {
	path string
	// options are more lines for the activegroups stanza of the servers that serve starts.
	options string
	env     []string
	// defaultRise is as in lab.Corefile. Without it a site returns at once, so that the next round can begin.
	defaultRise bool
}

// findBuilds returns the binary of this checkout and the peer, which is nil without -peer.
func findBuilds() (ours, peer *build, err error) {
	ours = &build{path: lab.Bin("coredns")}
	if *peerPath == "" {
		return ours, nil, nil
	}
	path, err := filepath.Abs(*peerPath)
	return ours, &build{path: path}, err
}

// listBuilds returns ours, and then the peer if there is one.
func listBuilds(ours, peer *build) []*build {
	if peer == nil {
		return []*build{ours}
	}
	return []*build{ours, peer}
}

type server struct {
	*lab.Server
	fleet *fleet
	// isPeer is set for a server of the build that -peer names.
	isPeer bool
}

var serversStarted int

// start runs a block in the first cluster, with no plugin in the query path but those in stanzas.
func (b *build) start(f *fleet, stanzas func(*lab.Server) string) (*server, error) {
	return b.startIn(f.clusters[0], serverCore, f, stanzas)
}

func (b *build) startIn(c *lab.Cluster, core string, f *fleet, stanzas func(*lab.Server) string) (*server, error) {
	serversStarted++
	s := c.NewServer(fmt.Sprint("server-", serversStarted), lab.Corefile{NoPeers: true, DefaultRise: b.defaultRise})
	for _, peer := range f.clusters {
		if peer != c {
			s.Corefile.ActiveGroups += fmt.Sprintf("peers %s=%s\n", peer.Name, c.CredentialsFile(peer))
		}
	}
	s.Corefile.Whole = fmt.Sprintf("%s:%s {\nbind 127.0.0.1\npprof %s\n%s\n}\n", lab.Zone, s.Port(), s.PprofAddress, stanzas(s))
	s.Command = append([]string{"taskset", "--cpu-list", core, b.path}, s.Command[1:]...)
	s.Env = append([]string{"WATCH_NAMESPACES=" + f.namespace}, b.env...)
	return &server{Server: s, fleet: f, isPeer: b.path != lab.Bin("coredns")}, s.Launch()
}

// serveEverywhere starts a server as deploy/base has it in each of a fleet's clusters.
// With an error it returns those that have started.
func (b *build) serveEverywhere(ctx context.Context, f *fleet) (servers []*server, err error) {
	for _, c := range f.clusters {
		s, err := b.startIn(c, serverCore+","+otherCore, f, func(s *lab.Server) string {
			return "prometheus " + s.MetricsAddress + "\n" + b.shippedStanzas(f, s)
		})
		if err != nil {
			return servers, err
		}
		servers = append(servers, s)
	}
	for _, s := range servers {
		if err := s.untilAnswering(ctx); err != nil {
			return servers, err
		}
	}
	return servers, nil
}

// retire also deletes the servers' Leases, which the next ones would take for those of replicas.
func retire(ctx context.Context, servers []*server) {
	for _, s := range servers {
		s.Kill()
		// If that fails, they expire within half a minute.
		_, _ = s.Cluster.Kubectl(ctx, "", "--namespace", lab.ServerNamespace, "delete", "leases", "--selector", object.VerdictsLabel)
	}
}

func (b *build) shippedStanzas(f *fleet, s *lab.Server) string {
	s.Corefile.ActiveGroups += b.options
	s.Corefile.Status = true
	s.Corefile.ActiveGroups += "state " + f.stateDirectoryOf(s) + "\n"
	return s.ActiveGroups() + s.Kuadrant()
}

// serve starts a server for a fleet, and waits until it answers for the last host.
// It stores its state and serves the status page, as in deploy/base.
func (b *build) serve(ctx context.Context, f *fleet) (*server, error) {
	s, err := b.start(f, func(s *lab.Server) string { return b.shippedStanzas(f, s) })
	if err != nil {
		return nil, err
	}
	return s, s.untilAnswering(ctx)
}

func (f *fleet) stateDirectoryOf(s *lab.Server) string {
	return filepath.Join(f.lab.Dir, s.Name+".state")
}

// untilSettled waits until a server that serve has started has done all that it does only once.
func (s *server) untilSettled(ctx context.Context) error {
	err := s.Await(ctx, func() error {
		_, err := os.Stat(filepath.Join(s.fleet.stateDirectoryOf(s.Server), s.Cluster.Name+".state.zip"))
		return err
	})
	if err != nil {
		return err
	}
	return s.untilIdle(ctx, 200*time.Millisecond)
}

func (s *server) untilAnswering(ctx context.Context) error {
	return s.fleet.lab.Poll(ctx, 100*time.Millisecond, 20*time.Minute, func() error {
		reply, err := s.Query(hostName(s.fleet.hosts-1), dns.TypeA)
		if err == nil {
			_, err = lab.AddressesOf(reply)
		}
		return err
	})
}

// cpu returns the seconds that the server's threads have run.
func (s *server) cpu() float64 {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.PID())) // the pattern is good
	var total float64
	for _, thread := range threads {
		var nanoseconds float64
		if data, err := os.ReadFile(thread); err == nil {
			_, _ = fmt.Sscan(string(data), &nanoseconds) // a thread that just ended counts as 0
		}
		total += nanoseconds
	}
	return total / 1e9
}

// mebibytes returns a size from the process's status: VmHWM is its peak, and VmRSS its present one.
func (s *server) mebibytes(field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID())) // a crash is reported by the lab
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024
}

// untilIdle waits for work that goes on after the last answer, such as logging.
// Direct checks never end, so a server counts as idle below a quarter of a core.
func (s *server) untilIdle(ctx context.Context, every time.Duration) error {
	last := -1.0
	return s.fleet.lab.Poll(ctx, every, 20*time.Minute, func() error {
		before := last
		last = s.cpu()
		if last-before > every.Seconds()/4 {
			return fmt.Errorf("%s is still busy", s.Name)
		}
		return nil
	})
}

func (s *server) profile(endpoint, file string) error {
	if *profiles == "" {
		return nil
	}
	data, err := lab.Get("http://" + s.PprofAddress + "/debug/pprof/" + endpoint)
	if err != nil {
		return err
	}
	if s.isPeer {
		file = "peer-" + file
	}
	return os.WriteFile(filepath.Join(*profiles, file), []byte(data), 0o644)
}
