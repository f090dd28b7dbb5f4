package zone

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/object"
)

// transferredAt returns the transfer's records at one name.
func (z *testZone) transferredAt(name string) []string {
	elsewhere := func(line string) bool { return !strings.HasPrefix(line, name+" ") }
	return slices.DeleteFunc(short(z.transferred()), elsewhere)
}

func TestATransferGivesARoutedNameItsLiveAddresses(t *testing.T) {
	a, b := site("echo", "a", "GEO-NA", "192.0.2.1", "2001:db8::1"), site("echo", "b", "GEO-EU", "192.0.2.2")
	z := zoneWith(slices.Concat(a, b)...)
	assert.ElementsMatch(t, []string{"echo 60 A 192.0.2.1", "echo 60 AAAA 2001:db8::1", "echo 60 A 192.0.2.2"}, z.transferredAt("echo"))

	z.steer("echo", steered("a", a, false, false), steered("b", b, true, true))
	for _, name := range []string{"echo", "klb.echo", "geo-na.klb.echo", "a.klb.echo"} {
		assert.Equal(t, []string{name + " 60 A 192.0.2.2"}, z.transferredAt(name))
	}
}

func TestATransferHasAtMostOneCNAMEAtAName(t *testing.T) {
	brief := weighted("1", ep("both", "A", "192.0.2.2"))
	brief.TTL = 5
	z := zoneWith([]object.Endpoint{
		weighted("1", ep("names", "CNAME", "z.example.net.")), weighted("1", ep("names", "CNAME", "a.example.net.")),
		weighted("1", ep("mixed", "CNAME", "z.example.net.")), weighted("1", ep("mixed", "CNAME", "site")),
		weighted("1", ep("six", "CNAME", "z.example.net.")), weighted("1", ep("six", "CNAME", "ipv6")), ep("ipv6", "A", "2001:db8::1"),
		weighted("1", ep("dead-end", "CNAME", "z.example.net.")), weighted("1", ep("dead-end", "CNAME", "gone")),
		ep("site", "A", "192.0.2.1"), ep("plain", "CNAME", "site"),
		weighted("1", ep("both", "A", "192.0.2.1")), brief, ep("both", "MX", "10 mx.example.net"),
	}...)
	assert.Equal(t, []string{"names 60 CNAME a.example.net."}, z.transferredAt("names"))
	assert.Equal(t, []string{"mixed 60 A 192.0.2.1"}, z.transferredAt("mixed"))
	assert.Equal(t, []string{"six 60 CNAME z.example.net."}, z.transferredAt("six"), "IPv4 clients need the name")
	assert.Equal(t, []string{"dead-end 60 CNAME z.example.net."}, z.transferredAt("dead-end"))
	assert.Equal(t, []string{"plain 60 CNAME site"}, z.transferredAt("plain"))
	assert.ElementsMatch(t, []string{"both 5 A 192.0.2.1", "both 5 A 192.0.2.2", "both 60 MX 10 mx.example.net."}, z.transferredAt("both"))
}
