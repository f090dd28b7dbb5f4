package system

import (
	"fmt"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/resolvers"
)

const staticZone = `$ORIGIN k.example.com.
@      60 SOA ns1 hostmaster 1 7200 1800 86400 60
static 60 A   192.0.2.7
www    60 A   192.0.2.8
`

func testSignedZone(t *testing.T) {
	e := labtest.Start(t, resolvers.LabOptions("within 5s"))
	key, keyFile := e.SigningKey()
	zoneFile, err := e.WriteFile("static.zone", staticZone)
	e.Must(err)
	for _, s := range e.Servers() {
		s.Corefile.Plugins = fmt.Sprintf("dnssec {\nkey file %s\n}\nfile %s", keyFile, zoneFile)
		s.Corefile.Kuadrant += "\nfallthrough"
	}
	e.Must(resolvers.Delegate(t.Context(), e.Lab))
	echo := labtest.Host("echo")
	e.Healthy(echo)

	// Each of these is delegated in one cluster only, whose operator has a group.
	delegate := func(c *lab.Cluster, record, label, rrtype string, targets ...string) {
		name := label + "." + lab.Zone
		r := lab.NewRecord(record, name, lab.Endpoint{Name: name, Type: rrtype, TTL: 60, Targets: targets})
		r.Spec.Delegate = true
		e.Must(c.Put(r))
	}
	delegate(e.One, "caa", "caa", "CAA", `0 issue "ca.example.net"`)
	delegate(e.Two, "mail", "mail", "MX", "10 mx.example.net")
	delegate(e.One, "svc", "svc", "HTTPS", `1 . alpn="h2"`)
	delegate(e.Two, "alias", "alias", "CNAME", "mail."+lab.Zone)
	delegate(e.One, "to-static", "to-static", "CNAME", "static."+lab.Zone)
	delegate(e.One, "challenge", "_acme-challenge.www", "TXT", "one", "two")
	delegate(e.Two, "challenge", "_acme-challenge.www", "TXT", "three")
	questions := []struct {
		label   string
		qtype   uint16
		records int
	}{
		{"caa", dns.TypeCAA, 1}, {"mail", dns.TypeMX, 1}, {"svc", dns.TypeHTTPS, 1}, {"alias", dns.TypeMX, 2},
		{"_acme-challenge.www", dns.TypeTXT, 3}, {"static", dns.TypeA, 1}, {"www", dns.TypeA, 1}, {"to-static", dns.TypeA, 2},
	}
	for _, q := range questions {
		e.UntilAll(func(s *lab.Server) error {
			reply, err := s.Query(q.label+"."+lab.Zone, q.qtype)
			if err == nil && len(reply.Answer) != q.records {
				err = fmt.Errorf("%s answers %v for %s", s.Name, reply.Answer, q.label)
			}
			return err
		})
	}
	e.UntilAll(func(s *lab.Server) error { return s.HasGroups("_acme-challenge.www."+lab.Zone, e.Both...) })

	unbound, err := resolvers.StartValidatingUnbound(t.Context(), e.Lab, key)
	e.Must(err)
	validated := func(name string, qtype uint16) *dns.Msg {
		query := lab.Question(name, qtype)
		query.AuthenticatedData = true
		reply, err := lab.Exchange("udp", unbound.Address, query)
		e.Must(err)
		require.True(t, reply.AuthenticatedData, "%s", reply)
		return reply
	}
	for _, q := range questions {
		// The denials come first, and must not deny more than was asked.
		name := q.label + "." + lab.Zone
		validated(name, dns.TypeAAAA)
		validated(name, dns.TypeDS)
		assert.Len(t, validated(name, q.qtype).Answer, q.records, name)
	}
	assert.Empty(t, validated("missing."+lab.Zone, dns.TypeA).Answer)
	validated(echo.Name, dns.TypeAAAA)
	validated(lab.Zone, dns.TypeA)
	assert.Len(t, validated(lab.Zone, dns.TypeNS).Answer, 2)

	for _, failing := range e.Both {
		failing.App.Fail(lab.AllHosts)
		survivor := failing.Others()[0]
		e.UntilServed(echo.Name, survivor)
		e.Until(func() error {
			addresses, err := lab.AddressesOf(validated(echo.Name, dns.TypeA))
			e.Must(err)
			if !slices.Equal(addresses, lab.Gateways(survivor)) {
				return fmt.Errorf("the resolver still has %v", addresses)
			}
			return nil
		})
		_, err = lab.AddressesOf(validated("gone.klb."+echo.Name, dns.TypeA))
		e.Must(err)
		failing.App.Recover(lab.AllHosts)
		e.UntilServed(echo.Name, e.Both...)
	}
}
