package rdata

import (
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const name = "echo.example.com."

func TestEveryTypeAgreesWithTheZoneFileParser(t *testing.T) {
	targets := map[string]string{
		"A": "192.0.2.1", "AAAA": "2001:db8::1", "CAA": `0 issue "ca.example.net"`, "CNAME": "lb.example.net",
		"MX": "10 mail.example.net", "NS": "ns.example.net", "SRV": "1 2 5060 .", "TXT": "text",
	}
	require.Len(t, targets, len(parsers)+1, "a new type needs a target here")
	for rrtype, target := range targets {
		want, err := dns.NewRR(name + " 0 IN " + rrtype + " " + target)
		require.NoError(t, err)
		got, err := Parse(name, rrtype, []string{target})
		require.NoError(t, err)
		require.Len(t, got, 1)
		assert.Equal(t, want.String(), got[0].String())
	}
}

func TestAnUnknownTypeIsRefusedWithTheKnownOnes(t *testing.T) {
	_, err := Parse(name, "SOA", []string{"x"})
	assert.EqualError(t, err, "the type is not one of A, AAAA, CAA, CNAME, MX, NS, SRV and TXT")
}

func TestSizeIsWhatARecordAddsToAReply(t *testing.T) {
	records, err := Parse(name, "A", []string{"192.0.2.1", "192.0.2.2"})
	require.NoError(t, err)
	one, err := (&dns.Msg{Compress: true, Answer: records[:1]}).Pack()
	require.NoError(t, err)
	two, err := (&dns.Msg{Compress: true, Answer: records}).Pack()
	require.NoError(t, err)
	assert.Len(t, two, len(one)+Size(records[1]))
}
