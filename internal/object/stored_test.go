package object

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
)

// assertSurvives admits an object as a watch would, stores it, and reads it back.
func assertSurvives[T kube.Object[T]](t *testing.T, kind *Kind[T], text string, selection kube.Selection) {
	t.Helper()
	key, object, err := kind.Load([]byte(text), selection)
	require.NoError(t, err)
	var line bytes.Buffer
	require.NoError(t, kind.Store(&line, key, object))
	readKey, readObject, err := kind.Load(line.Bytes(), selection)
	require.NoError(t, err)
	assert.Equal(t, key, readKey)
	assert.Equal(t, object, readObject)
}

func TestARecordIsReadBackAsItWas(t *testing.T) {
	for name, text := range map[string]string{
		"source":        capturedText(t, "source-demo-01.json"),
		"authoritative": capturedText(t, "authoritative.json"),
		"every field": `{"metadata":{"namespace":"n","name":"a","uid":"u","deletionTimestamp":"2026-01-01T00:00:00Z",
			"annotations":{"activegroups/drain":"b,a","activegroups/priority":"a,b c","activegroups/nudge":"a"}},
			"spec":{"rootHost":"*.k.example.com","delegate":true,"healthCheck":{"protocol":"HTTPS","interval":"7s","failureThreshold":3},
			"endpoints":[{"dnsName":"*.k.example.com","recordType":"CNAME","recordTTL":9,"setIdentifier":"s","targets":["lb.example.net"],
			"providerSpecific":[{"name":"weight","value":"5"},{"name":"geo-code","value":"IE"}]}]},
			"status":{"group":"a","ownerID":"o","zoneDomainName":"k.example.com","activeGroups":"a,b",
			"remoteRecordStatuses":{"c":{"activeGroups":"a"}}}}`,
		"IPv6": `{"spec":{"rootHost":"a.k.example.com","delegate":true,"healthCheck":{"path":"/h","port":81,"additionalHeadersRef":{}},
			"endpoints":[{"dnsName":"a.k.example.com","recordType":"AAAA","targets":["2001:db8::1"]}]}}`,
		"no address": `{"spec":{"rootHost":"a.k.example.com","delegate":true,
			"endpoints":[{"dnsName":"a.k.example.com","recordType":"TXT","targets":["text"]}]}}`,
		"refused": `{"spec":{"rootHost":"a.k.example.com","endpoints":[{}` + strings.Repeat(",{}", MaxEndpoints) + `]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			assertSurvives(t, Records, text, kube.Selection{Zones: []string{"k.example.com."}})
			assertSurvives(t, Records, text, kube.Selection{Zones: []string{"elsewhere.example.net."}})
		})
	}
}

func TestAProbeIsReadBackAsItWas(t *testing.T) {
	for name, text := range map[string]string{
		"captured":   capturedText(t, "probe.json"),
		"no verdict": `{"spec":{"address":"192.0.2.1","hostname":"a.example.com","protocol":"HTTPS","additionalHeadersRef":{}}}`,
		"failing": `{"spec":{"address":"192.0.2.1","hostname":"a.example.com"},
			"status":{"healthy":false,"reason":"dial tcp 192.0.2.1:80: refused"}}`,
		"refused": `{"spec":{"address":"192.0.2.1","path":"` + strings.Repeat("x", MaxPathBytes+1) + `"}}`,
	} {
		t.Run(name, func(t *testing.T) { assertSurvives(t, Probes, text, kube.Selection{}) })
	}
}

func TestRulesAreReadBackAsTheyWere(t *testing.T) {
	const metadata = `"metadata":{"namespace":"n","name":"example.com","creationTimestamp":"2026-01-01T00:00:00Z"}`
	object := func(fields string) string { return `{` + metadata + `,"spec":{` + fields + `}}` }
	all := kube.Selection{}

	assertSurvives(t, Policies, object(`"hosts":["a.example.com"]`), all)
	assertSurvives(t, Policies, object(`"hosts":["*.example.com"],"together":true,"priority":[["a"],["b","c"]],"failback":"Manual",
		"within":"10s","require":"any","fall":"0s","rise":"1m","lastResort":["sorry.example.net"]`), all)
	assertSurvives(t, Policies, object(`"hosts":["a.example.com"],"within":"1s"`), all)

	assertSurvives(t, Drains, object(`"group":"a"`), all)
	assertSurvives(t, Drains, object(`"group":"a","hosts":["*.example.com"],"except":["a.example.com"],
		"from":"2027-01-09T22:00:00Z","until":"2027-01-10T02:00:00Z","reason":"upgrade","by":"me"`), all)
	assertSurvives(t, Drains, object(`"group":"a","hosts":[]`), all)

	assertSurvives(t, Latches, object(`"version":1,"scope":"example.com","counter":2,"serving":["b"],"tier":1,"out":["a"],
		"forced":true,"addresses":["192.0.2.2"],"policy":"n/p","why":"promoted","by":"me"`), all)
	assertSurvives(t, Latches, object(`"version":2,"scope":"example.com"`), all)
}

func capturedText(t *testing.T, name string) string {
	data, err := os.ReadFile("../../test/testdata/" + name)
	require.NoError(t, err)
	return string(data)
}
