package system

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	resolver   = "127.0.6.53:53"
	addressTTL = 2

	parentZone = `$ORIGIN example.com.
@      3600 SOA parent hostmaster 1 7200 1800 86400 60
@      3600 NS  parent
parent 3600 A   127.0.5.53
k      3600 NS  ns1.k
k      3600 NS  ns2.k
ns1.k  3600 A   127.0.1.53
ns2.k  3600 A   127.0.2.53
`
	unboundConf = `server:
  interface: 127.0.6.53
  username: ""
  chroot: ""
  directory: "."
  pidfile: ""
  use-syslog: no
  do-ip6: no
  do-not-query-localhost: no
  module-config: "iterator"
  qname-minimisation: yes
  qname-minimisation-strict: yes
stub-zone:
  name: "example.com"
  stub-addr: 127.0.5.53
stub-zone:
  name: "."
  stub-addr: 127.0.5.53
`
)

func TestARealResolverIsNotStranded(t *testing.T) {
	e := labtest.Start(t, lab.Options{NoServers: true, NoOperators: true, Corefile: lab.Corefile{
		Kuadrant: "nameserver ns1.k.example.com 127.0.1.53\nnameserver ns2.k.example.com 127.0.2.53",
	}})
	for i, c := range e.Clusters {
		c.Server.Address = fmt.Sprintf("127.0.%d.53:53", i+1)
		e.Must(errors.Join(c.Server.Start(t.Context()), c.StartOperator(t.Context())))
	}

	// Europe is the default, so the resolver caches the chain that will fail.
	america := labtest.Host("echo")
	america.AddressTTL = addressTTL
	europe := america
	europe.Geo, america.NotDefault = "GEO-EU", true
	e.Must(errors.Join(e.One.Put(e.One.Source(america)), e.Two.Put(e.Two.Source(europe))))
	e.Until(func() error { return e.Settled(europe.Name, e.Both...) })
	e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(europe.Name, e.Two.Gateway) })
	startResolver(e)

	// resolve fails the test on any reply without an address.
	resolve := func() *dns.A {
		reply, err := lab.Exchange("udp", resolver, lab.Question(europe.Name, dns.TypeA))
		e.Must(err)
		_, err = lab.AddressesOf(reply)
		e.Must(err)
		require.Equal(t, "geo-eu.klb."+europe.Name+".", reply.Answer[1].(*dns.CNAME).Target, "the resolver holds the failing region's CNAME")
		address := reply.Answer[len(reply.Answer)-1].(*dns.A)
		require.LessOrEqual(t, address.Hdr.Ttl, uint32(addressTTL))
		return address
	}
	// throughExpiries resolves until the address has been fetched anew n times.
	throughExpiries := func(n int, want string) {
		last := uint32(addressTTL)
		e.Until(func() error {
			address := resolve()
			require.Equal(t, want, address.A.String())
			if address.Hdr.Ttl > last {
				n--
			}
			if last = address.Hdr.Ttl; n > 0 {
				return errors.New("the address is still cached")
			}
			return nil
		})
	}
	throughExpiries(1, e.Two.Gateway)

	e.Two.App.Fail(lab.AllHosts)
	e.Until(func() error {
		resolve()
		return e.OnAll(func(s *lab.Server) error { return s.HasGroups(europe.Name, e.One) })()
	})
	decided, last := time.Now(), uint32(addressTTL)
	e.Until(func() error {
		address := resolve()
		if address.A.String() == e.One.Gateway {
			return nil
		}
		// Within the TTL means that the old address only counts down, and is never fetched again.
		assert.LessOrEqual(t, address.Hdr.Ttl, last)
		last = address.Hdr.Ttl
		return errors.New("the resolver still has the old address")
	})
	t.Logf("measured: decision to the resolver's answer, with a TTL of %d s: %s", addressTTL, time.Since(decided).Round(10*time.Millisecond))

	// The operators now delete the region's name.
	e.Until(func() error { resolve(); return e.Settled(europe.Name, e.One) })
	throughExpiries(2, e.One.Gateway)

	e.Two.Server.Kill()
	throughExpiries(3, e.One.Gateway)
}

func startResolver(e *env) {
	for name, content := range map[string]string{
		"example.com.zone": parentZone,
		"parent.Corefile":  "example.com {\nbind 127.0.5.53\nfile example.com.zone\n}\n",
		"unbound.conf":     unboundConf,
	} {
		_, err := e.WriteFile(name, content)
		e.Must(err)
	}
	for address, p := range map[string]*lab.Process{
		"127.0.5.53:53": e.NewProcess("parent", lab.Bin("coredns"), "-conf", "parent.Corefile"),
		resolver:        e.NewProcess("unbound", "unbound", "-d", "-c", "unbound.conf"),
	} {
		e.Must(p.Start())
		// Both answer this name themselves, so no failure gets cached.
		e.Must(p.Await(e.T.Context(), func() error { _, err := lab.Exchange("udp", address, lab.Question("localhost", dns.TypeA)); return err }))
	}
}
