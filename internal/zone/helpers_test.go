package zone

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const apex = "k.example.com."

// full makes a name absolute; "@" is the apex.
func full(name string) string {
	switch {
	case name == "@":
		return apex
	case strings.HasSuffix(name, "."):
		return name
	}
	return name + "." + apex
}

func ep(name, rrtype string, targets ...string) object.Endpoint {
	if rrtype == "CNAME" || rrtype == "NS" {
		for i := range targets {
			targets[i] = full(targets[i])
		}
	}
	return object.Endpoint{Name: full(name), Type: rrtype, TTL: 60, Targets: targets}
}

func weighted(weight string, e object.Endpoint) object.Endpoint {
	e.Routing = object.Routing{Weight: weight, SetID: e.Targets[0]}
	return e
}

func inRegion(geo string, e object.Endpoint) object.Endpoint {
	e.Routing = object.Routing{Geo: geo, SetID: geo}
	return e
}

type testZone struct {
	*Zone
	problems []string
}

func newZone(config Config) *testZone {
	z := new(testZone)
	config.Origin = apex
	z.Zone = New(config, NewSerial(), func(p Problem) { z.problems = append(z.problems, p.String()) })
	return z
}

func zoneWith(endpoints ...object.Endpoint) *testZone {
	z := newZone(Config{})
	z.put("record", "echo", endpoints...)
	return z
}

func admitted(name, rootHost string, endpoints ...object.Endpoint) *object.Record {
	record := &object.Record{Key: kube.Key{Namespace: "ns", Name: name}, RootHost: full(rootHost)}
	object.SetEndpoints(record, endpoints)
	return record
}

// put stores a record or, with no endpoints, deletes it.
func (z *testZone) put(name, rootHost string, endpoints ...object.Endpoint) {
	record := admitted(name, rootHost, endpoints...)
	if len(endpoints) == 0 {
		z.SetRecord(record.Key, nil)
	} else {
		z.SetRecord(record.Key, record)
	}
	z.Commit()
}

// Locate makes a Location its own Locator; the zero one is a server with no geoip.
func (l Location) Locate() (Location, bool) { return l, l != Location{} }

var (
	ireland = Location{"IE", "EU"}
	germany = Location{"DE", "EU"}
	america = Location{"US", "NA"}
	japan   = Location{"JP", "AS"}
)

func (z *testZone) ask(name string, qtype uint16) Result {
	return z.Lookup(full(name), qtype, Location{})
}

// short writes records without the zone's name, for tables to be read.
func short(records []dns.RR) []string {
	var lines []string
	for _, rr := range records {
		text := strings.Join(strings.Fields(strings.Replace(rr.String(), "\tIN\t", " ", 1)), " ")
		lines = append(lines, strings.NewReplacer("."+apex, "", apex, "@").Replace(text))
	}
	return lines
}

// ends returns where an answer sends the client.
func ends(result Result) []string {
	var found []string
	for _, rr := range result.Answer {
		if familyOf(rr.Header().Rrtype) != 0 {
			found = append(found, dns.Field(rr, 1))
		}
	}
	if result.Outside != "" {
		found = append(found, result.Outside)
	}
	return found
}

// sample returns all that many queries are sent to, sorted.
func (z *testZone) sample(name string, qtype uint16, client Location) []string {
	var all []string
	for range 200 {
		found := ends(z.Lookup(full(name), qtype, client))
		if len(found) == 0 {
			found = []string{"nothing"}
		}
		all = append(all, found...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// captured reads records that the real operator wrote, one to a line.
func captured(t testing.TB, file string) []*object.Record {
	t.Helper()
	data, err := os.ReadFile("../../test/testdata/" + file)
	require.NoError(t, err)
	var records []*object.Record
	for line := range strings.Lines(string(data)) {
		record, err := object.Records.Decode([]byte(line))
		require.NoError(t, err)
		records = append(records, record)
	}
	return records
}
