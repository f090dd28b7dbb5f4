package object

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numbered joins n texts, each made from form and its number.
func numbered(n int, form, separator string) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(form, i)
	}
	return strings.Join(texts, separator)
}

func TestARecordIsAdmittedAtEachLimitAndRefusedPastIt(t *testing.T) {
	const host = `"rootHost":"echo.example.com"`
	annotated := func(name, text string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}},"spec":{%s}}`, name, text, host)
	}
	withStatus := func(status string) string { return `{"spec":{` + host + `},"status":{` + status + `}}` }
	withTargets := func(rrtype, targets string) string {
		return fmt.Sprintf(`{"spec":{%s,"endpoints":[{"dnsName":"echo.example.com","recordType":%q,"targets":[%s]}]}}`, host, rrtype, targets)
	}
	letters := func(n int) string { return strings.Repeat("x", n) }
	const owner = `"heritage=external-dns,external-dns/owner=`

	for name, tc := range map[string]struct {
		limit  int
		record func(n int) string
	}{
		"priority": {MaxListedGroups, func(n int) string { return annotated(PriorityAnnotation, numbered(n, "g%d", " ")) }},
		"drain":    {MaxListedGroups, func(n int) string { return annotated(DrainAnnotation, numbered(n, "g%d", ", ")) }},
		"nudge":    {MaxListBytes, func(n int) string { return annotated(NudgeAnnotation, letters(n)) }},
		"owner ID": {MaxNameBytes, func(n int) string { return withStatus(`"ownerID":"` + letters(n) + `"`) }},
		"active groups": {MaxListedGroups, func(n int) string {
			return withStatus(`"activeGroups":"` + numbered(n, "g%d", ",") + `"`)
		}},
		"primaries": {MaxPrimaries, func(n int) string {
			return withStatus(`"remoteRecordStatuses":{` + numbered(n, `"c%d":{}`, ",") + `}`)
		}},
		"path":      {MaxPathBytes, func(n int) string { return `{"spec":{` + host + `,"healthCheck":{"path":"` + letters(n) + `"}}}` }},
		"addresses": {MaxAddresses, func(n int) string { return withTargets("CNAME", numbered(n, `"lb%d.example.net"`, ",")) }},
		"targets":   {MaxRecordTargets, func(n int) string { return withTargets("TXT", numbered(n, `"%d"`, ",")) }},
		"owners":    {MaxOwners, func(n int) string { return withTargets("TXT", numbered(n, owner+`%d"`, ",")) }},
		"ownership strings": {MaxOwnershipStrings, func(n int) string {
			return withTargets("TXT", numbered(n, owner+`x,n=%d"`, ","))
		}},
		"owned targets": {MaxRecordTargets, func(n int) string {
			return withTargets("TXT", owner+`x,external-dns/targets=`+numbered(n, "t%d", ";")+`"`)
		}},
		"bytes": {MaxRecordBytes, func(n int) string {
			return withTargets("TXT", `"`+letters(n-len("echo.example.com.TXT"))+`"`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			record, err := Records.Decode([]byte(tc.record(tc.limit)))
			require.NoError(t, err)
			assert.Zero(t, record.Refusals)

			record, err = Records.Decode([]byte(tc.record(tc.limit + 1)))
			require.NoError(t, err)
			assert.Contains(t, fmt.Sprint(record.Refusals), fmt.Sprintf("and the limit is %d", tc.limit))
		})
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Each string of an object in turn is made huge, with letters and with spaces that are trimmed off.
func TestASlimObjectKeepsNoHugeString(t *testing.T) {
	const record = `{"metadata":{"uid":"u~","labels":{"kuadrant.io/coredns-zone-name":"example.com.~"},
		"annotations":{"activegroups/drain":"a~","activegroups/priority":"a~","activegroups/nudge":"a~"}},
		"spec":{"rootHost":"*.example.com.~","healthCheck":{"path":"/~"},"endpoints":[
			{"dnsName":"a.example.com.~","recordType":"CNAME~","setIdentifier":"s~","targets":["lb.example.net.~"],
				"providerSpecific":[{"name":"weight","value":"1~"},{"name":"geo-code","value":"IE~"}]},
			{"dnsName":"b.example.com","recordType":"TXT","targets":[
				"heritage=external-dns,external-dns/owner=o~,external-dns/group=g~,external-dns/targets=t.~"]}]},
		"status":{"group":"a~","ownerID":"o~","zoneDomainName":"example.com.~","activeGroups":"a~",
			"remoteRecordStatuses":{"c~":{"activeGroups":"a~"}}}}`
	const probe = `{"metadata":{"uid":"u~","ownerReferences":[{"kind":"DNSRecord","name":"r~"}]},
		"spec":{"address":"lb.example.net.~","hostname":"example.com.~","path":"/~"},"status":{"healthy":false,"reason":"r~"}}`
	assertKeepsLittle(t, record, Records.Decode)
	assertKeepsLittle(t, probe, Probes.Decode)
}

func assertKeepsLittle[T any](t *testing.T, template string, decode func([]byte) (T, error)) {
	t.Helper()
	const huge = 1 << 20
	parts := strings.Split(template, "~")
	for i := 1; i < len(parts); i++ {
		for _, filler := range []string{"x", " "} {
			data := []byte(strings.Join(parts[:i], "") + strings.Repeat(filler, huge) + strings.Join(parts[i:], ""))
			object, err := decode(data)
			require.NoError(t, err)
			// The decoder's pooled buffers outlast one collection.
			runtime.GC()
			with := liveBytes()
			runtime.KeepAlive(object)
			assert.Less(t, with-liveBytes(), huge/4, "%q after %q", filler, parts[i-1])
		}
	}
}
