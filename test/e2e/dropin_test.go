package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	irishClient    = "127.0.100.0"
	americanClient = "127.0.200.0"
	unknownClient  = "127.0.7.0"
)

func geoip() string {
	return "metadata\ngeoip " + lab.Bin("GeoLite2-City-demo.mmdb") + " {\nedns-subnet\n}\n"
}

func fromSubnet(name, subnet string) *dns.Msg {
	query := lab.Question(name, dns.TypeA).SetEdns0(1232, false)
	query.IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 1, SourceNetmask: 24, Address: net.ParseIP(subnet)}}
	return query
}

func exchange(e *env, network string, query *dns.Msg) *dns.Msg {
	e.T.Helper()
	reply, err := lab.Exchange(network, e.One.Server.Address, query)
	e.Must(err)
	return reply
}

func scopeOf(e *env, query *dns.Msg) uint8 {
	e.T.Helper()
	opt := exchange(e, "udp", query).IsEdns0()
	require.NotNil(e.T, opt)
	require.Len(e.T, opt.Option, 1)
	return opt.Option[0].(*dns.EDNS0_SUBNET).SourceScope
}

func endpoint(label, rrtype string, targets ...string) lab.Endpoint {
	return lab.Endpoint{Name: label + "." + lab.Zone, Type: rrtype, TTL: 60, Targets: targets}
}

func inRegion(code, address string) lab.Endpoint {
	e := endpoint("geo", "A", address)
	e.SetID, e.Properties = code, []lab.Property{{Name: "geo-code", Value: code}}
	return e
}

// staticZone has hand-written records. Nothing probes or dials their addresses.
func staticZone(e *env) {
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprintf("192.0.2.%d", i))
	}
	e.Must(errors.Join(
		e.One.Put(lab.ZoneRecord("geo", "geo."+lab.Zone,
			inRegion("GEO-EU", "192.0.2.1"), inRegion("IE", "192.0.2.2"), inRegion("GEO-NA", "192.0.2.3"), inRegion("*", "192.0.2.4"))),
		e.One.Put(lab.ZoneRecord("static", lab.Zone,
			endpoint("plain", "A", "192.0.2.10"), endpoint("alias", "CNAME", "plain."+lab.Zone), endpoint("many", "A", many...),
			endpoint("outside", "CNAME", "www.example.net"), endpoint("neighbour", "CNAME", "www.example.org"),
			endpoint("ping", "CNAME", "pong.example.org"), endpoint("long", "TXT", strings.Repeat("x", 600)),
			endpoint("bad", "A", "not an address"), endpoint("empty", "CNAME")))))
	e.Until(func() error { return e.One.Server.HasAddresses("alias."+lab.Zone, "192.0.2.10") })
}

func TestDropIn(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Primaries: 1, NoOperators: true})
	ns := e.One.Server
	e.Run("clients", testClients)
	staticZone(e)

	e.Run("a Corefile for Kuadrant's plugin runs unchanged", func(e *env) {
		neighbour, err := e.WriteFile("example.org.zone", "$ORIGIN example.org.\n@ 60 SOA ns h 1 1 1 1 1\nwww 60 A 192.0.2.99\npong 60 CNAME ping."+lab.Zone+".\n")
		e.Must(err)
		ns.Corefile.Whole = fmt.Sprintf("%s:%s {\n%s debug\n log\n health %s {\nlameduck 5s\n}\n%s transfer {\nto *\n}\n%s}\n"+
			"example.org:%[2]s {\nbind 127.0.0.1\nfile %[7]s\n}\n", lab.Zone, ns.Port(), ns.Preamble(), e.Address(), geoip(), ns.Kuadrant(), neighbour)
		e.Must(ns.Restart(e.T.Context()))
		assertRouting(e)

		e.Must(ns.HasAddresses("outside."+lab.Zone, "www.example.net"))
		// A starved server gives up on following a CNAME, so these may take another try.
		e.Until(func() error { return ns.HasAddresses("neighbour."+lab.Zone, "192.0.2.99") })
		e.Until(func() error {
			if reply := ask(e, ns, "ping."+lab.Zone, dns.TypeA); reply.Rcode != dns.RcodeServerFailure {
				return fmt.Errorf("a loop through another zone gives %v", reply)
			}
			return nil
		})
		assert.Len(e.T, ask(e, ns, "K.eXample.COM", dns.TypeSOA).Answer, 1)
	})

	e.Run("a bad endpoint is logged once and counted", func(e *env) {
		logged := len(logLines(ns, `endpoint "bad.k.example.com" "A" is skipped`))
		record, err := e.One.Record("static")
		e.Must(err)
		record.Spec.Endpoints = append(record.Spec.Endpoints, endpoint("added", "A", "192.0.2.11"))
		e.Must(e.One.Put(lab.ZoneRecord("static", lab.Zone, record.Spec.Endpoints...)))
		e.Until(func() error { return ns.HasAddresses("added."+lab.Zone, "192.0.2.11") })
		assert.Len(e.T, logLines(ns, `endpoint "bad.k.example.com" "A" is skipped`), logged)
		e.UntilMetric(ns, "coredns_kuadrant_rejected_endpoints{", 2)
		e.UntilMetric(ns, "coredns_kuadrant_rejected_endpoints_total{", 2)
	})

	e.Run("truncation, TCP and EDNS", func(e *env) {
		many := lab.Question("many."+lab.Zone, dns.TypeA)
		assert.True(e.T, exchange(e, "udp", many).Truncated)
		assert.Len(e.T, exchange(e, "tcp", many).Answer, 100)
		assert.Len(e.T, exchange(e, "udp", many.SetEdns0(4096, false)).Answer, 100)
		text, err := lab.TextOf(exchange(e, "tcp", lab.Question("long."+lab.Zone, dns.TypeTXT)))
		e.Must(err)
		assert.Len(e.T, text, 600)
	})

	e.Run("beside other plugins", testCitizen)
	e.Run("transfers", testTransfers)
	e.Run("Corefiles", testCorefiles)
	e.Run("start-up", testStartUp)
}

func assertRouting(e *env) {
	e.T.Helper()
	for subnet, want := range map[string]string{irishClient: "192.0.2.2", americanClient: "192.0.2.3", unknownClient: "192.0.2.4"} {
		untilSample(e, fromSubnet("geo."+lab.Zone, subnet), want)
		assert.EqualValues(e.T, 24, scopeOf(e, fromSubnet("geo."+lab.Zone, subnet)))
	}
	// A subnet that says nothing leaves it to the resolver's own address.
	resolver := &dns.Client{Dialer: &net.Dialer{LocalAddr: &net.UDPAddr{IP: net.ParseIP("127.0.100.53")}}}
	anonymous := fromSubnet("geo."+lab.Zone, "0.0.0.0")
	anonymous.IsEdns0().Option[0].(*dns.EDNS0_SUBNET).SourceNetmask = 0
	for _, query := range []*dns.Msg{anonymous, fromSubnet("geo."+lab.Zone, unknownClient)} {
		e.Until(func() error {
			reply, _, err := resolver.Exchange(query, e.One.Server.Address)
			if err == nil {
				assert.Contains(e.T, fmt.Sprint(reply.Answer), "192.0.2.2")
			}
			return err
		})
	}
	assert.Zero(e.T, scopeOf(e, fromSubnet("alias."+lab.Zone, irishClient)))
}

func testStartUp(e *env) {
	ns, plain := e.One.Server, "plain."+lab.Zone
	ns.Corefile = lab.Corefile{}
	startsLate := func(e *env, reason string, repair func()) {
		ns.Kill()
		logged := len(ns.Log())
		e.Must(ns.Launch())
		e.Until(func() error {
			if !strings.Contains(ns.Log()[logged:], reason) {
				return fmt.Errorf("%q is not logged", reason)
			}
			_, err := ns.Query(plain, dns.TypeA)
			return err
		})
		require.ErrorContains(e.T, ns.Ready(), "503")
		assert.Equal(e.T, dns.RcodeServerFailure, ask(e, ns, plain, dns.TypeA).Rcode)
		assert.Equal(e.T, dns.RcodeServerFailure, ask(e, ns, lab.TXTName(plain), dns.TypeTXT).Rcode)
		repair()
		e.Until(ns.Ready)
		e.Must(ns.HasAddresses(plain, "192.0.2.10"))
	}

	e.Run("the API is down", func(e *env) {
		e.One.API.Kill()
		startsLate(e, "connection refused", func() { e.Must(e.One.StartAPI(e.T.Context())) })
	})

	e.Run("the CRD comes later", func(e *env) {
		_, err := e.One.Kubectl(e.T.Context(), "", "delete", "crd", "dnsrecords.kuadrant.io")
		e.Must(err)
		startsLate(e, "404", func() {
			_, err := e.One.Kubectl(e.T.Context(), "", "apply", "--server-side", "-f", lab.Bin("crds"))
			e.Must(err)
			e.Until(func() error {
				return e.One.Put(lab.ZoneRecord("static", lab.Zone, endpoint("plain", "A", "192.0.2.10")))
			})
			e.Until(func() error { return ns.HasAddresses(plain, "192.0.2.10") })
		})
	})

	e.Run("the permission comes later, and for one namespace", func(e *env) {
		e.Must(e.One.Call(http.MethodDelete, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/activegroups-server", nil, nil))
		e.UntilLogged(ns, "403 Forbidden")
		ns.Env = []string{"WATCH_NAMESPACES=" + lab.Namespace}
		startsLate(e, "403 Forbidden", func() {
			_, err := e.One.Kubectl(e.T.Context(), "", "-n", lab.Namespace, "create", "rolebinding", "activegroups-server",
				"--clusterrole=activegroups-server", "--serviceaccount=kuadrant-coredns:kuadrant-coredns")
			e.Must(err)
		})
	})
}
