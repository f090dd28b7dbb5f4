package system

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// gateway is a Gateway that can be reached in three ways. Its application is healthy.
type gateway struct {
	ipv4, ipv6, name string
	// namedIP is what name resolves to.
	namedIP string
	server  *http.Server
}

// newGateways returns two Gateways for each of two clusters, and the hosts file that has their names.
func newGateways() (gateways [2][2]*gateway, hostsFile string) {
	var hosts strings.Builder
	hosts.WriteString("127.0.0.1 localhost\n")
	for c := range gateways {
		for g := range gateways[c] {
			made := &gateway{
				ipv4:    fmt.Sprintf("127.0.%d.10%d", c+1, g),
				ipv6:    fmt.Sprintf("fd00::%d:%d", c+1, g),
				name:    fmt.Sprintf("lb-%d-%d.example.net", c+1, g),
				namedIP: fmt.Sprintf("127.0.%d.11%d", c+1, g),
			}
			gateways[c][g] = made
			fmt.Fprintln(&hosts, made.namedIP, made.name)
		}
	}
	return gateways, hosts.String()
}

func (g *gateway) start(e *env) {
	// IPv6 has only one loopback address until the namespace's interface is given more.
	output, err := exec.Command("ip", "-6", "address", "replace", g.ipv6+"/128", "dev", "lo", "nodad").CombinedOutput()
	require.NoError(e.T, err, "%s", output)

	g.server = &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	g.server.SetKeepAlivesEnabled(false)
	for _, ip := range []string{g.ipv4, g.ipv6, g.namedIP} {
		listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(e.AppPort)))
		e.Must(err)
		go g.server.Serve(listener) //nolint:errcheck // it ends only by stop
	}
	e.T.Cleanup(g.stop)
}

func (g *gateway) stop() { g.server.Close() }

// kind says which of a gateway's addresses its status lists.
type kind string

const (
	ipv4Only  kind = "ipv4"
	ipv6Only  kind = "ipv6"
	dualStack kind = "dual"
	named     kind = "named"
	mixed     kind = "mixed"
)

func (g *gateway) addresses(k kind) []string {
	return map[kind][]string{
		ipv4Only:  {g.ipv4},
		ipv6Only:  {g.ipv6},
		dualStack: {g.ipv6, g.ipv4},
		named:     {g.name},
		mixed:     {g.ipv4, g.name},
	}[k]
}
