package api

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
)

func captured[T kube.Object[T]](t *testing.T, resource *kube.Resource[T], file string, replacements ...string) T {
	t.Helper()
	data, err := os.ReadFile("../../../test/testdata/" + file)
	require.NoError(t, err)
	object, err := resource.Decode([]byte(strings.NewReplacer(replacements...).Replace(string(data))))
	require.NoError(t, err)
	return object
}

func TestASourceRecord(t *testing.T) {
	r := captured(t, Records, "source-demo-01.json")
	both := []string{"demo-01", "demo-02"}
	assert.Equal(t, "echo.k.example.com.", r.Scope())
	assert.Equal(t, "demo-01", r.Group)
	assert.Equal(t, []string{"127.0.1.80"}, r.Addresses())
	assert.True(t, r.Delegated && r.Accepted && r.HasHealthCheck && !r.Authoritative)
	assert.Equal(t, both, r.ActiveGroups)
	assert.Len(t, r.Primaries, 1)
	assert.False(t, r.Lags(both))
	assert.True(t, r.Lags(both[:1]))

	assert.True(t, r.Equal(captured(t, Records, "source-demo-01.json", `"validFor":"`, `"validFor":"1`, `"resourceVersion":"`, `"resourceVersion":"1`)),
		"the operator's routine status updates are no change")
}

func TestLags(t *testing.T) {
	active := []string{"a"}
	assert.False(t, (&Record{ZoneDomain: "x."}).Lags(active), "an operator with no group never reads the TXT")
	assert.False(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}}}).Lags(active), "nor does a secondary's")
	assert.True(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}, {"2", nil}}}).Lags(active))
}

func TestAnAuthoritativeRecord(t *testing.T) {
	r := captured(t, Records, "authoritative.json")
	assert.True(t, r.Authoritative)
	assert.Equal(t, "k.example.com.", r.Zone)
	owners := Owners(r.Endpoints.Unpack())
	require.Len(t, owners, 2)
	for _, owner := range owners {
		source := captured(t, Records, "source-"+owner.Group+".json")
		assert.Equal(t, source.OwnerID, owner.ID)
		assert.Subset(t, owner.Targets, source.Addresses())
	}
}

func TestAProbe(t *testing.T) {
	p := captured(t, Probes, "probe.json", `"kuadrant.io/health-probes-owner":"echo"`, `"kuadrant.io/health-probes-owner":"hash"`)
	assert.Equal(t, "echo", p.Owner, "the reference beats the label")
	assert.Equal(t, Passing, p.Verdict)
	assert.Equal(t, ProbeRequest{Address: "127.0.1.80", Hostname: "echo.k.example.com.", Path: "/health", Port: p.Request.Port, Insecure: true}, p.Request)

	p = captured(t, Probes, "probe.json", `"healthy":true`, `"healthy":false,"reason":"a\nb"`)
	assert.Equal(t, `failed: "a\nb"`, p.Failure, "a cluster's text cannot start a log line")
}

func TestOddRecordsDecode(t *testing.T) {
	r, err := Records.Decode([]byte(`{"spec":{"rootHost":"A.example.com","endpoints":[null]},"status":{"remoteRecordStatuses":{"x":7},"zoneDomainName":"Example.com"}}`))
	require.NoError(t, err)
	assert.Equal(t, "example.com.", r.Scope())

	r, err = Records.Decode(fmt.Appendf(nil, `{"spec":{"endpoints":[%s{}]}}`, strings.Repeat("{},", MaxEndpoints)))
	require.NoError(t, err)
	assert.Equal(t, MaxEndpoints+1, r.Oversize)
	assert.True(t, r.Endpoints.Empty())
}

func FuzzPack(f *testing.F) {
	f.Add("a.example.com.", "A", "192.0.2.1", "", int64(60))
	f.Add("", "", "", "\x00\xff", int64(-1<<63))
	f.Fuzz(func(t *testing.T, a, b, c, d string, ttl int64) {
		endpoints := []Endpoint{{a, b, []string{c, a, d}, ttl, Routing{d, c, b}}, {d, a, []string{}, 0, Routing{}}}
		assert.Equal(t, endpoints, Pack(endpoints...).Unpack())
	})
}

func FuzzParseOwner(f *testing.F) {
	f.Add(`"heritage=external-dns,external-dns/group=a,external-dns/owner=x,external-dns/targets=192.0.2.1;2001:DB8::1;LB.example.net,external-dns/version=1"`)
	f.Add("heritage=external-dns,external-dns/owner=x")
	f.Add("heritage=external-dns,external-dns/owner,=,external-dns/targets=;;")
	f.Add(`"`)
	f.Fuzz(func(t *testing.T, text string) {
		owner, ok := ParseOwner(text)
		if !ok {
			return
		}
		again, ok := ParseOwner(fmt.Sprintf("heritage=external-dns,external-dns/owner=%s,external-dns/group=%s,external-dns/targets=%s,",
			owner.ID, owner.Group, strings.Join(owner.Targets, ";")))
		require.True(t, ok)
		assert.Equal(t, owner.ID, again.ID)
		assert.Equal(t, owner.Group, again.Group)
		assert.Len(t, again.Targets, len(owner.Targets))
	})
}
