package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// bigFleet is two clusters with 400 hosts whose probes all pass, and a name server's status page.
type bigFleet struct {
	east, west *fleettest.API
	names      []string
	page       *httptest.Server
	view       atomic.Pointer[report.Report]
}

var failedAt = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

func newBigFleet(t *testing.T) *bigFleet {
	f := &bigFleet{east: fleettest.NewAPI(t), west: fleettest.NewAPI(t)}
	for i := range 400 {
		f.names = append(f.names, fmt.Sprintf("h%03d.example.com", i))
	}
	f.east.ServeSites("east", "127.0.1.80", true, f.names...)
	f.west.ServeSites("west", "127.0.2.80", true, f.names...)
	useClusters(t, f.east, f.west, "token: t")
	f.page = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(f.view.Load()))
	}))
	t.Cleanup(f.page.Close)
	f.decide(func(int, *report.Host) {})
	return f
}

// decide sets the view: both groups serve each host, until change says otherwise.
func (f *bigFleet) decide(change func(i int, host *report.Host)) {
	view := &report.Report{Version: 1, Ready: true}
	view.Clusters = []report.Cluster{{Name: "east", InSight: true}, {Name: "west", InSight: true}}
	for i, name := range f.names {
		host := report.Host{Name: name, Scope: name, Active: []string{"east", "west"}, OperatorCaughtUp: true}
		host.Inputs = new(report.Inputs)
		for i, group := range host.Active {
			host.Groups = append(host.Groups, report.Group{
				Name: group, State: decide.Active, Reason: "passes", Clusters: []string{group},
				Addresses: []report.Address{{Value: fmt.Sprintf("127.0.%d.80", i+1)}},
			})
			host.Inputs.Sites = append(host.Inputs.Sites, report.Site{Cluster: group, Group: group, Level: health.Up})
		}
		change(i, &host)
		view.Hosts = append(view.Hosts, host)
	}
	f.view.Store(view)
}

func (f *bigFleet) status(args string) string {
	return both + "status --status-urls " + f.page.URL + " " + args
}

func failWest(_ int, host *report.Host) {
	host.Active = []string{"east"}
	host.Withheld = []string{"127.0.2.80"}
	west := &host.Groups[1]
	west.State, west.Reason, west.Addresses[0].Withheld = decide.Unhealthy, "direct check of 127.0.2.80 got no reply", true
	host.Inputs.Sites[1].Level = health.Failing
}

func failBoth(i int, host *report.Host) {
	failWest(i, host)
	east := &host.Groups[0]
	east.State, east.Reason, east.Since = decide.LastResort, "returned 503", failedAt
	host.NoWorkingAddress = true
}

// linesOf leaves out the notes, which go to stderr.
func linesOf(output string) []string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "note: ") })
}

func TestHealthyHostsTakeAFewLines(t *testing.T) {
	f := newBigFleet(t)
	output := run(t, 0, f.status(""))
	t.Log("\n" + output)
	assert.LessOrEqual(t, len(linesOf(output)), 10)
	assert.Regexp(t, `(?s)Every host is served \(400 in all\).*east +400 +0 .*No host needs attention`, output)
	assert.Equal(t, 800, strings.Count(run(t, 0, f.status("--all")), " active "))

	var got statusResult
	require.NoError(t, json.Unmarshal([]byte(strings.Join(linesOf(run(t, 0, f.status("-o json"))), "")), &got))
	assert.Len(t, got.Hosts, 400, "JSON is never folded")
}

func TestAClusterThatFailsTakesOneScreen(t *testing.T) {
	f := newBigFleet(t)
	f.decide(func(i int, host *report.Host) {
		if i < 398 {
			failWest(i, host)
		} else {
			failBoth(i, host)
		}
	})
	output := run(t, 0, f.status(""))
	t.Log("\n" + output)
	lines := linesOf(output)
	assert.LessOrEqual(t, len(lines), 24)
	assert.Contains(t, lines[0], "Outage: no address works for 2 of 400 hosts")
	assert.Contains(t, lines[1], "since 2020-01-02T03:04:05Z: h398.example.com, h399.example.com")
	assert.Contains(t, output, "397 more hosts are like h000.example.com")
	assert.Regexp(t, `h000.example.com +east +active +- +caught up +127.0.1.80 +- `, output)
	assert.Regexp(t, `h000.example.com +west +unhealthy +- +- +127.0.2.80 +direct check`, output)
}

func TestManyCausesAreCutShort(t *testing.T) {
	f := newBigFleet(t)
	f.decide(func(i int, host *report.Host) {
		failWest(i, host)
		host.Groups[1].Reason = fmt.Sprint("returned ", 200+i)
	})
	assert.Contains(t, run(t, 0, f.status("")), "Not listed, with other causes: 392 hosts")
}

func TestAPlannedDrainNeedsNoAttention(t *testing.T) {
	f := newBigFleet(t)
	f.decide(func(_ int, host *report.Host) {
		host.Active = []string{"east"}
		host.Groups[1] = report.Group{Name: "west", State: decide.Drained, Reason: "drained by alice: kernel"}
	})
	assert.Regexp(t, `(?s)For 400 hosts, west is drained by alice: kernel.*No host needs attention`, run(t, 0, f.status("")))
}

func TestOneHostThatOnlyTheNameServerKnows(t *testing.T) {
	f := newBigFleet(t)
	f.names = []string{"db.example.com"}
	f.decide(func(_ int, host *report.Host) {
		host.Policy = "apps/db"
		host.Priority = []object.Tier{{"east"}, {"west"}}
		host.Latch = &report.Latch{Serving: []string{"west"}, Out: []string{"east"}, By: "alice", Why: "promoted"}
		host.Groups[1].Clusters = []string{"west"}
		host.Groups[1].Addresses = []report.Address{{Value: "192.0.2.2", Weight: "120", Region: "GEO-EU"}}
	})
	output := run(t, 0, f.status("db.example.com"))
	for _, want := range []string{
		"192.0.2.2 (weight 120, GEO-EU)", "Policy: apps/db", "Priority: east, then west",
		"Latch: on west, by alice, and keeps out east (cause at the time: promoted)",
	} {
		assert.Contains(t, output, want)
	}
}

func TestNameServersThatDisagreeAreShown(t *testing.T) {
	f := newBigFleet(t)
	healthy := f.view.Load()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(healthy))
	}))
	defer other.Close()
	f.decide(failWest)
	urls := " --status-urls " + other.URL + "," + f.page.URL
	assert.Regexp(t, `disagree on h000.example.com: \S+ has east,west, \S+ has east\n`, run(t, exitFindings, both+"status"+urls))
	assert.Contains(t, run(t, exitFailed, both+"drain east h000.example.com"+urls), "west cannot take over h000.example.com")
}

func TestAViewThatIsServedOnAllAddressesIsFetchedDirectly(t *testing.T) {
	f := newBigFleet(t)
	_, port, _ := net.SplitHostPort(f.page.Listener.Addr().String())
	f.east.Reply("/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns",
		`{"data":{"Corefile":"example.com {\nactivegroups {\ncluster east\nstatus :`+port+`\n}\n}"}}`)
	nameServer := f.page.Listener.Addr().String()
	output := run(t, exitPartial, both+"status --nameservers "+serveNoDNS(t, nameServer))
	assert.Contains(t, output, "This is the view of the name servers: 127.0.0.1:")
	assert.Contains(t, output, "no view of the name server in east: no Service")
}

// serveNoDNS returns a port at the same IP address that closes every connection.
func serveNoDNS(t *testing.T, address string) string {
	ip, _, _ := net.SplitHostPort(address)
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAWatchPrintsOnlyChangesAndOutlivesTheClusters(t *testing.T) {
	f := newBigFleet(t)
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	reader, writer := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer writer.Close()
		exit <- Run(ctx, "test", strings.Fields(f.status("--watch --interval 100ms")), writer, io.Discard)
	}()
	lines := bufio.NewScanner(reader)
	readUntil := func(text string) (read []string) {
		for lines.Scan() {
			read = append(read, lines.Text())
			if strings.Contains(lines.Text(), text) {
				return read
			}
		}
		require.Failf(t, "the watch ended", "before %q: %q", text, read)
		return nil
	}

	readUntil("No host needs attention")
	f.decide(failWest)
	assert.Len(t, readUntil("and 397 more: west is unhealthy (direct check got no reply)"), 2, "a headline, and one change")
	f.west.Close()
	assert.Len(t, readUntil("Unreachable: cluster west"), 1)
	f.east.Close()
	readUntil("going by the objects that were last read")
	f.decide(failBoth)
	readUntil("Outage: no address works for 400 of 400 hosts")

	interrupt()
	_, _ = io.Copy(io.Discard, reader)
	assert.Equal(t, 0, <-exit)
}

func TestARedrawFitsTheTerminal(t *testing.T) {
	var screen strings.Builder
	require.NoError(t, redraw(&screen, watchScreen{remarks: []string{"one", "two", "three"}}, 3))
	assert.True(t, strings.HasPrefix(screen.String(), clearScreen))
	assert.Equal(t, 2, strings.Count(screen.String(), "\n"))
	assert.Contains(t, screen.String(), "2 more lines do not fit")
}
