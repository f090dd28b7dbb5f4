package activegroups

import (
	"context"
	"testing"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/pkg/dnstest"
	"github.com/coredns/coredns/plugin/test"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

const record = "kuadrant-active-groups.echo.apps.k.example.com."

// newHandler returns a handler that is not ready, in front of a plugin that denies every name.
func newHandler(t *testing.T) *handler {
	t.Helper()
	b, err := parse(caddy.NewTestController("dns", "activegroups k.example.com { cluster a }"))
	require.NoError(t, err)
	b.results = result.NewFeed()
	return &handler{block: b, next: plugin.HandlerFunc(func(_ context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
		return dns.RcodeSuccess, w.WriteMsg(new(dns.Msg).SetRcode(r, dns.RcodeNameError))
	})}
}

func TestTheTXTIsSERVFAILUntilTheFirstDecision(t *testing.T) {
	rcode, err := newHandler(t).ServeDNS(t.Context(), &test.ResponseWriter{}, new(dns.Msg).SetQuestion(record, dns.TypeTXT))
	require.NoError(t, err)
	assert.Equal(t, dns.RcodeServerFailure, rcode)
}

func TestAnswers(t *testing.T) {
	h := newHandler(t)
	s := modeltest.NewServer()
	s.SetSite("a", "echo.apps.k.example.com.", object.Passing)
	s.SetSite("a", "echo.example.net.", object.Passing)
	update := s.Update()
	update.LocalCluster = "a"
	update.Clusters = []result.Cluster{{Name: "a", Reads: []object.RuleKind{object.DrainsKind, object.PoliciesKind}}}
	h.results.Publish(update.Result, update.Changed)

	txt := []dns.RR{test.TXT(record + ` 10 IN TXT "version=1;groups=a"`)}
	soa := []dns.RR{test.SOA("k.example.com. 60 IN SOA ns1.k.example.com. hostmaster.k.example.com. 0 7200 1800 86400 60")}
	for _, tc := range []test.Case{
		{Qname: record, Qtype: dns.TypeTXT, Answer: txt},
		{Qname: "Kuadrant-Active-Groups.ECHO.apps.k.example.com.", Qtype: dns.TypeANY, Answer: txt},
		{Qname: record, Qtype: dns.TypeA, Ns: soa},
		// A name above the record exists.
		{Qname: "echo.apps.k.example.com.", Qtype: dns.TypeA},
		{Qname: "apps.k.example.com.", Qtype: dns.TypeA},
		{Qname: "pps.k.example.com.", Qtype: dns.TypeA, Rcode: dns.RcodeNameError},
		{Qname: "kuadrant-active-groups.other.k.example.com.", Qtype: dns.TypeTXT, Rcode: dns.RcodeNameError},
		// A scope outside the zones is not answered.
		{Qname: "kuadrant-active-groups.echo.example.net.", Qtype: dns.TypeTXT, Rcode: dns.RcodeNameError},
		{Qname: "echo.example.net.", Qtype: dns.TypeA, Rcode: dns.RcodeNameError},
	} {
		recorder := dnstest.NewRecorder(&test.ResponseWriter{})
		_, err := h.ServeDNS(t.Context(), recorder, tc.Msg())
		require.NoError(t, err)
		require.NoError(t, test.SortAndCheck(recorder.Msg, tc), tc.Qname)
	}
	recorder := dnstest.NewRecorder(&test.ResponseWriter{})
	_, err := h.ServeDNS(t.Context(), recorder, new(dns.Msg).SetQuestion(record, dns.TypeHINFO))
	require.NoError(t, err)
	require.Len(t, recorder.Msg.Answer, 1)
	assert.Equal(t, record+"\t0\tIN\tHINFO\t"+`"activegroups" "reads=drains,policies"`, recorder.Msg.Answer[0].String())

	assert.Equal(t, txt[0].String(), h.TXT(update.Scope("echo.apps.k.example.com.")).String())
	assert.Nil(t, h.TXT(update.Scope("echo.example.net.")), "a transfer carries only what is answered")
}
