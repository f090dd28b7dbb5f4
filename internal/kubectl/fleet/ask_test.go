package fleet_test

import (
	"net"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// serveDNS starts a name server on loopback, and returns its address.
func serveDNS(t *testing.T, answer func(dns.Question) []dns.RR) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		reply.Answer = answer(query.Question[0])
		_ = w.WriteMsg(reply) // the client notices
	})
	go func() { _ = dns.ActivateAndServe(nil, conn, handler) }() // it ends when conn is closed
	return conn.LocalAddr().String()
}

func TestTheLongestTTLIsThatOfTheWholeChain(t *testing.T) {
	server := serveDNS(t, func(q dns.Question) []dns.RR {
		return []dns.RR{
			&dns.CNAME{Hdr: dnsutil.Header(q.Name, dns.TypeCNAME, 300), Target: "klb." + q.Name},
			&dns.A{Hdr: dnsutil.Header("klb."+q.Name, dns.TypeA, 60), A: net.IPv4(127, 0, 1, 80)},
		}
	})
	answers := fleet.Ask(t.Context(), []string{server}, []fleet.Question{{Host: shop, Scope: shop}})
	assert.Equal(t, 300*time.Second, fleet.LongestTTL(answers))
}
