package kuadrant

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/test"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/zone"
)

func TestASlowZoneDoesNotHoldUpACNAME(t *testing.T) {
	for delay, records := range map[time.Duration]int{outsideTimeout / 2: 1, 4 * time.Second: 0} {
		synctest.Test(t, func(t *testing.T) {
			config := &dnsserver.Config{Zone: ".", Transport: "dns"}
			config.AddPlugin(func(plugin.Handler) plugin.Handler {
				return plugin.HandlerFunc(func(_ context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
					time.Sleep(delay)
					reply := new(dns.Msg).SetReply(r)
					reply.Answer = []dns.RR{test.A("lb.example.net. 60 IN A 192.0.2.1")}
					return dns.RcodeSuccess, w.WriteMsg(reply)
				})
			})
			server, err := dnsserver.NewServer("dns://127.0.0.1:53", []*dnsserver.Config{config})
			require.NoError(t, err)

			result := zone.Result{Outside: "lb.example.net."}
			query := new(dns.Msg).SetQuestion("echo.k.example.com.", dns.TypeA)
			followOutside(context.WithValue(t.Context(), dnsserver.Key{}, server), &test.ResponseWriter{}, query, &result)
			assert.Len(t, result.Answer, records)
			time.Sleep(delay) // the bubble may not end before the lookup
		})
	}
}
