package diagnose

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAZoneNeedsTwoNameServersThatHaveAddresses(t *testing.T) {
	const zone = "k.example.com."
	inside := nameServer{name: "ns1." + zone, addresses: []string{"192.0.2.53"}}
	outside := nameServer{name: "ns.example.net."}
	assert.Empty(t, flawIn(zone, []nameServer{inside, outside}))
	assert.Contains(t, flawIn(zone, []nameServer{inside}), "fewer than two")
	assert.Equal(t, "the zone has no address for ns2.k.example.com.", flawIn(zone, []nameServer{inside, {name: "ns2." + zone}}))
}
