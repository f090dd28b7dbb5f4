package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Package zone tests each refusal's words, as they are reported.
func TestEachEndpointIsCheckedOnItsOwnAndKeepsItsPlace(t *testing.T) {
	const name = "echo.example.com."
	address := []string{"192.0.2.1"}
	var record Record
	SetEndpoints(&record, []Endpoint{
		{Name: name, Type: "AAAA", Targets: address},
		{Name: name, Type: "A", Targets: address, TTL: MaxTTL, Refusal: "from an earlier admission"},
		{Name: name, Type: "A", Targets: address, TTL: MaxTTL + 1},
		{Name: name, Type: "NS", Targets: []string{"ns.example.net"}, Routing: Routing{Weight: "x", Geo: "MOON"}},
		{Name: name, Type: "A", Targets: address, Routing: Routing{Weight: "1", Geo: "MOON"}},
		{Name: name, Type: "A", Targets: address, Routing: Routing{Geo: "MOON"}},
	})

	var got [][2]string
	for _, e := range record.Endpoints.Unpack() {
		got = append(got, [2]string{e.Refusal, e.Warning})
	}
	assert.Equal(t, [][2]string{
		{`"192.0.2.1" is not an IPv6 address`, ""},
		{},
		{"the TTL 2147483648 is out of range", ""},
		{},
		{},
		{"", `suits no client: the geo-code "MOON" is not a country (IE), a continent (GEO-EU) or *`},
	}, got)
	assert.Empty(t, record.Refusals.Endpoints)
}

func TestBadTargetsAreNoAddressesAndTheOthersKnowTheirPlaces(t *testing.T) {
	const name = "echo.example.com."
	var record Record
	SetEndpoints(&record, []Endpoint{
		{Name: name, Type: "A", Targets: []string{"x", "192.0.2.1", "y", "z", "192.0.2.2"}},
		{Name: name, Type: "AAAA", Targets: []string{"192.0.2.3"}},
	})
	assert.Equal(t, []string{"192.0.2.1", "192.0.2.2"}, record.Addresses)
	e := record.Endpoints.Unpack()[0]
	assert.Equal(t, record.Addresses, e.Targets)
	assert.Equal(t, []int{1, 4}, []int{e.IndexInObject(0), e.IndexInObject(1)})
}
