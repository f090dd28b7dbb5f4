package system

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// services is a lab whose hosts the operator's probes cannot check.
type services struct {
	*env
	kubeconfig string
}

func TestAPolicyChecksAnyService(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{Status: true, ActiveGroups: "within 10s"}})
	kubeconfig, err := e.Advertise(t.Context())
	e.Must(err)
	// The others' gateways have this neighbour's port, which shows nothing about them.
	e.Healthy(labtest.Host("web"))
	for _, step := range []struct {
		name string
		run  func(services)
	}{
		{"PostgreSQL", services.postgres},
		{"gRPC", services.grpc},
		{"a wildcard, by the policy that check prints", services.wildcard},
		{"a 204, which fails the operator's probe", services.noContent},
	} {
		e.Run(step.name, func(e *env) { step.run(services{e, kubeconfig}) })
	}
}

func (s services) shell(script string) (output string, err error) {
	cmd := exec.CommandContext(s.T.Context(), "sh", "-c", script)
	path := []string{lab.Bin(""), filepath.Dir(s.Kubectl()), os.Getenv("PATH")}
	cmd.Env = []string{"KUBECONFIG=" + s.kubeconfig, "ACTIVEGROUPS_CONTEXTS=demo-01,demo-02", "HOME=" + s.Dir, "PATH=" + strings.Join(path, ":")}
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func (s services) untilPrinted(args, want string) (printed string) {
	s.T.Helper()
	s.Until(func() error {
		if printed, _ = s.shell("kubectl activegroups " + args); !strings.Contains(printed, want) { // findings are an exit code too
			return fmt.Errorf("`%s` does not say %q:\n%s", args, want, printed)
		}
		return nil
	})
	return printed
}

func (s services) govern(host lab.Host, fields string) {
	const form = `{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: %s, namespace: api-gateway}, spec: {hosts: [%s], %s}}`
	for _, c := range s.Both {
		_, err := c.Kubectl(s.T.Context(), fmt.Sprintf(form, host.RecordName(), host.Name, fields), "apply", "-f", "-")
		s.Must(err)
	}
}

func (s services) untilPromised(host lab.Host) {
	s.T.Helper()
	s.untilPrinted("status '"+host.Name+"'", "Worst-case failover: 8.05 s\nBehind Kubernetes' own DNS, or another cache that keeps every answer for 5 s: 12 s.")
}

// newPostgres returns Debian's server, not yet started, for a cluster's gateway address. It refuses to run as root.
func (s services) newPostgres(c *lab.Cluster, port int) *lab.Process {
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NotEmpty(s.T, programs, "PostgreSQL is not installed")
	data, err := os.MkdirTemp("", "postgres-") //nolint:usetesting // only root can enter the test's own directory
	s.Must(err)
	s.T.Cleanup(func() { os.RemoveAll(data) })
	run(s.T, "chown", "postgres", data)
	asPostgres := []string{"--reuid=postgres", "--regid=postgres", "--clear-groups", "--pdeathsig=keep"}
	run(s.T, "setpriv", append(asPostgres, programs[0]+"/initdb", "--no-sync", "-D", data)...)
	return s.NewProcess(c.Name+"-postgres", append(append([]string{"setpriv"}, asPostgres...),
		programs[0]+"/postgres", "-D", data, "-h", c.Gateway, "-p", strconv.Itoa(port), "-k", data)...)
}

func (s services) postgres() {
	db, port := lab.Host{Name: "db." + lab.Zone, Unchecked: true}, s.Port()
	primary, standby := s.newPostgres(s.One, port), s.newPostgres(s.Two, port)
	s.Must(standby.Start())
	defer func() { <-standby.End(syscall.SIGINT) }()
	s.Healthy(db)
	assert.NotContains(s.T, s.untilPrinted("status "+db.Name, "Worst-case failover: no bound"), "served by")
	s.untilPrinted("check", "unchecked: db.k.example.com would not fail over")

	s.govern(db, fmt.Sprintf("priority: [[demo-01], [demo-02]], healthCheck: {protocol: TCP, port: %d}", port))
	s.untilPrinted("status "+db.Name, "connection refused")
	s.UntilServed(db.Name, s.Two)
	s.Must(primary.Start())
	s.UntilServed(db.Name, s.One)
	s.untilPromised(db)
	s.untilPrinted("check", "No findings")

	<-primary.End(syscall.SIGINT)
	s.UntilServed(db.Name, s.Two)
	assert.NotContains(s.T, standby.Log(), "startup packet", "a connect must not fill the database's log")
}

func (s services) grpc() {
	orders, port := lab.Host{Name: "orders." + lab.Zone, Unchecked: true}, s.Port()
	states := map[*lab.Cluster]*health.Server{}
	for _, c := range s.Both {
		listener, err := net.Listen("tcp", net.JoinHostPort(c.Gateway, strconv.Itoa(port)))
		s.Must(err)
		server := grpc.NewServer()
		states[c] = health.NewServer()
		states[c].SetServingStatus("shop.Orders", healthpb.HealthCheckResponse_SERVING)
		healthpb.RegisterHealthServer(server, states[c])
		go server.Serve(listener) //nolint:errcheck // it ends only by Stop
		defer server.Stop()
	}
	s.govern(orders, fmt.Sprintf("healthCheck: {protocol: GRPC, port: %d, service: shop.Orders}", port))
	s.Healthy(orders)
	s.untilPromised(orders)

	states[s.Two].SetServingStatus("shop.Orders", healthpb.HealthCheckResponse_NOT_SERVING)
	s.UntilSettled(orders.Name, s.One)
	s.untilPrinted("status "+orders.Name, "direct check of "+s.Two.Gateway+" returned NOT_SERVING")
	states[s.Two].Resume()
	s.UntilServed(orders.Name, s.Both...)
}

func (s services) wildcard() {
	apps, under := labtest.Host("*.apps"), "any.apps."+lab.Zone
	s.Healthy(apps)
	command := regexp.MustCompile(`(?m)^ +echo .*`).FindString(s.untilPrinted("check", "*.apps.k.example.com would not fail over"))
	for _, c := range s.Both {
		output, err := s.shell(command + " --context " + c.Name)
		require.NoError(s.T, err, output)
	}
	s.untilPromised(apps)

	s.One.App.Fail(under)
	s.UntilServed(apps.Name, s.Two)
}

func (s services) noContent() {
	api := labtest.Host("api")
	s.govern(api, fmt.Sprintf("healthCheck: {protocol: HTTP, port: %d, path: /health, statuses: [200, 204]}", s.AppPort))
	s.Healthy(api)
	traffic := s.Traffic(s.Servers(), api.Name)
	s.One.App.Reply(api.Name, http.StatusNoContent)
	s.UntilVerdict(s.One, api, false)
	traffic.StopUnmoved(s.Both...)

	s.Two.App.Fail(api.Name)
	s.UntilServed(api.Name, s.One)
	assert.Regexp(s.T, `demo-01 +active`, s.untilPrinted("status "+api.Name, "returned 503"))
}
