package system

import (
	"errors"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/resolvers"
)

const addressTTL = 2

func testResolverIsNotStranded(t *testing.T) {
	// Only a long objective leaves the CNAMEs a TTL that outlasts the failover.
	e := labtest.Start(t, resolvers.LabOptions("within 20m"))
	e.Must(resolvers.Delegate(t.Context(), e.Lab))

	// Europe is the default, so the resolver caches the chain that will fail.
	america := labtest.Host("echo")
	america.AddressTTL = addressTTL
	europe := america
	europe.Geo, america.NotDefault = "GEO-EU", true
	e.Must(errors.Join(e.One.Put(e.One.Source(america)), e.Two.Put(e.Two.Source(europe))))
	e.Until(func() error { return e.Settled(europe.Name, e.Both...) })
	e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(europe.Name, e.Two.Gateway) })
	unbound, err := resolvers.StartUnbound(t.Context(), e.Lab)
	e.Must(err)

	// resolve fails the test on any reply without an address.
	resolve := func() *dns.A {
		reply, err := lab.Exchange("udp", unbound.Address, lab.Question(europe.Name, dns.TypeA))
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
			last = address.Hdr.Ttl
			if n > 0 {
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
