package object

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
)

func captured[T kube.Object[T]](t *testing.T, resource *Kind[T], file string, replacements ...string) T {
	t.Helper()
	data, err := os.ReadFile("../../test/testdata/" + file)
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
	assert.Equal(t, []string{"127.0.1.80"}, r.Addresses)
	assert.True(t, r.Delegated && r.Accepted && r.HasHealthCheck && !r.Authoritative)
	assert.Equal(t, both, r.ActiveGroups)
	assert.Len(t, r.Primaries, 1)
	assert.False(t, r.Lags(both))
	assert.True(t, r.Lags(both[:1]))

	assert.True(t, r.Equal(captured(t, Records, "source-demo-01.json", `"validFor":"`, `"validFor":"1`, `"resourceVersion":"`, `"resourceVersion":"1`)),
		"the operator's routine status updates are no change")
}

func TestAnAuthoritativeRecord(t *testing.T) {
	r := captured(t, Records, "authoritative.json")
	assert.True(t, r.Authoritative)
	assert.Equal(t, "k.example.com.", r.Zone)
	owners := r.Owners.Unpack()
	require.Len(t, owners, 2)
	for _, owner := range owners {
		source := captured(t, Records, "source-"+owner.Group+".json")
		assert.Equal(t, source.OwnerID, owner.ID)
		assert.Subset(t, owner.Targets, source.Addresses)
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
	assert.Equal(t, "it has 5001 endpoints, and the limit is 5000", r.Refusals.Endpoints)
	assert.Equal(t, r.Refusals.Endpoints, r.Refusals.Source)
	assert.True(t, r.Endpoints.Empty())
}

func TestWhatKeepsARecordFromBeingASource(t *testing.T) {
	long := strings.Repeat(strings.Repeat("x", 56)+".", 4) + "example.com"
	for text, want := range map[string]string{
		`{"spec":{"rootHost":"echo.example.com"},"status":{"group":"a"}}`:   "",
		`{"spec":{"rootHost":"echo.example.com"}}`:                          "",
		`{"spec":{"rootHost":"echo.example.com"},"status":{"group":"x=y"}}`: `status.group: "x=y" holds '='`,
		`{"spec":{"rootHost":"a b.example.com"}}`:                           `"a b.example.com" is not a domain name`,
		`{"spec":{"rootHost":"` + long + `"}}`:                              `"kuadrant-active-groups.xxx`,
	} {
		record, err := Records.Decode([]byte(text))
		require.NoError(t, err)
		if want == "" {
			assert.Empty(t, record.Refusals.Source, text)
		} else {
			assert.Contains(t, record.Refusals.Source, want, text)
		}
	}
}

func TestABadAnnotationLeavesTheOtherInForce(t *testing.T) {
	record, err := Records.Decode([]byte(`{"spec":{"rootHost":"echo.example.com"},
		"metadata":{"annotations":{"activegroups/drain":"b, a","activegroups/priority":"a, b"}}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, record.Drain)
	assert.Nil(t, record.Priority)
	assert.Empty(t, record.Refusals.Source)
	require.Len(t, record.Refusals.Annotations, 1)
	assert.Equal(t, PriorityAnnotation, record.Refusals.Annotations[0].Name)
	assert.Contains(t, record.Refusals.Annotations[0].Why, "stray comma")
}

func TestAProbeStandsAloneOnlyWithAValidHostName(t *testing.T) {
	for hostname, want := range map[string]bool{"echo.example.com": true, "": false, "a b": false} {
		probe, err := Probes.Decode(fmt.Appendf(nil, `{"spec":{"hostname":%q}}`, hostname))
		require.NoError(t, err)
		assert.Equal(t, want, probe.CanStandAlone, hostname)
	}
}

func TestASecretNeedsANameThatFitsTheTXT(t *testing.T) {
	const text = `{"metadata":{"name":%q},"data":{"kubeconfig":"eA=="}}`
	secret, err := Secrets.Decode(fmt.Appendf(nil, text, "demo-02"))
	require.NoError(t, err)
	assert.Equal(t, &Secret{Kubeconfig: []byte("x")}, secret)

	secret, err = Secrets.Decode(fmt.Appendf(nil, text, strings.Repeat("x", 64)))
	require.NoError(t, err)
	assert.Contains(t, secret.Refusal, "1 to 63 characters")
	assert.Empty(t, secret.Kubeconfig)
}
