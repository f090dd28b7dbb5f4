package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Corefile is what a server adds to the lab's usual Corefile.
type Corefile struct {
	// ActiveGroups and Kuadrant are more lines for those plugins.
	ActiveGroups, Kuadrant string
	// Plugins are more lines for the zone's block, and Blocks more blocks.
	Plugins, Blocks string
	// NoPeers leaves out the `peers` lines.
	NoPeers bool
	// Status serves the status page.
	Status bool
	// DefaultRise leaves out the `rise 0s` that a stanza with no `rise` gets. By default a site returns only after a
	// run of passes that doubles with each relapse, so a test that fails one host again and again would wait for minutes.
	DefaultRise bool
	// Whole, if set, is used instead of all that.
	Whole string
}

// Server is one replica of our binary.
type Server struct {
	*Process
	Cluster  *Cluster
	Corefile Corefile
	// Address serves DNS.
	Address                                                   string
	ReadyAddress, MetricsAddress, PprofAddress, StatusAddress string
}

// NewServer returns another replica, not yet started.
func (c *Cluster) NewServer(name string, corefile Corefile) *Server {
	l := c.lab
	command := slices.Concat(l.serverPrefix, []string{l.tools.coredns, "-conf", name + ".Corefile"})
	s := &Server{
		Process: l.NewProcess(name, command...), Cluster: c, Corefile: corefile,
		Address: l.Address(), ReadyAddress: l.Address(), MetricsAddress: l.Address(), PprofAddress: l.Address(), StatusAddress: l.Address(),
	}
	s.routes = c.Routes
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replicas = append(l.replicas, s)
	return s
}

// Port returns the port that serves DNS.
func (s *Server) Port() string {
	_, port, _ := net.SplitHostPort(s.Address)
	return port
}

// Preamble returns the lines that make a block listen where the lab expects.
func (s *Server) Preamble() string {
	ip, _, _ := net.SplitHostPort(s.Address)
	return fmt.Sprintf("    bind %s\n    errors\n    ready %s\n    prometheus %s\n    pprof %s\n", ip, s.ReadyAddress, s.MetricsAddress, s.PprofAddress)
}

var riseLine = regexp.MustCompile(`(?m)^\s*rise\b`)

// ActiveGroups returns the server's activegroups stanza.
func (s *Server) ActiveGroups() string {
	c := s.Cluster
	var lines []byte
	if s.Corefile.Status {
		lines = fmt.Appendf(lines, "        status %s\n", s.StatusAddress)
	}
	if !s.Corefile.DefaultRise && !riseLine.MatchString(s.Corefile.ActiveGroups) {
		lines = append(lines, "        rise 0s\n"...)
	}
	for _, other := range c.Peers() {
		if !s.Corefile.NoPeers {
			lines = fmt.Appendf(lines, "        peers %s=%s\n", other.Name, c.CredentialsFile(other))
		}
	}
	return fmt.Sprintf("    activegroups {\n        cluster %s\n        kubeconfig %s\n%s        %s\n    }\n",
		c.Name, c.CredentialsFile(c), lines, s.Corefile.ActiveGroups)
}

// Kuadrant returns the server's kuadrant stanza.
func (s *Server) Kuadrant() string {
	if s.Cluster == s.lab.Witness {
		return ""
	}
	directive := strings.Join(append([]string{"kuadrant"}, s.lab.options.Zones...), " ")
	return fmt.Sprintf("    %s {\n        kubeconfig %s\n        %s\n    }\n", directive, s.Cluster.CredentialsFile(s.Cluster), s.Corefile.Kuadrant)
}

// Text returns the server's Corefile.
func (s *Server) Text() string {
	return cmp.Or(s.Corefile.Whole, fmt.Sprintf("%s:%s {\n%s    %s\n%s%s}\n%s\n",
		Zone, s.Port(), s.Preamble(), s.Corefile.Plugins, s.ActiveGroups(), s.Kuadrant(), s.Corefile.Blocks))
}

func (s *Server) writeCorefile() error {
	_, err := s.lab.WriteFile(s.Name+".Corefile", s.Text())
	return err
}

// Launch starts the server, and does not wait for it.
func (s *Server) Launch() error {
	if err := s.writeCorefile(); err != nil {
		return err
	}
	return s.Process.Start()
}

// Start starts the server, and waits until it is ready and listening.
func (s *Server) Start(ctx context.Context) error {
	if err := s.Launch(); err != nil {
		return err
	}
	return s.Await(ctx, func() error {
		if err := s.Ready(); err != nil {
			return err
		}
		conn, err := net.Dial("tcp", s.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Restart kills the server and starts it again.
func (s *Server) Restart(ctx context.Context) error {
	s.Kill()
	return s.Start(ctx)
}

// Ready returns nil if the server says that it is ready.
func (s *Server) Ready() error {
	_, err := Get("http://" + s.ReadyAddress + "/ready")
	return err
}

// ErrReloadFailed is what Reload returns when the server keeps its old Corefile.
var ErrReloadFailed = errors.New("the reload failed")

// Reload has the server read its Corefile again, and waits for the outcome.
func (s *Server) Reload(ctx context.Context) error {
	before := len(s.Log())
	if err := errors.Join(s.writeCorefile(), s.Signal(syscall.SIGUSR1)); err != nil {
		return err
	}
	var outcome error
	err := s.Await(ctx, func() error {
		log := s.Log()[before:]
		if _, message, failed := strings.Cut(log, "[ERROR] SIGUSR1: "); failed {
			outcome = fmt.Errorf("%w: %s", ErrReloadFailed, message)
		} else if !strings.Contains(log, "Reloading complete") {
			return errors.New("still reloading")
		}
		return nil
	})
	return cmp.Or(err, outcome)
}

// Metric returns the sum of the server's series that start with prefix, such as
// `name` or `name{label="value"`.
func (s *Server) Metric(prefix string) (float64, error) {
	page, err := Get("http://" + s.MetricsAddress + "/metrics")
	if err != nil {
		return 0, err
	}
	return SumSeries(page, prefix)
}

// SumSeries sums the lines of a metrics page that start with prefix and hold each of parts.
func SumSeries(page, prefix string, parts ...string) (sum float64, err error) {
	err = fmt.Errorf("no series %s %v", prefix, parts)
	for line := range strings.Lines(page) {
		lacks := func(part string) bool { return !strings.Contains(line, part) }
		if !strings.HasPrefix(line, prefix) || slices.ContainsFunc(parts, lacks) {
			continue
		}
		var value float64
		value, err = strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, err
}
