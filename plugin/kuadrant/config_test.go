package kuadrant

import (
	"net/netip"
	"testing"

	"github.com/coredns/caddy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone"
)

func parseText(text string) ([]*settings, error) {
	c := caddy.NewTestController("dns", text)
	c.ServerBlockKeys = []string{"k.example.com.:53"}
	return parse(c)
}

func TestOptions(t *testing.T) {
	t.Setenv("WATCH_NAMESPACES", "b,a")
	configs, err := parseText(`kuadrant
kuadrant A.example.com b.example.com {
    kubeconfig /etc/kubeconfig east
    rname first.last@example.com
    nameserver ns1.a.example.com 192.0.2.53 2001:db8::53
    nameserver ns.example.net
    max_ttl 30
}
kuadrant b.example.com { rname ops.example.com }`)
	require.NoError(t, err)
	require.Len(t, configs, 3)

	assert.Equal(t, []string{"k.example.com."}, configs[0].zones)
	assert.Equal(t, kube.Credentials{}, configs[0].credentials)
	assert.Equal(t, []string{"a", "b"}, configs[0].namespaces)

	assert.Equal(t, []string{"a.example.com."}, configs[1].zones, "the later stanza takes b")
	assert.Equal(t, kube.Credentials{File: "/etc/kubeconfig", Context: "east"}, configs[1].credentials)
	assert.Equal(t, `first\.last.example.com.`, configs[1].mailbox)
	assert.Equal(t, []zone.NameServer{
		{Name: "ns1.a.example.com.", Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.53"), netip.MustParseAddr("2001:db8::53")}},
		{Name: "ns.example.net."},
	}, configs[1].nameServers)
	assert.EqualValues(t, 30, configs[1].maxTTL)

	assert.Equal(t, "ops.example.com.", configs[2].mailbox)
}

func TestBadOptionsNameTheLineAndTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"fallthrough a..b":                     `fallthrough: "a..b" is not a zone`,
		"fall_through":                         "fall_through: unknown option; expected one of fallthrough, kubeconfig, max_ttl, nameserver, rname",
		"kubeconfig a b c":                     "kubeconfig: wrong number of arguments (3)",
		"rname ops":                            `rname: "ops" is not an e-mail address`,
		"rname ops@a@b":                        `rname: "a@b" is not a domain name`,
		"nameserver 192.0.2.1":                 "nameserver: the name comes before the addresses",
		"nameserver ns1":                       `nameserver: "ns1" is not a full name, such as ns1.k.example.com`,
		"nameserver ns1.k.example.com 192.0.2": `nameserver: "192.0.2" is not an IP address`,
		"nameserver ns.example.net 192.0.2.1":  "nameserver: ns.example.net is outside the zone",
		"max_ttl 0":                            `max_ttl: "0" is not a whole number from 1`,
	} {
		_, err := parseText("kuadrant {\n" + line + "\n}")
		assert.ErrorContains(t, err, "Testfile:2: "+want)
	}
}

func TestBadWatchNamespaces(t *testing.T) {
	t.Setenv("WATCH_NAMESPACES", "a b")
	_, err := parseText("kuadrant")
	assert.ErrorContains(t, err, `$WATCH_NAMESPACES: "a b" is not a namespace name`)
}
