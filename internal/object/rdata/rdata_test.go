package rdata

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const name = "echo.example.com."

func TestRecordsAgreeWithTheZoneFileParser(t *testing.T) {
	for rrtype, target := range map[string]string{
		"A": "192.0.2.1", "AAAA": "2001:db8::1", "CAA": `0 issue "ca.example.net"`, "CNAME": "lb.example.net",
		"MX": "10 mail.example.net", "NS": "ns.example.net", "SRV": "1 2 5060 .", "TXT": "text",
		"HTTPS": `1 . alpn="h2"`, "SVCB": "0 svc.example.net", "PTR": "host.example.net", "TLSA": "3 1 1 abcd",
		"NAPTR": `10 20 "s" "SIP+D2U" "" _sip._udp.example.net`,
		"SSHFP": "4 2 " + strings.Repeat("ab", 32), "DS": "1 13 2 " + strings.Repeat("ab", 32),
		"URI": `10 1 "https://example.net/a;b"`, "DNAME": "example.net", "TYPE65280": `\# 2 abcd`,
	} {
		want, err := dns.NewRR(name + " 0 IN " + rrtype + " " + target)
		require.NoError(t, err)
		got, err := Parse(name, rrtype, []string{target})
		require.NoError(t, err)
		require.Len(t, got, 1)
		assert.Equal(t, want.String(), got[0].String())
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, tc := range []struct{ rrtype, target, want string }{
		{"SOA", "x", "the zone makes its own SOA"},
		{"NSEC", "x A", "the dnssec plugin makes"},
		{"AXFR", "x", "a zone cannot hold this type"},
		{"OPT", "x", "a zone cannot hold this type"},
		{"ALIAS", "x", "there is no such type"},
		{"TYPE70000", "x", "there is no such type"},
		{"TYPE5", "x", "write this type as CNAME"},
		{"HTTPS", "one .", `"one ." is not HTTPS data: bad SVCB priority`},
		{"HTTPS", " ", "it is empty"},
		{"HTTPS", `\# 2 0001`, "only for types that have no name"},
		{"HTTPS", "1 . mandatory=alpn", "mandatory lists alpn"},
		{"SVCB", "1 . no-default-alpn", "no-default-alpn needs alpn"},
		{"SSHFP", "1 2 abcd", "its digest has 2 bytes, and its algorithm makes 32"},
		{"DS", "1 13 1 abcd", "its algorithm makes 20"},
		{"TLSA", "3 1 1", "its last field is missing"},
		{"NAPTR", `1 1 "u" "sip" "bad" .`, "lacks its three delimiters"},
		{"MD", "x.example.net", "obsolete"},
		{"PTR", "a.example.net\n$INCLUDE /etc/passwd", "it has a line break"},
		{"PTR", "a.example.net;b", "it has a ; outside quotes"},
		{"PTR", "a.example.net b.example.net", "garbage after rdata"},
		{"TLSA", "3 1 1 xyz", "is not TLSA data"},
	} {
		_, err := Parse(name, tc.rrtype, []string{tc.target})
		assert.ErrorContains(t, err, tc.want, "%s %q", tc.rrtype, tc.target)
	}
}

func TestOnlyAChallengeGetsARecordForEachTXTTarget(t *testing.T) {
	tokens := []string{"one", "two"}
	joined, err := Parse(name, "TXT", tokens)
	require.NoError(t, err)
	require.Len(t, joined, 1)
	assert.Equal(t, tokens, joined[0].(*dns.TXT).Txt)

	apart, err := Parse("_acme-challenge."+name, "TXT", tokens)
	require.NoError(t, err)
	require.Len(t, apart, 2)
	assert.Equal(t, tokens[1:], apart[1].(*dns.TXT).Txt)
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
