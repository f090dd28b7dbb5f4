package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kube"
)

func recordIn(namespace, rootHost string, endpoints ...Endpoint) *Record {
	record := &Record{Key: kube.Key{Namespace: namespace, Name: "r"}, RootHost: rootHost}
	SetEndpoints(record, endpoints)
	return record
}

func endpointAt(name, rrtype, target string) Endpoint {
	return Endpoint{Name: name, Type: rrtype, Targets: []string{target}}
}

func TestAllowBindsEveryName(t *testing.T) {
	allow := Allow{"shop.apps.example.com.": {"shop"}, "example.net.": {"platform"}, "echo.example.net.": {"echo"}}
	const ownership = `"heritage=external-dns,external-dns/owner=x"`
	for name, c := range map[string]struct {
		namespace, rootHost string
		endpoint            Endpoint
		kept                bool
	}{
		"the owner":                {"shop", "shop.apps.example.com.", endpointAt("klb.shop.apps.example.com.", "A", "192.0.2.1"), true},
		"another namespace":        {"staging", "shop.apps.example.com.", endpointAt("shop.apps.example.com.", "A", "192.0.2.1"), false},
		"a wildcard below":         {"staging", "*.shop.apps.example.com.", endpointAt("*.shop.apps.example.com.", "A", "192.0.2.1"), false},
		"a name with no line":      {"staging", "other.example.com.", endpointAt("other.example.com.", "A", "192.0.2.1"), true},
		"a root host above":        {"staging", "example.com.", endpointAt("shop.apps.example.com.", "A", "192.0.2.1"), false},
		"an unrelated root host":   {"staging", "example.org.", endpointAt("klb.shop.apps.example.com.", "TXT", "x"), false},
		"a delegation above":       {"staging", "apps.example.com.", endpointAt("apps.example.com.", "NS", "ns.example.org."), false},
		"a DNAME above":            {"staging", "apps.example.com.", endpointAt("apps.example.com.", "DNAME", "example.org."), false},
		"the parent's own NS":      {"platform", "example.net.", endpointAt("example.net.", "NS", "ns.example.org."), true},
		"the longest name wins":    {"platform", "example.net.", endpointAt("echo.example.net.", "A", "192.0.2.1"), false},
		"ownership beside a host":  {"echo", "echo.example.net.", endpointAt("kuadrant-1a2b-cname-echo.example.net.", "TXT", ownership), true},
		"other text beside a host": {"echo", "echo.example.net.", endpointAt("kuadrant-1a2b-cname-echo.example.net.", "TXT", "x"), false},
	} {
		t.Run(name, func(t *testing.T) {
			record := recordIn(c.namespace, c.rootHost, c.endpoint)
			admitted := allow.Record(record)
			if c.kept {
				assert.Same(t, record, admitted)
				return
			}
			assert.True(t, admitted.Endpoints.Empty())
			assert.Empty(t, admitted.Addresses)
			assert.Contains(t, admitted.Refusals.NotAllowed, "`allow` keeps ")
		})
	}
}

func TestAllowBindsAScopeThatIsNotAboveTheRootHost(t *testing.T) {
	allow := Allow{"example.com.": {"platform"}, "shop.example.com.": {"shop"}, "echo.example.com.": {"echo"}}
	record := recordIn("echo", "echo.example.com.", endpointAt("echo.example.com.", "A", "192.0.2.1"))

	record.ZoneDomain = "example.com."
	assert.Same(t, record, allow.Record(record))

	record.ZoneDomain = "shop.example.com."
	admitted := allow.Record(record)
	assert.Equal(t, "echo.example.com.", admitted.Scope())
	assert.Equal(t, record.Addresses, admitted.Addresses)
	assert.Contains(t, admitted.Refusals.NotAllowed, "`allow` keeps shop.example.com for shop")
}

func TestEndpointsThatNoZoneCanServeAreNotKept(t *testing.T) {
	zones := []string{"k.example.com."}
	for name, c := range map[string]struct {
		rootHost, zone string
		delegated      bool
		kept           bool
	}{
		"delegated in the zone":     {"echo.k.example.com.", "", true, true},
		"labelled for the zone":     {"example.org.", "k.example.com.", false, true},
		"delegated elsewhere":       {"echo.example.org.", "", true, false},
		"for another provider":      {"echo.k.example.com.", "", false, false},
		"labelled for another zone": {"echo.example.org.", "example.org.", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			record := recordIn("apps", c.rootHost, endpointAt(c.rootHost, "A", "192.0.2.1"))
			record.Zone = c.zone
			record.Delegated = c.delegated
			trimmed := trimRecord(record, zones)
			assert.Equal(t, c.kept, !trimmed.Endpoints.Empty())
			assert.True(t, trimmed.HasEndpoints)
			assert.Equal(t, []string{"192.0.2.1"}, trimmed.Addresses)
		})
	}
}

func TestOnlyUnusualRecordsAreLarge(t *testing.T) {
	assert.Zero(t, recordBytesIfLarge(recordIn("apps", "a.example.com.", endpointAt("a.example.com.", "A", "192.0.2.1"))))
	text := endpointAt("a.example.com.", "TXT", strings.Repeat("x", 5000))
	assert.Greater(t, recordBytesIfLarge(recordIn("apps", "a.example.com.", text)), 5000)
}
