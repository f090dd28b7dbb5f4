package zone

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// FuzzEndpoint takes one endpoint from JSON to the wire. If it is admitted and in
// the zone, it is served with its target. Otherwise it is reported once, and
// changes nothing.
func FuzzEndpoint(f *testing.F) {
	for _, seed := range [][2]string{
		{"A", "192.0.2.1"}, {"AAAA", "fe80::1%eth0"}, {"AAAA", "2001:DB8::1"}, {"CNAME", ""}, {"CNAME", "a.k.example.com"},
		{"TXT", `"\255\`}, {"NS", "."}, {"NS", "ns.example.net"}, {"MX", "10 ."}, {"SRV", "1 02 3 X"},
		{"CAA", `0 issue "a\"`}, {"CAA", "0  "},
	} {
		f.Add("A.k.example.com", seed[0], seed[1], "1", "", int64(60))
		f.Add("*.k.example.com.", seed[0], seed[1], "", "geo-eu", int64(0))
		f.Add("k.example.com", seed[0], seed[1], "18446744073709551615", "*", int64(1))
		f.Add("example.net", seed[0], seed[1], "", "", int64(1))
	}
	f.Fuzz(func(t *testing.T, name, rrtype, target, weight, geo string, ttl int64) {
		quote := func(s string) []byte {
			quoted, err := json.Marshal(s)
			require.NoError(t, err)
			return quoted
		}
		const form = `{"metadata":{"name":"fuzzed"},"spec":{"rootHost":%s,"endpoints":[{
			"dnsName":%[1]s,"recordType":%s,"targets":[%s],
			"providerSpecific":[{"name":"weight","value":%s},{"name":"geo-code","value":%s}],"recordTTL":%d}]}}`
		text := fmt.Appendf(nil, form, quote(name), quote(rrtype), quote(target), quote(weight), quote(geo), ttl)
		record, err := object.Records.Decode(text)
		require.NoError(t, err)
		e := record.Endpoints.Unpack()[0]

		// The bystander must have a name of its own, or the two would be merged.
		bystander := "bystander"
		if e.Name == full(bystander) {
			bystander = "other"
		}
		z := zoneWith(ep(bystander, "A", "192.0.2.1"))
		before := short(z.transferred())
		z.SetRecord(record.Key, record)
		z.Commit()

		assert.Equal(t, []string{bystander + " 60 A 192.0.2.1"}, short(z.ask(bystander, dns.TypeA).Answer))
		throughTCP(t, z.transferred())
		if e.Refusal == "" && dnsutil.Within(e.Name, apex) {
			assertServed(t, z, e)
			return
		}
		assert.ElementsMatch(t, before, short(z.transferred()))
		require.Len(t, z.problems, 1)
		assert.Contains(t, z.problems[0], "is skipped")
		assert.NotContains(t, z.problems[0], "\n")
		assert.Equal(t, 1, z.Stats().Rejected)
	})
}

func (z *testZone) transferred() []dns.RR {
	return slices.Collect(z.Snapshot().Records())
}

// throughTCP returns records as a client would read them from one reply.
func throughTCP(t *testing.T, records []dns.RR) []dns.RR {
	t.Helper()
	packed, err := (&dns.Msg{Answer: records}).Pack()
	require.NoError(t, err)
	require.LessOrEqual(t, len(packed), dns.MaxMsgSize)
	var reply dns.Msg
	require.NoError(t, reply.Unpack(packed))
	return reply.Answer
}

func assertServed(t *testing.T, z *testZone, e object.Endpoint) {
	t.Helper()
	for _, problem := range z.problems {
		assert.NotContains(t, problem, "is skipped")
	}
	rrtype := dns.StringToType[e.Type]
	result := z.Lookup(e.Name, rrtype, ireland)
	records := result.Answer
	if result.Referral {
		records = result.Ns
	}
	if e.Name == apex && rrtype == dns.TypeCNAME {
		assert.Empty(t, records, "the apex shows no CNAME")
		return
	}
	records = throughTCP(t, records)
	// At the apex, the zone's own name server comes first.
	require.NotEmpty(t, records)
	rr := records[len(records)-1]
	assert.Equal(t, e.Name, rr.Header().Name)
	assert.Equal(t, rrtype, rr.Header().Rrtype)
	if e.Name != apex || rrtype != dns.TypeNS {
		assert.Len(t, records, 1)
		assert.EqualValues(t, e.TTL, rr.Header().Ttl)
	}
	assertHasTarget(t, rr, e.Targets[0])
}

func assertHasTarget(t *testing.T, rr dns.RR, target string) {
	t.Helper()
	fields := strings.Fields(target)
	switch rr := rr.(type) {
	case *dns.TXT:
		var want []byte
		for part := range slices.Chunk([]byte(target), 255) {
			want = append(append(want, byte(len(part))), part...)
		}
		if target == "" {
			want = []byte{0}
		}
		assert.Equal(t, want, wireData(t, rr))
	case *dns.CAA:
		assert.Equal(t, strings.TrimLeft(fields[0], "0"), strings.TrimLeft(strconv.Itoa(int(rr.Flag)), "0"))
		assert.Equal(t, strings.ToLower(fields[1]), rr.Tag)
	default:
		// The other types are numbers, if any, and then a name or an address.
		require.Len(t, fields, dns.NumField(rr))
		last := len(fields) - 1
		for i, number := range fields[:last] {
			assert.Equal(t, strings.TrimLeft(number, "0"), strings.TrimLeft(dns.Field(rr, i+1), "0"))
		}
		assert.Equal(t, object.CanonicalAddress(fields[last]), dns.Field(rr, last+1))
	}
}

func wireData(t *testing.T, rr dns.RR) []byte {
	t.Helper()
	buffer := make([]byte, dns.MaxMsgSize)
	end, err := dns.PackRR(rr, buffer, 0, nil, false)
	require.NoError(t, err)
	return buffer[end-int(rr.Header().Rdlength) : end]
}
