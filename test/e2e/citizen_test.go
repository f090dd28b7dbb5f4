package e2e

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// twoGateways gives the one cluster two records for a host, and returns a switch
// for the second's probe.
func twoGateways(e *env, label string) (host string, setSpare func(healthy bool)) {
	h := labtest.Host(label)
	spare := h
	spare.Address, spare.Record = e.One.SpareGateway, label+"-spare"
	e.Must(errors.Join(e.One.PutAccepted(h), e.One.PutAccepted(spare)))
	e.Until(func() error { return e.One.Server.HasAddresses(h.Name, e.One.Gateway, e.One.SpareGateway) })
	return h.Name, func(healthy bool) {
		e.Must(e.One.SetVerdict(e.One.ProbeName(spare), healthy))
		want := []string{e.One.Gateway}
		if healthy {
			want = append(want, e.One.SpareGateway)
		}
		e.Until(func() error { return e.One.Server.HasAddresses(h.Name, want...) })
	}
}

func testCitizen(e *env) {
	ns := e.One.Server
	restart := func(e *env, corefile lab.Corefile) {
		ns.Corefile = corefile
		e.Must(ns.Restart(e.T.Context()))
	}
	restart(e, lab.Corefile{})
	host, setSpare := twoGateways(e, "citizen")
	key, keyFile := e.SigningKey()

	plugins := []string{"cache 3600", "loadbalance", "minimal", "multisocket 2",
		"rewrite ttl exact " + host + " 7", "dnssec {\nkey file " + keyFile + "\n}", "transfer {\nto *\n}"}
	for _, stanza := range append(plugins, strings.Join(plugins, "\n")) {
		e.Run(strings.Fields(stanza)[0], func(e *env) {
			restart(e, lab.Corefile{Plugins: geoip() + stanza})
			assertRouting(e)
			setSpare(false)
			setSpare(true)
			assertDenial(e.T, ask(e, ns, "missing."+lab.Zone, dns.TypeA), dns.RcodeNameError, lab.Zone)
			txt := ask(e, ns, lab.TXTName(host), dns.TypeTXT)
			require.Len(e.T, txt.Answer, 1)
			assert.EqualValues(e.T, 10, txt.Answer[0].Header().Ttl)

			ask(e, ns, host, dns.TypeA)
			assert.EqualValues(e.T, 9, ask(e, ns, "klb."+host, dns.TypeA).Answer[0].Header().Ttl, "no plugin changes the zone's own records")
			if strings.Contains(stanza, "dnssec") {
				assertSigned(e, key, host)
			}
		})
	}

	e.Run("view", func(e *env) {
		ns.Corefile = lab.Corefile{Kuadrant: "max_ttl 5"}
		inner := ns.Kuadrant()
		restart(e, lab.Corefile{
			Plugins: "view tcp {\nexpr proto() == 'tcp'\n}",
			Blocks:  fmt.Sprintf("%s:%s {\nbind 127.0.0.1\n%s%s}", lab.Zone, ns.Port(), ns.ActiveGroups(), inner),
		})
		assert.EqualValues(e.T, 9, exchange(e, "tcp", lab.Question(host, dns.TypeA)).Answer[0].Header().Ttl)
		assert.EqualValues(e.T, 5, exchange(e, "udp", lab.Question(host, dns.TypeA)).Answer[0].Header().Ttl)
		setSpare(false)
		setSpare(true)
	})

	e.Run("mixed case and ANY", func(e *env) {
		reply := ask(e, ns, strings.ToUpper(host), dns.TypeA)
		assert.Equal(e.T, strings.ToUpper(host)+".", reply.Question[0].Name)
		assert.Len(e.T, reply.Answer, 5)
		for _, name := range []string{host, "plain." + lab.Zone, lab.Zone, lab.TXTName(host)} {
			assert.Len(e.T, ask(e, ns, name, dns.TypeANY).Answer, 1, name)
		}
	})

	e.Run("a name above a TXT exists", func(e *env) {
		// No operator has accepted this record, so the zone has nothing for it.
		e.Must(e.One.Put(e.One.Source(labtest.Host("deep.down"))))
		e.Until(func() error { return ns.HasGroups("deep.down."+lab.Zone, e.One) })
		assertDenial(e.T, ask(e, ns, "deep.down."+lab.Zone, dns.TypeA), dns.RcodeSuccess, lab.Zone)
		assertDenial(e.T, ask(e, ns, "down."+lab.Zone, dns.TypeA), dns.RcodeSuccess, lab.Zone)
		assertDenial(e.T, ask(e, ns, "other.down."+lab.Zone, dns.TypeA), dns.RcodeNameError, lab.Zone)
	})
}

func assertSigned(e *env, key *dns.DNSKEY, host string) {
	for name, qtype := range map[string]uint16{
		host: dns.TypeA, "gone.klb." + host: dns.TypeA, lab.TXTName(host): dns.TypeTXT,
		"missing." + lab.Zone: dns.TypeA, strings.ToUpper(lab.TXTName(host)): dns.TypeA,
	} {
		reply := exchange(e, "tcp", lab.Question(name, qtype).SetEdns0(4096, true))
		records := slices.Concat(reply.Answer, reply.Ns)
		require.NotEmpty(e.T, records)
		for _, rr := range records {
			h := rr.Header()
			set := slices.DeleteFunc(slices.Clone(records), func(other dns.RR) bool { return other.Header().Name != h.Name || other.Header().Rrtype != h.Rrtype })
			signed := slices.ContainsFunc(records, func(other dns.RR) bool {
				signature, ok := other.(*dns.RRSIG)
				return ok && signature.Verify(key, set) == nil
			})
			assert.True(e.T, signed || h.Rrtype == dns.TypeRRSIG, "%s has no good signature", rr)
		}
	}
}

func testTransfers(e *env) {
	ns := e.One.Server
	transfer := func(query *dns.Msg) (records []string, err error) {
		envelopes, err := new(dns.Transfer).In(query, ns.Address)
		if err != nil {
			return nil, err
		}
		for envelope := range envelopes {
			err = errors.Join(err, envelope.Error)
			for _, rr := range envelope.RR {
				records = append(records, strings.Join(strings.Fields(rr.String()), " "))
			}
		}
		return records, err
	}
	axfr := new(dns.Msg).SetAxfr(lab.Zone + ".")
	serial := func() uint32 { return ask(e, ns, lab.Zone, dns.TypeSOA).Answer[0].(*dns.SOA).Serial }
	assert.Equal(e.T, dns.RcodeRefused, exchange(e, "tcp", axfr).Rcode, "without the transfer plugin")

	// notified is the time of the last NOTIFY.
	var notified atomic.Int64
	listener, err := net.ListenPacket("udp", e.Address())
	e.Must(err)
	defer listener.Close()
	go dns.ActivateAndServe(nil, listener, dns.HandlerFunc(func(w dns.ResponseWriter, r *dns.Msg) { //nolint:errcheck // it ends by Close
		if r.Opcode == dns.OpcodeNotify {
			notified.Store(time.Now().Unix())
		}
		assert.NoError(e.T, w.WriteMsg(new(dns.Msg).SetReply(r)))
	}))
	untilNotified := func(after int64) {
		e.Until(func() error {
			if notified.Load() <= after {
				return errors.New("no NOTIFY has come")
			}
			return nil
		})
	}
	ns.Corefile = lab.Corefile{
		Plugins:  "transfer {\nto " + listener.LocalAddr().String() + "\n}",
		Kuadrant: "nameserver ns1.k.example.com 192.0.2.53\nnameserver ns2.k.example.com 2001:db8::53",
	}
	e.Must(ns.Restart(e.T.Context()))
	untilNotified(0)

	host, setSpare := twoGateways(e, "transferred")
	spare := "demo-01.klb." + host + ". 9 IN A " + e.One.SpareGateway
	records, err := transfer(axfr)
	e.Must(err)
	assert.Subset(e.T, records, []string{
		spare, host + ". 9 IN A " + e.One.SpareGateway, lab.TXTName(host) + `. 10 IN TXT "version=1;groups=demo-01"`,
		"k.example.com. 60 IN NS ns2.k.example.com.", "ns2.k.example.com. 60 IN AAAA 2001:db8::53",
	})
	assert.Equal(e.T, records[0], records[len(records)-1])

	before := serial()
	setSpare(false)
	untilNotified(int64(before))
	assert.Greater(e.T, serial(), before)
	records, err = transfer(new(dns.Msg).SetIxfr(lab.Zone+".", before, ".", "."))
	e.Must(err)
	assert.Contains(e.T, records, "demo-01.klb."+host+". 9 IN A "+e.One.Gateway)
	assert.NotContains(e.T, records, spare)

	// The serial is the clock, so one that stays up to date during the query has to be ahead.
	records, err = transfer(new(dns.Msg).SetIxfr(lab.Zone+".", serial()+600, ".", "."))
	e.Must(err)
	assert.Len(e.T, records, 1, "a secondary that is up to date gets the SOA alone")
}
