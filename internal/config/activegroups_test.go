package config

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func parseText(text string) (*ActiveGroups, error) {
	return ParseActiveGroups(new(caddyfile.NewDispenser("Testfile", strings.NewReader(text))))
}

const everyOption = `activegroups k.example.com {
    cluster demo-01
    kubeconfig /etc/local.kubeconfig local
    peers demo-01=/etc/peers/one demo-02=/etc/peers/two
    peers demo-03=/etc/peers/three:default/api.example.com:6443/admin
    peer_secrets kuadrant-coredns tier=edge
    insecure_peers
    namespaces b a
    ttl 5
    require any
    grace 2s
    verify always
    within 10s
    fall 1s
    rise 1m
    priority demo-02,demo-01 demo-03
    drain demo-04 demo-05
    steer off
    nudge off
    state /var/lib/coredns/
    status localhost:8282
}`

func TestEveryOption(t *testing.T) {
	want := policy.Config{
		LocalCluster:     "demo-01",
		LocalCredentials: kube.Credentials{File: "/etc/local.kubeconfig", Context: "local"},
		Peers: []policy.Peer{
			{Name: "demo-02", Credentials: kube.Credentials{File: "/etc/peers/two"}},
			{Name: "demo-03", Credentials: kube.Credentials{File: "/etc/peers/three", Context: "default/api.example.com:6443/admin"}},
		},
		PeerSecrets:    kube.Selection{Namespaces: []string{"kuadrant-coredns"}, Labels: "tier=edge"},
		InsecurePeers:  true,
		StateDirectory: "/var/lib/coredns",
		Namespaces:     []string{"a", "b"},
		TTL:            5,
		Grace:          2 * time.Second,
		Policy: policy.Policy{
			Require: object.RequireAny, Verify: policy.VerifyAlways, Within: 10 * time.Second, Fall: time.Second,
			Rise: time.Minute, HasRise: true,
			Priority: []object.Tier{{"demo-01", "demo-02"}, {"demo-03"}}, Drain: []string{"demo-04", "demo-05"},
		},
	}
	for name, text := range map[string]string{
		"clean": everyOption,
		"CRLF":  strings.ReplaceAll(everyOption, "\n", "\r\n"),
		"BOM":   "\ufeff" + everyOption,
		"tabs":  strings.ReplaceAll(everyOption, " ", "\t"),
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := parseText(text)
			require.NoError(t, err)
			assert.Equal(t, want, cfg.Config)
			assert.False(t, cfg.Steer)
			assert.Equal(t, "localhost:8282", cfg.StatusAddress)
		})
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("WATCH_NAMESPACES", "b, a,")
	cfg, err := parseText("activegroups { cluster demo-01 }")
	require.NoError(t, err)
	assert.Equal(t, policy.Config{
		LocalCluster: "demo-01", Namespaces: []string{"a", "b"}, TTL: 10, Grace: 5 * time.Second,
		Policy: policy.Policy{Verify: policy.VerifyAlways, Require: object.RequireMost}, Nudge: true, Writes: true,
	}, cfg.Config)
	assert.True(t, cfg.Steer)
}

func TestEachValueOfRequire(t *testing.T) {
	for word, want := range map[string]object.Require{"all": object.RequireAll, "most": object.RequireMost, "any": object.RequireAny} {
		cfg, err := parseText("activegroups {\ncluster a\nrequire " + word + "\n}")
		require.NoError(t, err)
		assert.Equal(t, want, cfg.Policy.Require)
	}
}

func TestAWrittenRiseOfZeroIsNotTheDefault(t *testing.T) {
	written, err := parseText("activegroups {\ncluster a\nrise 0s\n}")
	require.NoError(t, err)
	assert.True(t, written.Policy.HasRise)
	assert.Zero(t, written.Policy.Run(0))
	assert.Positive(t, policy.Defaults().Policy.Run(0))
}

func TestBadOptionsNameTheLineAndTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"clutser b":                              "clutser: unknown option; expected one of allow, cluster,",
		"cluster b":                              "cluster: already set on line 2",
		"kubeconfig":                             "kubeconfig: wrong number of arguments (0); expected `kubeconfig FILE [CONTEXT]`",
		`kubeconfig ""`:                          "kubeconfig: argument 1 is empty (is an environment variable unset?)",
		"peers demo-02":                          `peers: "demo-02" names no file; expected ` + "`peers NAME=FILE[:CONTEXT]...`",
		"peers b=/x b=/y":                        `peers: peer "b" is listed twice`,
		"peers a&b=/x":                           `peers: "a&b" holds '&'`,
		"peers <peer>=/x":                        `peers: "<peer>=/x" still holds a placeholder`,
		"peer_secrets Kube":                      `peer_secrets: "Kube" is not a namespace name`,
		"peer_secrets a =b":                      `peer_secrets: "=b" is not a label selector`,
		"insecure_peers true":                    "insecure_peers: wrong number of arguments (1)",
		"namespaces a_b":                         `namespaces: "a_b" is not a namespace name`,
		"allow echo apps":                        `allow: "echo" is not one full name`,
		"allow a.example.com,b.example.com apps": `allow: "a.example.com,b.example.com" is not one full name`,
		"allow *.example.com apps":               `allow: "*.example.com" is a wildcard; example.com covers`,
		"allow a.example.com b.example.com apps": `allow: "b.example.com" is not a namespace name`,
		"allow a.example.com":                    "allow: wrong number of arguments (1)",
		"allow * apps":                           `allow: "*" is not one full name`,
		"allow shop-*.example.com apps":          `allow: "shop-*.example.com" is not one full name`,
		"allow 192.0.2.0/24 apps":                `allow: "192.0.2.0/24" is not one full name`,
		"state off":                              `state: "off" is not a directory; name one, or leave the line out`,
		"namespaces ,":                           "namespaces: it names no namespace",
		"ttl 10s":                                `ttl: "10s" is not a whole number from 0 to 2147483647; expected ` + "`ttl SECONDS`",
		"ttl -1":                                 `ttl: "-1" is not a whole number`,
		"require some":                           `require: unknown value "some"; expected ` + "`require all|most|any`",
		"grace 5":                                `grace: "5" is not a duration of zero or more, such as 5s`,
		"within 4s":                              `within: "4s" is not a duration from 5s to 24h`,
		"within 10":                              `within: "10" is not a duration from 5s to 24h, such as 10s; expected ` + "`within DURATION`",
		"verify cross-check":                     `verify: unknown value "cross-check"`,
		"fall -1s":                               `fall: "-1s" is not a duration`,
		"verify on":                              "verify: unknown value \"on\"; expected `verify lost|always|off`",
		"priority a, b":                          `priority: "a," has a stray comma`,
		"priority a b,a":                         `priority: "a" is in two tiers`,
		"status 8282":                            `status: "8282" is not an address and port`,
		"drain a=b":                              `drain: "a=b" holds '='`,
		"nudge yes":                              "nudge: unknown value \"yes\"; expected `nudge on|off`",
		"kuadrant {\nrname a@b.c }":              "kuadrant: takes no block; is a closing brace missing above?",
	} {
		t.Run(line, func(t *testing.T) {
			_, err := parseText("activegroups {\ncluster a\n" + line + "\n}")
			require.ErrorContains(t, err, "Testfile:3: "+want)
		})
	}
}

func TestBadStanzas(t *testing.T) {
	for text, want := range map[string]string{
		"activegroups":                                        "Testfile:1: activegroups: this cluster has no name; expected `cluster NAME`",
		"activegroups {\ncluster <name>\n}":                   `Testfile:2: cluster: "<name>" still holds a placeholder`,
		"activegroups {\ncluster a=b\n}":                      `Testfile:2: cluster: "a=b" holds '='`,
		"activegroups {\ncluster a":                           "Testfile:1: activegroups: the block has no closing brace",
		"activegroups {\ncluster a\n}\nactivegroups":          "Testfile:4: activegroups: may be used only once",
		"activegroups {\ncluster a\n" + manyPeers(64) + "\n}": "Testfile:3: peers: 64 peers are over the limit of 63",
	} {
		_, err := parseText(text)
		assert.ErrorContains(t, err, want)
	}
}

func manyPeers(n int) string {
	words := []string{"peers"}
	for i := range n {
		words = append(words, "p"+strconv.Itoa(i)+"=/x")
	}
	return strings.Join(words, " ")
}

func TestALineAsPeopleTypeItMeansTheSameAsAPlainOne(t *testing.T) {
	for typed, plain := range map[string]string{
		"peers demo-02=/a,demo-03=/b":       "peers demo-02=/a demo-03=/b",
		"peers demo-02=/a:x;demo-03=/b:y":   "peers demo-02=/a:x demo-03=/b:y",
		"peers demo-02=/a, demo-03=/b,":     "peers demo-02=/a demo-03=/b",
		"peers demo-02=/a , demo-03=/b":     "peers demo-02=/a demo-03=/b",
		"peers “demo-02=/a,b/c”":            `peers "demo-02=/a,b/c"`,
		"peers “demo–02=/a demo-03=/b”":     "peers demo-02=/a demo-03=/b",
		"peers “demo-02=/a”, demo-03=“/b”":  "peers demo-02=/a demo-03=/b",
		"peers demo-02=/l’a demo-03=/b":     "peers demo-02=/l’a\npeers demo-03=/b",
		"peers Demo-01=/a demo-02=/b":       "peers demo-02=/b",
		"kubeconfig “/etc/my config” admin": `kubeconfig "/etc/my config" admin`,
		"priority “demo–01 demo‑02”":        "priority demo-01 demo-02",
		"priority demo-01\u00a0'demo-02'":   "priority demo-01 demo-02",
		"drain ‘demo-02’":                   "drain demo-02",
		"Verify LOST":                       "verify lost",
		"steer Off":                         "steer off",
	} {
		got, err := parseText("activegroups {\ncluster demo-01\n" + typed + "\n}")
		require.NoError(t, err, typed)
		want, err := parseText("activegroups {\ncluster demo-01\n" + plain + "\n}")
		require.NoError(t, err, plain)
		assert.Equal(t, want.Config, got.Config, typed)
	}
	_, err := parseText("activegroups {\ncluster demo-01\npeers “demo-02=/a demo-03=/b\n}")
	assert.ErrorContains(t, err, "is not closed")
}
