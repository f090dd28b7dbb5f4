package object

import (
	"fmt"
	"slices"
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

func assertReadersAgree(t *testing.T, endpoints []Endpoint) {
	t.Helper()
	packed := Pack(endpoints...)
	outlines := slices.Collect(packed.WithoutTargets())
	require.Len(t, outlines, len(endpoints))
	i := 0
	for place, e := range packed.WithPlaces() {
		assert.Equal(t, endpoints[i], e)
		assert.Equal(t, e, place.Endpoint())
		assert.Equal(t, e.Name, place.Name())
		e.Targets = nil
		assert.Equal(t, e, outlines[i])
		i++
	}
	assert.Len(t, endpoints, i)
}

func TestOwnershipTextsShareMemoryAndCountInFull(t *testing.T) {
	var endpoints, unsplit []Endpoint
	for i := range 20 {
		text := fmt.Sprintf("heritage=external-dns,external-dns/owner=x,external-dns/targets=192.0.2.%d,external-dns/version=1", i/2)
		endpoints = append(endpoints, Endpoint{Type: "TXT", Targets: []string{text}})
		unsplit = append(unsplit, Endpoint{Type: "SPF", Targets: []string{text}})
	}
	assertReadersAgree(t, endpoints)
	whole := len(Pack(unsplit...).packed)
	assert.Less(t, len(Pack(endpoints...).packed), whole*2/3)
	assert.InEpsilon(t, whole, Pack(endpoints...).Size(), 0.02)
}

func FuzzPack(f *testing.F) {
	f.Add("a.example.com.", "A", "192.0.2.1", "", int64(60))
	f.Add("", "", "", "\x00\xff", int64(-1<<63))
	f.Add("a.example.com.", "TXT", "x,external-dns/targets=192.0.2.1,y", "external-dns/targets=", int64(0))
	f.Fuzz(func(t *testing.T, a, b, c, d string, ttl int64) {
		endpoints := []Endpoint{{a, b, []string{c, a, d}, ttl, Routing{d, c, b}, c, d, []int{0, 7}}, {d, a, []string{}, 0, Routing{}, "", a, nil}}
		assert.Equal(t, endpoints, Pack(endpoints...).Unpack())
		assertReadersAgree(t, endpoints)
		owners := []Owner{{a, b, []string{c, a, d}}, {d, "", []string{}}}
		assert.Equal(t, owners, PackOwners(owners...).Unpack())
	})
}
