package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLags(t *testing.T) {
	active := []string{"a"}
	assert.False(t, (&Record{ZoneDomain: "x."}).Lags(active), "an operator with no group never reads the TXT")
	assert.False(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}}}).Lags(active), "nor does a secondary's")
	assert.True(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}, {"2", nil}}}).Lags(active))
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
