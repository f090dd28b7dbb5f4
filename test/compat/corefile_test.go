package compat

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

func TestDirectivesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	want := released(t, "directives.txt")
	var listed []string
	for _, line := range contentLines(readFile(t, inRepo("plugin.cfg"))) {
		directive, _, _ := strings.Cut(line, ":")
		if slices.Contains(want, directive) {
			listed = append(listed, directive)
		}
	}
	assert.Equal(t, want, listed)

	built, err := exec.CommandContext(t.Context(), lab.Bin("coredns"), "-plugins").Output()
	require.NoError(t, err)
	requireReleased(t, "directives.txt", contentLines(string(built)))
}

const unreachableKubeconfig = `
current-context: here
contexts: [{name: here, context: {cluster: here}}, {name: "with:colon", context: {cluster: here}}]
clusters: [{name: here, cluster: {server: "https://%s"}}]
`

// The server listens without waiting for a cluster, so none is started.
func TestEveryOptionIsAccepted(t *testing.T) {
	t.Parallel()
	l := &lab.Lab{Dir: t.TempDir()}
	t.Cleanup(l.Close)
	unused, address := l.Address(), l.Address()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	kubeconfig, err := l.WriteFile("kubeconfig", fmt.Sprintf(unreachableKubeconfig, unused))
	require.NoError(t, err)

	server := l.NewProcess("coredns", lab.Bin("coredns"), "-conf", inRepo("test/compat/testdata/options.Corefile"))
	server.Env = []string{
		"PORT=" + port, "FILE=" + kubeconfig, "STATUS=" + l.Address(), "GRID=" + unused, "DIRECTORY=" + l.Dir,
	}
	require.NoError(t, server.Start())
	require.NoError(t, server.Await(t.Context(), func() error {
		_, err := lab.Exchange("tcp", address, lab.Question("a.example.com", dns.TypeSOA))
		return err
	}))
}

// answer returns the records of a reply's answer section, with single spaces between their fields.
func answer(e *env, s *lab.Server, name string, qtype uint16) []string {
	e.T.Helper()
	reply, err := s.Query(name, qtype)
	e.Must(err)
	var records []string
	for _, rr := range reply.Answer {
		if soa, ok := rr.(*dns.SOA); ok {
			soa.Serial = 0 // it is the time of the last change
		}
		records = append(records, strings.Join(strings.Fields(rr.String()), " "))
	}
	return records
}

// answers returns what a server says about the zone, its name server and the host echo.
func answers(e *env, s *lab.Server) []string {
	e.T.Helper()
	return slices.Concat(
		answer(e, s, lab.Zone, dns.TypeSOA),
		answer(e, s, lab.Zone, dns.TypeNS),
		answer(e, s, "ns."+lab.Zone, dns.TypeA),
		answer(e, s, lab.TXTName(echo.Name), dns.TypeTXT),
		answer(e, s, echo.Name, dns.TypeA),
	)
}

func testDefaults(e *env) {
	// No operator runs, so the addresses show that `steer` is on.
	e.UntilServed(echo.Name, e.Both...)
	requireReleased(e.T, "answers-by-default.txt", answers(e, e.One.Server))
	// One of demo-01's two probes fails, which `require all` does not allow.
	e.UntilAll(func(s *lab.Server) error { return s.HasGroups(halfFailed.Name, e.Two) })
}

// startReplica starts another server in the first cluster, which ends with the subtest.
func startReplica(e *env, name string, corefile lab.Corefile, environment ...string) *lab.Server {
	e.T.Helper()
	s := e.One.NewServer(name, corefile)
	s.Env = environment
	e.T.Cleanup(s.Kill)
	e.Must(s.Start(e.T.Context()))
	return s
}

// readOnly keeps a replica that decides differently from writing nudges and Events.
const readOnly = "steer off\nnudge off\n"

func testOptions(e *env) {
	s := startReplica(e, "ns-options", lab.Corefile{
		// The default objective would cap the TTLs below `max_ttl`.
		ActiveGroups: "ttl 25\npriority demo-01 demo-02\nrequire any\nnudge off\nwithin 5m",
		Kuadrant:     "rname ops@example.com\nnameserver ns.k.example.com 192.0.2.53\nmax_ttl 30",
	})
	e.Until(func() error { return s.Serves(echo.Name, e.One) })
	requireReleased(e.T, "answers-with-options.txt", answers(e, s))
	e.Until(func() error { return s.HasGroups(halfFailed.Name, e.One) })

	s = startReplica(e, "ns-drain", lab.Corefile{ActiveGroups: readOnly + "drain demo-01"})
	e.Until(func() error { return s.HasGroups(echo.Name, e.Two) })
	assert.Empty(e.T, answer(e, s, echo.Name, dns.TypeA), "with `steer off`, only the operator publishes addresses")
}

func testNamespaces(e *env) {
	const elsewhere = "WATCH_NAMESPACES=default,kube-public"
	s := startReplica(e, "ns-elsewhere", lab.Corefile{ActiveGroups: readOnly}, elsewhere)
	assert.Empty(e.T, answer(e, s, lab.TXTName(echo.Name), dns.TypeTXT))
	assert.Empty(e.T, answer(e, s, staticName, dns.TypeA))

	s = startReplica(e, "ns-listed", lab.Corefile{ActiveGroups: readOnly}, elsewhere+","+lab.Namespace)
	e.Until(func() error { return s.HasGroups(echo.Name, e.Both...) })
	assert.NotEmpty(e.T, answer(e, s, staticName, dns.TypeA))

	s = startReplica(e, "ns-option", lab.Corefile{ActiveGroups: readOnly + "namespaces " + lab.Namespace}, elsewhere)
	e.Until(func() error { return s.HasGroups(echo.Name, e.Both...) })
}
