package system

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// Each takes the primary's port, and then its own.
const (
	bindSecondaryConf = `options {
  directory ".";
  pid-file none;
  session-keyfile none;
  listen-on port %[2]s { 127.0.0.1; };
  listen-on-v6 { none; };
  recursion no;
  notify no;
  dnssec-validation no;
};
controls { };
zone "k.example.com" { type secondary; primaries port %[1]s { 127.0.0.1; }; };
`
	knotSecondaryConf = `server:
  rundir: %[3]s
  listen: 127.0.0.1@%[2]s
log:
  - target: stderr
    any: info
database:
  storage: %[3]s
remote:
  - id: primary
    address: 127.0.0.1@%[1]s
acl:
  - id: notify
    address: 127.0.0.1
    action: notify
zone:
  - domain: k.example.com
    storage: %[3]s
    master: primary
    acl: notify
`
)

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func TestRealSecondariesFollowFailovers(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{NoServers: true, NoOperators: true})
	ns := e.One.Server
	bindAddress, knotAddress := e.Address(), e.Address()
	silent, err := net.ListenPacket("udp", e.Address())
	e.Must(err)
	defer silent.Close()

	ns.Corefile = lab.Corefile{
		ActiveGroups: "verify off",
		Kuadrant:     "nameserver ns1.k.example.com 127.0.1.53",
		Plugins:      fmt.Sprintf("transfer {\nto %s %s %s\n}", silent.LocalAddr(), bindAddress, knotAddress),
	}
	e.Must(ns.Start(t.Context()))
	echo := labtest.Host("echo")
	for _, c := range e.Both {
		e.Must(c.PutAccepted(echo))
	}
	e.Until(func() error { return ns.Serves(echo.Name, e.Both...) })

	_, err = e.WriteFile("named.conf", fmt.Sprintf(bindSecondaryConf, ns.Port(), portOf(bindAddress)))
	e.Must(err)
	_, err = e.WriteFile("knot.conf", fmt.Sprintf(knotSecondaryConf, ns.Port(), portOf(knotAddress), e.Dir))
	e.Must(err)
	e.Must(e.NewProcess("ns-BIND", "named", "-g", "-4", "-c", "named.conf").Start())
	e.Must(e.NewProcess("ns-Knot", "knotd", "-c", "knot.conf").Start())

	untilFollowed := func(what string, clusters ...*lab.Cluster) {
		began := time.Now()
		for _, secondary := range []string{knotAddress, bindAddress} {
			e.Until(func() error {
				reply, err := lab.Exchange("udp", secondary, lab.Question(echo.Name, dns.TypeA))
				if err != nil {
					return err
				}
				got, err := lab.AddressesOf(reply)
				slices.Sort(got)
				if err == nil && !slices.Equal(got, lab.Gateways(clusters...)) {
					err = fmt.Errorf("the secondary at %s has %v", secondary, got)
				}
				return err
			})
		}
		t.Logf("measured: %s, on both secondaries: %s", what, time.Since(began).Round(10*time.Millisecond))
	}
	serial := func() uint32 {
		reply, err := ns.Query(lab.Zone, dns.TypeSOA)
		e.Must(err)
		return reply.Answer[0].(*dns.SOA).Serial
	}
	setHealthy := func(c *lab.Cluster, healthy bool) { e.Must(c.SetVerdict(c.ProbeName(echo), healthy)) }

	untilFollowed("the first transfer", e.Both...)
	setHealthy(e.Two, false)
	untilFollowed("a failover", e.One)

	for i := range 31 {
		healthy := i%2 == 0
		setHealthy(e.Two, healthy)
		serial() // as a secondary that polls would
	}
	untilFollowed("the last of 31 quick changes", e.Both...)
	before := serial()
	e.Must(ns.Restart(t.Context()))
	require.GreaterOrEqual(t, serial(), before)
	setHealthy(e.One, false)
	untilFollowed("a failover after a restart", e.Two)
}
